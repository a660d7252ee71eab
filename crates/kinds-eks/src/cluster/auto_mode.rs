//! What an update changes about Auto Mode.

use ekstep_resource::diff::Diff;
use serde_json::{Value, json};

use super::model::GatewayApi;
use super::shift::{Set, Shift, Sources};

pub(super) const ROLE_NEEDS_POOLS: &str =
    "this goes only with `nodePools`; name a pool, or leave both out";

pub(super) struct AutoModeDelta {
    enabled: Shift<bool>,
    node_pools: Shift<Set>,
    node_role: Shift<String>,
    gateway_api: Shift<GatewayApi>,
    is_role_declared: bool,
}

impl AutoModeDelta {
    pub fn new(all: &Sources) -> Self {
        let role = "/computeConfig/nodeRoleArn";
        AutoModeDelta {
            enabled: all.shift("/computeConfig/enabled", Some(false), |it| it.compute?.enabled),
            node_pools: all.shift("/computeConfig/nodePools", Some(Set::default()), |it| {
                it.compute?.node_pools.clone().map(Set)
            }),
            node_role: all.shift(role, None, |it| it.compute?.node_role_arn.clone()),
            gateway_api: all.shift(
                "/kubernetesNetworkConfig/elasticLoadBalancing/gatewayApi",
                None,
                |it| it.network?.gateway_api().cloned(),
            ),
            is_role_declared: all.declared.compute.is_some_and(|it| it.node_role_arn.is_some()),
        }
    }

    /// The other settings mean nothing without it.
    fn will_be_on(&self) -> bool {
        self.enabled.to == Some(true)
    }

    /// EKS takes the pools and their role together, or neither.
    fn will_have_pools(&self) -> bool {
        self.will_be_on() && has_any(&self.node_pools.to)
    }

    pub fn describe(&self, diff: &mut Diff) {
        if self.enabled.record(diff) && !self.will_be_on() {
            diff.disrupt("every Auto Mode node and load balancer will be deleted");
        }
        if !self.will_be_on() {
            return;
        }
        self.gateway_api.record(diff);
        let had_pools = self.enabled.from == Some(true) && has_any(&self.node_pools.from);
        if self.node_pools.record(diff) && had_pools && !self.will_have_pools() {
            diff.disrupt("the nodes of the built-in pools will be drained and ended");
        }
        if self.will_have_pools() {
            if self.node_role.record(diff) && had_pools && !diff.replaces() {
                let message = "the role of the built-in pools cannot change; \
                               drop `nodePools` and this in one apply, and add both again in the next";
                diff.problems.add(self.node_role.path, message);
            }
        } else if self.is_role_declared && diff.problems.can_judge(self.node_pools.path) {
            diff.problems.add(self.node_role.path, ROLE_NEEDS_POOLS);
        }
    }

    /// The body of the call, if one is needed. EKS wants the three switches of Auto Mode together.
    pub fn request(&self) -> Option<Value> {
        let enabled = self.will_be_on();
        let differs = self.enabled.differs()
            || (enabled && (self.node_pools.differs() || self.gateway_api.differs()))
            || (self.will_have_pools() && self.node_role.differs());
        let gateway_api = self.gateway_api.to.as_ref().filter(|_| enabled);
        differs.then(|| {
            json!({
                "computeConfig": {
                    "enabled": enabled,
                    "nodePools": self.node_pools.to.as_ref().filter(|_| enabled),
                    "nodeRoleArn": self.node_role.to.as_ref().filter(|_| self.will_have_pools()),
                },
                "storageConfig": { "blockStorage": { "enabled": enabled } },
                "kubernetesNetworkConfig": {
                    "elasticLoadBalancing": { "enabled": enabled, "gatewayApi": gateway_api },
                },
            })
        })
    }
}

fn has_any(pools: &Option<Set>) -> bool {
    pools.as_ref().is_some_and(|pools| !pools.0.is_empty())
}
