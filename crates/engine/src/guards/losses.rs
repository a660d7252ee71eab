//! Deleting an object also loses whatever lives in it. These guards find who would be hurt.

use std::collections::HashSet;

use ekstep_host::{Code, Error};
use ekstep_protocol::ObjectId;

use super::Guarded;
use super::alone::protected;
use crate::plan::{Action, Decision, Declared, Removal, When};

/// One object that a decision deletes.
pub(super) struct Loss<'a> {
    pub object: &'a ObjectId,
    /// The instance that it is part of. Nothing if a create or an update deletes it.
    removal: Option<&'a Removal>,
}

impl Loss<'_> {
    pub fn name(&self) -> String {
        let address = self.removal.and_then(|removal| removal.address.clone());
        address.unwrap_or_else(|| self.object.to_string())
    }

    fn hits(&self, instance: &Removal) -> bool {
        instance.facts.objects.contains(self.object)
            || instance.facts.containers.contains(self.object)
    }
}

pub(super) fn losses(decision: &Decision) -> impl Iterator<Item = Loss<'_>> {
    let removed = decision.deletions().flat_map(|removal| {
        removal.facts.objects.iter().map(move |object| Loss { object, removal: Some(removal) })
    });
    removed.chain(decision.deletes().iter().map(|object| Loss { object, removal: None }))
}

/// The objects that a decision deletes.
pub(super) fn lost(decision: &Decision) -> impl Iterator<Item = ObjectId> {
    losses(decision).map(|loss| loss.object.clone())
}

/// The objects that any instance of a resource consists of or lives in.
pub(super) fn stakes(decision: &Decision) -> impl Iterator<Item = ObjectId> {
    let declared = decision
        .declared
        .iter()
        .flat_map(|it| it.objects.iter().chain(&it.containers).chain(&it.leaves));
    let old = decision.removals.iter().chain(decision.handovers.iter().map(|it| &it.removal));
    declared.chain(old.flat_map(|it| it.facts.objects.iter().chain(&it.facts.containers))).cloned()
}

/// An edit can make a resource live in its own old instance, as when a Namespace's manifest gives
/// way to that of an object in it. An old instance of another kind may even include what is declared.
pub(super) fn spare_own_home(decision: &Decision) -> Result<(), Error> {
    let Some(declared) = &decision.declared else { return Ok(()) };
    let is_needed = |loss: &Loss| {
        let goes_later =
            |old: &Removal| old.instance.kind != decision.kind && old.when == When::After;
        declared.containers.contains(loss.object)
            || (loss.removal.is_some_and(goes_later) && declared.objects.contains(loss.object))
    };
    match losses(decision).find(is_needed) {
        Some(loss) => Err(still_in_use(&loss, decision)),
        None => Ok(()),
    }
}

impl Guarded {
    /// Spares the instances that `other`, which is another resource, keeps or leaves in the cloud.
    pub(super) fn spare_instances(&self, loser: &Decision, other: &Decision) -> Result<(), Error> {
        for loss in losses(loser) {
            spare_what_is_left_in_the_cloud(&loss, other)?;
            if let Some(declared) = &other.declared {
                spare_what_is_declared(&loss, other, declared)?;
                self.spare_the_home_of_what_is_new(&loss, other, declared)?;
                if loser.declared.is_none() {
                    require_consent_to_move(&loss, other)?;
                }
            }
        }
        Ok(())
    }

    fn spare_the_home_of_what_is_new(
        &self,
        loss: &Loss,
        other: &Decision,
        declared: &Declared,
    ) -> Result<(), Error> {
        // A container that is deleted first is made again under the same name.
        let is_made_again =
            || loss.removal.is_some() && self.other_claimants(loss.object, None).next().is_some();
        if !declared.exists && declared.containers.contains(loss.object) && !is_made_again() {
            return Err(still_in_use(loss, other));
        }
        Ok(())
    }

    /// The cloud refuses to delete a container that still holds certain things, but only at the end.
    pub(super) fn require_emptied(&self, decision: &Decision) -> Result<(), Error> {
        for container in decision.deletions() {
            let (relation, holds) = match &container.holds {
                Some(holds) => ("holds", holds),
                None if container.users.is_empty() => continue,
                None => ("is in use by", &container.users),
            };
            let residents = self.residents.find(container.facts.objects.iter().cloned());
            let mut going = HashSet::new();
            for resident in residents.into_iter().map(|position| &self.decisions[position]) {
                going.extend(resident.deletions().filter_map(|it| it.address.as_ref()));
                // It is judged again once its values are known, and before the container goes.
                if resident.action == Action::MayReplace {
                    going.extend(&resident.address);
                }
            }
            let staying: Vec<_> = holds.iter().filter(|it| !going.contains(it)).cloned().collect();
            if !staying.is_empty() {
                let message = format!(
                    "{} cannot be deleted: it {relation} {}, which this plan does not delete",
                    container.name(),
                    staying.join(", ")
                );
                return Err(protected(message).with_hint("delete those first"));
            }
        }
        Ok(())
    }

