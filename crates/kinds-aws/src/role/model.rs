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
    /// A fixed name. Leave it out for a generated one, which lets a replacement come before the old
    /// one goes.
    pub name: Option<String>,
    /// What the role is for, which decides who may assume it and which of AWS's policies it has.
    pub preset: Option<Preset>,
    /// Who may assume it, as a mapping or as text. It takes the place of the preset's.
    pub trust_policy: Option<Value>,
    /// A Kubernetes service account that may assume it too, through an OpenID Connect provider.
    pub service_account: Option<ServiceAccount>,
    /// Its managed policies beside the preset's. Any other is detached.
    #[serde(default)]
    #[schemars(length(max = 25))]
    pub managed_policy_arns: Vec<String>,
    /// Its inline policies by name, each as a mapping or as text. Any other is deleted.
    #[serde(default)]
    pub inline_policies: BTreeMap<String, Value>,
    /// Gives it an instance profile of the same name. A managed node group needs none. Default: false.
    #[serde(default)]
    pub instance_profile: bool,
    /// Its path, such as /teams/shop/. Default: /.
    pub path: Option<String>,
    /// The ARN of the policy that limits what it can ever be allowed.
    pub permissions_boundary: Option<String>,
    /// What it is for.
    #[schemars(length(max = 1000))]
    pub description: Option<String>,
    /// How many seconds a session may last. Default: 3600.
    #[schemars(range(min = 3600, max = 43200))]
    pub max_session_duration: Option<i64>,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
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
    /// The ARN of the OpenID Connect provider of its cluster.
    pub provider_arn: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name, in which `*` is a wildcard.
    pub name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The role's ARN.
    #[schemars(required)]
    pub arn: Option<String>,
    /// Its unique id.
    #[schemars(required)]
    pub role_id: Option<String>,
    /// The ARN of its instance profile.
    pub instance_profile_arn: Option<String>,
    /// The name of its instance profile.
    pub instance_profile_name: Option<String>,
}
