//! Carrying out a plan: the waves of an upgrade one by one, and then the plan's own graph.

mod report;
mod run;
mod tasks;

use ekstep_host::{Code, Error};
use ekstep_protocol::{Members, has_unknown};
use ekstep_state::Edit;

pub use self::report::{Outcome, Report};
use self::run::{Blocker, Run};
use crate::guards::Consent;
use crate::plan::{Planner, Wave, bad_output};
use crate::{Decision, Goal, Plan, Refusal, Workspace};

/// An apply in progress.
struct Applying<'a> {
    workspace: &'a Workspace,
    /// What the plan that the user saw may delete.
    consent: Consent,
    outcomes: Vec<Outcome>,
}

impl Workspace {
    /// Does what `plan` shows. A failure stops the resources that depend on the one that failed,
    /// and the deletion of those that have left the file.
    pub async fn apply(&self, plan: Plan) -> Result<Report, Error> {
        self.require_current(&plan)?;
        // First of all, so that no failure can leave a new guard unrecorded.
        self.commit([self.binding(), self.new_guards()].concat()).await?;
        let goal = plan.goal;
        let consent = Consent::to(&plan.decisions);
        let mut applying = Applying { workspace: self, consent, outcomes: Vec::new() };
        let decisions = match applying.pass_waves(&plan).await {
            Ok(last_wave) => applying.carry_out(last_wave.unwrap_or(plan), None).await,
            // What does not depend on the upgrade can still go ahead.
            Err(halt) => applying.carry_out(plan, Some(halt)).await,
        };
        let mut outcomes = applying.outcomes;
        let outputs = match goal {
            Goal::Apply => self.outputs(&decisions, &mut outcomes),
            Goal::Destroy => Members::new(),
        };
        if self.state.snapshot().outputs != outputs {
            self.commit(vec![Edit::Outputs(outputs.clone())]).await?;
        }
        Ok(Report { outcomes, outputs })
    }

    fn require_current(&self, plan: &Plan) -> Result<(), Error> {
        let what = if plan.state != self.state.snapshot().version {
            "state"
        } else if plan.component != self.client.host().component().digest() {
            "component"
        } else {
            return Ok(());
        };
        let message = format!("the {what} has changed since the plan was made");
        Err(Error::of(Code::PlanChanged, message).with_hint("plan again"))
    }

    /// Turns on `protect` and `retain` in the state wherever the file has them on.
    fn new_guards(&self) -> Vec<Edit> {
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

    fn outputs(&self, decisions: &[Decision], outcomes: &mut Vec<Outcome>) -> Members {
        let lookup = |(id, name): (&str, &str)| {
            decisions.get(*self.stack.index.get(id)?)?.attributes.get(name).cloned()
        };
        let mut outputs = Members::new();
        for (name, template) in &self.stack.outputs {
            let value = match template.resolve(&lookup) {
                Ok(value) => Some(value).filter(|value| !has_unknown(value)),
                Err(why) => {
                    outcomes.push(Outcome::refused(bad_output(name, &why).into()));
                    None
                }
            };
            let value = value.or_else(|| self.state.snapshot().outputs.get(name).cloned());
            outputs.extend(value.map(|value| (name.clone(), value)));
        }
        outputs
    }
}

/// An upgrade that has stopped before its last wave.
struct Halt {
    leaders: Vec<String>,
    blocker: Blocker,
    /// The resources whose failure or skipping the user has heard of.
    reported: Vec<String>,
}

impl Applying<'_> {
    /// Carries out the waves before the last, each planned afresh. If there were any, returns a
    /// fresh plan for the last.
    async fn pass_waves(&mut self, plan: &Plan) -> Result<Option<Plan>, Halt> {
        let Some(first) = plan.waves.first() else { return Ok(None) };
        for wave in &plan.waves {
            if let Some(revised) = self.plan_again(Some(wave)).await {
                self.carry_out(revised, None).await;
            }
            if self.outcomes.iter().any(|outcome| outcome.error.is_some()) {
                return Err(self.halt(first));
            }
        }
        self.plan_again(None).await.map(Some).ok_or_else(|| self.halt(first))
    }

    /// If the plan is refused, its refusals become outcomes.
    async fn plan_again(&mut self, wave: Option<&Wave>) -> Option<Plan> {
        let plan = Planner::sharing_reads(self.workspace).plan(Goal::Apply, wave).await;
        let agreed = plan.and_then(|plan| {
            for decision in &plan.decisions {
                let consent = self.consent.require(decision);
                consent.map_err(|error| vec![Refusal::of(&decision.id, error)])?;
            }
            Ok(plan)
        });
        let refuse =
            |refusals: Vec<_>| self.outcomes.extend(refusals.into_iter().map(Outcome::refused));
        agreed.map_err(refuse).ok()
    }

    /// Names what failed, and how far the leaders have come in the props that the waves move.
    fn halt(&self, wave: &Wave) -> Halt {
        let snapshot = self.workspace.state.snapshot();
        let mut reached = Vec::new();
        for (id, props) in &wave.leaders {
            let attributes = snapshot.instances(id).iter().find_map(|it| it.attributes.as_ref());
            for name in props.keys() {
                if let Some(value) = attributes.and_then(|it| it[name].as_str()) {
                    reached.push(format!("`{id}` at {name} {value}"));
                }
            }
        }
        let failed = self.outcomes.iter().find(|outcome| outcome.has_failed());
        let mut blocker = Blocker::failed(failed.map_or("a wave", |outcome| &outcome.id));
        if !reached.is_empty() {
            blocker = blocker.and(&format!("the upgrade stopped with {}", reached.join(", ")));
        }
        let troubled = self.outcomes.iter().filter(|outcome| outcome.error.is_some());
        let reported = troubled.map(|outcome| outcome.id.clone()).collect();
        Halt { leaders: wave.leaders.keys().cloned().collect(), blocker, reported }
    }

    /// Runs a plan's graph, and returns its decisions with the attributes that they led to.
    async fn carry_out(&mut self, plan: Plan, halt: Option<Halt>) -> Vec<Decision> {
        match Run::new(self.workspace, plan.decisions, &self.consent) {
            Ok(run) => run.follow(&plan.graph, halt, &mut self.outcomes).await,
            Err(refusals) => {
                self.outcomes.extend(refusals.into_iter().map(Outcome::refused));
                Vec::new()
            }
        }
    }
}
