//! Carrying out a plan: the waves of an upgrade one by one, and then the plan's own graph.

mod recheck;
mod records;
mod report;
mod run;
mod tasks;
mod waves;

use std::collections::HashMap;

use ekstep_host::{Code, Error};
use ekstep_protocol::{Members, has_unknown};
use ekstep_state::Edit;

use self::recheck::forestalled;
pub use self::report::{Outcome, Report, Stop};
use self::run::Run;
use self::waves::{Halt, Passage};
use crate::guards::{Consent, Shown};
use crate::plan::{Course, Planner, bad_output};
use crate::saved::has_changed;
use crate::stack::Lookup;
use crate::{Action, Decision, Event, Goal, Plan, Stray, Workspace};

/// How a plan came to be applied.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    /// A person has read it. A resource that would need more than it showed is left as it is.
    Reviewed,
    /// The same, and so is one that would disrupt more than it showed, be that only because an
    /// autoscaler has moved. It suits a plan that needed no approval because of what it showed.
    Strict,
    /// Nobody has read it. Further changes are made and reported, but no further deletion is.
    Unattended,
}

impl Approval {
    /// Whether a change that the plan did not show stops its resource.
    fn binds(self) -> bool {
        self != Approval::Unattended
    }
}

/// What holds for the whole of an apply.
struct Terms<'a> {
    workspace: &'a Workspace,
    planner: Planner,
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
        self.require_known_numbers(&plan, approval)?;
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
            Approval::Reviewed | Approval::Strict => forestalled(&planner, &plan, &generated).await,
            Approval::Unattended => HashMap::new(),
        };
        self.tell(Event::Applying(
            plan.decisions.iter().filter(|it| it.action != Action::Noop).count(),
        ));

        let consent = Consent::to(&plan.decisions);
        let shown = Shown::in_plan(&plan.decisions, plan.sequence.iter().flat_map(|it| &it.moves));
        let terms = Terms { workspace: self, planner, approval, consent, shown, forestalled };
        let mut applying = Applying { terms, outcomes: Vec::new() };
        let ends_the_upgrade = match goal {
            Goal::Apply => plan.course != Course::Aside,
            Goal::Destroy => is_whole,
        };
        let (decisions, stop) = match applying.pass_waves(&plan).await? {
            Passage::Passed(last_wave) => {
                (applying.carry_out(last_wave.map_or(plan, |it| *it), None).await, None)
            }
            // What does not depend on the upgrade can still go ahead.
            Passage::Halted(halt) => (applying.carry_out(plan, Some(halt)).await, None),
            Passage::Stopped(stop) => (Vec::new(), Some(stop)),
        };
        let Applying { terms, mut outcomes } = applying;
        let is_finished = stop.is_none() && outcomes.iter().all(|it| it.error.is_none());
        outcomes.extend(survivors);
        let outputs = match goal {
            Goal::Apply if stop.is_some() => self.outputs_so_far(),
            Goal::Apply => self.final_outputs(&decisions, &mut outcomes),
            Goal::Destroy if is_whole => Members::new(),
            Goal::Destroy => self.state.snapshot().outputs.clone(),
        };
        let mut edits = self.completeness(&terms.planner, &generated, has_accounted_for_all).await;
        if self.state.snapshot().outputs != outputs {
            edits.push(Edit::Outputs(outputs.clone()));
        }
        if is_finished && ends_the_upgrade && self.upgrade().is_some() {
            edits.push(Edit::Upgrade(None));
        }
        self.commit(edits).await?;
        Ok(Report { outcomes, outputs, stop })
    }

    pub(crate) fn require_current(&self, plan: &Plan) -> Result<(), Error> {
        if plan.state != self.state.snapshot().version {
            return Err(has_changed("state"));
        }
        if plan.component != self.client.host().component().digest()
            || plan.components != self.client.further_digests()
        {
            return Err(has_changed("component"));
        }
        Ok(())
    }

    fn final_outputs(&self, decisions: &[Decision], outcomes: &mut Vec<Outcome>) -> Members {
        let lookup = |(id, name): (&str, &str)| {
            decisions.get(*self.stack.index.get(id)?)?.attributes.get(name).cloned()
        };
        self.outputs(&lookup, |error| outcomes.push(Outcome::refused(error.into())))
    }

    /// Before the last wave, a resource may still lack what an output refers to.
    fn outputs_so_far(&self) -> Members {
        let lookup = |(id, name): (&str, &str)| {
            let snapshot = self.state.snapshot();
            snapshot.instances(id).iter().find_map(|it| it.attributes.as_ref())?.get(name)
        };
        self.outputs(&lookup, drop)
    }

    /// One that cannot be worked out keeps its earlier value.
    fn outputs(&self, lookup: Lookup, mut on_error: impl FnMut(Error)) -> Members {
        let mut outputs = Members::new();
        for (name, template) in &self.stack.outputs {
            let value = template.resolve(lookup).map_err(|why| on_error(bad_output(name, &why)));
            let value = value.ok().filter(|value| !has_unknown(value));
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

impl Applying<'_> {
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
