//! Deciding about instances that are no longer wanted.

use std::collections::HashMap;
use std::sync::Arc;

use ekstep_host::Error;
use ekstep_protocol::{Claim, Members};
use ekstep_state::{Instance, Settings};
use serde_json::Value;

use super::decision::is_worth_keeping;
use super::read::Found;
use super::waves::keep_previous_while_unknown;
use super::{Action, Bystander, Decision, Interest, Planner, Removal, Uses, When};
use crate::stack::Resource;

impl Planner {
    /// For a resource that has left the stack file, or for any under `destroy`.
    pub(super) async fn decide_removal(&self, id: &str) -> Result<Decision, Error> {
        let mut stored = self.workspace.state.snapshot().instances(id).to_vec();
        let mut unrecorded = self.unrecorded_to_delete(id);
        let Some(newest) = stored.first().or(unrecorded.first().map(|found| &found.instance))
        else {
            unreachable!("only what has an instance is given up")
        };
        let mut decision = Decision::new(id, &newest.kind);
        decision.uses = Uses::of(&stored);
        let settings = match self.workspace.stack.resource(id) {
            Some(resource) => {
                self.take_switches(resource, &mut stored)?;
                self.take_props(resource, &mut unrecorded)?;
                decision.depends_on = resource.settings.depends_on.clone();
                resource.settings.clone()
            }
            None => newest.settings.clone(),
        };
        for instance in stored {
            match self.read_as_applied(&instance).await? {
                None => decision.obsolete.push(instance.instance_id),
                Some(found) if found.facts.claim == Claim::Taken => {
                    self.leave_to_its_new_owner(&found, &mut decision);
                }
                Some(found) => self.give_up(found, &settings, &mut decision)?,
            }
        }
        for found in unrecorded {
            if !decision.removals.iter().any(|old| found.is_at_the_place_of(old)) {
                // It is read again, because some facts depend on the props.
                let found = self.read_as_applied(&found.instance).await?;
                found.map_or(Ok(()), |found| self.give_up(found, &settings, &mut decision))?;
            }
        }
        let deletes = decision.deletions().next().is_some();
        decision.action = if deletes { Action::Delete } else { Action::Forget };
        explain_retentions(&mut decision);
        if let Some(resource) = self.workspace.stack.resource(id)
            && self.client.kind(&resource.kind)?.delete_props().next().is_some()
        {
            // The file may refer to something that no longer exists.
            let props = self.props_among(resource, &HashMap::new()).or_else(|_| {
                self.client.host().check(&resource.kind, &self.props(resource, &|_| None)?)
            })?;
            self.take_delete_props(resource, &props, &mut decision)?;
        }
        self.look_before_deleting(&mut decision).await?;
        Ok(decision)
    }

    fn give_up(
        &self,
        found: Found,
        settings: &Settings,
        decision: &mut Decision,
    ) -> Result<(), Error> {
        if !settings.retain {
            self.require_ours(&found)?;
            decision.adopt |= !self.is_ours(&found);
        }
        decision.removals.push(removal(found, When::After, settings));
        Ok(())
    }

    /// What the search found under an id and may go with it. Without `--prune`, that is only the one
    /// instance that stands where the file puts it. Any other is a stray or a double.
    pub(super) fn unrecorded_to_delete(&self, id: &str) -> Vec<Found> {
        let mut found = self.found_for(id);
        found.retain(|it| !it.facts.released);
        if self.workspace.options.request.prune {
            return found;
        }
        found.retain(|it| self.places.get(id).is_some_and(|place| place.holds(it)));
        if found.len() == 1 { found } else { Vec::new() }
    }

    /// What was found has no props of its own, and some of the file's say how it is deleted.
    fn take_props(&self, resource: &Resource, found: &mut [Found]) -> Result<(), Error> {
        for found in found.iter_mut().filter(|found| found.instance.kind == resource.kind) {
            let mut props = self.props_among(resource, &HashMap::new())?;
            keep_previous_while_unknown(&mut props, None);
            found.instance.props = Some(Arc::new(props));
        }
        Ok(())
    }

    /// Like `protect` and `retain`, a switch in the file, such as `deletionProtection`, counts in a
    /// destroy without having been applied.
    fn take_switches(&self, resource: &Resource, stored: &mut [Instance]) -> Result<(), Error> {
        let switches = self.switches(resource)?;
        for instance in stored.iter_mut().filter(|instance| instance.kind == resource.kind) {
            if let Some(Value::Object(props)) = instance.props.as_mut().map(Arc::make_mut) {
                props.extend(switches.clone());
            }
        }
        Ok(())
    }

