//! What UpdateClusterConfig changes: worked out once, for both the plan and the request.

use ekstep_resource::aws::rest::compact;
use ekstep_resource::diff::Diff;
use serde_json::{Value, json};

use super::auto_mode::AutoModeDelta;
use super::control_plane::ControlPlaneDelta;
use super::model::{ACCESS_MODES, Attributes, LOG_TYPES, MANAGED_EGRESS, Props};
use super::shift::{Set, Shift, Sources};

pub(super) const EVERYONE: &str = "0.0.0.0/0";
pub(super) const DEFAULT_SUPPORT: &str = "EXTENDED";

pub(super) struct SettingsDelta {
    mode: Shift<String>,
    subnets: Shift<Set>,
    security_groups: Shift<Set>,
    public: Shift<bool>,
    private: Shift<bool>,
    ranges: Shift<Set>,
    log_types: Shift<Vec<&'static str>>,
    egress: Shift<String>,
    auto_mode: AutoModeDelta,
    control_plane: ControlPlaneDelta,
    support_type: Shift<String>,
    deletion_protection: Shift<bool>,
}

impl SettingsDelta {
    pub fn new(props: &Props, previous_props: Option<&Props>, cluster: &Attributes) -> Self {
        let all = Sources::new(props, previous_props, cluster);
        let (empty, everyone) = (Some(Set::default()), Some(Set(vec![EVERYONE.into()])));
        SettingsDelta {
            mode: all.shift("/accessConfig/authenticationMode", None, |it| {
                it.access?.authentication_mode.clone()
            }),
            subnets: all.shift("/resourcesVpcConfig/subnetIds", None, |it| {
                Some(Set(it.vpc?.subnet_ids.clone()))
            }),
            security_groups: all.shift("/resourcesVpcConfig/securityGroupIds", empty, |it| {
                it.vpc?.security_group_ids.clone().map(Set)
            }),
            public: all.shift("/resourcesVpcConfig/endpointPublicAccess", Some(true), |it| {
                it.vpc?.endpoint_public_access
            }),
            private: all.shift("/resourcesVpcConfig/endpointPrivateAccess", Some(false), |it| {
                it.vpc?.endpoint_private_access
            }),
            ranges: all.shift("/resourcesVpcConfig/publicAccessCidrs", everyone, |it| {
                // A private cluster reads no ranges, and is open to everyone once it goes public.
                it.vpc?.public_access_cidrs.clone().filter(|ranges| !ranges.is_empty()).map(Set)
            }),
            log_types: all.shift("/logging", Some(Vec::new()), |it| Some(it.logging?.enabled())),
            // It has no default to go back to, because it cannot go back.
            egress: all.shift("/resourcesVpcConfig/controlPlaneEgressMode", None, |it| {
                it.vpc?.control_plane_egress_mode.clone()
            }),
            auto_mode: AutoModeDelta::new(&all),
            control_plane: ControlPlaneDelta::new(&all),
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

    fn egress_differs(&self) -> bool {
        self.egress.differs()
            && (self.egress.from.is_some() || self.egress.to.as_deref() != Some(MANAGED_EGRESS))
    }

    pub fn describe(&self, diff: &mut Diff) {
        self.describe_mode(diff);
        self.subnets.record(diff);
        self.security_groups.record(diff);
        self.describe_endpoint(diff);
        self.log_types.record(diff);
        if self.egress_differs()
            && self.egress.record(diff)
            && self.egress.to.as_deref() == Some(MANAGED_EGRESS)
            && !diff.replaces()
        {
            diff.problems
                .add(self.egress.path, format!("a cluster cannot go back to {MANAGED_EGRESS}"));
        }
        self.auto_mode.describe(diff);
        self.control_plane.describe(diff);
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
        } else if self.egress_differs() {
            json!({ "resourcesVpcConfig": { "controlPlaneEgressMode": self.egress.to } })
        } else if let Some(body) = self.auto_mode.request().or_else(|| self.control_plane.request())
        {
            body
        } else if self.support_type.differs() {
            json!({ "upgradePolicy": { "supportType": self.support_type.to } })
        } else if self.deletion_protection.differs() {
            json!({ "deletionProtection": self.deletion_protection.to })
        } else {
            return None;
        };
        Some(compact(body))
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
