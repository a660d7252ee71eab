//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::diff::same_set;
use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An access entry: what an IAM principal may do in a cluster.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The cluster that it gives access to.
    pub cluster_name: String,
    /// The ARN of an IAM role or user.
    pub principal_arn: String,
    /// STANDARD, the default, or a type for nodes: EC2_LINUX, EC2_WINDOWS, FARGATE_LINUX, EC2,
    /// HYBRID_LINUX or HYPERPOD_LINUX.
    #[serde(rename = "type")]
    #[schemars(extend("examples" = ["STANDARD", "EC2_LINUX", "EC2_WINDOWS", "FARGATE_LINUX", "EC2", "HYBRID_LINUX", "HYPERPOD_LINUX"]))]
    pub entry_type: Option<String>,
    /// The Kubernetes groups that it is in. Any other is removed.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub kubernetes_groups: Vec<String>,
    /// Its name in Kubernetes. Default: EKS's choice at creation, then unchanged.
    #[schemars(length(min = 1))]
    pub username: Option<String>,
    /// Its EKS access policies. Any other is removed.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub access_policies: Vec<Policy>,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
    #[serde(default)]
    pub tags: Tags,
}

impl Props {
    pub fn entry_type(&self) -> &str {
        self.entry_type.as_deref().unwrap_or("STANDARD")
    }
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Policy {
    /// Such as arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy.
    pub policy_arn: String,
    /// Where it applies.
    pub access_scope: Scope,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Scope {
    /// The whole cluster, or some namespaces.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["cluster", "namespace"]))]
    pub scope_type: String,
    /// Those namespaces, in any order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub namespaces: Vec<String>,
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        self.scope_type == other.scope_type && same_set(&self.namespaces, &other.namespaces)
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The entry's ARN.
    pub access_entry_arn: String,
    /// The cluster that it gives access to.
    pub cluster_name: String,
    /// The IAM principal.
    pub principal_arn: String,
    /// Its type.
    #[serde(rename = "type")]
    pub entry_type: Option<String>,
    /// Its Kubernetes groups.
    #[serde(default)]
    pub kubernetes_groups: Vec<String>,
    /// Its name in Kubernetes.
    pub username: Option<String>,
    /// Its access policies.
    #[serde(default)]
    pub access_policies: Vec<Policy>,
    /// All its tags, ownership tags included.
    #[serde(default)]
    pub tags: Tags,
    /// When it was made, in epoch seconds. Only a description has it.
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    pub created_at: Option<f64>,
    /// Whether EKS has made it for something of this stack, and nobody has claimed it yet.
    #[serde(rename = "$madeForUs", default, skip_serializing_if = "std::ops::Not::not")]
    #[schemars(skip)]
    pub is_made_for_us: bool,
    /// What cannot work without it, in words. Only `read` looks.
    #[serde(rename = "$users", default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub users: Vec<String>,
}

impl Attributes {
    pub fn entry_type(&self) -> &str {
        self.entry_type.as_deref().unwrap_or("STANDARD")
    }
}
