//! Which subnets and gateways the props ask for.

use ekstep_resource::json::{items, set, sorted, text};
use serde_json::Value;

use super::classes::SUBNETS;
use crate::ec2::cidr::Cidr;

pub(super) const DEFAULT_RANGE: &str = "10.0.0.0/16";
const DEFAULT_ZONES: usize = 3;

pub(super) struct Subnet {
    pub tier: String,
    pub cidr: Cidr,
    /// Empty if the region has too few.
    pub zone: String,
}

#[derive(Default)]
pub(super) struct Layout {
    pub subnets: Vec<Subnet>,
    /// The zones that get a NAT gateway.
    pub nat: Vec<String>,
    /// For each of these, the one part that is wanted, or none.
    pub vpc: Vec<String>,
    pub internet: Vec<String>,
    pub egress_only: Vec<String>,
    pub endpoint: Vec<String>,
}

impl Subnet {
    /// Its name as a part, and that of its route table.
    pub fn which(&self) -> String {
        format!("{} {}", self.tier, self.cidr)
    }

    pub fn is_public(&self) -> bool {
        self.tier == "public"
    }
}

/// Whether the props use an existing VPC's subnets and make none.
pub(super) fn only_borrows(props: &Value) -> bool {
    !props["existingVpcId"].is_null() && props["cidrBlock"].is_null() && props["subnets"].is_null()
}

pub(super) fn range(props: &Value) -> Option<Cidr> {
    Cidr::parse(if props["cidrBlock"].is_null() {
        DEFAULT_RANGE
    } else {
        text(&props["cidrBlock"])
    })
}

pub(super) fn zone_count(props: &Value) -> Option<usize> {
    props["zones"]
        .as_array()
        .map(Vec::len)
        .or(props["zoneCount"].as_u64().map(|count| count.min(15) as usize))
}

/// The range is split into a block for each zone and one more, which is split again for the public
/// subnets. Up to three zones get the same split, so that they can be added in place.
pub(super) fn split_bits(zones: Option<usize>) -> u32 {
    (zones.unwrap_or(DEFAULT_ZONES) + 1).next_power_of_two().trailing_zeros().max(2)
}

pub(super) fn subnets(props: &Value, seen: &Value) -> Vec<Subnet> {
    let listed = |subnet: &Value| {
        let (tier, zone) = (text(&subnet["tier"]).into(), text(&subnet["zone"]).into());
        Some(Subnet { tier, zone, cidr: Cidr::parse(text(&subnet["cidrBlock"]))? })
    };
    let Some(range) = range(props).filter(|_| props["subnets"].is_null() && !only_borrows(props))
    else {
        return items(&props["subnets"]).filter_map(listed).collect();
    };
    let offered = set(&seen["zones"]);
    // A zone that is impaired is not offered, which is no reason to leave it.
    let used = SUBNETS.among(seen).map(|(_, subnet)| text(&subnet["availabilityZone"]));
    let known = sorted(used.chain(offered.iter().copied()).collect()).len();
    let default = if offered.is_empty() { DEFAULT_ZONES } else { known.min(DEFAULT_ZONES) };
    let count = zone_count(props).unwrap_or(default);
    let bits = split_bits(Some(count));
    let pair = |index: u32| {
        [
            ("public", range.block(bits, 0).block(bits, index)),
            ("private", range.block(bits, index + 1)),
        ]
        .map(|(tier, cidr)| Subnet { tier: tier.into(), cidr, zone: String::new() })
    };
    let mut pairs: Vec<_> = (0..count as u32).map(pair).collect();
    // A subnet stays in its zone, whatever zones the region has gained since.
    let present = |pair: &[Subnet; 2]| {
        pair.iter().find_map(|it| SUBNETS.get(seen, &it.which())["availabilityZone"].as_str())
    };
    let taken: Vec<_> = pairs.iter().filter_map(present).collect();
    let mut free = offered.iter().copied().filter(|zone| !taken.contains(zone));
    for (index, pair) in pairs.iter_mut().enumerate() {
        let zone = props["zones"][index].as_str().or(present(pair)).or_else(|| free.next());
        pair.iter_mut().for_each(|subnet| subnet.zone = zone.unwrap_or_default().into());
    }
    pairs.into_iter().flatten().collect()
}

impl Layout {
    pub fn new(props: &Value, seen: &Value) -> Self {
        let subnets = subnets(props, seen);
        let has_private = |zone: Option<&str>| {
            subnets.iter().any(|it| !it.is_public() && zone.is_none_or(|zone| it.zone == zone))
        };
        let public = || subnets.iter().filter(|it| it.is_public()).map(|it| it.zone.clone());
        let mut nat = Vec::new();
        for zone in public().filter(|zone| has_private(Some(zone))) {
            if !nat.contains(&zone) {
                nat.push(zone);
            }
        }
        if nat.is_empty() && has_private(None) {
            nat.extend(public().take(1));
        }
        nat.truncate(match text(&props["natGateways"]) {
            "none" => 0,
            "single" => 1,
            _ => usize::MAX,
        });
        let one_if = |is_wanted: bool| is_wanted.then(String::new).into_iter().collect();
        Layout {
            nat,
            vpc: one_if(props["existingVpcId"].is_null()),
            internet: one_if(public().next().is_some() && seen["theirGateway"].is_null()),
            egress_only: one_if(
                props["ipv6"] == true && has_private(None) && seen["theirEgressOnly"].is_null(),
            ),
            endpoint: one_if(props["s3Endpoint"] == true),
            subnets,
        }
    }

    pub fn subnet_names(&self) -> Vec<String> {
        self.subnets.iter().map(Subnet::which).collect()
    }
}
