//! Changes that take several stages, such as an upgrade by more than one minor.
//!
//! A resource's diff may list props to pass through. In each such stage that resource moves first,
//! then whatever depends on it and must keep step. Everything else waits for the last stage, which
//! is the plan itself.

use std::collections::{BTreeMap, HashMap};

use ekstep_host::Error;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Action, Context, Decision, Goal, Plan, Refusal};
use crate::Engine;
use crate::stack::Resource;
use crate::state::Row;

/// By resource, the props that differ from the stack's in one stage.
pub(crate) type Stage = BTreeMap<String, Value>;

/// One field that a stage moves.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Step {
    /// The resource.
    pub id: String,
    /// A JSON Pointer into its props.
    pub path: String,
    /// The value that it gets in this stage.
    pub to: Value,
}

impl Engine<'_> {
    /// Adds the stages that the plan's decisions ask for, and what will happen in each.
    pub(super) async fn add_stages(&self, plan: &mut Plan) -> Result<(), Vec<Refusal>> {
        for decision in plan.decisions.iter().filter(|decision| decision.action == Action::Update) {
            plan.stages.resize(plan.stages.len().max(decision.stages.len()), Stage::new());
        }
        for (index, stage) in plan.stages.iter_mut().enumerate() {
            let paced = plan
                .decisions
                .iter()
                .filter(|it| it.action == Action::Update && !it.stages.is_empty());
            stage.extend(
                paced.map(|it| (it.id.clone(), it.stages.get(index).cloned().unwrap_or(json!({})))),
            );
        }
        let Some(pacers) = plan.stages.first() else { return Ok(()) };
        let mut reached = HashMap::new();
        let mut steps = |decisions: &[Decision]| {
            let (first, rest): (Vec<_>, Vec<_>) =
                decisions.iter().partition(|it| pacers.contains_key(&it.id));
            let moving = first
                .into_iter()
                .chain(rest.into_iter().filter(|it| it.stepped && it.action == Action::Update));
            let all = moving.flat_map(|it| {
                it.changes.iter().map(|change| Step {
                    id: it.id.clone(),
                    path: change.path.clone(),
                    to: change.to.clone(),
                })
            });
            let is_new = |step: &Step| {
                reached.insert((step.id.clone(), step.path.clone()), step.to.clone()).as_ref()
                    != Some(&step.to)
            };
            all.filter(is_new).collect::<Vec<_>>()
        };
        let mut sequence = Vec::new();
        for stage in &plan.stages {
            sequence.push(steps(&self.plan_stage(Goal::Apply, Some(stage)).await?.decisions));
        }
        sequence.push(steps(&plan.decisions));
        sequence.retain(|steps| !steps.is_empty());
        plan.sequence = sequence;
        Ok(())
    }

    /// Decides about a resource. In an interim stage, one that need not keep step is left alone.
    pub(crate) async fn decide_in(
        &self,
        resource: &Resource,
        mut props: Value,
        rows: Vec<Row>,
        context: Context,
    ) -> Result<Decision, Error> {
        if let (Some(Value::Object(stage)), Some(props)) = (&context.stage, props.as_object_mut()) {
            props.extend(stage.clone());
        }
        if !context.interim || context.stage.is_some() {
            return self.decide(resource, props, rows, context).await;
        }
        let held =
            Decision { assumed: Some(Value::Null), ..held(resource, &rows, context.clone()) };
        match self.decide(resource, props, rows, context).await {
            Ok(decision) if cannot_wait(&decision) => Ok(decision),
            // Props meant for the last stage need not fit this one.
            Err(error) if error.code != "invalid-props" => Err(error),
            _ => Ok(held),
        }
    }
}

/// Besides a version that must keep step, the leftovers of a failure cannot wait either: they
/// would fall behind, and hold up a later stage.
fn cannot_wait(decision: &Decision) -> bool {
    match decision.action {
        Action::Update => decision.stepped || !decision.removals.is_empty(),
        Action::Replace => decision.removals.iter().all(|removal| removal.broken),
        _ => false,
    }
}

/// The decision to do nothing for now.
pub(super) fn held(resource: &Resource, rows: &[Row], context: Context) -> Decision {
    let stored = rows.iter().map(|row| &row.attributes).find(|attributes| attributes.is_object());
    let (id, kind) = (resource.id.clone(), resource.kind.clone());
    Decision {
        id,
        kind,
        attributes: stored.cloned().unwrap_or(json!({})),
        context,
        ..Decision::default()
    }
}
