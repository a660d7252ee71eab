//! What a survey means for the lifecycle and for an engine's guards.

use ekstep_resource::facts::{Facts, Health, Identity, Marks};

use super::{Job, Mode, Survey, Want};
use crate::cluster::{Live, Unready};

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
            _ if self.unready(seen).is_some() => Health::Changing,
            _ => Health::Healthy,
        }
    }

    /// The one object, if the props wait for it and it is not ready.
    pub(super) fn unready<'s>(&self, seen: &'s Survey) -> Option<(&'s Live, Unready)> {
        let live = seen.object().filter(|_| self.props.waits() && !seen.findings.expired)?;
        Some((live, live.readiness().err()?))
    }
}

fn owned_by<'s>(wants: &[Want], seen: &'s Survey) -> Vec<&'s Live> {
    let owning = wants.iter().filter(|want| want.mode == Mode::Own);
    owning.filter_map(|want| want.find(&seen.objects)).collect()
}

fn why_permanent(live: &Live) -> Option<String> {
    let reference = live.reference();
    let why = || format!("Kubernetes never deletes the namespace {}, so retain it", reference.name);
    reference.is_permanent().then(why)
}

fn loss(applied: &[Want], owned: &[&Live]) -> &'static str {
    let has = |mode| applied.iter().any(|want| want.mode == mode);
    if let Some(collateral) = owned.iter().find_map(|live| live.reference().collateral()) {
        collateral
    } else if has(Mode::Own) {
        "what it created is deleted from the cluster"
    } else if has(Mode::Patch) || has(Mode::Merge) {
        "only what it set is removed, and the object stays"
    } else {
        "nothing in the cluster changes"
    }
}
