//! The user agreed to one plan. Whatever is decided later may delete only what that plan showed.

use std::collections::HashMap;

use ekstep_host::{Code, Error};

use crate::plan::{Action, Decision, Removal, When};

/// By resource and address, how early the plan said that an instance may be deleted.
pub(crate) struct Consent(HashMap<(String, Option<String>), When>);

impl Consent {
    pub fn to(shown: &[Decision]) -> Self {
        let mut earliest = HashMap::new();
        for decision in shown {
            for removal in decision.deletions() {
                earliest.insert((decision.id.clone(), removal.address.clone()), removal.when);
            }
            // Deleting first then still takes `deleteBeforeReplace`, which another guard asks for.
            if decision.action == Action::MayReplace {
                earliest.insert((decision.id.clone(), decision.address.clone()), When::Before);
            }
        }
        Consent(earliest)
    }

    pub fn require(&self, decision: &Decision) -> Result<(), Error> {
        for removal in decision.deletions() {
            match self.0.get(&(decision.id.clone(), removal.address.clone())) {
                None => return Err(not_shown(removal, "deleted")),
                // An instance that serves nothing leaves no gap when it goes early.
                Some(When::After) if removal.when == When::Before && !removal.is_broken() => {
                    return Err(not_shown(removal, "deleted before its successor is made"));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}

fn not_shown(removal: &Removal, fate: &str) -> Error {
    let message = format!("{} would be {fate}, which the plan did not show", removal.name());
    Error::of(Code::PlanChanged, message).with_hint("run again to see the new plan")
}
