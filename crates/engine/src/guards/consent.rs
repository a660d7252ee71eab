//! The user agreed to one plan. Whatever is decided later may delete only what that plan showed.

use std::collections::HashMap;

use ekstep_host::{Code, Error};
use ekstep_protocol::ObjectId;

use crate::plan::{Action, Decision, When};

pub(crate) struct Consent {
    /// By resource and address, how early the plan said that an instance may be deleted.
    earliest: HashMap<(String, Option<String>), When>,
    /// By resource, the parts that the plan said its update deletes. A resource with no objects of
    /// its own has no entry, because it deletes only what its props name.
    parts: HashMap<String, Vec<ObjectId>>,
}

impl Consent {
    pub fn to(shown: &[Decision]) -> Self {
        let mut earliest = HashMap::new();
        let mut parts = HashMap::new();
        for decision in shown {
            if decision.declared.as_ref().is_some_and(|it| it.exists && !it.objects.is_empty()) {
                parts.insert(decision.id.clone(), decision.deletes().to_vec());
            }
            for removal in decision.deletions() {
                earliest.insert((decision.id.clone(), removal.address.clone()), removal.when);
            }
            // Deleting first then still takes `deleteBeforeReplace`, which another guard asks for.
            if decision.action == Action::MayReplace {
                earliest.insert((decision.id.clone(), decision.address.clone()), When::Before);
            }
        }
        Consent { earliest, parts }
    }

    pub fn require(&self, decision: &Decision) -> Result<(), Error> {
        for removal in decision.deletions() {
            match self.earliest.get(&(decision.id.clone(), removal.address.clone())) {
                None => return Err(not_shown(removal.name(), "deleted")),
                // An instance that serves nothing leaves no gap when it goes early.
                Some(When::After) if removal.when == When::Before && !removal.is_broken() => {
                    return Err(not_shown(removal.name(), "deleted before its successor is made"));
                }
                Some(_) => {}
            }
        }
        let Some(shown) = self.parts.get(&decision.id) else { return Ok(()) };
        match decision.deletes().iter().find(|part| !shown.contains(part)) {
            Some(part) => Err(not_shown(&part.to_string(), "deleted")),
            None => Ok(()),
        }
    }
}

fn not_shown(name: &str, fate: &str) -> Error {
    plan_changed(format!("{name} would be {fate}, which the plan did not show"))
}

pub(crate) fn plan_changed(message: String) -> Error {
    Error::of(Code::PlanChanged, message).with_hint("run again to see the new plan")
}
