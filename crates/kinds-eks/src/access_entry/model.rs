//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::diff::same_set;
use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An EKS access entry, which says what an IAM role or user may do in a cluster.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The name of the cluster.
    pub cluster_name: String,
    /// The ARN of the IAM role or user that gets access.
    pub principal_arn: String,
    /// The entry's type. Default: STANDARD. The types for nodes are EC2_LINUX, EC2_WINDOWS,
    /// FARGATE_LINUX, EC2, HYBRID_LINUX and HYPERPOD_LINUX.
    #[serde(rename = "type")]
    #[schemars(extend("examples" = ["STANDARD", "EC2_LINUX", "EC2_WINDOWS", "FARGATE_LINUX", "EC2", "HYBRID_LINUX", "HYPERPOD_LINUX"]))]
    pub entry_type: Option<String>,
    /// The Kubernetes groups that the principal is in. ekstep removes any other.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub kubernetes_groups: Vec<String>,
    /// The principal's user name in Kubernetes. Default: EKS's choice at creation, then unchanged.
    #[schemars(length(min = 1))]
    pub username: Option<String>,
    /// The EKS access policies that the principal gets. ekstep removes any other.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub access_policies: Vec<Policy>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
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
    /// The access policy's ARN, such as arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy.
    pub policy_arn: String,
    /// Where in the cluster the policy applies.
    pub access_scope: Scope,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Scope {
    /// Whether the policy applies to the whole cluster or to some namespaces.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["cluster", "namespace"]))]
    pub scope_type: String,
    /// The namespaces for `type: namespace`, in any order.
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
    /// The name of the cluster.
    pub cluster_name: String,
    /// The ARN of the IAM role or user.
    pub principal_arn: String,
    /// The entry's type.
    #[serde(rename = "type")]
    pub entry_type: Option<String>,
    /// The principal's Kubernetes groups.
    #[serde(default)]
    pub kubernetes_groups: Vec<String>,
    /// The principal's user name in Kubernetes.
    pub username: Option<String>,
    /// The principal's access policies.
    #[serde(default)]
    pub access_policies: Vec<Policy>,
    /// All AWS tags, ownership tags included.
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
