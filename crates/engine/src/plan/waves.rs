//! Changes that take several waves, such as an upgrade by more than one minor.
//!
//! A resource's diff may list props to pass through, which makes it a leader. In each wave the
//! leaders move first, then whatever depends on them and must keep step. Everything else waits for
//! the last wave, which is the plan itself.

use std::collections::{BTreeMap, HashMap};

use ekstep_host::{Code, Error};
use ekstep_protocol::{Members, has_unknown, is_unknown};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Action, Context, Decision, Declared, Goal, Plan, Planner, Recheck, Refusal, Removal, Work,
};
use crate::stack::Resource;

/// One wave before the last.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Wave {
    /// By resource, the props that it takes in this wave in place of the stack's.
    pub leaders: BTreeMap<String, Members>,
}

/// One field that a wave moves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Move {
    /// The resource.
    pub id: String,
    /// A JSON Pointer into its props.
    pub path: String,
    /// The value that it gets in this wave.
    pub to: Value,
}

/// The part that a resource has in the wave that is being planned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Role {
    /// This is the last wave or the only one, in which everything becomes what the stack declares.
    Final,
    /// It takes these props in place of the stack's.
    Leader(Members),
    /// It moves only if it must keep step with a leader.
    Follower,
}

impl Role {
    pub fn of(id: &str, wave: Option<&Wave>) -> Self {
        match wave.map(|wave| wave.leaders.get(id)) {
            None => Role::Final,
            Some(Some(props)) => Role::Leader(props.clone()),
            Some(None) => Role::Follower,
        }
    }

    pub fn is_interim(&self) -> bool {
        *self != Role::Final
    }
}

impl Planner<'_> {
    /// Adds the waves that the plan's decisions ask for, and what will move in each.
    pub(super) async fn add_waves(&self, plan: &mut Plan) -> Result<(), Vec<Refusal>> {
        plan.waves = waves(&plan.decisions);
        let Some(first) = plan.waves.first() else { return Ok(()) };
        let mut reached = HashMap::new();
        let mut sequence = Vec::new();
        for wave in &plan.waves {
            let decisions = self.plan(Goal::Apply, Some(wave)).await?.decisions;
            sequence.push(moves(&decisions, first, &mut reached));
        }
        sequence.push(moves(&plan.decisions, first, &mut reached));
        sequence.retain(|moves| !moves.is_empty());
        plan.sequence = sequence;
        Ok(())
    }

    /// The props that a resource aims for in its wave, given the decisions before it.
    pub(crate) fn props_in_wave<'d>(
        &self,
        resource: &Resource,
        role: &Role,
        decision_of: &dyn Fn(&str) -> Option<&'d Decision>,
    ) -> Result<Value, Error> {
        let lookup = |(id, name): (&str, &str)| decision_of(id)?.attributes.get(name).cloned();
        if *role == Role::Final {
            return self.props(resource, &lookup);
        }
        // A postponed resource shows its old attributes, which may lack what is referred to.
        let unless_postponed = |(id, name): (&str, &str)| {
            let work = &decision_of(id)?.declared.as_ref()?.work;
            if *work == Work::Postponed { None } else { lookup((id, name)) }
        };
        let mut props =
            self.props(resource, &lookup).or_else(|_| self.props(resource, &unless_postponed))?;
        if let (Role::Leader(own), Value::Object(props)) = (role, &mut props) {
            props.extend(own.clone());
        }
        let snapshot = self.workspace.state.snapshot();
        let mut instances = snapshot.instances(&resource.id).iter();
        let previous = instances.find_map(|instance| instance.props.as_ref());
        keep_previous_while_unknown(&mut props, previous);
        Ok(props)
    }

    /// Decides about a resource. Before the last wave, one that need not keep step is postponed.
    pub(crate) async fn decide_in_wave(
        &self,
        resource: &Resource,
        props: Value,
        context: &Context,
    ) -> Result<Decision, Error> {
        let mut decided = self.decide(resource, props, context).await;
        if let Ok(decision) = &mut decided
            && context.role.is_interim()
        {
            self.postpone_removals(resource, decision);
        }
        if context.role != Role::Follower {
            return decided;
        }
        match decided {
            Ok(decision) if cannot_wait(&decision) => Ok(decision),
            // Props meant for the last wave need not fit this one.
            Err(error) if !error.is(Code::InvalidProps) => Err(error),
            _ => {
                // Once its leader has moved, it may have to follow after all.
                let mut decision = self.postpone(resource);
                if let Some(declared) = &mut decision.declared {
                    declared.recheck = Recheck::Always;
                }
                Ok(decision)
            }
        }
    }

    /// What uses an old instance may itself be postponed, so the instance stays until the last wave.
    /// One that nothing uses goes now if it would otherwise fall behind, and hold up a later wave.
    fn postpone_removals(&self, resource: &Resource, decision: &mut Decision) {
        let is_used = || {
            let snapshot = self.workspace.state.snapshot();
            let mut stored = snapshot.resources.values().flatten();
            !resource.dependents.is_empty()
                || stored.any(|it| it.settings.depends_on.contains(&resource.id))
        };
        if decision.action != Action::Update || decision.removals.is_empty() {
            return;
        }
        if !keeps_step(decision) || is_used() {
            decision.removals.retain(Removal::is_broken);
        }
    }

    /// The decision to do nothing in this wave.
    pub(super) fn postpone(&self, resource: &Resource) -> Decision {
        let snapshot = self.workspace.state.snapshot();
        let mut instances = snapshot.instances(&resource.id).iter();
        let stored = instances.find_map(|instance| instance.attributes.as_ref()?.as_object());
        let declared =
            Declared { work: Work::Postponed, ..Declared::new(resource, Role::Follower) };
        Decision {
            attributes: stored.cloned().unwrap_or_default(),
            declared: Some(declared),
            depends_on: resource.settings.depends_on.clone(),
            ..Decision::new(&resource.id, &resource.kind)
        }
    }
}

