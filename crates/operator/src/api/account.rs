//! `Account`, by which an administrator lets namespaces use a role.

use kube_derive::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Who may work in an AWS account and region, and what they may do there.
#[derive(Debug, Clone, PartialEq, CustomResource, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(
    group = "ekstep.dev",
    version = "v1alpha1",
    kind = "Account",
    category = "ekstep",
    doc = "Lets the stacks of some namespaces work in an AWS account and region.",
    printcolumn(name = "Region", type_ = "string", json_path = ".spec.region"),
    printcolumn(name = "Role", type_ = "string", json_path = ".spec.roleArn"),
    printcolumn(name = "Namespaces", type_ = "string", json_path = ".spec.namespaces"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
pub struct AccountSpec {
    /// The AWS region.
    #[schemars(regex(pattern = "^[a-z0-9]+(-[a-z0-9]+)+$"))]
    pub region: String,
    /// The namespaces whose stacks may use it, each a name or a prefix that ends in `*`.
    pub namespaces: Vec<String>,
    /// The role to assume. Without one, stacks work with the operator's own AWS credentials.
    #[schemars(regex(pattern = "^arn:[a-z-]+:iam::[0-9]{12}:role/.+$"))]
    pub role_arn: Option<String>,
    /// What the role's trust policy asks for as `sts:ExternalId`.
    pub external_id: Option<String>,
    /// The services, actions or prefixes that stacks may use, such as `eks` or `ec2:Describe*`.
    pub allow: Vec<String>,
    /// The EKS clusters that they may touch. Default: all.
    pub allow_cluster: Option<Vec<String>>,
    /// The namespaces that they may touch inside those clusters. Default: all.
    pub allow_namespace: Option<Vec<String>>,
    /// The Kubernetes kinds that they may touch, by plural. Default: all.
    pub allow_kind: Option<Vec<String>>,
    /// The paths, names or prefixes in IAM that they may write. Default: none.
    #[serde(default)]
    #[schemars(inner(regex(pattern = r"^[^*]+\*?$")))]
    pub allow_iam: Vec<String>,
    /// The ARN of the permissions boundary that the roles which they write must have.
    pub iam_boundary: Option<String>,
    /// `s3://BUCKET/PREFIX`, to keep the states there. Default: Secrets in the operator's namespace.
    #[schemars(regex(pattern = "^s3://.+$"))]
    pub state: Option<String>,
    /// The KMS key of the states in S3.
    pub state_kms_key: Option<String>,
    /// The objects that take over a stack which was made under another name.
    #[serde(default)]
    pub existing_stacks: Vec<ExistingStack>,
}

/// Gives one object the state and the resources of a stack that exists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExistingStack {
    /// The Stack object, as NAMESPACE/NAME.
    #[schemars(regex(pattern = "^[a-z0-9-]+/[a-z0-9.-]+$"))]
    pub object: String,
    /// The name in the stack's state and ownership tags.
    #[schemars(length(min = 1))]
    pub stack: String,
    /// The stack's stage.
    #[schemars(length(min = 1))]
    pub stage: String,
}
