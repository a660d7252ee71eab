//! What an update changes about the blocks that tune the control plane.
//!
//! EKS merges a block with what it has, so a setting goes back to its default by being sent.

use ekstep_resource::diff::Diff;
use serde_json::{Value, json};

use super::shift::{Set, Settings, Shift, Sources};
use super::tuning::{Duration, PortRange, RemoteNetwork, STANDARD_TIER, ScoringStrategy, Weight};

pub(super) struct ControlPlaneDelta {
    zonal_shift: Shift<bool>,
    remote_nodes: Shift<Set>,
    remote_pods: Shift<Set>,
    tier: Shift<String>,
    event_ttl: Shift<Duration>,
    first_port: Shift<i64>,
    last_port: Shift<i64>,
    strategy: Shift<String>,
    weights: Shift<Set<Weight>>,
    ended_pods: Shift<i64>,
    autoscaler_period: Shift<Duration>,
}

impl ControlPlaneDelta {
    pub fn new(all: &Sources) -> Self {
        let duration = |text: &str| Some(Duration(text.into()));
        let usual_weights = ["cpu", "memory"].map(|name| Weight { name: name.into(), weight: 1 });
        ControlPlaneDelta {
            zonal_shift: all.shift("/zonalShiftConfig/enabled", Some(false), |it| it.zonal_shift?.enabled),
            remote_nodes: all.shift("/remoteNetworkConfig/remoteNodeNetworks", Some(Set::default()), |it| {
                Some(ranges(&it.remote?.remote_node_networks))
            }),
            remote_pods: all.shift("/remoteNetworkConfig/remotePodNetworks", Some(Set::default()), |it| {
                Some(ranges(&it.remote?.remote_pod_networks))
            }),
            tier: all.shift("/controlPlaneScalingConfig/tier", Some(STANDARD_TIER.into()), |it| {
                it.scaling?.tier.clone()
            }),
            event_ttl: all.shift("/kubeApiServerConfig/eventTtl", duration("60m"), |it| {
                it.api_server?.event_ttl.clone().map(Duration)
            }),
            first_port: all.shift("/kubeApiServerConfig/serviceNodePortRange/minPort", Some(30_000), |it| {
                ports(it)?.min_port
            }),
            last_port: all.shift("/kubeApiServerConfig/serviceNodePortRange/maxPort", Some(32_767), |it| {
                ports(it)?.max_port
            }),
            strategy: all.shift(
                "/kubeSchedulerConfig/nodeResourcesFit/scoringStrategy/type",
                Some("LeastAllocated".into()),
                |it| scoring(it)?.strategy_type.clone(),
            ),
            weights: all.shift(
                "/kubeSchedulerConfig/nodeResourcesFit/scoringStrategy/resources",
                Some(Set(usual_weights.into())),
                |it| scoring(it)?.resources.clone().map(Set),
            ),
            ended_pods: all.shift(
                "/kubeControllerManagerConfig/podGcControllerConfig/terminatedPodGcThreshold",
                Some(12_500),
                |it| it.controllers?.pod_gc_controller_config.as_ref()?.terminated_pod_gc_threshold,
            ),
            autoscaler_period: all.shift(
                "/kubeControllerManagerConfig/horizontalPodAutoscalerControllerConfig/horizontalPodAutoscalerSyncPeriod",
                duration("15s"),
                |it| {
                    let autoscaler = it.controllers?.horizontal_pod_autoscaler_controller_config.as_ref()?;
                    autoscaler.horizontal_pod_autoscaler_sync_period.clone().map(Duration)
                },
            ),
        }
    }

    pub fn describe(&self, diff: &mut Diff) {
        self.zonal_shift.record(diff);
        for networks in [&self.remote_nodes, &self.remote_pods] {
            let (from, to) = (networks.from.iter().flat_map(|it| &it.0), &networks.to);
            let mut dropped = from.filter(|range| to.iter().all(|kept| !kept.0.contains(range)));
            if networks.record(diff)
                && let Some(range) = dropped.next()
            {
                diff.disrupt(format!("the control plane will no longer reach {range}"));
            }
        }
        self.tier.record(diff);
        self.event_ttl.record(diff);
        self.first_port.record(diff);
        self.last_port.record(diff);
        self.strategy.record(diff);
        self.weights.record(diff);
        self.ended_pods.record(diff);
        self.autoscaler_period.record(diff);
    }

    /// The body of the next call, if one is needed.
    pub fn request(&self) -> Option<Value> {
        let mut calls = self.calls();
        // The controller manager's settings need a provisioned tier for as long as they are set.
        if self.tier.to.as_deref() == Some(STANDARD_TIER) {
            calls.reverse();
        }
        calls.into_iter().flatten().next()
    }

    /// Every block that is not as it should be, in one mapping.
    pub fn differing_blocks(&self) -> serde_json::Map<String, Value> {
        let calls = self.calls().into_iter().flatten();
        calls.filter_map(|body| body.as_object().cloned()).flatten().collect()
    }

    /// For each block, the body that sets it, if it differs. The tier comes first.
    fn calls(&self) -> [Option<Value>; 6] {
        let networks = |ranges: &Shift<Set>| -> Value {
            ranges
                .to
                .iter()
                .filter(|it| !it.0.is_empty())
                .map(|it| json!({ "cidrs": it }))
                .collect()
        };
        let has_new_ports = self.first_port.differs() || self.last_port.differs();
        [
            self.tier.differs().then(|| json!({ "controlPlaneScalingConfig": { "tier": self.tier.to } })),
            self.zonal_shift.differs().then(|| json!({ "zonalShiftConfig": { "enabled": self.zonal_shift.to } })),
            (self.remote_nodes.differs() || self.remote_pods.differs()).then(|| {
                json!({ "remoteNetworkConfig": {
                    "remoteNodeNetworks": networks(&self.remote_nodes),
                    "remotePodNetworks": networks(&self.remote_pods),
                } })
            }),
            (self.event_ttl.differs() || has_new_ports).then(|| {
                json!({ "kubeApiServerConfig": {
                    "eventTtl": self.event_ttl.to,
                    "serviceNodePortRange": { "minPort": self.first_port.to, "maxPort": self.last_port.to },
                } })
            }),
            (self.strategy.differs() || self.weights.differs()).then(|| {
                let strategy = json!({ "type": self.strategy.to, "resources": self.weights.to });
                json!({ "kubeSchedulerConfig": { "nodeResourcesFit": { "scoringStrategy": strategy } } })
            }),
            (self.ended_pods.differs() || self.autoscaler_period.differs()).then(|| {
                json!({ "kubeControllerManagerConfig": {
                    "podGcControllerConfig": { "terminatedPodGcThreshold": self.ended_pods.to },
                    "horizontalPodAutoscalerControllerConfig": {
                        "horizontalPodAutoscalerSyncPeriod": self.autoscaler_period.to,
                    },
                } })
            }),
        ]
    }
}

fn ranges(networks: &[RemoteNetwork]) -> Set {
    Set(networks.iter().flat_map(|network| network.cidrs.clone()).collect())
}

fn ports<'a>(settings: &Settings<'a>) -> Option<&'a PortRange> {
    settings.api_server?.service_node_port_range.as_ref()
}

fn scoring<'a>(settings: &Settings<'a>) -> Option<&'a ScoringStrategy> {
    settings.scheduler?.node_resources_fit.as_ref()?.scoring_strategy.as_ref()
}
