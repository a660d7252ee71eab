//! What a survey means for the lifecycle and for an engine's guards.

use ekstep_resource::facts::{Facts, Health, Identity, Marks};

use super::{Job, Mode, Survey, Want};
use crate::cluster::Live;
use crate::cluster::body::Body;

/// The API server refuses to delete these.
const PERMANENT_NAMESPACES: [&str; 3] = ["default", "kube-public", "kube-system"];

impl Job<'_> {
    /// Whether there is a resource to speak of. One that is about well-known objects, or that only
    /// keeps an object away, exists for as long as its cluster does.
    pub(super) fn exists(&self, seen: &Survey) -> bool {
        let is_realised = |want: &Want| match (want.mode, want.find(&seen.objects)) {
            (Mode::Absent | Mode::Merge, _) => true,
            (_, None) => false,
            (Mode::Patch, Some(live)) => self.names_an_owner(live),
            (Mode::Own | Mode::Read, Some(_)) => true,
        };
        seen.place.is_none() || self.wants(seen).iter().any(is_realised)
    }

    pub(super) fn facts(&self, seen: &Survey) -> Facts {
        let (wants, applied) = (self.wants(seen), self.applied(seen));
        let mut owned = owned_by(&applied, seen);
        owned.extend(self.surplus(&applied, seen).into_iter().filter(|live| live.is_owned()));
        let uid = seen.object().and_then(|live| live.metadata().uid.clone());
        Facts {
            identity: uid.map_or(Identity::None, Identity::Id),
            marks: self.marks(&wants, seen),
            footprint: super::footprint::of_survey(seen, &wants, &owned),
            health: self.health(seen, &owned),
            undeletable: owned.iter().find_map(|live| why_permanent(live)),
            loss: loss(&applied, &owned).into(),
        }
    }

    /// Whether any resource, of any stack, has marked the object.
    pub(super) fn names_an_owner(&self, live: &Live) -> bool {
        self.input.owner().named_in(&live.marks()).is_some()
    }

    /// Of several objects, the one to which the subject has the least right speaks for all.
    fn marks(&self, wants: &[Want], seen: &Survey) -> Marks {
        let marks_of = |want: &Want| {
            let live = want.find(&seen.objects)?;
            match want.mode {
                Mode::Own if live.is_owned() => Some(Marks::Tags(live.marks())),
                // Having patched an object gives no right to delete it.
                Mode::Own => Some(Marks::NeedsAdoption(live.marks())),
                // One field manager serves every resource, so two cannot patch one object.
                Mode::Patch if self.names_an_owner(live) => Some(Marks::Tags(live.marks())),
                Mode::Patch | Mode::Read | Mode::Absent | Mode::Merge => None,
            }
        };
        let is_ours = |it: &Marks| matches!(it, Marks::Tags(tags) if self.input.owner().owns(tags));
        wants.iter().filter_map(marks_of).min_by_key(is_ours).unwrap_or(Marks::Implied)
    }

    fn health(&self, seen: &Survey, owned: &[&Live]) -> Health {
        match seen.object() {
            Some(live) if live.is_terminating() && !owned.is_empty() => Health::Deleting,
            Some(live) if self.props.awaits(live).is_some() => Health::Changing,
            _ => Health::Healthy,
        }
    }
}

fn owned_by<'s>(wants: &[Want], seen: &'s Survey) -> Vec<&'s Live> {
    let owning = wants.iter().filter(|want| want.mode == Mode::Own);
    owning.filter_map(|want| want.find(&seen.objects)).collect()
}

fn why_permanent(live: &Live) -> Option<String> {
    let (reference, name) = (live.reference(), live.reference().name.as_str());
    (reference.is_built_in("Namespace") && PERMANENT_NAMESPACES.contains(&name))
        .then(|| format!("Kubernetes never deletes the namespace {name}, so retain it"))
}

fn loss(applied: &[Want], owned: &[&Live]) -> &'static str {
    let has = |mode| applied.iter().any(|want| want.mode == mode);
    let owns = |is_it: fn(&Live) -> bool| owned.iter().any(|live| is_it(live));
    if owns(|live| live.reference().is_built_in("Namespace")) {
        "every object in the namespace is deleted too, whoever made it"
    } else if owns(|live| matches!(live.body(), Body::Definition(_))) {
        "every object of the kind that it defines is deleted too, whoever made it"
    } else if has(Mode::Own) {
        "what it created is deleted from the cluster"
    } else if has(Mode::Patch) || has(Mode::Merge) {
        "only what it set is removed, and the object stays"
    } else {
        "nothing in the cluster changes"
    }
}
