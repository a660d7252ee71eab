//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An IAM OpenID Connect provider, which lets a cluster's service accounts assume IAM roles.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The issuer's URL, such as a cluster's `oidcIssuer`.
    #[schemars(length(max = 255))]
    pub url: String,
    /// The audiences that tokens may have, in any order. Default: sts.amazonaws.com.
    #[schemars(length(min = 1, max = 100))]
    pub client_ids: Option<Vec<String>>,
    /// The SHA-1 thumbprints of the issuer's certificates. Default: IAM fetches one itself.
    #[schemars(length(min = 1, max = 5))]
    pub thumbprints: Option<Vec<String>>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The provider's ARN.
    #[schemars(required)]
    pub arn: Option<String>,
    /// The issuer's URL.
    pub url: String,
}