    /// The props that the file sets to true or false.
    pub(super) fn switches(&self, resource: &Resource) -> Result<Members, Error> {
        let declared =
            self.client.host().check(&resource.kind, &self.props(resource, &|_| None)?)?;
        let switches = declared.as_object().into_iter().flatten().filter(|(_, it)| it.is_boolean());
        Ok(switches.map(|(name, value)| (name.clone(), value.clone())).collect())
    }

    /// Forgets an instance that another resource has adopted.
    pub(super) fn leave_to_its_new_owner(&self, taken: &Found, decision: &mut Decision) {
        let name = taken.facts.owner.as_ref().map_or("another stack".into(), ToString::to_string);
        decision.warnings.push(format!("it now belongs to {name}, and is left alone"));
        decision.obsolete.push(taken.instance.instance_id.clone());
        match self.owner_in_this_stack(taken) {
            // That resource's own decision says what becomes of the instance.
            Some(sibling) => decision.adopters.push(sibling.into()),
            None => decision.bystanders.extend(Bystander::of(taken, Interest::AdoptedBy(name))),
        }
    }

    /// A prop that only says how a resource is deleted, such as `drain`, counts without having been
    /// applied. Otherwise the edit that adds it could not also be the one that replaces the resource.
    pub(super) fn take_delete_props(
        &self,
        resource: &Resource,
        declared: &Value,
        decision: &mut Decision,
    ) -> Result<(), Error> {
        let kind = self.client.kind(&resource.kind)?;
        for removal in decision.removals.iter_mut().filter(|it| it.instance.kind == resource.kind) {
            let applied = removal.instance.props.as_deref();
            let is_as_applied =
                |name: &String| applied.and_then(|it| it.get(name)) == declared.get(name);
            if kind.delete_props().all(is_as_applied) {
                continue;
            }
            let mut props = applied.unwrap_or(declared).as_object().cloned().unwrap_or_default();
            for name in kind.delete_props() {
                match declared.get(name) {
                    Some(value) => props.insert(name.clone(), value.clone()),
                    None => props.remove(name),
                };
            }
            let mut props = Value::Object(props);
            keep_previous_while_unknown(&mut props, applied);
            removal.props = Some(props);
        }
        Ok(())
    }

    /// A container is deleted last, and an old group after its successor is made. So what would stop
    /// either must be known before anything else is done.
    pub(super) async fn look_before_deleting(&self, decision: &mut Decision) -> Result<(), Error> {
        for removal in decision.removals.iter_mut().filter(|it| it.when != When::Never) {
            let kind = self.client.kind(&removal.instance.kind)?;
            if kind.container {
                removal.holds = Some(self.holds(&removal.instance).await?);
            } else if kind.can_hold {
                removal.users = self.holds(&removal.instance).await?;
            }
            if let Some(props) = removal.props.as_ref().or(removal.instance.props.as_deref())
                && kind.delete_props().any(|name| props.get(name).is_some())
            {
                decision.warnings.extend(self.obstacles(&removal.instance, props).await?);
            }
        }
        Ok(())
    }
}

/// Says why an instance stays although the file does not retain it.
pub(super) fn explain_retentions(decision: &mut Decision) {
    let staying = decision.removals.iter().filter(|it| it.when == When::Never);
    let explain = |it: &Removal| format!("a run with another state has retained {}", it.name());
    decision.warnings.extend(staying.filter(|it| !it.instance.settings.retain).map(explain));
}

/// Gives up `old` at the time `when`, unless `settings` retain it or an earlier run has.
pub(super) fn removal(old: Found, when: When, settings: &Settings) -> Removal {
    let is_retained = settings.retain || old.was_retained_elsewhere();
    let Found { mut instance, address, facts, .. } = old;
    // It takes the resource's present guards, but still uses what it used.
    let Settings { depends_on, former_id, .. } = instance.settings;
    instance.settings = Settings { depends_on, former_id, ..settings.clone() };
    let mut removal = Removal {
        address,
        when,
        loss: None,
        instance,
        props: None,
        facts,
        blocks_successor: false,
        holds: None,
        users: Vec::new(),
    };
    if is_worth_keeping(&removal.instance, &removal.facts) {
        if is_retained {
            removal.when = When::Never;
        } else {
            removal.loss = removal.facts.loss.clone();
        }
    }
    removal
}
