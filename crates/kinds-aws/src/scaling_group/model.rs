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

/// An EC2 Auto Scaling group, for self-managed nodes.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    /// The launch template of the group's instances.
    pub launch_template: Template,
    /// The instances' subnets, in any order: ids, or EC2 filters such as `tag:Tier=private`.
    #[schemars(length(min = 1))]
    pub subnets: Vec<String>,
    /// The group's size and its limits. ekstep does not manage a field that you leave out.
    #[serde(default)]
    pub scaling_config: Scaling,
    /// When ekstep sets `desiredSize`. `onChange`, the default: at creation, and when you change
    /// the value. `enforce`: whenever the group has another size. `initial`: only at creation.
    #[schemars(extend("enum" = ["onChange", "enforce", "initial"]))]
    pub desired_size_policy: Option<String>,
    /// Settings for several instance types, or for a mix of On-Demand and Spot.
    pub mixed_instances: Option<Mixed>,
    /// Replaces Spot instances that EC2 is about to interrupt. Default: false.
    #[serde(default)]
    pub capacity_rebalance: bool,
    /// The Auto Scaling processes to suspend. ekstep resumes any other.
    #[schemars(extend("items" = { "type": "string", "enum": PROCESSES }))]
    #[serde(default)]
    pub suspended_processes: Vec<String>,
    /// The ARNs of the target groups to attach. Target groups that others attach stay.
    #[serde(default)]
    pub target_group_arns: Vec<String>,
    /// The classic load balancers to attach. Load balancers that others attach stay.
    #[serde(default)]
    pub load_balancer_names: Vec<String>,
    /// How instances are replaced when the launch template changes. A change of user data alone
    /// replaces none.
    #[serde(default)]
    pub instance_refresh: Refresh,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Template {
    /// The launch template's id.
    pub id: String,
    /// The launch template's version: a number such as its `latestVersion`, or `$Latest` or
    /// `$Default`.
    pub version: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Mixed {
    /// The instance types. For On-Demand instances, their order is the launch priority. Default:
    /// the template's type.
    #[schemars(length(max = 40))]
    #[serde(default)]
    pub instance_types: Vec<String>,
    /// How many instances are always On-Demand. Default: 0.
    #[schemars(range(min = 0))]
    pub on_demand_base_capacity: Option<i64>,
    /// The percentage of On-Demand instances above `onDemandBaseCapacity`. Default: 100.
    #[schemars(range(min = 0, max = 100))]
    pub on_demand_percentage_above_base_capacity: Option<i64>,
    /// How Auto Scaling chooses among Spot pools. Default: price-capacity-optimized.
    #[schemars(extend("enum" = ["price-capacity-optimized", "capacity-optimized", "capacity-optimized-prioritized", "lowest-price"]))]
    pub spot_allocation_strategy: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Refresh {
    /// Whether ekstep starts an instance refresh. With false, only new instances get the change.
    /// Default: true.
    pub enabled: Option<bool>,
    /// The percentage of the group that stays in service during a refresh. Default: 90.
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
    /// The group's current size and its limits.
    pub scaling_config: Scaling,
    /// The ids of the group's subnets.
    pub subnets: Vec<String>,
}
