//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::Status;

/// An EKS Fargate profile, which selects the pods that run on Fargate.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The name of the cluster.
    pub cluster_name: String,
    /// The profile's name. Default: a generated name, so that a replacement can be created first.
    pub fargate_profile_name: Option<String>,
    /// The ARN of the IAM role that Fargate uses to run the pods. The role must trust
    /// eks-fargate-pods.amazonaws.com.
    pub pod_execution_role_arn: String,
    /// Which pods run on Fargate. A pod must match one of the selectors, in any order.
    #[schemars(length(min = 1))]
    pub selectors: Vec<Selector>,
    /// Private subnets for the pods, in any order. Default: the cluster's.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub subnets: Vec<String>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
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
    /// The name of the cluster.
    pub cluster_name: String,
    /// The profile's status, such as ACTIVE.
    #[schemars(with = "String")]
    pub status: Status,
    /// The IAM role that Fargate uses to run the pods.
    pub pod_execution_role_arn: String,
    /// The subnets of the pods.
    #[serde(default)]
    pub subnets: Vec<String>,
    /// Which pods run on Fargate.
    pub selectors: Vec<Selector>,
    /// All AWS tags, ownership tags included.
    #[serde(default)]
    pub tags: Tags,
}
