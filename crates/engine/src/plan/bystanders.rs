//! Finding what a plan must spare although it does not manage it.
//!
//! A destroy decides about what the state holds, by id. If a guarded resource has been renamed in
//! the file, the state holds its object under an id that has no guard.

use std::collections::{HashMap, HashSet};

use ekstep_host::Error;
use ekstep_protocol::{Facts, Health};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::survey::Found;
use super::{Decision, Planner, Refusal};
use crate::stack::Resource;

/// Something in the cloud that its resource neither changes nor deletes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bystander {
    pub kind: String,
    pub address: Option<String>,
    pub facts: Facts,
    pub interest: Interest,
}

/// Why a bystander must not be lost.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Interest {
    /// The file gives it `protect`, or deletion protection.
    Protected,
    /// The file gives it `retain`.
    Retained,
    /// It belongs to another stack now, which this text names.
    AdoptedBy(String),
}

impl Bystander {
    /// Gives nothing for what is going anyway.
    pub(super) fn of(found: &Found, interest: Interest) -> Option<Self> {
        (found.facts.health != Health::Deleting).then(|| Bystander {
            kind: found.instance.kind.clone(),
            address: found.address.clone(),
            facts: found.facts.clone(),
            interest,
        })
    }
}

impl Planner<'_> {
    /// Adds to a destroy what the file guards, wherever the state does not hold it under that id.
    pub(super) async fn add_bystanders(
        &self,
        decisions: &mut Vec<Decision>,
    ) -> Result<(), Refusal> {
        if decisions.iter().all(|decision| decision.deletions().next().is_none()) {
            return Ok(());
        }
        let stack = &self.workspace.stack;
        let positions: HashMap<_, _> =
            decisions.iter().enumerate().map(|(position, it)| (it.id.clone(), position)).collect();
        let mut sought = Vec::new();
        for resource in &stack.resources {
            let is_held =
                positions.get(&resource.id).is_some_and(|&it| !decisions[it].removals.is_empty());
            if !is_held && self.may_be_guarded(resource).map_err(unreadable(resource))? {
                sought.push(resource);
            }
        }
        let found = self.find_as_declared(&sought).await?;
        for resource in sought {
            let Some(found) = found.get(&*resource.id) else { continue };
            let Some(interest) = interest(resource, &found.facts) else { continue };
            let position = positions.get(&resource.id).copied().unwrap_or_else(|| {
                decisions.push(Decision::new(&resource.id, &resource.kind));
                decisions.len() - 1
            });
            decisions[position].bystanders.extend(Bystander::of(found, interest));
        }
        Ok(())
    }

    /// Only the component knows whether a cluster's switch is its deletion protection.
    fn may_be_guarded(&self, resource: &Resource) -> Result<bool, Error> {
        if resource.settings.protect || resource.settings.retain {
            return Ok(true);
        }
        let is_container = self.client.kind(&resource.kind)?.container;
        Ok(is_container && self.switches(resource)?.values().any(|switch| *switch == true))
    }

    /// By id, what exists of these resources and of all that they depend on. Those are read too,
    /// because they may have been renamed as well, and their attributes say where to look.
    async fn find_as_declared<'s>(
        &'s self,
        sought: &[&'s Resource],
    ) -> Result<HashMap<&'s str, Found>, Refusal> {
        let stack = &self.workspace.stack;
        let mut needed: HashSet<_> = sought.iter().map(|resource| &resource.id).collect();
        let mut unvisited = sought.to_vec();
        while let Some(resource) = unvisited.pop() {
            let further = resource.settings.depends_on.iter().filter(|&id| needed.insert(id));
            unvisited.extend(further.filter_map(|id| stack.resource(id)));
        }
        let mut found = HashMap::new();
        for resource in stack.in_order().filter(|resource| needed.contains(&resource.id)) {
            let props = self.props_among(resource, &found).map_err(unreadable(resource))?;
            let existing = self.read_as_declared(resource, &props).await;
            found.extend(existing.map_err(unreadable(resource))?.map(|it| (&*resource.id, it)));
        }
        Ok(found)
    }

    /// Only the state knows a resource that has a generated name, so it stands in for `found`.
    fn props_among(
        &self,
        resource: &Resource,
        found: &HashMap<&str, Found>,
    ) -> Result<Value, Error> {
        let snapshot = self.workspace.state.snapshot();
        self.props(resource, &|(id, name)| {
            let declared = found.get(id).map(|found| &found.instance);
            let mut instances = declared.into_iter().chain(snapshot.instances(id));
            instances.find_map(|instance| instance.attributes.as_ref())?.get(name).cloned()
        })
    }
}

fn interest(resource: &Resource, facts: &Facts) -> Option<Interest> {
    if resource.settings.retain {
        return Some(Interest::Retained);
    }
    (resource.settings.protect || facts.undeletable.is_some()).then_some(Interest::Protected)
}

fn unreadable(resource: &Resource) -> impl Fn(Error) -> Refusal {
    |mut error| {
        error.message = format!(
            "cannot tell whether a guarded resource that is in the file, but not in the state, \
             would be lost: {}",
            error.message
        );
        let hint = "apply the file first, or remove that resource from it";
        Refusal::of(&resource.id, error.with_hint(hint))
    }
}
