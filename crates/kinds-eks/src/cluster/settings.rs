//! What UpdateClusterConfig changes: worked out once, for both the plan and the request.

use ekstep_resource::aws::rest::compact;
use ekstep_resource::diff::{Diff, same_set};
use serde::Serialize;
use serde_json::{Value, json};

use super::model::{
    ACCESS_MODES, AccessConfig, Attributes, ComputeConfig, LOG_TYPES, Logging, Props,
    UpgradePolicy, VpcConfig,
};

pub(super) const EVERYONE: &str = "0.0.0.0/0";
pub(super) const DEFAULT_SUPPORT: &str = "EXTENDED";

/// The settings that props and attributes have in common.
struct Settings<'a> {
    access: Option<&'a AccessConfig>,
    vpc: Option<&'a VpcConfig>,
    logging: Option<&'a Logging>,
    compute: Option<&'a ComputeConfig>,
    upgrade_policy: Option<&'a UpgradePolicy>,
    deletion_protection: Option<bool>,
}

impl<'a> Settings<'a> {
    fn declared(props: &'a Props) -> Self {
        Settings {
            access: props.access_config.as_ref(),
            vpc: Some(&props.resources_vpc_config),
            logging: props.logging.as_ref(),
            compute: props.compute_config.as_ref(),
            upgrade_policy: props.upgrade_policy.as_ref(),
            deletion_protection: props.deletion_protection,
        }
    }

    fn observed(cluster: &'a Attributes) -> Self {
        Settings {
            access: cluster.access_config.as_ref(),
            vpc: cluster.resources_vpc_config.as_ref(),
            logging: cluster.logging.as_ref(),
            compute: cluster.compute_config.as_ref(),
            upgrade_policy: cluster.upgrade_policy.as_ref(),
            deletion_protection: cluster.deletion_protection,
        }
    }
}

/// A list whose order means nothing.
#[derive(Clone, Default, Serialize)]
struct Set(Vec<String>);

impl PartialEq for Set {
    fn eq(&self, other: &Self) -> bool {
        same_set(&self.0, &other.0)
    }
}

/// One setting, as it is and as it should be.
struct Shift<T> {
    path: &'static str,
    from: Option<T>,
    to: Option<T>,
}

impl<T: PartialEq + Serialize> Shift<T> {
    fn differs(&self) -> bool {
        self.from != self.to
    }

    /// Records the change, and says whether there is one whose outcome is known.
    fn record(&self, diff: &mut Diff) -> bool {
        let is_change = self.differs() && diff.problems.can_judge(self.path);
        if is_change {
            diff.update(self.path, &self.from, &self.to);
        }
        is_change
    }
}

struct Sources<'a> {
    declared: Settings<'a>,
    previous: Option<Settings<'a>>,
    observed: Settings<'a>,
}

impl Sources<'_> {
    /// A setting that was never declared is left alone. One that was dropped from the props goes
    /// back to its default, or stays as it is if it has none.
    fn shift<T: Clone>(
        &self,
        path: &'static str,
        default: Option<T>,
        pick: fn(&Settings) -> Option<T>,
    ) -> Shift<T> {
        let from = pick(&self.observed).or(default.clone());
        let reset = self.previous.as_ref().and_then(pick).and(default);
        Shift { path, to: pick(&self.declared).or(reset).or(from.clone()), from }
    }
}

pub(super) struct SettingsDelta {
    mode: Shift<String>,
    subnets: Shift<Set>,
    security_groups: Shift<Set>,
    public: Shift<bool>,
    private: Shift<bool>,
    ranges: Shift<Set>,
    log_types: Shift<Vec<&'static str>>,
    auto_mode: Shift<bool>,
    node_pools: Shift<Set>,
    node_role: Shift<String>,
    support_type: Shift<String>,
    deletion_protection: Shift<bool>,
}

impl SettingsDelta {
    pub fn new(props: &Props, previous_props: Option<&Props>, cluster: &Attributes) -> Self {
        let all = Sources {
            declared: Settings::declared(props),
            previous: previous_props.map(Settings::declared),
            observed: Settings::observed(cluster),
        };
        let (empty, everyone) = (Some(Set::default()), Some(Set(vec![EVERYONE.into()])));
        SettingsDelta {
            mode: all.shift("/accessConfig/authenticationMode", None, |it| {
                it.access?.authentication_mode.clone()
            }),
            subnets: all.shift("/resourcesVpcConfig/subnetIds", None, |it| {
                Some(Set(it.vpc?.subnet_ids.clone()))
            }),
            security_groups: all.shift(
                "/resourcesVpcConfig/securityGroupIds",
                empty.clone(),
                |it| it.vpc?.security_group_ids.clone().map(Set),
            ),
            public: all.shift("/resourcesVpcConfig/endpointPublicAccess", Some(true), |it| {
                it.vpc?.endpoint_public_access
            }),
            private: all.shift("/resourcesVpcConfig/endpointPrivateAccess", Some(false), |it| {
                it.vpc?.endpoint_private_access
            }),
            ranges: all.shift("/resourcesVpcConfig/publicAccessCidrs", everyone, |it| {
                it.vpc?.public_access_cidrs.clone().map(Set)
            }),
            log_types: all.shift("/logging", Some(Vec::new()), |it| Some(it.logging?.enabled())),
            auto_mode: all.shift("/computeConfig/enabled", Some(false), |it| it.compute?.enabled),
            node_pools: all.shift("/computeConfig/nodePools", empty, |it| {
                it.compute?.node_pools.clone().map(Set)
            }),
            node_role: all
                .shift("/computeConfig/nodeRoleArn", None, |it| it.compute?.node_role_arn.clone()),
            support_type: all.shift(
                "/upgradePolicy/supportType",
                Some(DEFAULT_SUPPORT.into()),
                |it| it.upgrade_policy?.support_type.clone(),
            ),
            deletion_protection: all
                .shift("/deletionProtection", Some(false), |it| it.deletion_protection),
        }
    }

