//! Whose a resource is, and whether a call may change it.

use ekstep_protocol::{Claim, Owner};

use super::erased::{Instance, Sighting};
use crate::call::Call;
use crate::error::Result;
use crate::facts::{Facts, Marks};
use crate::resource::{Meta, Nesting};
use crate::tags::Tags;

/// What messages call the resource.
pub(crate) fn title(meta: &Meta, facts: &Facts) -> String {
    let address = facts.footprint.address.as_deref().unwrap_or_default();
    let name = match address.split_once('/') {
        Some((_cluster, name)) if meta.nesting == Nesting::InCluster => name,
        _ => address,
    };
    format!("{} {name}", meta.noun)
}

pub(super) fn is_ours(call: &Call, facts: &Facts) -> bool {
    match &facts.marks {
        Marks::Tags(tags) => call.owner().owns(tags),
        Marks::Implied => true,
        Marks::NeedsAdoption(_) => false,
    }
}

/// Whom the ownership tags name.
pub(super) fn owner(call: &Call, facts: &Facts) -> Option<Owner> {
    call.owner().named_in(facts.marks.tags()?)
}

/// Whether the stack that the ownership tags name has let the resource go.
pub(super) fn is_released(call: &Call, facts: &Facts) -> bool {
    facts.marks.tags().is_some_and(|tags| call.owner().is_released(tags))
}

/// Whether the input has attributes, and they are those of this resource.
pub(crate) fn is_stored(instance: &dyn Instance, facts: &Facts) -> bool {
    instance.stored_facts().is_some_and(|stored| !stored.identity.differs_from(&facts.identity))
}

/// Whether the input's attributes are those of another resource, which had this place before.
pub(super) fn is_another(instance: &dyn Instance, facts: &Facts) -> bool {
    instance.stored_facts().is_some_and(|stored| stored.identity.differs_from(&facts.identity))
}

/// What right the call's subject has to the resource.
pub(super) fn judge(call: &Call, instance: &dyn Instance, facts: &Facts) -> Claim {
    let names_another = |tags| call.owner().named_in(tags).is_some() && !call.owner().owns(tags);
    if is_ours(call, facts) {
        Claim::Ours
    } else if !is_stored(instance, facts) {
        Claim::Foreign
    } else if facts.marks.tags().is_some_and(names_another) {
        Claim::Taken
    } else {
        Claim::Untagged
    }
}

/// Fails unless the call may change the resource, and notes it as what a failure leaves behind.
pub(crate) fn claim(meta: &Meta, call: &Call, sighting: Sighting) -> Result<()> {
    let Sighting { attributes, facts } = sighting;
    if !is_ours(call, &facts) && !call.options.adopt {
        let tags = facts.marks.tags();
        return Err(call.owner().refusal(&title(meta, &facts), tags.unwrap_or(&Tags::new())));
    }
    call.left_behind.replace(attributes);
    Ok(())
}
