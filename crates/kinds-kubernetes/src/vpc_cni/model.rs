//! Props. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::props::InCluster;

/// Configures or removes the self-managed VPC CNI that an EKS cluster comes with. If the CNI is an
/// EKS add-on, configure the add-on instead.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Props {
    #[serde(flatten)]
    pub in_cluster: InCluster,
    /// Environment variables for the aws-node DaemonSet. If you remove one here, ekstep removes it
    /// from the pods. Changing one that EKS set needs `force`.
    pub env: Option<BTreeMap<String, String>>,
    /// ENIConfig objects for custom networking, by name. The name is usually a zone.
    pub eni_configs: Option<BTreeMap<String, EniConfig>>,
    /// Deletes the CNI's DaemonSet, service account and roles, except those that a Helm release has
    /// annotated as its own. Setting false later does not install them again.
    pub disabled: Option<bool>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EniConfig {
    /// The id of the pods' subnet.
    subnet: String,
    /// The ids of the pods' security groups.
    security_groups: Option<Vec<String>>,
}
