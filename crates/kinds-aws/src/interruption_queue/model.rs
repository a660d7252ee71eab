//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The queue from which Karpenter learns that a node is about to end, with its policy and the five
/// EventBridge rules that fill it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// A fixed name, which Karpenter's `interruptionQueue` setting takes. Leave it out for a
    /// generated one.
    pub name: Option<String>,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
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
    /// The ARNs of the rules.
    pub rule_arns: Vec<String>,
}
