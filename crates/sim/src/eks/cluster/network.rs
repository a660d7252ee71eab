//! A cluster's place in its VPC, and the addresses of its services.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::auto_mode::Balancing;
use crate::ec2::{tenants, zones};
use crate::eks::shapes::check_enum;
use crate::error::{Refusal, Result, require};
use crate::world::World;

pub(super) const SERVICE_CIDR: &str = "10.100.0.0/16";
const MANAGED_EGRESS: &str = "AWS_MANAGED";
const PUBLIC_CIDRS_MAX: usize = 40;
const SECURITY_GROUPS_MAX: usize = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Network {
    pub subnet_ids: Vec<String>,
    pub security_group_ids: Vec<String>,
    pub endpoint_public_access: Option<bool>,
    pub endpoint_private_access: Option<bool>,
    pub public_access_cidrs: Option<Vec<String>>,
    pub control_plane_egress_mode: Option<String>,
}

/// `resourcesVpcConfig` as a request has it.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct VpcInput {
    pub subnet_ids: Option<Vec<String>>,
    pub security_group_ids: Option<Vec<String>>,
    pub endpoint_public_access: Option<bool>,
    pub endpoint_private_access: Option<bool>,
    pub public_access_cidrs: Option<Vec<String>>,
    pub control_plane_egress_mode: Option<String>,
}

/// `kubernetesNetworkConfig` as a request has it.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct ServiceInput {
    pub service_ipv4_cidr: Option<String>,
    pub ip_family: Option<String>,
    pub elastic_load_balancing: Option<Balancing>,
}

impl Network {
    pub fn is_public(&self) -> bool {
        self.endpoint_public_access.unwrap_or(true)
    }

    pub fn is_private(&self) -> bool {
        self.endpoint_private_access.unwrap_or(false)
    }

    pub fn egress_mode(&self) -> &str {
        self.control_plane_egress_mode.as_deref().unwrap_or(MANAGED_EGRESS)
    }

    pub fn public_cidrs(&self, is_ipv6: bool) -> Vec<String> {
        match &self.public_access_cidrs {
            Some(cidrs) if !cidrs.is_empty() => cidrs.clone(),
            _ if is_ipv6 => vec!["0.0.0.0/0".into(), "::/0".into()],
            _ => vec!["0.0.0.0/0".into()],
        }
    }

    /// Whether the two differ in nothing but order and spelled-out defaults.
    pub fn means(&self, other: &Network, is_ipv6: bool) -> bool {
        let meaning = |it: &Network| {
            let lists =
                [it.subnet_ids.clone(), it.security_group_ids.clone(), it.public_cidrs(is_ipv6)];
            (
                it.is_public(),
                it.is_private(),
                it.egress_mode().to_owned(),
                lists.map(BTreeSet::from_iter),
            )
        };
        meaning(self) == meaning(other)
    }

    /// This network with the members that were given replaced.
    pub fn with(&self, world: &World, given: VpcInput, is_ipv6: bool) -> Result<Network> {
        let old = self.clone();
        let new = Network {
            subnet_ids: given.subnet_ids.unwrap_or(old.subnet_ids),
            security_group_ids: given.security_group_ids.unwrap_or(old.security_group_ids),
            endpoint_public_access: given.endpoint_public_access.or(old.endpoint_public_access),
            endpoint_private_access: given.endpoint_private_access.or(old.endpoint_private_access),
            public_access_cidrs: given.public_access_cidrs.or(old.public_access_cidrs),
            control_plane_egress_mode: given
                .control_plane_egress_mode
                .or(old.control_plane_egress_mode),
        };
        require!(
            self.egress_mode() == MANAGED_EGRESS || new.egress_mode() != MANAGED_EGRESS,
            "The controlPlaneEgressMode cannot go back to {MANAGED_EGRESS}."
        );
        new.check(world, is_ipv6)?;
        Ok(new)
    }

    fn check(&self, world: &World, is_ipv6: bool) -> Result<()> {
        let placed = tenants::subnets(world, &self.subnet_ids)?;
        // A subnet that was not made here is taken to be in a zone of its own.
        let zone = |id: &'_ String| {
            placed.iter().find(|it| it.id == id).map_or(id.clone(), |it| it.zone.into())
        };
        require!(
            self.subnet_ids.iter().map(zone).collect::<BTreeSet<_>>().len() >= 2,
            "Subnets specified must be in at least two different AZs"
        );
        if let Some(subnet) = placed.iter().find(|it| zones::WITHOUT_EKS.contains(&it.zone_id)) {
            let message = format!(
                "EKS does not support creating control plane instances in {}, the targeted availability zone.",
                subnet.zone
            );
            return Err(Refusal::new(400, "UnsupportedAvailabilityZoneException", message));
        }
        let modes = [MANAGED_EGRESS, "CUSTOMER_ROUTED", "CUSTOMER_ISOLATED"];
        check_enum("controlPlaneEgressMode", self.control_plane_egress_mode.as_deref(), &modes)?;
        tenants::check_security_groups(world, &self.security_group_ids)?;
        require!(
            self.security_group_ids.len() <= SECURITY_GROUPS_MAX,
            "A cluster can have at most {SECURITY_GROUPS_MAX} security groups."
        );
        require!(
            self.is_public() || self.is_private(),
            "Private and public endpoint access cannot both be false."
        );
        let cidrs = self.public_cidrs(is_ipv6);
        require!(cidrs.len() <= PUBLIC_CIDRS_MAX, "Give at most {PUBLIC_CIDRS_MAX} public CIDRs.");
        for cidr in &cidrs {
            let (address, _) = parse_cidr(cidr)?;
            require!(is_ipv6 || address.is_ipv4(), "The CIDR '{cidr}' needs an IPv6 cluster.");
        }
        Ok(())
    }
}

impl ServiceInput {
    /// The block that a new cluster's services get, which is none for IPv6.
    pub fn ipv4_cidr(&self) -> Result<Option<String>> {
        check_enum("ipFamily", self.ip_family.as_deref(), &["ipv4", "ipv6"])?;
        if self.ip_family.as_deref() == Some("ipv6") {
            require!(self.service_ipv4_cidr.is_none(), "An IPv6 cluster has no serviceIpv4Cidr.");
            return Ok(None);
        }
        let cidr = self.service_ipv4_cidr.as_deref().unwrap_or(SERVICE_CIDR);
        require!(
            matches!(parse_cidr(cidr)?, (IpAddr::V4(address), 12..=24) if address.is_private()),
            "The serviceIpv4Cidr '{cidr}' must be a private block between /12 and /24."
        );
        Ok(Some(cidr.into()))
    }
}

fn parse_cidr(cidr: &str) -> Result<(IpAddr, u8)> {
    let (address, bits) = cidr.split_once('/').unwrap_or_default();
    match (address.parse(), bits.parse()) {
        (Ok(address @ IpAddr::V4(_)), Ok(bits @ 0..=32))
        | (Ok(address @ IpAddr::V6(_)), Ok(bits @ 0..=128)) => Ok((address, bits)),
        _ => Err(Refusal::invalid(format!("The CIDR '{cidr}' is not valid."))),
    }
}
