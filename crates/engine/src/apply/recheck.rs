//! The last look at a resource before it is written to. A plan may be hours old by then.

use std::collections::HashMap;

use ekstep_host::{Error, Level, Note};
use ekstep_protocol::has_unknown;

use super::Approval;
use super::run::Run;
use crate::guards::{Shown, plan_changed};
use crate::plan::{Planner, Recheck};
use crate::stack::Resource;
use crate::{Action, Change, Decision, Event, Plan, Stray};

/// A generated name never collides, so only a search shows that a run with another state has made
/// one of `resources` since the plan. Gives the error of each that must therefore not be made.
pub(super) async fn forestalled(
    planner: &Planner,
    plan: &Plan,
    resources: &[&Resource],
) -> HashMap<String, Error> {
    if resources.is_empty() {
        return HashMap::new();
    }
    let stop = |Stray { id, address, .. }| {
        let name = address.unwrap_or("it".into());
        (id, plan_changed(format!("another run has made {name}, which the plan did not show")))
    };
    match planner.at_a_standstill().made_since(plan, resources).await {
        Ok(made) => made.into_iter().map(stop).collect(),
        Err(error) => resources.iter().map(|it| (it.id.clone(), error.clone())).collect(),
    }
}

impl Run<'_> {
    /// Decides again if the cloud or the resources before this one may not be as the plan saw them.
    pub(super) async fn recheck(&self, resource: usize) -> Result<(), Error> {
        let (stack, planner) = (&self.workspace.stack, &self.terms.planner);
        let again = {
            let progress = self.progress();
            let decisions = progress.plan.decisions();
            let decision = &decisions[resource];
            let (Some(planned), Some(declared)) =
                (&decision.declared, stack.resource(&decision.id))
            else {
                return Ok(());
            };
            if let Some(error) = self.terms.forestalled.get(&decision.id) {
                return Err(error.clone());
            }
            if planned.recheck == Recheck::Never && decision.action == Action::Noop {
                return Ok(());
            }
            // This also gives the host the values of the secrets, which a saved plan lacks.
            let decision_of = |id: &str| decisions.get(*stack.index.get(id)?);
            let props = planner.props_in_wave(declared, &planned.role, &decision_of)?;
            let has_moved = match &planned.recheck {
                Recheck::Never => false,
                Recheck::IfPropsDiffer(assumed) => *assumed != props,
                Recheck::Always => true,
            };
            (has_moved || self.may_meet_drift(decision))
                .then(|| (declared, props, planned.role.clone()))
        };
        let Some((declared, props, role)) = again else {
            return self.keep_to_the_plan(&self.decision(resource));
        };
        let revised =
            planner.decide_in_wave(declared, props, &self.context.with_role(role)).await?;
        let run_again = |error: Error| error.with_hint("run again to see the new plan");
        self.progress().plan.revise(resource, revised, &self.terms.consent).map_err(run_again)?;
        self.keep_to_the_plan(&self.decision(resource))
    }

    /// `reconcile` brings whatever it finds at a resource's address to the props.
    fn may_meet_drift(&self, decision: &Decision) -> bool {
        match decision.action {
            Action::Update => true,
            Action::Create => decision.address.is_some() && self.terms.approval.binds(),
            _ => false,
        }
    }

    /// Stops or reports what a decision does beyond what the plan showed.
    fn keep_to_the_plan(&self, decision: &Decision) -> Result<(), Error> {
        // What an earlier wave has made was shown as new, whatever it takes to finish it.
        if decision.action == Action::Noop || self.made.contains(&decision.id) {
            return Ok(());
        }
        let nothing = Shown::nothing();
        let shown = self.terms.shown.get(&decision.id).unwrap_or(&nothing);
        let autoscaled = &self.workspace.client.kind(&decision.kind)?.autoscaled;
        let mut extras =
            shown.extras(decision, &self.changes_as_planned(shown, decision)?, autoscaled);
        if self.terms.approval == Approval::Strict && shown.is_milder_than(decision, autoscaled) {
            extras.extend(decision.disruption.iter().cloned());
        }
        if self.terms.approval.binds() && !extras.is_empty() {
            let message = format!(
                "it has changed since the plan, which did not show this:\n{}",
                extras.join("\n")
            );
            return Err(plan_changed(message));
        }
        for extra in extras {
            let text = format!("beyond the plan, {extra}");
            self.workspace.tell(Event::Note(&decision.id, Note { level: Level::Warning, text }));
        }
        Ok(())
    }

    /// A plan cannot show what follows from a value that is not yet known. So where it had such
    /// values, the resource as it is now is compared with those very props.
    fn changes_as_planned(&self, shown: &Shown, decision: &Decision) -> Result<Vec<Change>, Error> {
        let existing = decision.instance().filter(|instance| instance.attributes.is_some());
        match (&shown.props, existing, &decision.declared) {
            (Some(props), Some(instance), Some(declared))
                if has_unknown(props) && !declared.role.is_interim() =>
            {
                let diff = self.terms.planner.compare(instance, props, &declared.role)?;
                Ok(diff.changes.into_iter().map(Change::from).collect())
            }
            _ => Ok(decision.changes.clone()),
        }
    }
}
