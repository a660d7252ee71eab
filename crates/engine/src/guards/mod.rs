//! Every rule that keeps a plan from losing something. Nothing else in the engine refuses a loss.
//!
//! The guards are pure functions of the decisions. They judge the whole plan before it is shown,
//! and they judge it again whenever a decision is made anew during the apply.
//!
//! | Module | Refuses |
//! |---|---|
//! | `alone` | What one decision does to its own instances, against `protect`, `retain` or the cloud |
//! | `bystanders` | Losing what must stay although the plan does not manage it |
//! | `claims` | Two resources that declare one object |
//! | `losses` | Deleting an object that holds, or is, something that must stay |
//! | `consent` | A deletion that the plan did not show |
//! | `shown` | Any other change that it did not show, if a person has approved it |

mod alone;
mod bystanders;
mod claims;
mod consent;
mod losses;
mod shown;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

use ekstep_host::Error;
use ekstep_protocol::ObjectId;

pub(crate) use self::alone::judge_alone;
pub(crate) use self::consent::{Consent, plan_changed};
pub(crate) use self::shown::Shown;
use crate::plan::{Decision, Refusal};

/// Decisions that have passed the guards, indexed so that one can be judged again without the rest.
pub(crate) struct Guarded {
    decisions: Vec<Decision>,
    /// Who declares each object.
    claimants: Index,
    /// Who gives up or deletes each object.
    losers: Index,
    /// Who is, or lives in, each object.
    residents: Index,
}

/// By object, the positions of some decisions. An entry may outlast its reason when a decision
/// changes, so each rule asks the decision itself.
#[derive(Default)]
struct Index(HashMap<ObjectId, BTreeSet<usize>>);

impl Index {
    fn add(&mut self, objects: impl Iterator<Item = ObjectId>, position: usize) {
        for object in objects {
            self.0.entry(object).or_default().insert(position);
        }
    }

    fn find(&self, objects: impl Iterator<Item = ObjectId>) -> BTreeSet<usize> {
        objects.filter_map(|object| self.0.get(&object)).flatten().copied().collect()
    }
}

impl Guarded {
    /// Passes instances to the resources that now declare them, then judges the whole plan.
    pub fn judge(decisions: Vec<Decision>) -> Result<Self, Vec<Refusal>> {
        let count = decisions.len();
        let (claimants, losers, residents) = Default::default();
        let mut guarded = Guarded { decisions, claimants, losers, residents };
        (0..count).for_each(|position| guarded.index(position));
        (0..count).for_each(|position| guarded.hand_over(position));
        let refusal = |position: usize| {
            let error = guarded.judge_one(position, 0..position).err()?;
            Some(Refusal::of(&guarded.decisions[position].id, error))
        };
        let refusals: Vec<_> = (0..count).filter_map(refusal).collect();
        if refusals.is_empty() { Ok(guarded) } else { Err(refusals) }
    }

    /// Puts `revised` in place of a decision, unless a guard refuses the plan that would result.
    pub fn revise(
        &mut self,
        position: usize,
        revised: Decision,
        consent: &Consent,
    ) -> Result<(), Error> {
        let before = std::mem::replace(&mut self.decisions[position], revised);
        self.index(position);
        let verdict = self.judge_revised(position, &before, consent);
        if verdict.is_err() {
            self.decisions[position] = before;
        }
        verdict
    }

    fn judge_revised(
        &mut self,
        position: usize,
        before: &Decision,
        consent: &Consent,
    ) -> Result<(), Error> {
        self.hand_over(position);
        for loser in self.losers.find(claims::claimed(&self.decisions[position])) {
            self.hand_over(loser);
        }
        consent.require(&self.decisions[position])?;
        self.require_evictions_were_planned(position, before)?;
        self.judge_one(position, 0..self.decisions.len())?;
        let revised = &self.decisions[position];
        for loser in self.losers.find(stakes(revised)) {
            self.judge_pair(&self.decisions[loser], revised)?;
        }
        Ok(())
    }

    /// `rivals` are the positions of those whose claims count against this decision's.
    fn judge_one(&self, position: usize, rivals: std::ops::Range<usize>) -> Result<(), Error> {
        let decision = &self.decisions[position];
        self.require_sole_claim(position, rivals)?;
        judge_alone(decision)?;
        let places = decision.deletions().filter_map(claims::place);
        for resident in self.residents.find(losses::lost(decision).chain(places)) {
            self.judge_pair(decision, &self.decisions[resident])?;
        }
        self.require_emptied(decision)
    }

    /// Fails if something that `loser` deletes would take along a part of `other` that must stay.
    fn judge_pair(&self, loser: &Decision, other: &Decision) -> Result<(), Error> {
        bystanders::spare(loser, other)?;
        if loser.id == other.id {
            return losses::spare_own_home(loser);
        }
        self.spare_instances(loser, other)
    }

    fn index(&mut self, position: usize) {
        let decision = &self.decisions[position];
        self.claimants.add(claims::claimed(decision), position);
        self.losers.add(losses::lost(decision), position);
        self.losers.add(decision.removals.iter().filter_map(claims::place), position);
        self.residents.add(stakes(decision), position);
    }

    pub fn decisions(&self) -> &[Decision] {
        &self.decisions
    }

    /// For recording work that is done. Anything that adds work must go through `revise`.
    pub fn progress(&mut self, position: usize) -> &mut Decision {
        &mut self.decisions[position]
    }

    /// Whether another resource is about to delete this object, and only then make its successor.
    pub fn is_deleted_first(&self, object: &ObjectId) -> bool {
        let losers = self.losers.find([object.clone()].into_iter());
        losers.iter().any(|&loser| self.decisions[loser].deleted_first().any(|it| it == object))
    }

    pub fn into_decisions(self) -> Vec<Decision> {
        self.decisions
    }
}

/// The objects whose loss would hurt a resource.
fn stakes(decision: &Decision) -> impl Iterator<Item = ObjectId> {
    losses::stakes(decision).chain(decision.bystanders.iter().flat_map(bystanders::stakes))
}
