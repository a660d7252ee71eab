//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A managed IAM policy. Each change makes a new version, and ekstep deletes the oldest version
/// when there are five.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The resource's name. Default: a generated name, so that a replacement can be created first.
    pub name: Option<String>,
    /// The policy document, as a mapping or as JSON text.
    pub document: Value,
    /// The policy's IAM path, such as /teams/shop/. Default: /.
    pub path: Option<String>,
    /// A description of the policy. It is used only at creation.
    #[schemars(length(max = 1000))]
    pub description: Option<String>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The policy's ARN.
    #[schemars(required)]
    pub arn: Option<String>,
    /// The unique id that IAM gave the policy.
    #[schemars(required)]
    pub policy_id: Option<String>,
    /// The policy's default version, such as v3.
    #[schemars(required)]
    pub default_version_id: Option<String>,
}
