//! Props. The doc comments are the user's reference.

use ekstep_protocol::kubectl;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::apply::Mode;
use crate::props::InCluster;

/// Any Kubernetes object, found through the cluster's discovery.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Props {
    #[serde(flatten)]
    pub in_cluster: InCluster,
    /// Create and own the object (the default), own only these fields of an existing one, only read
    /// an existing one, or delete it whoever made it.
    #[schemars(with = "Option<String>", extend("enum" = ["own", "patch", "read", "absent"]))]
    pub mode: Option<Mode>,
    /// The object, with `apiVersion`, `kind` and `metadata.name`. It may also be a text that holds
    /// one object, such as a file.
    #[serde(deserialize_with = "object_in")]
    #[schemars(with = "Value", extend("x-manifests" = "one"))]
    pub manifest: Value,
    /// Waits until the object is ready. Default: false.
    pub wait: Option<bool>,
}

/// A text that does not hold one object stays as it is, for `check` to say why.
fn object_in<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    let given = Value::deserialize(deserializer)?;
    Ok(given.as_str().and_then(|text| one_object(text).ok()).unwrap_or(given))
}

pub(super) fn one_object(text: &str) -> Result<Value, String> {
    let mut only = None;
    kubectl::read(text, &mut |object| match only.replace(object) {
        Some(_) => Err("this is a second object; Kubernetes.Manifests takes any number".into()),
        None => Ok(()),
    })?;
    only.ok_or_else(|| "this holds no object".into())
}
