//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::attributes::FoundOne;
use crate::props::Named;

/// A Kubernetes Secret. Its values appear in no plan, log, state or journal.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Props {
    #[serde(flatten)]
    pub named: Named,
    /// Such as kubernetes.io/tls. Default: Opaque.
    pub r#type: Option<String>,
    /// Once true, changing a value takes a new Secret.
    pub immutable: Option<bool>,
    /// Values in base64.
    #[schemars(extend("x-secret" = "base64"))]
    pub data: Option<BTreeMap<String, String>>,
    /// Values as text.
    #[schemars(extend("x-secret" = "text"))]
    pub string_data: Option<BTreeMap<String, String>>,
}

// When Terraform rebuilds attributes from its state, those that are also props may be missing.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attributes {
    #[serde(flatten)]
    pub found: FoundOne,
    /// Its type.
    #[serde(default)]
    #[schemars(!default)]
    pub r#type: String,
    /// Its values, which only the props of another Secret can refer to.
    #[serde(default)]
    #[schemars(!default, extend("x-secret" = "base64"))]
    pub data: BTreeMap<String, String>,
    /// A salted hash of all its values. Put it in a pod's annotation to restart that on a change.
    #[schemars(extend("x-sensitive" = "unsalted"))]
    pub content_hash: String,
}
