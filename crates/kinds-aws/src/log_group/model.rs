//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A log group in CloudWatch Logs. That of a cluster's control plane is `/aws/eks/CLUSTER/cluster`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// A fixed name. Leave it out for a generated one, which lets a replacement come before the old
    /// one goes.
    pub name: Option<String>,
    /// How many days events are kept, such as 30, 90 or 365. Default: for ever.
    pub retention_in_days: Option<i64>,
    /// The ARN of a KMS key for new events. Its policy must let CloudWatch Logs use it.
    pub kms_key_id: Option<String>,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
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
    /// The key of new events.
    pub kms_key_id: Option<String>,
}
