//! Finding what a plan must spare although it does not manage it.
//!
//! A destroy decides about what the state holds, by id. If the file has changed since it was
//! applied, the state may hold a guarded resource's object under an id that has no guard.

use std::collections::{HashMap, HashSet};

use ekstep_host::{Code, Error};
use ekstep_protocol::{Facts, has_unknown};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::decision::is_worth_keeping;
use super::read::Found;
use super::{Decision, Planner, Refusal, Removal};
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
    /// `--target` has left it out.
    NoTarget,
}

impl Bystander {
    /// Gives nothing for what no guard would keep.
    pub(super) fn of(found: &Found, interest: Interest) -> Option<Self> {
        is_worth_keeping(&found.instance, &found.facts).then(|| Bystander {
            kind: found.instance.kind.clone(),
            address: found.address.clone(),
            facts: found.facts.clone(),
            interest,
        })
    }
}

impl Planner {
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
        let removals = |resource: &Resource| match positions.get(&resource.id) {
            Some(&position) => &decisions[position].removals[..],
            None => &[],
        };
        let mut sought = Vec::new();
        for resource in &stack.resources {
            if self.must_seek(resource, removals(resource)).map_err(unreadable(resource))? {
                sought.push(resource);
            }
        }
        let found = self.find_as_declared(&sought).await?;
        let departed = decisions.iter().filter(|decision| stack.resource(&decision.id).is_none());
        let departed_kinds: HashSet<_> =
            departed.flat_map(Decision::deletions).map(|it| &it.instance.kind).collect();

        let mut bystanders = Vec::new();
        for resource in sought {
            match found.get(&*resource.id) {
                Some(found) if removals(resource).iter().any(|it| found.is_at_the_place_of(it)) => {
                }
                Some(found) => bystanders.extend(
                    guarded(resource, found).map(|it| (&*resource.id, &*resource.kind, it)),
                ),
                None if departed_kinds.contains(&resource.kind) => {
                    self.require_known_place(resource, &found).map_err(unreadable(resource))?;
                }
                None => {}
            }
        }
        attach(bystanders, decisions);
        Ok(())
    }

    /// An instance that was applied with the file's very props is the one that the file means.
    fn must_seek(&self, resource: &Resource, removals: &[Removal]) -> Result<bool, Error> {
        if !self.may_be_guarded(resource)? {
            return Ok(false);
        }
        let props = self.props_among(resource, &HashMap::new())?;
        let mut instances = removals.iter().map(|removal| &removal.instance);
        Ok(!instances.any(|it| it.kind == resource.kind && it.props.as_deref() == Some(&props)))
    }

    /// Finding nothing proves nothing if a reference that may say where to look has no value.
    fn require_known_place(
        &self,
        resource: &Resource,
        found: &HashMap<&str, Found>,
    ) -> Result<(), Error> {
        if !has_unknown(&self.props_among(resource, found)?) {
            return Ok(());
        }
        let message = "this may be a renamed resource, and what it refers to was not found";
        Err(Error::of(Code::Protected, message))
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
        let needed = stack.with_dependencies(sought.iter().copied());
        let mut found = HashMap::new();
        for resource in stack.in_order().filter(|resource| needed.contains(&*resource.id)) {
            let props = self.props_among(resource, &found).map_err(unreadable(resource))?;
            let existing = self.read_as_declared(resource, props, false).await;
            found.extend(existing.map_err(unreadable(resource))?.map(|it| (&*resource.id, it)));
        }
        Ok(found)
    }

    /// A resource's props in normal form. Where `found` lacks what they refer to, as it does for a
    /// generated name, the attributes in the state or from the search stand in.
    pub(super) fn props_among(
        &self,
        resource: &Resource,
        found: &HashMap<&str, Found>,
    ) -> Result<Value, Error> {
        let snapshot = self.workspace.state.snapshot();
        let given = self.props(resource, &|(id, name)| {
            let declared = found.get(id).map(|found| &found.instance);
            let searched = self.inventory.iter().filter_map(|it| it.found.get(id)).flatten();
            let mut instances = declared
                .into_iter()
                .chain(snapshot.instances(id))
                .chain(searched.map(|it| &it.instance));
            instances.find_map(|instance| instance.attributes.as_ref())?.get(name)
        })?;
        self.client.host().check(&resource.kind, &given)
    }
}

/// Gives each bystander to the decision about the resource of that id and kind.
pub(super) fn attach(bystanders: Vec<(&str, &str, Bystander)>, decisions: &mut Vec<Decision>) {
    let mut positions: HashMap<_, _> =
        decisions.iter().enumerate().map(|(position, it)| (it.id.clone(), position)).collect();
    for (id, kind, bystander) in bystanders {
        let position = *positions.entry(id.into()).or_insert_with(|| {
            decisions.push(Decision::new(id, kind));
            decisions.len() - 1
        });
        decisions[position].bystanders.push(bystander);
    }
}

/// Gives nothing unless the file guards what was found.
fn guarded(resource: &Resource, found: &Found) -> Option<Bystander> {
    if resource.settings.retain {
        Bystander::of(found, Interest::Retained)
    } else if resource.settings.protect || found.facts.undeletable.is_some() {
        Bystander::of(found, Interest::Protected)
    } else {
        None
    }
}

fn unreadable(resource: &Resource) -> impl Fn(Error) -> Refusal {
    |mut error| {
        error.message = format!(
            "cannot tell whether a guarded resource would be lost, because the file has changed \
             since it was applied: {}",
            error.message
        );
        let hint = "apply the file first, or undo the change";
        Refusal::of(&resource.id, error.with_hint(hint))
    }
}