    /// The ranges mean nothing without a public endpoint.
    fn is_public(&self) -> bool {
        self.public.to == Some(true)
    }

    /// The node pools and their role mean nothing without Auto Mode.
    fn has_auto_mode(&self) -> bool {
        self.auto_mode.to == Some(true)
    }

    pub fn describe(&self, diff: &mut Diff) {
        self.describe_mode(diff);
        self.subnets.record(diff);
        self.security_groups.record(diff);
        self.describe_endpoint(diff);
        self.log_types.record(diff);
        if self.auto_mode.record(diff) && !self.has_auto_mode() {
            diff.disrupt("every Auto Mode node and load balancer will be deleted");
        }
        if self.has_auto_mode() {
            self.node_pools.record(diff);
            self.node_role.record(diff);
        }
        self.support_type.record(diff);
        self.deletion_protection.record(diff);
    }

    fn describe_mode(&self, diff: &mut Diff) {
        let Shift { path, from, to } = &self.mode;
        if !self.mode.record(diff) {
            return;
        }
        if rank(to) < rank(from) && !diff.replaces() {
            let message = format!("a cluster cannot go back from {} to {}", json!(from), json!(to));
            diff.problems.add(path, message);
        } else if to.as_deref() == Some("API") {
            diff.disrupt(
                "whoever has access only through aws-auth loses it, for good; \
                 create access entries in an earlier apply",
            );
        }
    }

    fn describe_endpoint(&self, diff: &mut Diff) {
        let is_switched = self.public.record(diff);
        self.private.record(diff);
        if !self.is_public() {
            if is_switched {
                diff.disrupt("the API server will be reachable only from its VPC");
            }
            return;
        }
        let has_new_ranges = self.ranges.record(diff);
        let are_ranges_known = diff.problems.can_judge(self.ranges.path);
        let mut ranges = self.ranges.to.iter().flat_map(|ranges| &ranges.0);
        if are_ranges_known && ranges.any(|range| range.ends_with("/0")) {
            if is_switched || has_new_ranges {
                diff.warn("the endpoint will be open to the internet");
            }
        } else if has_new_ranges || !are_ranges_known {
            diff.disrupt("clients outside these ranges lose access to the API server");
        }
    }

    /// The body of the next call, if one is needed. EKS takes one kind of change per call.
    pub fn request(&self) -> Option<Value> {
        let has_new_ranges = self.is_public() && self.ranges.differs();
        let has_new_nodes =
            self.has_auto_mode() && (self.node_pools.differs() || self.node_role.differs());
        // Auto Mode needs access entries, so the mode comes first. It moves one step at a time.
        let body = if self.mode.differs() {
            let next = ACCESS_MODES[rank(&self.mode.to).min(rank(&self.mode.from) + 1)];
            json!({ "accessConfig": { "authenticationMode": next } })
        } else if self.subnets.differs() {
            json!({ "resourcesVpcConfig": { "subnetIds": self.subnets.to } })
        } else if self.security_groups.differs() {
            json!({ "resourcesVpcConfig": { "securityGroupIds": self.security_groups.to } })
        } else if self.public.differs() || self.private.differs() || has_new_ranges {
            json!({ "resourcesVpcConfig": {
                "endpointPublicAccess": self.public.to,
                "endpointPrivateAccess": self.private.to,
                "publicAccessCidrs": self.ranges.to.as_ref().filter(|_| self.is_public()),
            } })
        } else if self.log_types.differs() {
            json!({ "logging": self.log_types.to.as_deref().map(logging_request) })
        } else if self.auto_mode.differs() || has_new_nodes {
            self.auto_mode_request()
        } else if self.support_type.differs() {
            json!({ "upgradePolicy": { "supportType": self.support_type.to } })
        } else if self.deletion_protection.differs() {
            json!({ "deletionProtection": self.deletion_protection.to })
        } else {
            return None;
        };
        Some(compact(body))
    }

    /// EKS wants the three switches of Auto Mode together.
    fn auto_mode_request(&self) -> Value {
        let enabled = self.has_auto_mode();
        json!({
            "computeConfig": {
                "enabled": enabled,
                "nodePools": self.node_pools.to.as_ref().filter(|_| enabled),
                "nodeRoleArn": self.node_role.to.as_ref().filter(|_| enabled),
            },
            "storageConfig": { "blockStorage": { "enabled": enabled } },
            "kubernetesNetworkConfig": { "elasticLoadBalancing": { "enabled": enabled } },
        })
    }
}

fn rank(mode: &Option<String>) -> usize {
    ACCESS_MODES.iter().position(|it| mode.as_deref() == Some(it)).unwrap_or(0)
}

/// A type that a request leaves out stays as it is, so those that are off are named too.
pub(super) fn logging_request(enabled: &[&str]) -> Value {
    let (on, off): (Vec<_>, Vec<_>) = LOG_TYPES.into_iter().partition(|it| enabled.contains(it));
    let setups = [(on, true), (off, false)].into_iter().filter(|(types, _)| !types.is_empty());
    let setups = setups.map(|(types, enabled)| json!({ "types": types, "enabled": enabled }));
    json!({ "clusterLogging": setups.collect::<Value>() })
}
