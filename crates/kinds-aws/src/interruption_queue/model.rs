//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The SQS queue that tells Karpenter when a node is about to be interrupted. It comes with its
/// policy and five EventBridge rules.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The queue's name, for Karpenter's `interruptionQueue` setting. Default: a generated name.
    pub name: Option<String>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The queue's ARN.
    #[schemars(required)]
    pub arn: Option<String>,
    /// The queue's URL.
    #[schemars(required)]
    pub url: Option<String>,
    /// The ARNs of the EventBridge rules.
    pub rule_arns: Vec<String>,
}
