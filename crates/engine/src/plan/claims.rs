//! One object in the cloud belongs to one resource. When a resource is renamed in the file, its
//! new name takes the object over, and the old name must not delete it.

use std::collections::HashMap;

use ekstep_host::Error;

use super::{Action, Decision, Refusal, When};
use crate::Stack;

/// By kind and address: the resource that holds an object, and whether it will replace it.
type Claims = HashMap<(String, String), (String, bool)>;

pub(super) fn settle(decisions: &mut [Decision], stack: &Stack) -> Vec<Refusal> {
    let (mut claims, mut refusals) = (Claims::new(), Vec::new());
    for decision in decisions.iter().filter(|decision| decision.is_declared()) {
        let Some(address) = decision.address.clone() else { continue };
        let replaces = decision.removals.iter().any(|removal| removal.address == decision.address);
        if let Some((other, _)) =
            claims.insert((decision.kind.clone(), address.clone()), (decision.id.clone(), replaces))
        {
            let error = Error::new("invalid-props", format!("`{other}` also declares {address}"));
            refusals.push(Refusal { id: Some(decision.id.clone()), error });
        }
    }
    let emptied: Vec<_> = decisions.iter().filter_map(Decision::emptied).collect();
    for decision in decisions {
        for removal in decision.removals.iter_mut().filter(|it| it.when != When::Never) {
            removal.evicted = emptied.contains(&removal.parent);
        }
        let hint = match stack.resource(&decision.id) {
            Some(_) => "remove `protect` from the stack file",
            None => "declare it again without `protect` and apply, then remove it",
        };
        let settled = hand_over(decision, &claims)
            .and_then(|()| decision.require_unprotected("deleted", hint));
        refusals
            .extend(settled.err().map(|error| Refusal { id: Some(decision.id.clone()), error }));
    }
    refusals
}

fn hand_over(decision: &mut Decision, claims: &Claims) -> Result<(), Error> {
    for removal in std::mem::take(&mut decision.removals) {
        let key = (removal.row.kind.clone(), removal.address.clone().unwrap_or_default());
        match claims.get(&key).filter(|(claimant, _)| *claimant != decision.id) {
            None => decision.removals.push(removal),
            Some((claimant, true)) if removal.protected || removal.when == When::Never => {
                let message = format!(
                    "{} is protected or retained, and `{claimant}` would replace it",
                    key.1
                );
                return Err(
                    Error::new("protected", message).with_hint("rename it in an apply of its own")
                );
            }
            Some((claimant, _)) => {
                decision.warnings.push(format!("{} passes to `{claimant}`", key.1));
                decision.gone.push(removal.row);
            }
        }
    }
    if decision.action == Action::Delete && decision.removals.is_empty() {
        decision.action = Action::Forget;
    }
    Ok(())
}
