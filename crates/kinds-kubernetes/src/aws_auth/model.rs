//! Props. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::props::InCluster;

/// Entries in the aws-auth ConfigMap, which maps IAM roles and users to Kubernetes users. ekstep
/// leaves the entries of EKS and other tools alone.
#[derive(Deserialize, JsonSchema)]
pub struct Props {
    #[serde(flatten)]
    pub in_cluster: InCluster,
    /// The entries for IAM roles. A key is a role's ARN, without its path. If you remove an entry,
    /// the role loses its access.
    pub roles: Option<BTreeMap<String, Mapping>>,
    /// The entries for IAM users. A key is a user's ARN.
    pub users: Option<BTreeMap<String, Mapping>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Mapping {
    /// The IAM ARN, for when it comes from a reference. The entry's key is then only a label.
    pub arn: Option<String>,
    /// The user name in Kubernetes.
    username: Option<String>,
    /// The Kubernetes groups that the user is in.
    groups: Option<Vec<String>>,
}
