//! Props. The doc comments are the user's reference.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::props::InCluster;

/// The unmanaged kube-proxy of an EKS cluster. To install one, use the add-on.
#[derive(Deserialize, JsonSchema)]
pub struct Props {
    #[serde(flatten)]
    pub in_cluster: InCluster,
    /// Deletes its DaemonSet, for a CNI that does its work. Setting it back installs nothing.
    pub disabled: bool,
}
