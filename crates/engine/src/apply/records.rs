//! What an apply writes into the state before its first piece of work, and after its last.

use ekstep_host::{Level, Note};
use ekstep_protocol::Claim;
use ekstep_state::{Edit, Instance};

use crate::plan::Planner;
use crate::stack::Resource;
use crate::{Action, Event, Plan, Workspace};

impl Workspace {
    /// Turns on `protect` and `retain` in the state wherever the file has them on.
    pub(super) fn new_guards(&self) -> Vec<Edit> {
        let snapshot = self.state.snapshot();
        let mut edits = Vec::new();
        for resource in &self.stack.resources {
            let (wanted, stored) = (&resource.settings, snapshot.instances(&resource.id));
            let is_lacking = stored.iter().any(|it| {
                (wanted.protect && !it.settings.protect) || (wanted.retain && !it.settings.retain)
            });
            if !is_lacking {
                continue;
            }
            // The oldest is saved first, so that their order stays the same.
            for mut instance in stored.iter().rev().cloned() {
                instance.settings.protect |= wanted.protect;
                instance.settings.retain |= wanted.retain;
                edits.push(Edit::save(instance));
            }
        }
        edits
    }

    /// Records the instances of this stack that the plan found, so that no later decision has to
    /// search again. If it found strays too, later plans must.
    pub(crate) fn findings(&self, plan: &Plan) -> Vec<Edit> {
        let snapshot = self.state.snapshot();
        let mut edits = Vec::new();
        for decision in &plan.decisions {
            let stored = snapshot.instances(&decision.id);
            let is_unrecorded = |it: &&Instance| {
                it.attributes.is_some()
                    && stored.iter().all(|other| other.instance_id != it.instance_id)
            };
            let old = decision.removals.iter().filter(|it| {
                it.facts.claim == Claim::Ours || it.instance.settings.former_id.is_some()
            });
            let old: Vec<_> = old.map(|removal| &removal.instance).filter(is_unrecorded).collect();
            let current = decision.instance().filter(|_| !decision.adopt).filter(is_unrecorded);
            // The most recent instance that fits is kept, so what is given up must come before the rest.
            let again = stored.iter().rev().filter(|_| !old.is_empty());
            edits.extend(old.iter().copied().chain(again).chain(current).cloned().map(Edit::save));
        }
        if !plan.strays.is_empty() && !snapshot.is_incomplete {
            edits.push(Edit::Incomplete(true));
        }
        edits
    }

    /// The resources that the plan makes under a generated name. A run with another state can make
    /// the same at the same time, and neither would fail.
    pub(super) fn generated_names(&self, plan: &Plan) -> Vec<&Resource> {
        let made = plan
            .decisions
            .iter()
            .filter(|it| matches!(it.action, Action::Create | Action::Replace));
        made.filter(|it| it.address.is_none())
            .filter_map(|it| self.stack.resource(&it.id))
            .collect()
    }

    /// The edit that says whether the next plan must search, if that has changed.
    pub(super) async fn completeness(
        &self,
        planner: &Planner,
        made: &[&Resource],
        has_accounted_for_all: bool,
    ) -> Vec<Edit> {
        // The work is done, so a search that fails only leaves the question to the next plan.
        let doubles = match made {
            [] => Ok(Vec::new()),
            _ => planner.at_a_standstill().doubles(made).await,
        };
        for id in doubles.iter().flatten() {
            let text = "another run has made it too; `ekstep plan` says what to do".into();
            self.tell(Event::Note(id, Note { level: Level::Warning, text }));
        }
        let was_incomplete = self.state.snapshot().is_incomplete;
        let is_incomplete =
            !doubles.is_ok_and(|ids| ids.is_empty()) || (was_incomplete && !has_accounted_for_all);
        Vec::from_iter((is_incomplete != was_incomplete).then_some(Edit::Incomplete(is_incomplete)))
    }
}
