//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ec2::machine::Machine;
use crate::model::Named;

/// An EC2 launch template, for a scaling group or a managed node group. A change makes a new version.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    #[serde(flatten)]
    pub machine: Machine,
    /// The tags of the instances and volumes launched from it.
    #[serde(default)]
    pub instance_tags: Tags,
    /// How many of the newest versions stay when one is added. The default version and those in use
    /// always do. Default: 5.
    #[schemars(range(min = 1))]
    pub keep_versions: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The template's id.
    #[schemars(required)]
    pub launch_template_id: Option<String>,
    /// The number of its newest version, which is the one that the props describe.
    #[schemars(required)]
    pub latest_version: Option<String>,
    /// That version's AMI.
    pub image_id: Option<String>,
    /// A digest of that version but for its user data. When it changes, scaling groups replace
    /// their instances.
    #[schemars(required)]
    pub rollout_hash: Option<String>,
}
