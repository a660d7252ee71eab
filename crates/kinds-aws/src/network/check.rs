//! The rules of a network's props that the schema cannot express.

use ekstep_resource::json::{items, or, set, text};
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::check_name;
use serde_json::Value;

use super::layout::{self, DEFAULT_RANGE};
use crate::ec2::cidr::Cidr;

/// The prefixes of a VPC or a subnet.
const SIZES: std::ops::RangeInclusive<u32> = 16..=28;

pub(super) fn check(props: &Value, problems: &mut Problems) {
    let (has, is_own) = (
        |key: &str| !props[key].is_null(),
        props["existingVpcId"].is_null() && problems.can_judge("/existingVpcId"),
    );
    let is_vpc = props["existingVpcId"].as_str().is_none_or(|id| id.starts_with("vpc-"));
    problems.require(is_vpc, "/existingVpcId", "expected an id such as vpc-0a1b2c");
    props["clusterName"].as_str().inspect(|name| check_name(name, 100, "/clusterName", problems));
    let layouts = ["zoneCount", "zones", "subnets"].iter().filter(|key| has(key)).count();
    problems.require(
        layouts <= 1,
        if has("zones") { "/zones" } else { "/zoneCount" },
        "give only one of zoneCount, zones and subnets",
    );
    problems.require(
        set(&props["zones"]).len() == items(&props["zones"]).len(),
        "/zones",
        "a zone is listed twice",
    );
    if layout::only_borrows(props)
        && problems.can_judge("/cidrBlock")
        && problems.can_judge("/subnets")
    {
        for key in
            ["zoneCount", "zones", "natGateways", "ipv6", "s3Endpoint", "clusterName", "tags"]
                .iter()
                .filter(|key| has(key))
        {
            problems.add(
                &format!("/{key}"),
                "this needs `cidrBlock` or `subnets`: the VPC's own subnets are not changed",
            );
        }
    }

    let primary = (is_own || has("cidrBlock"))
        .then(|| ("/cidrBlock".to_owned(), or(&props["cidrBlock"], DEFAULT_RANGE)));
    let secondary = (0..)
        .zip(items(&props["secondaryCidrBlocks"]))
        .map(|(index, it)| (format!("/secondaryCidrBlocks/{index}"), it.clone()));
    // In an existing VPC, subnets may be made in a range that is being added.
    let ranges = match is_own {
        true => disjoint(primary.into_iter().chain(secondary).collect(), problems),
        false => [
            disjoint(primary.into_iter().collect(), problems),
            disjoint(secondary.collect(), problems),
        ]
        .concat(),
    };
    let listed = (0..)
        .zip(items(&props["subnets"]))
        .map(|(index, it)| (format!("/subnets/{index}/cidrBlock"), it["cidrBlock"].clone()));
    let is_certain =
        is_own && problems.can_judge("/cidrBlock") && problems.can_judge("/secondaryCidrBlocks");
    for (path, subnet) in disjoint(listed.collect(), problems) {
        if is_certain && !ranges.iter().any(|(_, range)| range.contains(subnet)) {
            problems.add(&path, format!("{subnet} is outside the VPC's ranges"));
        }
    }
    if let Some(range) =
        layout::range(props).filter(|_| !has("subnets") && problems.can_judge("/subnets"))
    {
        let longest = SIZES.end() - 2 * layout::split_bits(layout::zone_count(props));
        if range.prefix > longest {
            problems.add("/cidrBlock", format!("{range} is too small for these zones: use a /{longest} or larger, or list `subnets`"));
        }
    }
    let tiers = || items(&props["subnets"]).map(|subnet| text(&subnet["tier"]));
    if has("subnets") && props["natGateways"] != "none" && tiers().all(|tier| tier != "public") {
        problems.add(
            "/subnets",
            "a NAT gateway needs a public subnet; add one, or set `natGateways: none`",
        );
    }
}

/// Reports ranges that are malformed, of an impossible size, or overlapping, and returns the rest.
fn disjoint(declared: Vec<(String, Value)>, problems: &mut Problems) -> Vec<(String, Cidr)> {
    let mut ranges: Vec<(String, Cidr)> = Vec::new();
    for (path, value) in declared {
        let Some(range) = Cidr::parse(text(&value)) else {
            problems
                .add(&path, "expected an IPv4 range such as 10.0.0.0/16, whose host bits are zero");
            continue;
        };
        match ranges.iter().find(|(_, other)| other.overlaps(range)) {
            _ if !SIZES.contains(&range.prefix) => {
                problems.add(&path, "AWS takes ranges from /16 to /28")
            }
            Some((_, other)) => problems.add(&path, format!("{range} overlaps {other}")),
            None if problems.can_judge(&path) => ranges.push((path, range)),
            None => {}
        }
    }
    ranges
}
