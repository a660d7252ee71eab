//! Props. The doc comments are the user's reference.

use ekstep_protocol::kubectl;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::apply::Mode;
use crate::props::InCluster;

/// One Kubernetes object of any kind that the cluster serves, custom kinds included.
#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Props {
    #[serde(flatten)]
    pub in_cluster: InCluster,
    /// What ekstep does with the object. `own`, the default, creates and manages it. `patch` sets
    /// only the declared fields of an existing object. `read` only reads an existing object.
    /// `absent` deletes the object, whoever created it.
    #[schemars(with = "Option<String>", extend("enum" = ["own", "patch", "read", "absent"]))]
    pub mode: Option<Mode>,
    /// The object's manifest, with `apiVersion`, `kind` and `metadata.name`. Give a mapping, or
    /// text with one object, such as `${file:PATH}`.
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
