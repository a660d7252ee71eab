//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A managed IAM policy. A change makes a new version, and the oldest goes when there are five.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// A fixed name. Leave it out for a generated one, which lets a replacement come before the old
    /// one goes.
    pub name: Option<String>,
    /// What it allows, as a mapping or as text.
    pub document: Value,
    /// Its path, such as /teams/shop/. Default: /.
    pub path: Option<String>,
    /// What it is for. It counts only at creation.
    #[schemars(length(max = 1000))]
    pub description: Option<String>,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The policy's ARN.
    #[schemars(required)]
    pub arn: Option<String>,
    /// Its unique id.
    #[schemars(required)]
    pub policy_id: Option<String>,
    /// The version that is in force, such as v3.
    #[schemars(required)]
    pub default_version_id: Option<String>,
}
