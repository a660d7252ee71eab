//! Props and attributes. The doc comments are the user's reference.
#![expect(dead_code, reason = "these types only give schemas")]

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;

use crate::ec2::machine::Machine;
use crate::model::{Found, Named};

/// An EC2 launch template, for a scaling group or a managed node group. A change makes a new version.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Props {
    #[serde(flatten)]
    named: Named,
    #[serde(flatten)]
    machine: Machine,
    /// The tags of the instances and volumes launched from it.
    instance_tags: Option<Tags>,
    /// How many of the newest versions stay when one is added. The default version and those in use
    /// always do. Default: 5.
    #[schemars(range(min = 1))]
    keep_versions: Option<i64>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attributes {
    #[serde(flatten)]
    found: Found,
    /// The template's id.
    launch_template_id: String,
    /// The number of its newest version, which is the one that the props describe.
    latest_version: String,
    /// That version's AMI.
    image_id: Option<String>,
    /// A digest of that version but for its user data. When it changes, scaling groups replace
    /// their instances.
    rollout_hash: String,
}
