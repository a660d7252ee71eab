//! What the notes of a set mean for the lifecycle and for an engine's guards.

use std::collections::{BTreeMap, BTreeSet};

use ekstep_protocol::ObjectId;
use ekstep_resource::call::Subject;
use ekstep_resource::facts::{Facts, Footprint, Health, Identity, Marks};
use ekstep_resource::input::Input;
use ekstep_resource::tags::{Ownership, Tags};

use super::Manifests;
use super::brief::some_of;
use super::documents::Placed;
use super::model::{Attributes, Ledger, Member, Props, Stranger};
use crate::apply::Names;

impl Member {
    /// Whether the set may delete it: its marks name the resource, by its id or by the one before.
    pub fn is_held(&self, subject: &Subject, ledger: &Ledger) -> bool {
        match &self.note.stranger {
            None => true,
            Some(Stranger::Unowned) => false,
            Some(Stranger::Of(owner)) => {
                (&owner.stack, &owner.stage) == (&subject.stack, &subject.stage)
                    && ledger.holder.as_ref() == Some(&owner.id)
            }
        }
    }

    /// The ids that are lost when the set gives it up.
    pub fn ids(&self, names: Names) -> Vec<ObjectId> {
        if self.place.is_permanent() {
            return Vec::new();
        }
        names.of_object(&self.place, self.uid.as_deref(), self.note.defines.as_deref())
    }
}

/// The objects that the props ask for, with the scopes that the attributes show.
pub fn placed<'a>(props: &'a Props, seen: Option<&Attributes>) -> (Vec<Placed<'a>>, Vec<String>) {
    let scope_of = |it: Member| (it.place.qualified_kind(), it.place.namespace.is_some());
    let scopes: BTreeMap<_, _> =
        seen.into_iter().flat_map(Attributes::members).map(scope_of).collect();
    let namespace = props.default_namespace(seen.map(|seen| &seen.ledger));
    props.documents().place(namespace, &|it| scopes.get(&it.qualified_kind()).copied())
}

/// What the set lives in does not include its own namespaces and definitions.
fn footprint(subject: &Subject, connection: &str, names: Names, members: &[Member]) -> Footprint {
    let has_wanted = members.iter().any(Member::is_wanted);
    let kept = || members.iter().filter(|it| it.is_wanted() || !has_wanted);
    let own: BTreeSet<_> = kept().flat_map(|member| member.ids(names)).collect();
    let around: BTreeSet<_> =
        kept().flat_map(|it| names.holding(&it.place, &it.note.owners)).collect();
    names.footprint(
        Some(format!("{connection}/Manifests/{}", subject.id)),
        members.iter().flat_map(|member| member.ids(names)).collect(),
        around.difference(&own).cloned().collect(),
    )
}

pub fn planned(input: &Input<Manifests>) -> Footprint {
    let Some(connection) = &input.props.in_cluster.connection() else {
        return Footprint { address: None, parent: None, objects: vec![], containers: vec![] };
    };
    let member =
        |Placed { place, document }: Placed| Member { place, uid: None, note: document.note() };
    let mut members: Vec<_> =
        placed(&input.props, input.attributes.as_ref()).0.into_iter().map(member).collect();
    if input.json.unknown.touches("/namespace") {
        members.retain(|member| member.place.namespace.is_none());
    }
    footprint(&input.json.subject, connection, Names::over(connection), &members)
}

pub fn facts(input: &Input<Manifests>, attributes: &Attributes) -> Facts {
    let (cluster, members, subject) =
        (attributes.cluster(), attributes.members(), &input.json.subject);
    let mut footprint = footprint(subject, &cluster.connection, Names::within(&cluster), &members);
    // The object to which the subject has the least right speaks for all.
    let strangers = members.iter().filter(|member| member.note.stranger.is_some());
    let least = strangers.min_by_key(|member| member.is_held(subject, &attributes.ledger));
    if let Some(foreign) = least.filter(|member| !member.is_held(subject, &attributes.ledger)) {
        footprint.address = Some(format!("{}/{}", cluster.connection, foreign.place.address()));
    }
    let marks = match least.and_then(|member| member.note.stranger.clone()) {
        None => Marks::Tags(input.owner().complete(&Tags::new())),
        Some(Stranger::Unowned) => Marks::Tags(Tags::new()),
        Some(Stranger::Of(owner)) => {
            let other = Subject {
                stack: owner.stack,
                stage: owner.stage,
                id: owner.id,
                ..Subject::default()
            };
            Marks::Tags(Ownership::new(&other, &input.json.options).complete(&Tags::new()))
        }
    };
    let is_unready = input.props.waits() && members.iter().any(Member::is_unready);
    Facts {
        identity: Identity::None,
        marks,
        footprint,
        health: if is_unready { Health::Changing } else { Health::Healthy },
        undeletable: None,
        loss: loss(&members),
    }
}

fn loss(members: &[Member]) -> String {
    let doomed: Vec<_> =
        members.iter().filter(|it| it.uid.is_some() && !it.place.is_permanent()).collect();
    let mut loss = match doomed.len() {
        1 => "its object is deleted from the cluster".to_owned(),
        count => format!("its {count} objects are deleted from the cluster"),
    };
    let mut homes = BTreeMap::<_, Vec<_>>::new();
    for Member { place, .. } in doomed {
        place.collateral().inspect(|also| homes.entry(*also).or_default().push(place.name.clone()));
    }
    for (collateral, names) in homes {
        loss += &format!("; for {}, {collateral}", some_of(names, 3).join(", "));
    }
    loss
}
