//! The nested values that props, attributes and requests have in common.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Taint {
    /// The taint's key.
    pub key: String,
    /// The taint's value. Default: none.
    // EKS reads an empty value back as none, so here the two are one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub value: String,
    /// What happens to pods that do not tolerate the taint. Kubernetes' spelling, such as
    /// NoSchedule, works too.
    #[schemars(extend("enum" = ["NO_SCHEDULE", "NO_EXECUTE", "PREFER_NO_SCHEDULE"]))]
    pub effect: String,
}

impl Taint {
    /// A taint is known by its key and effect.
    pub fn is(&self, other: &Taint) -> bool {
        self.key == other.key && self.effect == other.effect
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct UpdateConfig {
    /// How many nodes may be unavailable during an upgrade.
    #[schemars(range(min = 1, max = 100))]
    pub max_unavailable: Option<i64>,
    /// The percentage of nodes that may be unavailable during an upgrade.
    #[schemars(range(min = 1, max = 100))]
    pub max_unavailable_percentage: Option<i64>,
    /// The order of an upgrade. DEFAULT starts new nodes first. MINIMAL terminates old nodes first.
    #[schemars(extend("enum" = ["DEFAULT", "MINIMAL"]))]
    pub update_strategy: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RemoteAccess {
    /// The name of an EC2 key pair.
    #[schemars(length(min = 1))]
    pub ec2_ssh_key: Option<String>,
    /// The security groups that may connect to the nodes. With none, the port is open to the
    /// internet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub source_security_groups: Vec<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct LaunchTemplate {
    /// The launch template's id. Give this or `name`.
    pub id: Option<String>,
    /// The launch template's name.
    #[schemars(length(min = 3, max = 128))]
    pub name: Option<String>,
    /// The launch template's version: a number, or `$Latest` or `$Default` to follow that alias. A
    /// new version replaces every node. Default: the template's default at creation, then
    /// unchanged.
    pub version: Option<String>,
}

impl LaunchTemplate {
    /// The EC2 parameter that picks this template.
    pub fn selector(&self) -> Option<(&'static str, &str)> {
        let by_id = self.id.as_deref().map(|id| ("LaunchTemplateId", id));
        by_id.or(self.name.as_deref().map(|name| ("LaunchTemplateName", name)))
    }
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NodeRepairConfig {
    /// Whether EKS repairs nodes. Default: false.
    pub enabled: Option<bool>,
    /// Repairs stop while more nodes than this are unhealthy.
    #[schemars(range(min = 1))]
    pub max_unhealthy_node_threshold_count: Option<i64>,
    /// Repairs stop while more than this percentage of the nodes are unhealthy.
    #[schemars(range(min = 1, max = 100))]
    pub max_unhealthy_node_threshold_percentage: Option<i64>,
    /// How many nodes are repaired at once.
    #[schemars(range(min = 1))]
    pub max_parallel_nodes_repaired_count: Option<i64>,
    /// The percentage of the unhealthy nodes that are repaired at once.
    #[schemars(range(min = 1, max = 100))]
    pub max_parallel_nodes_repaired_percentage: Option<i64>,
    /// Your own repair actions and delays for particular faults.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub node_repair_config_overrides: Vec<RepairOverride>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RepairOverride {
    /// The node condition that the monitoring agent reports.
    pub node_monitoring_condition: String,
    /// The reason that the monitoring agent gives for the condition.
    pub node_unhealthy_reason: String,
    /// Minutes to wait before repairing.
    #[schemars(range(min = 1))]
    pub min_repair_wait_time_mins: i64,
    /// How EKS repairs a node with this fault.
    #[schemars(extend("enum" = ["Replace", "Reboot", "NoAction"]))]
    pub repair_action: String,
}

#[derive(Clone, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WarmPoolConfig {
    /// Whether the group has a warm pool. Default: true.
    pub enabled: Option<bool>,
    /// The minimum number of instances in the pool. Default: 0.
    #[schemars(range(min = 0))]
    pub min_size: Option<i64>,
    /// The maximum number of instances in the pool and the group together.
    #[schemars(range(min = -1))]
    pub max_group_prepared_capacity: Option<i64>,
    /// The state of pooled instances. Default: STOPPED.
    #[schemars(extend("enum" = ["STOPPED", "RUNNING", "HIBERNATED"]))]
    pub pool_state: Option<String>,
    /// Whether instances return to the pool on scale-in. Default: false.
    pub reuse_on_scale_in: Option<bool>,
}
