//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A symmetric KMS key, with an alias. A delete only schedules the key's destruction, and is
/// refused while a cluster uses the key.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The name by which ekstep finds the key. Default: a generated name, so that a replacement can
    /// be created first.
    pub name: Option<String>,
    /// The key's alias, with or without `alias/`. Default: the key's name.
    pub alias: Option<String>,
    /// A description of the key.
    #[schemars(length(max = 8192))]
    pub description: Option<String>,
    /// Whether KMS rotates the key material. Default: true.
    pub rotation: Option<bool>,
    /// The days between rotations of the key material. Default: 365.
    #[schemars(range(min = 90, max = 2560))]
    pub rotation_days: Option<i64>,
    /// The key policy, as a mapping or as JSON text. Default: the account's IAM policies decide who
    /// may use the key.
    pub policy: Option<Value>,
    /// How many days KMS waits before it destroys a deleted key. Default: 30.
    #[schemars(range(min = 7, max = 30))]
    pub deletion_window_days: Option<i64>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

impl Props {
    /// With its prefix. `name` is that of the resource.
    pub fn alias(&self, name: &str) -> String {
        let alias = self.alias.as_deref().unwrap_or(name);
        format!("{ALIAS}{}", alias.strip_prefix(ALIAS).unwrap_or(alias))
    }
}

pub(super) const ALIAS: &str = "alias/";

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The key's id.
    #[schemars(required)]
    pub key_id: Option<String>,
    /// The key's ARN.
    #[schemars(required)]
    pub arn: Option<String>,
    /// The key's alias, with `alias/`.
    pub alias: Option<String>,
    /// The key's state, such as Enabled or PendingDeletion.
    #[schemars(required)]
    pub state: Option<String>,
}
