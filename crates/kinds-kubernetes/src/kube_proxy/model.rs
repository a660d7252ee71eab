//! Props. The doc comments are the user's reference.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::props::InCluster;

/// Removes the self-managed kube-proxy that an EKS cluster comes with. To install kube-proxy, use
/// an `AWS.EKS.Addon`.
#[derive(Deserialize, JsonSchema)]
pub struct Props {
    #[serde(flatten)]
    pub in_cluster: InCluster,
    /// Deletes the kube-proxy DaemonSet, for a CNI that replaces kube-proxy. Setting false later
    /// does not install it again.
    pub disabled: bool,
}
