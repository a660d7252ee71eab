//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::Status;

/// An OpenID Connect issuer whose tokens a cluster accepts, so that people can sign in without IAM.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The name of the cluster.
    pub cluster_name: String,
    #[serde(flatten)]
    pub oidc: Oidc,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Oidc {
    /// The name of the identity provider config.
    pub identity_provider_config_name: String,
    /// The issuer's URL, which starts with https:// and is reachable from the internet.
    pub issuer_url: String,
    /// The audience that the tokens must have.
    #[schemars(length(min = 1))]
    pub client_id: String,
    /// The claim that names the user. Default: sub.
    pub username_claim: Option<String>,
    /// The prefix of user names, or `-` for none. Default: the issuer's URL, unless `usernameClaim`
    /// is email.
    pub username_prefix: Option<String>,
    /// The claim that lists the user's groups.
    pub groups_claim: Option<String>,
    /// The prefix of group names.
    pub groups_prefix: Option<String>,
    /// Further claims that the tokens must have, with their values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub required_claims: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The config's ARN.
    pub identity_provider_config_arn: String,
    /// The name of the cluster.
    pub cluster_name: String,
    #[serde(flatten)]
    pub oidc: Oidc,
    /// The config's status, such as ACTIVE.
    #[schemars(with = "String")]
    pub status: Status,
    /// All AWS tags, ownership tags included.
    #[serde(default)]
    pub tags: Tags,
}