/// A leader with fewer waves than another takes the stack's props for the rest.
fn waves(decisions: &[Decision]) -> Vec<Wave> {
    let updates = decisions.iter().filter(|decision| decision.action == Action::Update);
    let leaders: Vec<_> = updates
        .filter_map(|decision| Some((&decision.id, &decision.declared.as_ref()?.waves)))
        .filter(|(_, waves)| !waves.is_empty())
        .collect();
    let count = leaders.iter().map(|(_, waves)| waves.len()).max().unwrap_or(0);
    let wave = |index| {
        let props = |waves: &[Members]| waves.get(index).cloned().unwrap_or_default();
        Wave { leaders: leaders.iter().map(|(id, waves)| ((*id).clone(), props(waves))).collect() }
    };
    (0..count).map(wave).collect()
}

/// The moves of one wave, the leaders' first. The cloud stands still during a plan, so each wave
/// shows the changes of those before it again, and `reached` leaves those out.
fn moves(
    decisions: &[Decision],
    wave: &Wave,
    reached: &mut HashMap<(String, String), Value>,
) -> Vec<Move> {
    let (leaders, rest): (Vec<_>, Vec<_>) =
        decisions.iter().partition(|decision| wave.leaders.contains_key(&decision.id));
    let followers = rest.into_iter().filter(|it| it.action == Action::Update && keeps_step(it));
    let mut moves = Vec::new();
    for Decision { id, changes, .. } in leaders.into_iter().chain(followers) {
        for change in changes {
            let before = reached.insert((id.clone(), change.path.clone()), change.to.clone());
            if before.as_ref() != Some(&change.to) {
                moves.push(Move {
                    id: id.clone(),
                    path: change.path.clone(),
                    to: change.to.clone(),
                });
            }
        }
    }
    moves
}

fn keeps_step(decision: &Decision) -> bool {
    decision.declared.as_ref().is_some_and(|declared| declared.keeps_step)
}

/// Besides a version that must keep step, an instance that has failed cannot wait either: it would
/// hold up a later wave. So would the lack of one that has vanished, if the waves rely on it.
fn cannot_wait(decision: &Decision) -> bool {
    match decision.action {
        Action::Update => keeps_step(decision) || !decision.removals.is_empty(),
        Action::Create => keeps_step(decision) && !decision.obsolete.is_empty(),
        Action::Replace => decision.removals.iter().all(Removal::is_broken),
        _ => false,
    }
}

/// New resources are made in the last wave. Until then, a prop that refers to one keeps the value
/// last applied, or stays out if it had none.
pub(super) fn keep_previous_while_unknown(props: &mut Value, previous: Option<&Value>) {
    let Value::Object(members) = props else { return };
    members.retain(|name, value| {
        let previous = previous.and_then(|previous| previous.get(name));
        if value.is_object() && !is_unknown(value) {
            keep_previous_while_unknown(value, previous);
        } else if has_unknown(value) {
            let Some(previous) = previous else { return false };
            value.clone_from(previous);
        }
        true
    });
}
