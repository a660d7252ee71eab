//! Props. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::props::InCluster;

/// The unmanaged VPC CNI of an EKS cluster. Where it is an add-on, configure that instead.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Props {
    #[serde(flatten)]
    pub in_cluster: InCluster,
    /// Environment variables of aws-node. One that leaves this list leaves the pods too. Changing
    /// one that EKS set needs `force`.
    pub env: Option<BTreeMap<String, String>>,
    /// ENIConfigs by name, which is usually the zone.
    pub eni_configs: Option<BTreeMap<String, EniConfig>>,
    /// Deletes its DaemonSet, service account and roles, except those that a Helm release has
    /// annotated as its own. Setting it back installs nothing.
    pub disabled: Option<bool>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EniConfig {
    /// The subnet of the pods.
    subnet: String,
    /// Their security groups.
    security_groups: Option<Vec<String>>,
}
