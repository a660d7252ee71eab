//! Carrying out a plan: the waves of an upgrade one by one, and then the plan's own graph.

mod recheck;
mod records;
mod report;
mod run;
mod tasks;

use std::collections::HashMap;

use ekstep_host::{Code, Error};
use ekstep_protocol::{Members, has_unknown};
use ekstep_state::Edit;

use self::recheck::forestalled;
pub use self::report::{Outcome, Report};
use self::run::{Blocker, Run};
use crate::guards::{Consent, Shown};
use crate::plan::{Planner, Wave, bad_output};
use crate::saved::has_changed;
use crate::{Action, Decision, Event, Goal, Plan, Refusal, Stray, Workspace};

/// How a plan came to be applied.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    /// A person has read it. A resource that would need more than it showed is left as it is.
    Reviewed,
    /// Nobody has. Further changes are made and reported, but no further deletion is.
    Unattended,
}

/// What holds for the whole of an apply.
struct Terms<'a> {
    workspace: &'a Workspace,
    planner: Planner<'a>,
    approval: Approval,
    /// What the plan that the user saw may delete.
    consent: Consent,
    /// By id, what else it showed.
    shown: HashMap<String, Shown>,
    /// By id, why a resource that the plan makes must not be made after all.
    forestalled: HashMap<String, Error>,
}

/// An apply in progress.
struct Applying<'a> {
    terms: Terms<'a>,
    outcomes: Vec<Outcome>,
}

impl Workspace {
    /// Does what `plan` shows. A failure stops the resources that depend on the one that failed,
    /// and the deletion of those that have left the file.
    pub async fn apply(&self, plan: Plan, approval: Approval) -> Result<Report, Error> {
        self.require_current(&plan)?;
        let planner = Planner::applying(self, &plan);
        planner.read_secrets_in_use(&plan).await?;
        // First of all, so that no failure can leave a new guard or a found instance unrecorded.
        self.commit([self.binding(), self.new_guards()].concat()).await?;
        self.commit(self.findings(&plan)).await?;
        let (goal, is_whole) = (plan.goal, plan.targets.is_none());
        let survivors = plan.strays.iter().filter(|stray| goal == Goal::Destroy && !stray.is_lost);
        let survivors: Vec<_> = survivors.map(outlives_the_destroy).collect();
        let has_accounted_for_all = plan.searched.is_some() && is_whole && plan.strays.is_empty();
        let generated = self.generated_names(&plan);
        let forestalled = match approval {
            Approval::Reviewed => forestalled(&planner, &plan, &generated).await,
            Approval::Unattended => HashMap::new(),
        };
        self.tell(Event::Applying(
            plan.decisions.iter().filter(|it| it.action != Action::Noop).count(),
        ));

        let consent = Consent::to(&plan.decisions);
        let shown = Shown::in_plan(&plan.decisions, &plan.sequence);
        let terms = Terms { workspace: self, planner, approval, consent, shown, forestalled };
        let mut applying = Applying { terms, outcomes: Vec::new() };
        let decisions = match applying.pass_waves(&plan).await {
            Ok(last_wave) => applying.carry_out(last_wave.unwrap_or(plan), None).await,
            // What does not depend on the upgrade can still go ahead.
            Err(halt) => applying.carry_out(plan, Some(halt)).await,
        };
        let Applying { terms, mut outcomes } = applying;
        outcomes.extend(survivors);
        let outputs = match goal {
            Goal::Apply => self.outputs(&decisions, &mut outcomes),
            Goal::Destroy if is_whole => Members::new(),
            Goal::Destroy => self.state.snapshot().outputs.clone(),
        };
        let mut edits = self.completeness(&terms.planner, &generated, has_accounted_for_all).await;
        if self.state.snapshot().outputs != outputs {
            edits.push(Edit::Outputs(outputs.clone()));
        }
        self.commit(edits).await?;
        Ok(Report { outcomes, outputs })
    }

    pub(crate) fn require_current(&self, plan: &Plan) -> Result<(), Error> {
        if plan.state != self.state.snapshot().version {
            return Err(has_changed("state"));
        }
        if plan.component != self.client.host().component().digest() {
            return Err(has_changed("component"));
        }
        Ok(())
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

fn outlives_the_destroy(Stray { id, kind, address, .. }: &Stray) -> Outcome {
    let name = address.as_deref().unwrap_or(id);
    let message = format!("the {kind} {name} has this stack's tags, and still exists");
    let error = Error::of(Code::Stray, message).with_hint("pass --prune to delete it too");
    Outcome { id: id.clone(), action: Action::Delete, elapsed_ms: 0, error: Some(error) }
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
        let plan = self.terms.planner.at_a_standstill().plan(Goal::Apply, wave).await;
        let agreed = plan.and_then(|plan| {
            for decision in &plan.decisions {
                let consent = self.terms.consent.require(decision);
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
        let snapshot = self.terms.workspace.state.snapshot();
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
        let is_made = |it: &&Outcome| {
            it.error.is_none() && matches!(it.action, Action::Create | Action::Replace)
        };
        let made = self.outcomes.iter().filter(is_made).map(|it| it.id.clone()).collect();
        match Run::new(&self.terms, plan.decisions, made) {
            Ok(run) => run.follow(&plan.graph, halt, &mut self.outcomes).await,
            Err(refusals) => {
                self.outcomes.extend(refusals.into_iter().map(Outcome::refused));
                Vec::new()
            }
        }
    }
}
