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
    /// The cluster that it works on, which needs access entries.
    pub cluster_name: String,
    /// Its name.
    pub capability_name: String,
    /// ACK, KRO or ARGOCD.
    #[serde(rename = "type")]
    #[schemars(extend("examples" = ["ACK", "KRO", ARGO_CD]))]
    pub capability_type: String,
    /// The role of its controllers. It must trust capabilities.eks.amazonaws.com.
    pub role_arn: String,
    /// Its settings, which only ARGOCD has and needs.
    pub configuration: Option<Configuration>,
    /// What becomes of the objects that it manages when it is deleted. Default: RETAIN.
    #[schemars(extend("examples" = [RETAIN]))]
    pub delete_propagation_policy: Option<String>,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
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
    /// The namespace of its objects. Default: EKS's choice.
    pub namespace: Option<String>,
    /// The IAM Identity Center that people sign in with.
    pub aws_idc: IdentityCenter,
    /// Who has which of Argo CD's roles. Anyone else is removed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rbac_role_mappings: Vec<RoleMapping>,
    /// Makes its server private. Default: it is on the internet.
    pub network_access: Option<NetworkAccess>,
    /// What the host name of its server starts with. Default: EKS's choice.
    #[schemars(length(min = 1, max = 50))]
    pub endpoint_prefix: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct IdentityCenter {
    /// The ARN of its instance.
    pub idc_instance_arn: String,
    /// The region of that instance. Default: the cluster's.
    pub idc_region: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct RoleMapping {
    /// One of Argo CD's roles.
    #[schemars(extend("enum" = ["ADMIN", "EDITOR", "VIEWER"]))]
    pub role: String,
    /// Who has it.
    #[schemars(length(min = 1))]
    pub identities: Vec<Identity>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Identity {
    /// Its id in Identity Center.
    pub id: String,
    /// Whether it is a user or a group.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["SSO_USER", "SSO_GROUP"]))]
    pub identity_type: String,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NetworkAccess {
    /// The VPC endpoints through which alone it can be reached.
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
    /// The cluster that it works on.
    pub cluster_name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub capability_type: String,
    /// Its status, such as ACTIVE or DEGRADED.
    #[schemars(with = "String")]
    pub status: Status,
    /// The role of its controllers.
    pub role_arn: String,
    /// The version of its software.
    pub version: Option<String>,
    /// Its settings.
    pub configuration: Option<Configuration>,
    /// The URL of Argo CD's server.
    pub server_url: Option<String>,
    /// What becomes of the objects that it manages when it is deleted.
    pub delete_propagation_policy: Option<String>,
    /// All its tags, ownership tags included.
    #[serde(default)]
    pub tags: Tags,
}
