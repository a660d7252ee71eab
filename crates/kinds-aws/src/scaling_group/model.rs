//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::sizing::Scaling;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Named;

const PROCESSES: &[&str] = &[
    "AZRebalance",
    "AddToLoadBalancer",
    "AlarmNotification",
    "HealthCheck",
    "InstanceRefresh",
    "Launch",
    "ReplaceUnhealthy",
    "ScheduledActions",
    "Terminate",
];

/// An Auto Scaling group: self-managed nodes.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    /// What its instances are launched from.
    pub launch_template: Template,
    /// Ids, or filters such as `tag:Tier=private`, in any order.
    #[schemars(length(min = 1))]
    pub subnets: Vec<String>,
    /// How many instances there are. Members that are left out are not managed.
    #[serde(default)]
    pub scaling_config: Scaling,
    /// When `desiredSize` is sent, as for a node group. Default: onChange.
    #[schemars(extend("enum" = ["onChange", "enforce", "initial"]))]
    pub desired_size_policy: Option<String>,
    /// Several instance types, or a share of Spot.
    pub mixed_instances: Option<Mixed>,
    /// Replaces Spot instances that are about to be taken back. Default: false.
    #[serde(default)]
    pub capacity_rebalance: bool,
    /// The processes to suspend. Any other is resumed.
    #[schemars(extend("items" = { "type": "string", "enum": PROCESSES }))]
    #[serde(default)]
    pub suspended_processes: Vec<String>,
    /// Target groups for its instances. Those that others attach stay.
    #[serde(default)]
    pub target_group_arns: Vec<String>,
    /// The same for classic load balancers.
    #[serde(default)]
    pub load_balancer_names: Vec<String>,
    /// How instances are replaced when the template changes in more than its user data.
    #[serde(default)]
    pub instance_refresh: Refresh,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Template {
    /// The template's id.
    pub id: String,
    /// A number such as the template's `latestVersion`, or `$Latest` or `$Default`.
    pub version: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Mixed {
    /// On demand, the order is the launch priority. Default: the template's type.
    #[schemars(length(max = 40))]
    #[serde(default)]
    pub instance_types: Vec<String>,
    /// How many instances are on demand in any case. Default: 0.
    #[schemars(range(min = 0))]
    pub on_demand_base_capacity: Option<i64>,
    /// The share of the others that are. Default: 100.
    #[schemars(range(min = 0, max = 100))]
    pub on_demand_percentage_above_base_capacity: Option<i64>,
    /// Default: price-capacity-optimized.
    #[schemars(extend("enum" = ["price-capacity-optimized", "capacity-optimized", "capacity-optimized-prioritized", "lowest-price"]))]
    pub spot_allocation_strategy: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Refresh {
    /// With false, only new instances get the change. Default: true.
    pub enabled: Option<bool>,
    /// The share that stays in service meanwhile. Default: 90.
    #[schemars(range(min = 0, max = 100))]
    pub min_healthy_percentage: Option<i64>,
    /// Seconds until a new instance counts as ready. Default: 300.
    #[schemars(range(min = 0))]
    pub instance_warmup: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The group's ARN.
    #[schemars(required)]
    pub arn: Option<String>,
    /// Its bounds and current size.
    pub scaling_config: Scaling,
    /// Its subnets.
    pub subnets: Vec<String>,
}
