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
    /// The Secret's type, such as kubernetes.io/tls. Default: Opaque.
    pub r#type: Option<String>,
    /// Makes the Secret immutable. Changing a value then replaces the Secret.
    pub immutable: Option<bool>,
    /// The Secret's values by key, in base64.
    #[schemars(extend("x-secret" = "base64"))]
    pub data: Option<BTreeMap<String, String>>,
    /// The Secret's values by key, as plain text.
    #[schemars(extend("x-secret" = "text"))]
    pub string_data: Option<BTreeMap<String, String>>,
}

// When Terraform rebuilds attributes from its state, those that are also props may be missing.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attributes {
    #[serde(flatten)]
    pub found: FoundOne,
    /// The Secret's type.
    #[serde(default)]
    #[schemars(!default)]
    pub r#type: String,
    /// The Secret's values. Only the values of another `Kubernetes.Secret` can refer to them.
    #[serde(default)]
    #[schemars(!default, extend("x-secret" = "base64"))]
    pub data: BTreeMap<String, String>,
    /// A salted hash of all the values. Put it in an annotation of a pod template, to restart the
    /// pods when a value changes.
    #[schemars(extend("x-sensitive" = "unsalted"))]
    pub content_hash: String,
}
