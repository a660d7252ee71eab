//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::Status;

/// A Fargate profile: which of a cluster's pods run on Fargate.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The cluster that the profile belongs to.
    pub cluster_name: String,
    /// A fixed name. Leave it out for a generated one, which lets a replacement start before the
    /// old profile goes.
    pub fargate_profile_name: Option<String>,
    /// The IAM role that Fargate uses to run the pods. It must trust eks-fargate-pods.amazonaws.com.
    pub pod_execution_role_arn: String,
    /// A pod runs on Fargate if it matches any of these. Their order does not matter.
    #[schemars(length(min = 1))]
    pub selectors: Vec<Selector>,
    /// Private subnets for the pods, in any order. Default: the cluster's.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub subnets: Vec<String>,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema, PartialEq)]
pub(crate) struct Selector {
    /// The pod's namespace. `*` and `?` are wildcards.
    pub namespace: String,
    /// Labels that the pod must all have. `*` and `?` are wildcards.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The profile's name.
    pub fargate_profile_name: String,
    /// The profile's ARN.
    pub fargate_profile_arn: String,
    /// The cluster that it belongs to.
    pub cluster_name: String,
    /// Its status, such as ACTIVE.
    #[schemars(with = "String")]
    pub status: Status,
    /// The role that runs its pods.
    pub pod_execution_role_arn: String,
    /// The subnets of its pods.
    #[serde(default)]
    pub subnets: Vec<String>,
    /// Which pods it takes.
    pub selectors: Vec<Selector>,
    /// All its tags, ownership tags included.
    #[serde(default)]
    pub tags: Tags,
}
