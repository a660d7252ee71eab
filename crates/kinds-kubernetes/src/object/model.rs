//! Props. The doc comments are the user's reference.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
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
    /// The object, with `apiVersion`, `kind` and `metadata.name`.
    pub manifest: Value,
}
