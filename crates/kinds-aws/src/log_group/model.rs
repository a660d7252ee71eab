//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A log group in CloudWatch Logs. A cluster's control plane writes to the group
/// `/aws/eks/CLUSTER/cluster`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The resource's name. Default: a generated name, so that a replacement can be created first.
    pub name: Option<String>,
    /// How many days events are kept, such as 30, 90 or 365. Default: for ever.
    pub retention_in_days: Option<i64>,
    /// The ARN of the KMS key that encrypts new events. The key's policy must let CloudWatch Logs
    /// use it.
    pub kms_key_id: Option<String>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The group's ARN, without `:*`.
    #[schemars(required)]
    pub arn: Option<String>,
    /// How many days events are kept.
    pub retention_in_days: Option<i64>,
    /// The KMS key that encrypts new events.
    pub kms_key_id: Option<String>,
}
