//! The blocks that tune the control plane, as props, attributes and requests all have them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RemoteNetworkConfig {
    /// The network of the hybrid nodes.
    #[serde(default)]
    #[schemars(length(max = 1))]
    pub remote_node_networks: Vec<RemoteNetwork>,
    /// The network of the pods on hybrid nodes.
    #[serde(default)]
    #[schemars(length(max = 1))]
    pub remote_pod_networks: Vec<RemoteNetwork>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct RemoteNetwork {
    /// Private IPv4 CIDR ranges, in any order.
    #[serde(default)]
    pub cidrs: Vec<String>,
}

pub(super) const STANDARD_TIER: &str = "standard";

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct ScalingConfig {
    /// The control plane's tier. Default: standard. Any other, such as tier-xl, is provisioned
    /// capacity, which costs more.
    #[schemars(extend("examples" = [STANDARD_TIER, "tier-xl", "tier-2xl", "tier-4xl", "tier-8xl"]))]
    pub tier: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ApiServerConfig {
    /// How long Kubernetes events are kept, such as 30m. Default: 60m.
    pub event_ttl: Option<String>,
    /// The range of ports for NodePort Services.
    pub service_node_port_range: Option<PortRange>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PortRange {
    /// The first node port. Default: 30000.
    #[schemars(range(min = 1, max = 65535))]
    pub min_port: Option<i64>,
    /// The last node port. Default: 32767.
    #[schemars(range(min = 1, max = 65535))]
    pub max_port: Option<i64>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SchedulerConfig {
    /// How the scheduler weighs the resources of nodes.
    pub node_resources_fit: Option<ResourcesFit>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ResourcesFit {
    /// How the scheduler scores a node.
    pub scoring_strategy: Option<ScoringStrategy>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct ScoringStrategy {
    /// The scoring strategy. MostAllocated packs pods together. Default: LeastAllocated, which
    /// spreads them.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["LeastAllocated", "MostAllocated"]))]
    pub strategy_type: Option<String>,
    /// The resources that count in a node's score. Default: cpu and memory, each with a weight of
    /// 1.
    pub resources: Option<Vec<Weight>>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Weight {
    /// The name of a node's resource, such as cpu.
    pub name: String,
    /// The resource's weight in the score, from 1 to 100.
    #[schemars(range(min = 1, max = 100))]
    pub weight: i64,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ControllerManagerConfig {
    /// Settings for the garbage collection of terminated pods.
    pub pod_gc_controller_config: Option<PodGcConfig>,
    /// Settings of the horizontal pod autoscaler.
    pub horizontal_pod_autoscaler_controller_config: Option<AutoscalerConfig>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PodGcConfig {
    /// How many terminated pods are kept. Default: 12500.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub terminated_pod_gc_threshold: Option<i64>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AutoscalerConfig {
    /// How often the autoscaler runs, such as 10s. Default: 15s.
    pub horizontal_pod_autoscaler_sync_period: Option<String>,
}

/// A duration of one unit, such as `30m`. EKS reads `1h` back as it was given, and also as `60m`.
#[derive(Clone, Serialize)]
pub(super) struct Duration(pub String);

impl Duration {
    pub fn seconds(&self) -> Option<u64> {
        let (count, unit) = self.0.split_at_checked(self.0.len().checked_sub(1)?)?;
        let unit =
            [("s", 1), ("m", 60), ("h", 3600)].into_iter().find(|(name, _)| *name == unit)?;
        count.parse::<u64>().ok()?.checked_mul(unit.1)
    }
}

impl PartialEq for Duration {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.seconds().is_some_and(|seconds| Some(seconds) == other.seconds())
    }
}
