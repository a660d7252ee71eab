//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use ekstep_resource::aws::ami::AMI_TYPES;
use ekstep_resource::roll::Roll;
use ekstep_resource::sizing::Scaling;
use ekstep_resource::syntax::Minor;
use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::drain::Drain;
use super::settings::{
    LaunchTemplate, NodeRepairConfig, RemoteAccess, Taint, UpdateConfig, WarmPoolConfig,
};
use crate::MINUTE_MS;
use crate::object::Status;

/// How long EKS usually takes to start a batch of nodes, and to drain and end the old ones.
const BATCH_MS: u64 = 5 * MINUTE_MS;

/// A managed node group: EC2 nodes that EKS launches, upgrades and drains.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The name of the cluster that the nodes join.
    pub cluster_name: String,
    /// The group's name. Default: a generated name, so that a replacement can be created first.
    pub nodegroup_name: Option<String>,
    /// The ARN of the nodes' IAM role.
    pub node_role: String,
    /// The ids of the nodes' subnets, in any order.
    #[schemars(length(min = 1, max = 1000))]
    pub subnets: Vec<String>,
    /// The EC2 instance types. For ON_DEMAND, their order is the launch priority. Default:
    /// t3.medium.
    #[serde(default)]
    #[schemars(length(max = 20))]
    pub instance_types: Vec<String>,
    /// The group's size and its limits. ekstep does not manage a field that you leave out.
    pub scaling_config: Option<Scaling>,
    /// When ekstep sets `desiredSize`. `onChange`, the default: at creation, and when you change
    /// the value. `enforce`: whenever the group has another size. `initial`: only at creation.
    #[schemars(extend("enum" = ["onChange", "enforce", "initial"]))]
    pub desired_size_policy: Option<String>,
    /// The nodes' operating system and architecture, such as AL2023_ARM_64_STANDARD. Default:
    /// Amazon Linux on x86.
    #[schemars(extend("examples" = AMI_TYPES))]
    pub ami_type: Option<String>,
    /// How the instances are bought. Default: ON_DEMAND.
    #[schemars(extend("enum" = ["ON_DEMAND", "SPOT", "CAPACITY_BLOCK"]))]
    pub capacity_type: Option<String>,
    /// The size of the root disk in GiB. Default: 20, or 50 for Windows.
    #[schemars(range(min = 1, max = 65536))]
    pub disk_size: Option<i64>,
    /// Kubernetes labels of the nodes.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Kubernetes taints of the nodes, in any order.
    #[serde(default)]
    #[schemars(length(max = 50))]
    pub taints: Vec<Taint>,
    /// How many nodes an upgrade takes out at a time. Default: one.
    pub update_config: Option<UpdateConfig>,
    /// SSH or RDP access to the nodes.
    pub remote_access: Option<RemoteAccess>,
    /// The nodes' Kubernetes version, such as 1.35. Default: the cluster's at creation, then
    /// unchanged.
    pub version: Option<String>,
    /// The AMI release, or `latest` to replace the nodes whenever there is a newer release.
    /// Default: the newest at creation and at each upgrade.
    #[schemars(length(min = 1))]
    pub release_version: Option<String>,
    /// An EC2 launch template, which may name a custom AMI.
    pub launch_template: Option<LaunchTemplate>,
    /// Automatic repair of unhealthy nodes.
    pub node_repair_config: Option<NodeRepairConfig>,
    /// A pool of prepared instances that speeds up scaling out.
    pub warm_pool_config: Option<WarmPoolConfig>,
    /// Lets an upgrade terminate pods whose disruption budget blocks it. Default: false.
    pub force_update: Option<bool>,
    /// Evicts the nodes' pods before the group is deleted. If a disruption budget keeps blocking
    /// that, the delete fails and the group stays. Without `drain`, EKS overrides the budgets after
    /// a while.
    #[schemars(extend("x-on-delete" = true))]
    pub drain: Option<Drain>,
    /// Also puts `tags` on the node group's Auto Scaling groups, and so on new nodes. Default:
    /// false.
    pub propagate_tags: Option<bool>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The group's name.
    pub nodegroup_name: String,
    /// The group's ARN.
    pub nodegroup_arn: String,
    /// The name of the cluster.
    pub cluster_name: String,
    /// The group's status, such as ACTIVE or DEGRADED.
    #[schemars(with = "String")]
    pub status: Status,
    /// How the instances are bought, such as ON_DEMAND or SPOT.
    pub capacity_type: Option<String>,
    /// The group's current size and its limits.
    pub scaling_config: Option<Scaling>,
    /// The EC2 instance types, or an empty list if the launch template names one.
    #[serde(default)]
    pub instance_types: Vec<String>,
    /// The ids of the nodes' subnets.
    pub subnets: Vec<String>,
    /// The AMI type, or CUSTOM if the launch template names an AMI.
    pub ami_type: Option<String>,
    /// The ARN of the nodes' IAM role.
    pub node_role: String,
    /// The node labels that were set through EKS.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// The node taints that were set through EKS.
    #[serde(default)]
    pub taints: Vec<Taint>,
    /// The size of the root disk in GiB, or null with a launch template.
    pub disk_size: Option<i64>,
    /// The nodes' Kubernetes version.
    pub version: Option<String>,
    /// The AMI release, or the id of a custom AMI.
    pub release_version: Option<String>,
    /// How many nodes an upgrade takes out at a time.
    pub update_config: Option<UpdateConfig>,
    /// The SSH or RDP access to the nodes.
    pub remote_access: Option<RemoteAccess>,
    /// The launch template, with its id, name and version number.
    pub launch_template: Option<LaunchTemplate>,
    /// The settings of automatic node repair.
    pub node_repair_config: Option<NodeRepairConfig>,
    /// The settings of the warm pool.
    pub warm_pool_config: Option<WarmPoolConfig>,
    /// The names of the node group's Auto Scaling groups.
    #[serde(default)]
    pub auto_scaling_group_names: Vec<String>,
    /// With `propagateTags`, the tags that all the Auto Scaling groups pass on to new nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub propagated_tags: Option<Tags>,
    /// All AWS tags, ownership tags included.
    #[serde(default)]
    pub tags: Tags,
}

