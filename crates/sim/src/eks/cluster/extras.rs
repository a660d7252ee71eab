//! The settings that a request gives as a block, and that read back as they were given.

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::eks::shapes::{check_enum, without_nulls};
use crate::eks::updates::Params;
use crate::error::{Refusal, Result, require};

/// One of those blocks.
struct Block {
    member: &'static str,
    update_type: &'static str,
    param_type: &'static str,
    /// The members that it may have, as JSON Pointers.
    leaves: &'static [&'static str],
}

const COMPONENTS: &str = "ControlPlaneComponentConfigUpdate";
const TIER: &str = "/controlPlaneScalingConfig/tier";

const BLOCKS: [Block; 6] = [
    Block {
        member: "zonalShiftConfig",
        update_type: "ZonalShiftConfigUpdate",
        param_type: "ZonalShiftConfig",
        leaves: &["/enabled"],
    },
    Block {
        member: "remoteNetworkConfig",
        update_type: "RemoteNetworkConfigUpdate",
        param_type: "RemoteNetworkConfig",
        leaves: &["/remoteNodeNetworks", "/remotePodNetworks"],
    },
    Block {
        member: "controlPlaneScalingConfig",
        update_type: "ControlPlaneScalingConfigUpdate",
        param_type: "UpdatedTier",
        leaves: &["/tier"],
    },
    Block {
        member: "kubeApiServerConfig",
        update_type: COMPONENTS,
        param_type: "KubeApiServerConfig",
        leaves: &["/eventTtl", "/serviceNodePortRange/minPort", "/serviceNodePortRange/maxPort"],
    },
    Block {
        member: "kubeSchedulerConfig",
        update_type: COMPONENTS,
        param_type: "KubeSchedulerConfig",
        leaves: &[
            "/nodeResourcesFit/scoringStrategy/type",
            "/nodeResourcesFit/scoringStrategy/resources",
        ],
    },
    Block {
        member: "kubeControllerManagerConfig",
        update_type: COMPONENTS,
        param_type: "KubeControllerManagerConfig",
        leaves: &[
            "/podGcControllerConfig/terminatedPodGcThreshold",
            "/horizontalPodAutoscalerControllerConfig/horizontalPodAutoscalerSyncPeriod",
        ],
    },
];

/// The blocks that requests have given so far, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Extras(Map<String, Value>);

impl Extras {
    /// Takes the blocks out of a request's body.
    pub fn take(body: &mut Map<String, Value>) -> Result<Extras> {
        let mut given = Map::new();
        for block in &BLOCKS {
            let Some(value) = body.remove(block.member).map(without_nulls) else { continue };
            if let Some(leaf) =
                leaves(&value, "").iter().find(|it| !block.leaves.contains(&it.as_str()))
            {
                return Err(Refusal::invalid(format!(
                    "{}{leaf} is no known member.",
                    block.member
                )));
            }
            given.insert(block.member.into(), value);
        }
        Ok(Extras(given))
    }

    /// The blocks that a real cluster has.
    pub fn copy(cluster: &Value) -> Extras {
        let block = |block: &Block| Some((block.member.into(), cluster.get(block.member)?.clone()));
        Extras(BLOCKS.iter().filter_map(block).collect())
    }

    pub fn update_types(&self) -> Vec<&'static str> {
        let mut types: Vec<_> = self.blocks().map(|(block, _)| block.update_type).collect();
        types.dedup();
        types
    }

    /// What is left out of a block stays as it is.
    pub fn merge(&mut self, given: &Extras, params: &mut Params) -> Result<()> {
        for (block, value) in given.blocks() {
            params.add(block.param_type, Some(value));
            merge(self.0.entry(block.member).or_insert(Value::Null), value);
        }
        self.check(given)
    }

    pub fn has_remote_nodes(&self) -> bool {
        self.remote_ranges().next().is_some()
    }

    pub fn show_in(&self, cluster: &mut Value) {
        for (name, value) in &self.0 {
            cluster[name] = value.clone();
        }
    }

    fn blocks(&self) -> impl Iterator<Item = (&'static Block, &Value)> {
        BLOCKS.iter().filter_map(|block| Some((block, self.0.get(block.member)?)))
    }

    fn remote_ranges(&self) -> impl Iterator<Item = &str> {
        let lists =
            self.0.get("remoteNetworkConfig").and_then(Value::as_object).into_iter().flatten();
        let networks = lists.filter_map(|(_, list)| list.as_array()).flatten();
        networks.filter_map(|it| it["cidrs"].as_array()).flatten().filter_map(Value::as_str)
    }

    fn check(&self, given: &Extras) -> Result<()> {
        let all = Value::Object(self.0.clone());
        let tier = all.pointer(TIER).and_then(Value::as_str);
        check_enum("tier", tier, &["standard", "tier-xl", "tier-2xl", "tier-4xl", "tier-8xl"])?;
        require!(
            !given.0.contains_key("kubeControllerManagerConfig")
                || tier.is_some_and(|it| it != "standard"),
            "Kubernetes Control Plane configuration 'kubeControllerManagerConfig' is not supported \
             for this Provisioned Control Plane scaling tier."
        );
        for range in self.remote_ranges() {
            let is_internal =
                |range: Ipv4Net| range.addr().is_private() || range.addr().octets()[0] == 100;
            require!(
                range.parse().is_ok_and(is_internal),
                "Invalid remote network: CIDR {range} is not part of RFC 1918 or CGNAT"
            );
        }
        Ok(())
    }
}

fn leaves(value: &Value, path: &str) -> Vec<String> {
    match value.as_object() {
        Some(members) => {
            members.iter().flat_map(|(name, it)| leaves(it, &format!("{path}/{name}"))).collect()
        }
        None => vec![path.into()],
    }
}

fn merge(present: &mut Value, given: &Value) {
    match (present.as_object_mut(), given.as_object()) {
        (Some(present), Some(given)) => {
            for (name, member) in given {
                merge(present.entry(name).or_insert(Value::Null), member);
            }
        }
        _ => present.clone_from(given),
    }
}
