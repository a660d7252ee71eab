//! `diff`: what is the same for every kind, around the kind's own comparison.

use ekstep_protocol::Health;

use super::erased::{Instance, Kind};
use crate::diff::Diff;
use crate::error::Result;
use crate::input::Untyped;
use crate::permissions::Permissions;
use crate::place::Place;
use crate::resource::{Meta, Naming};
use crate::tags::tags_in;

/// Gives the input back, so that it need not be copied.
pub(crate) fn diff(
    kind: &dyn Kind,
    mut input: Untyped,
    permissions: Option<&mut Permissions>,
) -> Result<(Diff, Untyped)> {
    input.place = Place::named_in(kind.meta(), &input.attributes);
    let instance = kind.instance(input)?;
    if let Some(permissions) = permissions {
        instance.permissions(permissions);
    }
    Ok((compare(kind.meta(), &*instance), instance.into_input()))
}

/// The differences between an input's props and its attributes.
pub(crate) fn compare(meta: &Meta, instance: &dyn Instance) -> Diff {
    let input = instance.input();
    let mut diff = Diff::new(&input.unknown);
    input.owner().check(&tags_in(&input.props), &mut diff.problems);
    let planned = instance.planned();
    diff.address = planned.address;
    diff.objects = planned.objects;
    diff.containers = planned.containers;
    let Some(facts) = instance.stored_facts() else {
        diff.parent = planned.parent;
        instance.diff(&mut diff);
        return diff.of_a_new_resource();
    };
    diff.parent = facts.footprint.parent;
    diff.broken = facts.health == Health::Failed;
    diff.leaving = facts.health == Health::Deleting;
    diff.undeletable = facts.undeletable;
    diff.removal = Some(facts.loss);
    if !matches!(meta.naming, Naming::Routed) {
        compare_places(meta, input, &mut diff);
    }
    instance.diff(&mut diff);
    diff
}

fn compare_places(meta: &Meta, Untyped { props, attributes, .. }: &Untyped, diff: &mut Diff) {
    // Dropping a fixed name leaves the resource as it is, and frees its successors to differ.
    diff.same_name = !meta.generates_name(props);
    for key in meta.name_keys().iter().copied().chain(meta.cluster_key()) {
        if let Some(declared) = props.get(key) {
            diff.replace(&format!("/{key}"), &attributes[key], declared);
            // A value that is not yet known may well turn out the same.
            diff.same_name &= !declared.is_string() || *declared == attributes[key];
        }
    }
}
