//! The rules of a network's props that the schema cannot express.

use std::ops::RangeInclusive;

use ekstep_resource::props::Problems;
use ekstep_resource::syntax::check_name;
use ipnet::Ipv4Net;

use super::layout::split_bits;
use super::model::{NatGateways, Props, Tier};
use crate::ec2::cidr;
use crate::model::{check_signs, check_tags};
use crate::values::{set, spelling};

/// The prefixes of a VPC or a subnet.
const SIZES: RangeInclusive<u8> = 16..=28;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    let is_vpc = props.existing_vpc_id.as_ref().is_none_or(|id| id.starts_with("vpc-"));
    problems.require(is_vpc, "/existingVpcId", "expected an id such as vpc-0a1b2c");
    if let Some(name) = &props.cluster_name {
        check_name(name, 100, "/clusterName", problems);
    }
    for tier in [Tier::Public, Tier::Private, Tier::Pod] {
        check_tags(&format!("/tierTags/{}", spelling(&tier)), props.tier_tags.of(tier), problems);
    }
    for (index, service) in props.interface_endpoints.iter().enumerate() {
        let path = format!("/interfaceEndpoints/{index}");
        check_signs(service, 200, ".-", &path, problems);
        problems.require(service != "s3", &path, "use `s3Endpoint`, which costs nothing");
    }
    check_zones(props, problems);
    check_borrowing(props, problems);
    check_ranges(props, problems);
    if let Some(subnets) = &props.subnets
        && props.nat_gateways != Some(NatGateways::None)
        && problems.can_judge("/natGateways")
        && subnets.iter().all(|subnet| subnet.tier != Tier::Public)
    {
        let message = "a NAT gateway needs a public subnet; add one, or set `natGateways: none`";
        problems.add("/subnets", message);
    }
}

fn check_zones(props: &Props, problems: &mut Problems) {
    let layouts = [props.zone_count.is_some(), props.zones.is_some(), props.subnets.is_some()];
    problems.require(
        layouts.iter().filter(|is_given| **is_given).count() <= 1,
        if props.zones.is_some() { "/zones" } else { "/zoneCount" },
        "give only one of zoneCount, zones and subnets",
    );
    if let Some(zones) = &props.zones {
        problems.require(set(zones).len() == zones.len(), "/zones", "a zone is listed twice");
    }
}

fn check_borrowing(props: &Props, problems: &mut Problems) {
    let only_borrows = props.existing_vpc_id.is_some()
        && (props.cidr_block.is_none() && problems.can_judge("/cidrBlock"))
        && (props.subnets.is_none() && problems.can_judge("/subnets"));
    let tiers = &props.tier_tags;
    let settings = [
        ("/zoneCount", props.zone_count.is_some()),
        ("/zones", props.zones.is_some()),
        ("/natGateways", props.nat_gateways.is_some()),
        ("/ipv6", props.ipv6.is_some()),
        ("/s3Endpoint", props.s3_endpoint.is_some()),
        ("/interfaceEndpoints", !props.interface_endpoints.is_empty()),
        ("/tierTags", [&tiers.public, &tiers.private, &tiers.pod].iter().any(|it| !it.is_empty())),
        ("/clusterName", props.cluster_name.is_some()),
        ("/tags", !props.named.tags.is_empty()),
    ];
    for (path, is_given) in settings {
        let message = "this needs `cidrBlock` or `subnets`: the VPC's own subnets are not changed";
        problems.require(!(only_borrows && is_given), path, message);
    }
}

fn check_ranges(props: &Props, problems: &mut Problems) {
    let is_own = props.existing_vpc_id.is_none() && problems.can_judge("/existingVpcId");
    let primary =
        (is_own || props.cidr_block.is_some()).then(|| ("/cidrBlock".to_owned(), props.range()));
    let secondary = props.secondary_cidr_blocks.iter().enumerate();
    let secondary =
        secondary.map(|(index, it)| (format!("/secondaryCidrBlocks/{index}"), it.as_str()));
    // In an existing VPC, subnets may be made in a range that is being added.
    let ranges = if is_own {
        disjoint(primary.into_iter().chain(secondary).collect(), problems)
    } else {
        let primary = disjoint(Vec::from_iter(primary), problems);
        [primary, disjoint(secondary.collect(), problems)].concat()
    };
    let listed = props.subnets.iter().flatten().enumerate();
    let listed =
        listed.map(|(index, it)| (format!("/subnets/{index}/cidrBlock"), it.cidr_block.as_str()));
    let is_certain =
        is_own && problems.can_judge("/cidrBlock") && problems.can_judge("/secondaryCidrBlocks");
    for (path, subnet) in disjoint(listed.collect(), problems) {
        if is_certain && !ranges.iter().any(|(_, range)| range.contains(&subnet)) {
            problems.add(&path, format!("{subnet} is outside the VPC's ranges"));
        }
    }
    let longest = SIZES.end().saturating_sub(2 * split_bits(props.count_of_zones()));
    if let Some(range) = cidr::ipv4(props.range())
        && props.subnets.is_none()
        && problems.can_judge("/subnets")
        && range.prefix_len() > longest
    {
        let advice = format!("use a /{longest} or larger, or list `subnets`");
        problems.add("/cidrBlock", format!("{range} is too small for these zones: {advice}"));
    }
}

/// Reports ranges that are malformed, of an impossible size, or overlapping, and returns the rest.
/// Each comes with its path.
fn disjoint(declared: Vec<(String, &str)>, problems: &mut Problems) -> Vec<(String, Ipv4Net)> {
    let mut ranges: Vec<(String, Ipv4Net)> = Vec::new();
    for (path, text) in declared {
        let Some(range) = cidr::ipv4(text) else {
            let message = "expected an IPv4 range such as 10.0.0.0/16, whose host bits are zero";
            problems.add(&path, message);
            continue;
        };
        if !SIZES.contains(&range.prefix_len()) {
            problems.add(&path, "AWS takes ranges from /16 to /28");
        } else if let Some((_, other)) = ranges.iter().find(|(_, it)| cidr::overlaps(*it, range)) {
            problems.add(&path, format!("{range} overlaps {other}"));
        } else if problems.can_judge(&path) {
            ranges.push((path, range));
        }
    }
    ranges
}
