//! Props and attributes. The doc comments are the user's reference.
#![expect(dead_code, reason = "these types only give schemas")]

use ekstep_resource::sizing::Scaling;
use schemars::JsonSchema;

use crate::model::{Found, Named};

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
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Props {
    #[serde(flatten)]
    named: Named,
    /// What its instances are launched from.
    launch_template: Template,
    /// Ids, or filters such as `tag:Tier=private`, in any order.
    #[schemars(length(min = 1))]
    subnets: Vec<String>,
    /// How many instances there are. Members that are left out are not managed.
    scaling_config: Option<Scaling>,
    /// When `desiredSize` is sent, as for a node group. Default: onChange.
    #[schemars(extend("enum" = ["onChange", "enforce", "initial"]))]
    desired_size_policy: Option<String>,
    /// Several instance types, or a share of Spot.
    mixed_instances: Option<Mixed>,
    /// Replaces Spot instances that are about to be taken back. Default: false.
    capacity_rebalance: Option<bool>,
    /// The processes to suspend. Any other is resumed.
    #[schemars(extend("items" = { "type": "string", "enum": PROCESSES }))]
    suspended_processes: Option<Vec<String>>,
    /// Target groups for its instances. Those that others attach stay.
    target_group_arns: Option<Vec<String>>,
    /// The same for classic load balancers.
    load_balancer_names: Option<Vec<String>>,
    /// How instances are replaced when the template changes in more than its user data.
    instance_refresh: Option<Refresh>,
}

#[derive(JsonSchema)]
struct Template {
    /// The template's id.
    id: String,
    /// A number such as the template's `latestVersion`, or `$Latest` or `$Default`.
    version: String,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Mixed {
    /// On demand, the order is the launch priority. Default: the template's type.
    #[schemars(length(max = 40))]
    instance_types: Option<Vec<String>>,
    /// How many instances are on demand in any case. Default: 0.
    #[schemars(range(min = 0))]
    on_demand_base_capacity: Option<i64>,
    /// The share of the others that are. Default: 100.
    #[schemars(range(min = 0, max = 100))]
    on_demand_percentage_above_base_capacity: Option<i64>,
    /// Default: price-capacity-optimized.
    #[schemars(extend("enum" = ["price-capacity-optimized", "capacity-optimized", "capacity-optimized-prioritized", "lowest-price"]))]
    spot_allocation_strategy: Option<String>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Refresh {
    /// With false, only new instances get the change. Default: true.
    enabled: Option<bool>,
    /// The share that stays in service meanwhile. Default: 90.
    #[schemars(range(min = 0, max = 100))]
    min_healthy_percentage: Option<i64>,
    /// Seconds until a new instance counts as ready. Default: 300.
    #[schemars(range(min = 0))]
    instance_warmup: Option<i64>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attributes {
    #[serde(flatten)]
    found: Found,
    /// The group's ARN.
    arn: String,
    /// Its bounds and current size.
    scaling_config: Scaling,
    /// Its subnets.
    subnets: Vec<String>,
}
