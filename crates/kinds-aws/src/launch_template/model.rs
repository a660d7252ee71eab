//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use ekstep_resource::aws::launch_template::NodeOs;
use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ec2::machine::{Machine, Volume};
use crate::model::Named;

/// An EC2 launch template, for a scaling group or a managed node group. A change makes a new version.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    #[serde(flatten)]
    pub machine: Machine,
    /// Disks beside the root disk. They are deleted with the instance.
    #[serde(default)]
    #[schemars(length(max = 25))]
    pub volumes: Vec<Disk>,
    /// Where the instances run.
    #[serde(default)]
    pub placement: Placement,
    /// Which reserved capacity they use. Default: any open reservation that fits.
    #[serde(default)]
    pub capacity_reservation: Reservation,
    /// Settings for EKS nodes, from which the user data is written. With them, `rootVolume` is the
    /// disk that holds the pods.
    pub node_settings: Option<NodeSettings>,
    /// The tags of the instances and volumes launched from it.
    #[serde(default)]
    pub instance_tags: Tags,
    /// How many of the newest versions stay when one is added. The default version and those in use
    /// always do. Default: 5.
    #[schemars(range(min = 1))]
    pub keep_versions: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Disk {
    /// Such as /dev/xvdc.
    pub device_name: String,
    #[serde(flatten)]
    pub volume: Volume,
}

// EC2 describes a placement with the same members as the props have.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Placement {
    /// The name of a placement group.
    #[schemars(length(min = 1))]
    pub group_name: Option<String>,
    /// Whether the hardware is shared. Default: as the VPC has it.
    #[schemars(extend("enum" = ["default", "dedicated", "host"]))]
    pub tenancy: Option<String>,
    /// Such as us-east-1a. Default: that of the subnet.
    #[schemars(length(min = 1))]
    pub availability_zone: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reservation {
    /// Whether to use open reservations, only reservations, or none.
    #[schemars(extend("enum" = ["open", "capacity-reservations-only", "none"]))]
    pub preference: Option<String>,
    /// The id of one reservation.
    pub id: Option<String>,
    /// The ARN of a group of reservations.
    pub resource_group_arn: Option<String>,
    /// Whether `id` is that of a Capacity Block. A node group then needs `capacityType:
    /// CAPACITY_BLOCK`. Default: false.
    #[serde(default)]
    pub capacity_block: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NodeSettings {
    /// The nodes' operating system, which must be that of the node group's `amiType`. Default: al2023.
    #[serde(default)]
    pub os: NodeOs,
    /// Fields of the kubelet's configuration file, such as `maxPods` or `evictionHard`.
    #[serde(default)]
    pub kubelet_config: BTreeMap<String, Value>,
    /// For al2023: flags of the kubelet, such as `--node-labels=a=b`.
    #[serde(default)]
    pub kubelet_flags: Vec<String>,
    /// Commands or scripts that run, in order, before the node joins. On Bottlerocket they run in a
    /// bootstrap container.
    #[serde(default)]
    pub commands_before_join: Vec<String>,
    /// For bottlerocket: any of its own settings, as they would be under `[settings]`.
    #[serde(default)]
    pub bottlerocket: BTreeMap<String, Value>,
    /// The cluster to join. Give it with `imageId`, because EKS then adds nothing of its own.
    pub cluster: Option<ClusterAccess>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClusterAccess {
    /// Its name.
    pub name: String,
    /// The URL of its API server.
    pub endpoint: String,
    /// The API server's certificate authority, as base64 of PEM.
    pub certificate_authority_data: String,
    /// The range of its services, which al2023 needs.
    pub service_cidr: Option<String>,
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
