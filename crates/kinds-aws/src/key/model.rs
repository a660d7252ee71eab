//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A symmetric KMS key. Deleting it only schedules that, and is refused while a cluster uses the key.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// A fixed name. Leave it out for a generated one, which lets a replacement come before the old
    /// one goes.
    pub name: Option<String>,
    /// Its alias, with or without `alias/`. Default: its name.
    pub alias: Option<String>,
    /// What it is for.
    #[schemars(length(max = 8192))]
    pub description: Option<String>,
    /// Whether KMS renews its key material. Default: true.
    pub rotation: Option<bool>,
    /// After how many days it does that. Default: 365.
    #[schemars(range(min = 90, max = 2560))]
    pub rotation_days: Option<i64>,
    /// Who may use it, as a mapping or as text. Default: whoever the account's IAM policies allow.
    pub policy: Option<Value>,
    /// How many days KMS waits before it destroys a deleted key. Default: 30.
    #[schemars(range(min = 7, max = 30))]
    pub deletion_window_days: Option<i64>,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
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
    /// Its alias, with `alias/`.
    pub alias: Option<String>,
    /// Such as Enabled or PendingDeletion.
    #[schemars(required)]
    pub state: Option<String>,
}
