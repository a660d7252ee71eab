//! Changing a workload to a strategy that has no rolling update.
//!
//! The server fills in `rollingUpdate`, and no manager owns a default. So server-side apply leaves
//! it there, and the server then refuses it beside the new `type`.

use ekstep_resource::error::{Code, Error};
use ekstep_resource::json::items;
use serde_json::{Value, json};

use super::{Live, MANAGER, Reference};

/// The kinds that refuse such a leftover, and the member of their `spec` that holds it.
const STRATEGIES: [(&str, &str); 2] =
    [("Deployment", "strategy"), ("StatefulSet", "updateStrategy")];

/// A `rollingUpdate` that the manifest does not ask for.
pub(super) struct Leftover {
    /// The member of `spec` that holds it.
    pub strategy: &'static str,
}

impl Leftover {
    /// Gives nothing if the server has refused `manifest` for another reason.
    pub fn behind(error: &Error, object: &Reference, manifest: &Value) -> Option<Self> {
        let (_, strategy) = STRATEGIES.into_iter().find(|(kind, _)| object.is_built_in(kind))?;
        let wanted = &manifest["spec"][strategy];
        let is_blamed = error.code == Code::Rejected
            && error.message.contains(&format!("spec.{strategy}.rollingUpdate: "));
        (is_blamed && wanted["type"].is_string() && wanted["rollingUpdate"].is_null())
            .then_some(Leftover { strategy })
    }

    /// The merge patch that makes us its only manager, and changes nothing else. The server has
    /// found no conflict over the `type` by now, so the strategy is ours to decide.
    pub fn claim(&self, live: &Live) -> Value {
        let key = format!("f:{}", self.strategy);
        let mut entries: Vec<_> =
            items(&live.json()["metadata"]["managedFields"]).cloned().collect();
        for entry in &mut entries {
            if let Some(Value::Object(owned)) =
                entry.pointer_mut(&format!("/fieldsV1/f:spec/{key}"))
            {
                owned.remove("f:rollingUpdate");
            }
        }
        let mut ours = json!({
            "manager": MANAGER,
            "operation": "Apply",
            "apiVersion": live.reference().api_version,
            "fieldsType": "FieldsV1",
            "fieldsV1": live.our_fields(),
        });
        let owned = json!({ ".": {}, "f:maxSurge": {}, "f:maxUnavailable": {}, "f:partition": {} });
        ours["fieldsV1"]["f:spec"][&key]["f:rollingUpdate"] = owned;
        entries.retain(|entry| !Live::is_our_entry(entry));
        entries.push(ours);
        json!({ "metadata": { "managedFields": entries } })
    }
}
