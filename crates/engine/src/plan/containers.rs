//! Deleting a container, such as a cluster, comes last. So whatever would stop it, or be lost with
//! it unannounced, must be found before anything inside is deleted.

use std::collections::HashSet;

use ekstep_host::{Error, Verb};
use serde_json::json;

use super::{Decision, Refusal, Removal, When};
use crate::Engine;

impl Engine<'_> {
    pub(super) async fn check_containers(&self, decisions: &[Decision]) -> Vec<Refusal> {
        let mut refusals = Vec::new();
        for decision in decisions {
            let is_container =
                |it: &&Removal| self.kinds.kind(&it.row.kind).is_ok_and(|kind| kind.container);
            for removal in
                decision.removals.iter().filter(|it| it.when != When::Never).filter(is_container)
            {
                let checked = self.check_container(decision, removal, decisions).await;
                refusals.extend(
                    checked.err().map(|error| Refusal { id: Some(decision.id.clone()), error }),
                );
            }
        }
        refusals
    }

    async fn check_container(
        &self,
        owner: &Decision,
        container: &Removal,
        decisions: &[Decision],
    ) -> Result<(), Error> {
        let (row, name) = (&container.row, container.address.as_deref().unwrap_or("it"));
        let refuse =
            |message: String, hint: &str| Err(Error::new("protected", message).with_hint(hint));
        let parent = json!({ "kind": row.kind, "address": container.address });
        for decision in decisions {
            for removal in decision.removals.iter().filter(|removal| removal.parent == parent) {
                if removal.when == When::Never {
                    return refuse(
                        format!("`{}` is retained, but would be lost with {name}", decision.id),
                        "retain both, or neither",
                    );
                }
                if decision.is_declared() && !owner.is_declared() {
                    let hint =
                        "keep the resource's id, so that it is replaced with consent, or retain it";
                    return refuse(
                        format!(
                            "{name} would be deleted, and `{}` made again elsewhere",
                            decision.id
                        ),
                        hint,
                    );
                }
            }
        }
        let removals =
            decisions.iter().flat_map(|it| &it.removals).filter(|it| it.when != When::Never);
        let deleted: HashSet<_> = removals.filter_map(|it| it.address.as_deref()).collect();
        let input = json!({ "props": row.props, "attributes": row.attributes, "options": { "holds": true } });
        let reading = self.run(Verb::Read, row, input).await?;
        let held = reading["holds"].as_array().into_iter().flatten().filter_map(|it| it.as_str());
        match held.filter(|address| !deleted.contains(address)).collect::<Vec<_>>().join(", ") {
            staying if staying.is_empty() => Ok(()),
            staying => refuse(
                format!(
                    "{name} cannot be deleted: it holds {staying}, which this plan does not delete"
                ),
                "delete those first",
            ),
        }
    }
}
