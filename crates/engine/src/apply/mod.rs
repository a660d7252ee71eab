//! Carrying out a plan: its stages one by one, and within each the resources in dependency order.

mod work;

use std::cell::RefCell;
use std::collections::HashMap;

use ekstep_host::Error;
use serde::Serialize;
use serde_json::{Map, Value};

use self::work::Applying;
use crate::has_unknown;
use crate::plan::bad_output;
use crate::schedule::Schedule;
use crate::{Action, Decision, Engine, Goal, Plan, Refusal};

/// How one piece of work on a resource ended.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// The resource.
    pub id: String,
    /// What was done or tried. A replacement ends with a `delete` of its own.
    pub action: Action,
    /// How long it took on the host's clock.
    pub elapsed_ms: u64,
    /// Why it failed. The code `skipped` means that something it waited for did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// What an apply did.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    /// In the order that they ended.
    pub outcomes: Vec<Outcome>,
    /// The stack's outputs. One whose resource failed keeps its earlier value.
    pub outputs: Map<String, Value>,
}

impl Report {
    /// Whether nothing failed.
    pub fn succeeded(&self) -> bool {
        self.outcomes.iter().all(|outcome| outcome.error.is_none())
    }
}

impl Outcome {
    fn refused(Refusal { id, error }: Refusal) -> Self {
        Outcome {
            id: id.unwrap_or("outputs".into()),
            action: Action::Update,
            elapsed_ms: 0,
            error: Some(error),
        }
    }
}

impl Engine<'_> {
    /// Does what `plan` shows. A failure stops only the resources that depend on it.
    pub async fn apply(&self, plan: Plan) -> Result<Report, Error> {
        // First of all, so that no failure can leave a new guard unrecorded.
        for resource in &self.stack.resources {
            let guards =
                [("protect", resource.settings.protect), ("retain", resource.settings.retain)];
            guards
                .iter()
                .filter(|(_, on)| *on)
                .try_for_each(|(name, _)| self.state.guard(&resource.id, name))?;
        }
        let (goal, mut outcomes) = (plan.goal, Vec::new());
        let (decisions, halted) = match self.pass_stages(&plan, &mut outcomes).await {
            Ok(revised) => (revised.unwrap_or(plan.decisions), Vec::new()),
            // What does not depend on the resources that were in stages can still go ahead.
            Err(refusals) => {
                outcomes.extend(refusals.into_iter().map(Outcome::refused));
                (
                    plan.decisions,
                    plan.stages.iter().flat_map(|stage| stage.keys().cloned()).collect(),
                )
            }
        };
        let applying = self.carry_out(decisions, &halted).await;
        outcomes.extend(applying.outcomes.take());

        let (earlier, mut outputs) = (self.state.outputs()?, Map::new());
        for (name, template) in self.stack.outputs.iter().filter(|_| goal == Goal::Apply) {
            let value = template.resolve(&|at| applying.lookup(at));
            outcomes.extend(
                value.as_ref().err().map(|why| Outcome::refused(bad_output(name, why).into())),
            );
            let value = value
                .ok()
                .filter(|value| !has_unknown(value))
                .or_else(|| earlier.get(name).cloned());
            outputs.extend(value.map(|value| (name.clone(), value)));
        }
        self.state.set_outputs(&outputs)?;
        Ok(Report { outcomes, outputs })
    }

    /// Carries out the interim stages, each planned afresh. If there were any, returns the
    /// decisions for the last. A stage that fails leaves its reasons in `outcomes`.
    async fn pass_stages(
        &self,
        plan: &Plan,
        outcomes: &mut Vec<Outcome>,
    ) -> Result<Option<Vec<Decision>>, Vec<Refusal>> {
        if plan.stages.is_empty() {
            return Ok(None);
        }
        let shown: HashMap<_, _> = plan.decisions.iter().map(|it| (&it.id, it)).collect();
        let replan = async |stage| {
            let engine = Engine { host: &self.host.sharing_reads(), ..*self };
            let revised = engine.plan_stage(plan.goal, stage).await?.decisions;
            for decision in &revised {
                let refusal = |error| vec![Refusal { id: Some(decision.id.clone()), error }];
                decision.require_shown(shown.get(&decision.id).copied()).map_err(refusal)?;
            }
            Ok::<_, Vec<Refusal>>(revised)
        };
        for stage in &plan.stages {
            outcomes.extend(self.carry_out(replan(Some(stage)).await?, &[]).await.outcomes.take());
            if outcomes.iter().any(|outcome| outcome.error.is_some()) {
                return Err(Vec::new());
            }
        }
        replan(None).await.map(Some)
    }

    /// The `halted` resources count as having failed already.
    async fn carry_out(&self, decisions: Vec<Decision>, halted: &[String]) -> Applying<'_> {
        let (count, schedule) = (decisions.len(), self.order(&decisions));
        let ids: Vec<_> = decisions.iter().map(|decision| decision.id.clone()).collect();
        let (outcomes, unborn) = Default::default();
        let applying =
            Applying { engine: self, decisions: RefCell::new(decisions), outcomes, unborn };
        let task = async |task: usize, blocker: Option<usize>| {
            let blocker = blocker.map(|blocker| ids[blocker % count].as_str());
            match task {
                _ if task < count => {
                    let own = halted.iter().find(|id| **id == ids[task]).map(String::as_str);
                    applying.put(task, own.or(blocker)).await
                }
                _ if task < 2 * count => applying.clean(task - count, blocker).await,
                _ if task < 3 * count => applying.evict(task - 2 * count, blocker).await,
                _ => false,
            }
        };
        schedule.run(self.parallel, task).await;
        applying
    }

    /// The tasks are every resource's put, then its clean, then its evict, and one that does nothing.
    fn order(&self, decisions: &[Decision]) -> Schedule {
        let count = decisions.len();
        let (clean, evict, all_put) = (|index| count + index, |index| 2 * count + index, 3 * count);
        let index: HashMap<_, _> =
            decisions.iter().enumerate().map(|(index, it)| (&it.id, index)).collect();
        let mut schedule = Schedule::new(3 * count + 1);
        for (this, decision) in decisions.iter().enumerate() {
            schedule.order(evict(this), this);
            schedule.order(this, clean(this));
            schedule.order(this, all_put);
            let declared =
                self.stack.resource(&decision.id).map_or(&[][..], |it| &it.settings.depends_on);
            if decision.is_declared() {
                declared.iter().for_each(|id| schedule.order(index[id], this));
            } else {
                // A resource that was renamed in the file gets its successor first.
                schedule.order(all_put, clean(this));
            }
            // An old instance goes only when nothing that depended on it is left.
            let stored =
                decision.removals.iter().flat_map(|removal| &removal.row.settings.depends_on);
            for &other in declared.iter().chain(stored).filter_map(|id| index.get(id)) {
                schedule.order(clean(this), clean(other));
                if decision.removals.iter().any(|removal| removal.evicted) {
                    schedule.order(evict(this), evict(other));
                }
            }
        }
        schedule
    }
}
