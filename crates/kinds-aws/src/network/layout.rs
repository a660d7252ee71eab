//! Which subnets and gateways the props ask for.

use ipnet::Ipv4Net;

use super::endpoints;
use super::model::{NatGateways, Props, Tier};
use super::observe::Seen;
use crate::ec2::cidr;
use crate::plan::Declared;
use crate::values::{set, spelling};

const DEFAULT_RANGE: &str = "10.0.0.0/16";
const DEFAULT_ZONES: usize = 3;
const MOST_ZONES: usize = 15;
/// The props that decide which subnets there are.
const DECIDING: [&str; 5] = ["/cidrBlock", "/existingVpcId", "/subnets", "/zoneCount", "/zones"];

/// A subnet that the props ask for.
pub(super) struct Slot {
    pub tier: Tier,
    pub range: Ipv4Net,
    /// Empty if the region has too few.
    pub zone: String,
}

/// The default is the layout of nothing at all.
#[derive(Default)]
pub(super) struct Layout {
    pub subnets: Vec<Slot>,
    /// The zones that get a NAT gateway.
    pub nat_zones: Vec<String>,
    pub has_vpc: bool,
    pub has_internet_gateway: bool,
    pub has_egress_only_gateway: bool,
    pub has_endpoint: bool,
    /// The services that get an interface endpoint.
    pub services: Vec<String>,
    pub has_ipv6: bool,
    /// The further ranges of the VPC, if the props manage them.
    pub secondary_ranges: Option<Vec<String>>,
}

impl Slot {
    /// Its name as a part, and that of its route table.
    pub fn name(&self) -> String {
        subnet_name(self.tier, &self.range.to_string())
    }

    pub fn is_public(&self) -> bool {
        self.tier == Tier::Public
    }
}

pub(super) fn subnet_name(tier: Tier, range: &str) -> String {
    format!("{} {range}", spelling(&tier))
}

impl Props {
    pub(super) fn range(&self) -> &str {
        self.cidr_block.as_deref().unwrap_or(DEFAULT_RANGE)
    }

    pub(super) fn count_of_zones(&self) -> Option<usize> {
        let count = self.zone_count.and_then(|count| usize::try_from(count).ok());
        self.zones.as_ref().map(Vec::len).or(count).map(|count| count.min(MOST_ZONES))
    }
}

/// Whether the props use an existing VPC's subnets and make none.
pub(super) fn only_borrows(declared: Declared) -> bool {
    declared.has("/existingVpcId") && !declared.has("/cidrBlock") && !declared.has("/subnets")
}

/// Whether the props tell already which subnets there will be.
pub(super) fn is_known(declared: Declared) -> bool {
    !DECIDING.iter().any(|path| declared.unknown.touches(path))
}

/// The range is split into a block for each zone and one more, which is split again for the public
/// subnets. Up to three zones get the same split, so that they can be added in place.
pub(super) fn split_bits(zones: Option<usize>) -> u8 {
    (zones.unwrap_or(DEFAULT_ZONES) + 1).next_power_of_two().trailing_zeros().max(2) as u8
}

fn slots(props: &Props, declared: Declared, seen: &Seen) -> Vec<Slot> {
    if let Some(listed) = &props.subnets {
        let slot = |it: &super::model::Subnet| {
            Some(Slot { tier: it.tier, range: cidr::ipv4(&it.cidr_block)?, zone: it.zone.clone() })
        };
        return listed.iter().filter_map(slot).collect();
    }
    match cidr::ipv4(props.range()) {
        Some(range) if !only_borrows(declared) => usual_slots(props, range, seen),
        _ => Vec::new(),
    }
}

/// A public and a private subnet in each zone.
fn usual_slots(props: &Props, range: Ipv4Net, seen: &Seen) -> Vec<Slot> {
    let subnets = &seen.parts.subnets;
    // A zone that is impaired is not offered, which is no reason to leave it.
    let with_eks = || seen.zones.difference(&seen.zones_without_eks);
    let known = set(subnets.all().map(|it| &it.object.availability_zone).chain(with_eks())).len();
    let usual = if seen.zones.is_empty() { DEFAULT_ZONES } else { known.min(DEFAULT_ZONES) };
    let count = props.count_of_zones().unwrap_or(usual);
    let bits = split_bits(Some(count));
    let pair = |index: usize| {
        let public = cidr::block(cidr::block(range, bits, 0)?, bits, index)?;
        Some([(Tier::Public, public), (Tier::Private, cidr::block(range, bits, index + 1)?)])
    };
    let pairs: Vec<_> = (0..count).filter_map(pair).collect();

    // A subnet stays in its zone, whatever zones the region has gained since.
    let present_zone = |pair: &[(Tier, Ipv4Net); 2]| {
        let mut found = pair
            .iter()
            .filter_map(|(tier, range)| subnets.get(&subnet_name(*tier, &range.to_string())));
        found.next().map(|subnet| &subnet.object.availability_zone)
    };
    let taken: Vec<_> = pairs.iter().filter_map(present_zone).collect();
    let mut free = with_eks().chain(&seen.zones_without_eks).filter(|zone| !taken.contains(zone));
    let mut slots = Vec::new();
    for (index, pair) in pairs.iter().enumerate() {
        let named = props.zones.as_ref().and_then(|zones| zones.get(index));
        let zone =
            named.or(present_zone(pair)).or_else(|| free.next()).cloned().unwrap_or_default();
        slots.extend(pair.map(|(tier, range)| Slot { tier, range, zone: zone.clone() }));
    }
    slots
}

/// Each zone with both kinds of subnet gets a gateway. If there is no such zone, one serves all.
fn nat_zones(subnets: &[Slot], choice: Option<NatGateways>) -> Vec<String> {
    let private = || subnets.iter().filter(|it| !it.is_public());
    let public_zones = || subnets.iter().filter(|it| it.is_public()).map(|it| it.zone.clone());
    let mut zones = Vec::new();
    for zone in public_zones().filter(|zone| private().any(|it| it.zone == *zone)) {
        if !zones.contains(&zone) {
            zones.push(zone);
        }
    }
    if zones.is_empty() && private().next().is_some() {
        zones.extend(public_zones().next());
    }
    match choice {
        Some(NatGateways::None) => zones.clear(),
        Some(NatGateways::Single) => zones.truncate(1),
        Some(NatGateways::PerZone) | None => {}
    }
    zones
}

impl Layout {
    pub fn new(props: &Props, declared: Declared, seen: &Seen) -> Self {
        let subnets = slots(props, declared, seen);
        let has_ipv6 = props.ipv6 == Some(true);
        let has_public = subnets.iter().any(Slot::is_public);
        let has_private = !subnets.iter().all(Slot::is_public);
        let manages_ranges = declared.manages("/secondaryCidrBlocks");
        Layout {
            nat_zones: nat_zones(&subnets, props.nat_gateways),
            has_vpc: !declared.has("/existingVpcId"),
            has_internet_gateway: has_public && seen.their_gateway.is_none(),
            has_egress_only_gateway: has_ipv6 && has_private && seen.their_egress_only.is_none(),
            has_endpoint: props.s3_endpoint == Some(true),
            services: endpoints::services(props, seen),
            has_ipv6,
            secondary_ranges: manages_ranges.then(|| props.secondary_cidr_blocks.clone()),
            subnets,
        }
    }

    pub fn subnet_names(&self) -> Vec<String> {
        self.subnets.iter().map(Slot::name).collect()
    }
}
