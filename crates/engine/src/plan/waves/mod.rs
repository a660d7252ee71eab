//! Changes that take several waves, such as an upgrade by more than one minor.
//!
//! A resource's diff may list props to pass through, which makes it a leader. In each wave the
//! leaders move first, then whatever depends on them and must keep step. Everything else waits for
//! the last wave, which is the plan itself.
//!
//! `layout` gives each resource its [`Role`] in each wave, this module decides about a resource in
//! its role, `outline` says for the user what that comes to, and `numbering` relates it to earlier runs.

mod layout;
mod numbering;
mod outline;

use std::collections::BTreeMap;

use ekstep_host::{Code, Error};
use ekstep_protocol::{Members, has_unknown, is_unknown};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::numbering::Course;
pub use self::outline::Outline;
use super::{Action, Context, Decision, Declared, Planner, Recheck, Removal, Work};
use crate::stack::Resource;

/// One wave before the last.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Wave {
    /// By resource.
    pub roles: BTreeMap<String, Role>,
    /// The role of every resource that `roles` lacks.
    others: Role,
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
    /// It moves only if a leader could not otherwise take its next minor.
    Laggard,
    /// It stays as it is.
    Waiting,
    /// It becomes what the stack declares already, as a canary does.
    Ahead,
    /// It goes back in the last wave. Until then the others are fitted to what it will be.
    Last,
}

impl Wave {
    /// The same wave, in which these resources stay as they are.
    pub fn holding(&self, ids: &[&String]) -> Wave {
        let mut wave = self.clone();
        wave.roles.extend(ids.iter().map(|&id| (id.clone(), Role::Waiting)));
        wave
    }
}

impl Role {
    pub fn of(id: &str, wave: Option<&Wave>) -> Self {
        wave.map_or(Role::Final, |wave| wave.roles.get(id).unwrap_or(&wave.others).clone())
    }

    /// Whether it is judged by props that are not yet the stack's.
    pub fn is_interim(&self) -> bool {
        !matches!(self, Role::Final | Role::Ahead | Role::Last)
    }

    pub fn follows(&self) -> bool {
        matches!(self, Role::Follower | Role::Laggard)
    }

    /// Whether the waves are there for its sake.
    pub fn leads(&self) -> bool {
        matches!(self, Role::Leader(_) | Role::Last)
    }
}

impl Planner {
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
        let is_postponed = |id: &str| {
            decision_of(id)
                .and_then(|it| it.declared.as_ref())
                .is_some_and(|it| it.work == Work::Postponed)
        };
        let unless_postponed =
            |(id, name): (&str, &str)| lookup((id, name)).filter(|_| !is_postponed(id));
        let is_yet_to_be_made = |id: &String| {
            is_postponed(id) && decision_of(id).is_some_and(|it| it.attributes.is_empty())
        };
        let mut props = match self.props(resource, &lookup) {
            // What is still unknown then comes from this very wave.
            Ok(props)
                if !role.is_interim()
                    && !resource.settings.depends_on.iter().any(is_yet_to_be_made) =>
            {
                return Ok(props);
            }
            Ok(props) => props,
            Err(_) => self.props(resource, &unless_postponed)?,
        };
        if let (Role::Leader(own), Value::Object(props)) = (role, &mut props) {
            props.extend(own.clone());
        }
        let snapshot = self.workspace.state.snapshot();
        let mut instances = snapshot.instances(&resource.id).iter();
        let previous = instances.find_map(|instance| instance.props.as_deref());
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
        if context.role == Role::Last {
            return decided.map(|decision| self.foretell(resource, decision));
        }
        if !context.role.follows() {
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
                    declared.role = context.role.clone();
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

    /// Holds a decision back, and keeps only what it says of how the resource will be.
    fn foretell(&self, resource: &Resource, decision: Decision) -> Decision {
        let mut held = self.postpone(resource);
        if let (Some(declared), Some(props)) = (&mut held.declared, decision.props()) {
            declared.work = Work::Foretold(props.clone());
        }
        Decision { attributes: decision.attributes, ..held }
    }

    /// The decision to do nothing in this wave.
    pub(super) fn postpone(&self, resource: &Resource) -> Decision {
        let snapshot = self.workspace.state.snapshot();
        let mut instances = snapshot.instances(&resource.id).iter();
        let stored =
            instances.find_map(|instance| match instance.attributes.as_ref()?.to_value() {
                Value::Object(members) => Some(members),
                _ => None,
            });
        let declared = Declared { work: Work::Postponed, ..Declared::new(resource, Role::Waiting) };
        Decision {
            attributes: stored.unwrap_or_default(),
            declared: Some(declared),
            depends_on: resource.settings.depends_on.clone(),
            ..Decision::new(&resource.id, &resource.kind)
        }
    }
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
