//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::Status;

pub(super) const ARGO_CD: &str = "ARGOCD";
pub(super) const RETAIN: &str = "RETAIN";

/// An EKS capability: ACK, kro or Argo CD, which EKS runs outside the cluster. A cluster has at most
/// one of each type.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The name of the cluster, whose authentication mode must allow access entries.
    pub cluster_name: String,
    /// The capability's name.
    pub capability_name: String,
    /// The capability's type: ACK, KRO or ARGOCD.
    #[serde(rename = "type")]
    #[schemars(extend("examples" = ["ACK", "KRO", ARGO_CD]))]
    pub capability_type: String,
    /// The ARN of the IAM role for the capability's controllers. The role must trust
    /// capabilities.eks.amazonaws.com.
    pub role_arn: String,
    /// The capability's settings. ARGOCD needs them, and the other types have none.
    pub configuration: Option<Configuration>,
    /// What happens to the capability's objects when you delete the capability. Default: RETAIN.
    #[schemars(extend("examples" = [RETAIN]))]
    pub delete_propagation_policy: Option<String>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Configuration {
    /// The settings of Argo CD.
    pub argo_cd: Option<ArgoCd>,
}

pub(super) fn argo_cd(configuration: &Option<Configuration>) -> Option<&ArgoCd> {
    configuration.as_ref()?.argo_cd.as_ref()
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ArgoCd {
    /// The namespace of Argo CD's objects. Default: EKS's choice.
    pub namespace: Option<String>,
    /// The IAM Identity Center instance that people sign in with.
    pub aws_idc: IdentityCenter,
    /// Who has each of Argo CD's roles. ekstep removes anyone else.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rbac_role_mappings: Vec<RoleMapping>,
    /// Makes Argo CD's server private. Default: the server is on the internet.
    pub network_access: Option<NetworkAccess>,
    /// The start of the host name of Argo CD's server. Default: EKS's choice.
    #[schemars(length(min = 1, max = 50))]
    pub endpoint_prefix: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct IdentityCenter {
    /// The ARN of the Identity Center instance.
    pub idc_instance_arn: String,
    /// The region of the Identity Center instance. Default: the cluster's.
    pub idc_region: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct RoleMapping {
    /// One of Argo CD's roles.
    #[schemars(extend("enum" = ["ADMIN", "EDITOR", "VIEWER"]))]
    pub role: String,
    /// The users and groups that have the role.
    #[schemars(length(min = 1))]
    pub identities: Vec<Identity>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Identity {
    /// The id of the user or group in Identity Center.
    pub id: String,
    /// Whether the identity is a user or a group.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["SSO_USER", "SSO_GROUP"]))]
    pub identity_type: String,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NetworkAccess {
    /// The ids of the only VPC endpoints that can reach the server.
    #[serde(default)]
    pub vpce_ids: Vec<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The capability's name.
    pub capability_name: String,
    /// The capability's ARN.
    pub arn: String,
    /// The name of the cluster.
    pub cluster_name: String,
    /// The capability's type.
    #[serde(rename = "type")]
    pub capability_type: String,
    /// The capability's status, such as ACTIVE or DEGRADED.
    #[schemars(with = "String")]
    pub status: Status,
    /// The IAM role of the capability's controllers.
    pub role_arn: String,
    /// The version of the capability's software.
    pub version: Option<String>,
    /// The capability's settings.
    pub configuration: Option<Configuration>,
    /// The URL of Argo CD's server.
    pub server_url: Option<String>,
    /// What happens to the capability's objects when you delete the capability.
    pub delete_propagation_policy: Option<String>,
    /// All AWS tags, ownership tags included.
    #[serde(default)]
    pub tags: Tags,
}
