//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use ekstep_resource::aws::launch_template::NodeOs;
use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ec2::machine::{Machine, Volume};
use crate::model::Named;

/// An EC2 launch template, for an Auto Scaling group or a managed node group. Each change makes a
/// new version of the template.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    #[serde(flatten)]
    pub machine: Machine,
    /// Disks in addition to the root disk. They are deleted with the instance.
    #[serde(default)]
    #[schemars(length(max = 25))]
    pub volumes: Vec<Disk>,
    /// The zone, placement group and tenancy of the instances.
    #[serde(default)]
    pub placement: Placement,
    /// The capacity reservation that the instances use. Default: any open reservation that fits.
    #[serde(default)]
    pub capacity_reservation: Reservation,
    /// Settings for EKS nodes, from which ekstep writes the user data. With this prop, `rootVolume`
    /// is the disk that holds the pods.
    pub node_settings: Option<NodeSettings>,
    /// Tags for the instances and volumes that are launched from the template.
    #[serde(default)]
    pub instance_tags: Tags,
    /// How many of the newest versions ekstep keeps when it adds one. It also keeps the default
    /// version and any version in use. Default: 5.
    #[schemars(range(min = 1))]
    pub keep_versions: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Disk {
    /// The disk's device name, such as /dev/xvdc.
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
    /// Whether the instances run on shared hardware. Default: the VPC's tenancy.
    #[schemars(extend("enum" = ["default", "dedicated", "host"]))]
    pub tenancy: Option<String>,
    /// The instances' zone, such as us-east-1a. Default: the subnet's zone.
    #[schemars(length(min = 1))]
    pub availability_zone: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Reservation {
    /// Whether to use open reservations, only reservations, or none.
    #[schemars(extend("enum" = ["open", "capacity-reservations-only", "none"]))]
    pub preference: Option<String>,
    /// The id of one capacity reservation. Give this or `resourceGroupArn`.
    pub id: Option<String>,
    /// The ARN of a group of capacity reservations.
    pub resource_group_arn: Option<String>,
    /// Whether `id` names a Capacity Block. A node group then needs `capacityType: CAPACITY_BLOCK`.
    /// Default: false.
    #[serde(default)]
    pub capacity_block: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NodeSettings {
    /// The nodes' operating system, which must match the node group's `amiType`. Default: al2023.
    #[serde(default)]
    pub os: NodeOs,
    /// Fields of the kubelet's configuration file, such as `maxPods` or `evictionHard`.
    #[serde(default)]
    pub kubelet_config: BTreeMap<String, Value>,
    /// The kubelet's flags, such as `--node-labels=a=b`. Only for `os: al2023`.
    #[serde(default)]
    pub kubelet_flags: Vec<String>,
    /// Commands or scripts that run, in order, before the node joins. On Bottlerocket they run in a
    /// bootstrap container.
    #[serde(default)]
    pub commands_before_join: Vec<String>,
    /// Bottlerocket's own settings, as they would be under `[settings]`. Only for
    /// `os: bottlerocket`.
    #[serde(default)]
    pub bottlerocket: BTreeMap<String, Value>,
    /// The cluster that the nodes join. Give this with `imageId`, because EKS adds no user data for
    /// your own AMI.
    pub cluster: Option<ClusterAccess>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClusterAccess {
    /// The cluster's name.
    pub name: String,
    /// The URL of the cluster's API server.
    pub endpoint: String,
    /// The API server's certificate authority, as base64 of PEM.
    pub certificate_authority_data: String,
    /// The CIDR range of the cluster's Services. `os: al2023` needs it.
    pub service_cidr: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The template's id.
    #[schemars(required)]
    pub launch_template_id: Option<String>,
    /// The number of the template's newest version, which is the one that the props describe.
    #[schemars(required)]
    pub latest_version: Option<String>,
    /// The AMI of the newest version.
    pub image_id: Option<String>,
    /// A hash of the newest version, without its user data. When the hash changes, Auto Scaling
    /// groups replace their instances.
    #[schemars(required)]
    pub rollout_hash: Option<String>,
}
