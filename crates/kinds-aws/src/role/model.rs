//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An IAM role, with its policies. Give it a `preset`, a `trustPolicy` or a `serviceAccount`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The resource's name. Default: a generated name, so that a replacement can be created first.
    pub name: Option<String>,
    /// What the role is for. A preset gives the role a trust policy, and the AWS managed policies
    /// that this use needs.
    pub preset: Option<Preset>,
    /// The trust policy, as a mapping or as JSON text. It replaces the preset's trust policy.
    pub trust_policy: Option<Value>,
    /// A Kubernetes service account that may also assume the role, through an OpenID Connect
    /// provider (IRSA).
    pub service_account: Option<ServiceAccount>,
    /// The managed policies to attach, in addition to the preset's. ekstep detaches any other.
    #[serde(default)]
    #[schemars(length(max = 25))]
    pub managed_policy_arns: Vec<String>,
    /// Inline policies by name, each as a mapping or as JSON text. ekstep deletes any other.
    #[serde(default)]
    pub inline_policies: BTreeMap<String, Value>,
    /// Creates an instance profile with the role's name. A managed node group needs none. Default:
    /// false.
    #[serde(default)]
    pub instance_profile: bool,
    /// The role's IAM path, such as /teams/shop/. Default: /.
    pub path: Option<String>,
    /// The ARN of the policy to use as the role's permissions boundary.
    pub permissions_boundary: Option<String>,
    /// A description of the role.
    #[schemars(length(max = 1000))]
    pub description: Option<String>,
    /// How many seconds a session may last. Default: 3600.
    #[schemars(range(min = 3600, max = 43200))]
    pub max_session_duration: Option<i64>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Preset {
    Cluster,
    AutoModeCluster,
    Node,
    AutoModeNode,
    Fargate,
    PodIdentity,
    Capability,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ServiceAccount {
    /// The ARN of the cluster's OpenID Connect provider.
    pub provider_arn: String,
    /// The service account's namespace.
    pub namespace: String,
    /// The service account's name. `*` is a wildcard.
    pub name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The role's ARN.
    #[schemars(required)]
    pub arn: Option<String>,
    /// The unique id that IAM gave the role.
    #[schemars(required)]
    pub role_id: Option<String>,
    /// The ARN of the role's instance profile, if it has one.
    pub instance_profile_arn: Option<String>,
    /// The name of the role's instance profile, if it has one.
    pub instance_profile_name: Option<String>,
}
