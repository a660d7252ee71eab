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
    /// The cluster that accepts the tokens.
    pub cluster_name: String,
    #[serde(flatten)]
    pub oidc: Oidc,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Oidc {
    /// Its name.
    pub identity_provider_config_name: String,
    /// The issuer's URL, which starts with https:// and is reachable from the internet.
    pub issuer_url: String,
    /// The audience that the tokens must have.
    #[schemars(length(min = 1))]
    pub client_id: String,
    /// The claim that names the user. Default: sub.
    pub username_claim: Option<String>,
    /// What goes before that name, or `-` for nothing. Default: the issuer's URL, unless the claim
    /// is email.
    pub username_prefix: Option<String>,
    /// The claim that lists the user's groups.
    pub groups_claim: Option<String>,
    /// What goes before the name of each group.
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
    /// The cluster that accepts the tokens.
    pub cluster_name: String,
    #[serde(flatten)]
    pub oidc: Oidc,
    /// Its status, such as ACTIVE.
    #[schemars(with = "String")]
    pub status: Status,
    /// All its tags, ownership tags included.
    #[serde(default)]
    pub tags: Tags,
}
