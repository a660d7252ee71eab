//! Props. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::props::InCluster;

/// Entries of the aws-auth ConfigMap. Those of EKS and other tools stay as they are.
#[derive(Deserialize, JsonSchema)]
pub struct Props {
    #[serde(flatten)]
    pub in_cluster: InCluster,
    /// By the ARN of a role, without its path. One that leaves this list loses its access.
    pub roles: Option<BTreeMap<String, Mapping>>,
    /// By the ARN of a user.
    pub users: Option<BTreeMap<String, Mapping>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Mapping {
    /// Its ARN, where that comes from a reference. The key is then only a label.
    pub arn: Option<String>,
    /// Its name in Kubernetes.
    username: Option<String>,
    /// Its Kubernetes groups.
    groups: Option<Vec<String>>,
}