impl Attributes {
    pub fn minor(&self) -> Option<Minor> {
        Minor::parse(self.version.as_deref()?)
    }

    pub fn has_custom_ami(&self) -> bool {
        self.ami_type.as_deref() == Some("CUSTOM")
    }

    /// Whether its nodes are newer than a control plane at `version`. EKS does not know the version
    /// of a custom AMI, and leaves such nodes to its insights.
    pub fn leads(&self, version: Minor) -> bool {
        self.minor() > Some(version) && !self.has_custom_ami()
    }

    pub fn size(&self) -> u64 {
        self.scaling_config.unwrap_or_default().size()
    }

    /// `1 node` or `3 nodes`.
    pub fn nodes(&self) -> String {
        nodes(self.scaling_config.and_then(|scaling| scaling.desired_size).unwrap_or_default())
    }

    /// The replacement of its nodes, as it is set up now.
    pub fn roll(&self) -> Roll {
        roll(self.size(), self.update_config.as_ref())
    }
}

pub(super) fn roll(nodes: u64, config: Option<&UpdateConfig>) -> Roll {
    let count = config.and_then(|it| it.max_unavailable).map(i64::unsigned_abs);
    let percentage = config.and_then(|it| it.max_unavailable_percentage).map(i64::unsigned_abs);
    let share = percentage.map(|percentage| nodes.saturating_mul(percentage) / 100);
    // EKS never takes more than 100 nodes out at once.
    Roll { nodes, at_once: count.or(share).unwrap_or(1).clamp(1, 100), batch_ms: BATCH_MS }
}

pub(super) fn nodes(count: i64) -> String {
    format!("{count} node{}", if count == 1 { "" } else { "s" })
}
