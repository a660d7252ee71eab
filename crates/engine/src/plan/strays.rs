//! Strays: what has the stack's ownership tags, but no part in its plan.

use std::collections::HashSet;

use ekstep_protocol::ObjectId;
use serde::{Deserialize, Serialize};

use super::read::Found;
use super::{Decision, Planner};

/// Something in the cloud that has the stack's ownership tags, and that only `--prune` deletes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Stray {
    /// The id in its tags.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// Where it is.
    pub address: Option<String>,
    /// Whether the file declares that id, and another instance serves it.
    pub is_double: bool,
    /// Whether it goes anyway, with a cluster that the plan deletes.
    pub(crate) is_lost: bool,
}

impl Planner {
    pub(super) fn strays(&self, decisions: &[Decision]) -> Vec<Stray> {
        let Some(inventory) = &self.inventory else { return Vec::new() };
        let mut places = HashSet::new();
        for decision in decisions {
            let handed_over = decision.handovers.iter().map(|handover| &handover.removal);
            let old = decision.removals.iter().chain(handed_over);
            places.extend(old.map(|removal| (&removal.instance.kind, &removal.address)));
            places.insert((&decision.kind, &decision.address));
        }
        let clusters =
            decisions.iter().flat_map(Decision::deletions).filter(|it| it.holds.is_some());
        let deleted: HashSet<&ObjectId> = clusters.flat_map(|it| &it.facts.objects).collect();
        let mut strays = Vec::new();
        for (id, all) in inventory.found.iter().filter(|(id, _)| self.is_targeted(id)) {
            let is_stray = |it: &&Found| {
                !it.facts.released && !places.contains(&(&it.instance.kind, &it.address))
            };
            strays.extend(all.iter().filter(is_stray).map(|found| Stray {
                id: id.clone(),
                kind: found.instance.kind.clone(),
                address: found.address.clone(),
                is_double: self.workspace.stack.resource(id).is_some(),
                is_lost: found.facts.containers.iter().any(|object| deleted.contains(object)),
            }));
        }
        strays
    }
}