    /// The graph evicts residents only from what the plan knew to be deleted first.
    pub(super) fn require_evictions_were_planned(
        &self,
        position: usize,
        before: &Decision,
    ) -> Result<(), Error> {
        let is_news = |object: &&ObjectId| !before.deleted_first().any(|it| it == *object);
        for object in self.decisions[position].deleted_first().filter(is_news) {
            for resident in self.residents.find([object.clone()].into_iter()) {
                let resident = &self.decisions[resident];
                if resident.deletions().any(|it| it.facts.containers.contains(object)) {
                    let message = format!(
                        "{object} would be deleted before `{}`, which it holds",
                        resident.id
                    );
                    return Err(Error::of(Code::PlanChanged, message));
                }
            }
        }
        Ok(())
    }
}

/// An instance that is retained, or that passes to another resource, outlives its own resource.
fn spare_what_is_left_in_the_cloud(loss: &Loss, other: &Decision) -> Result<(), Error> {
    let is_retained = |removal: &Removal| removal.when == When::Never;
    if other.removals.iter().any(|removal| is_retained(removal) && loss.hits(removal)) {
        return Err(lost_with(loss, other, "retained").with_hint("retain both, or neither"));
    }
    for handover in other.handovers.iter().filter(|handover| loss.hits(&handover.removal)) {
        let removal = &handover.removal;
        if is_retained(removal) || removal.is_protected() {
            let message = format!(
                "{} is protected or retained, and would be lost as it passes to `{}`",
                removal.name(),
                handover.to
            );
            return Err(protected(message).with_hint("rename it in an apply of its own"));
        }
    }
    Ok(())
}

fn spare_what_is_declared(loss: &Loss, other: &Decision, declared: &Declared) -> Result<(), Error> {
    let is_hit =
        declared.objects.contains(loss.object) || declared.containers.contains(loss.object);
    let when = loss.removal.map(|removal| removal.when);
    // Only what is deleted last waits for the update that takes the resource out of it.
    let leaves_too_late = declared.leaves.contains(loss.object) && when != Some(When::After);
    if declared.exists && leaves_too_late {
        return require_unguarded(loss, other, declared);
    }
    if !declared.exists || !is_hit {
        return Ok(());
    }
    if declared.protect {
        let hint = format!("keep {}, or remove `protect` from `{}`", loss.name(), other.id);
        return Err(lost_with(loss, other, "protected").with_hint(hint));
    }
    if declared.retain {
        return Err(lost_with(loss, other, "retained").with_hint("retain both, or neither"));
    }
    // It may yet move out in time. It is judged again once its values are known.
    if other.action == Action::MayReplace && when == Some(When::After) {
        return Ok(());
    }
    Err(still_in_use(loss, other))
}

/// The edit that deletes a container early consents to a gap, but only for what has no guard.
fn require_unguarded(loss: &Loss, other: &Decision, declared: &Declared) -> Result<(), Error> {
    let adjective = if declared.protect || declared.is_undeletable {
        "protected"
    } else if declared.retain {
        "retained"
    } else {
        return Ok(());
    };
    let hint = format!("move `{}` out of {} in an apply of its own", other.id, loss.name());
    Err(lost_with(loss, other, adjective).with_hint(hint))
}

/// Replacing a container kind takes consent in its props, and a new id must not get round that.
fn require_consent_to_move(loss: &Loss, other: &Decision) -> Result<(), Error> {
    let is_container_kind = loss.removal.is_some_and(|removal| removal.holds.is_some());
    if is_container_kind && other.deletions().any(|removal| loss.hits(removal)) {
        let message =
            format!("{} would be deleted, and `{}` made again elsewhere", loss.name(), other.id);
        let hint = "keep the resource's id, so that it is replaced with consent, or retain it";
        return Err(protected(message).with_hint(hint));
    }
    Ok(())
}

fn lost_with(loss: &Loss, other: &Decision, adjective: &str) -> Error {
    protected(format!("`{}` is {adjective}, but would be lost with {}", other.id, loss.name()))
}

fn still_in_use(loss: &Loss, other: &Decision) -> Error {
    let (name, id) = (loss.name(), &other.id);
    protected(format!("{name} would be deleted, but `{id}` is still declared in it"))
        .with_hint(format!("keep {name}, or remove or move `{id}` too"))
}
