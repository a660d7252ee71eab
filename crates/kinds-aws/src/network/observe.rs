//! Reading a network: its own parts, and what else in its VPC matters.

use std::collections::BTreeMap;

use ekstep_machine::Io;
use ekstep_resource::aws::api::EC2;
use ekstep_resource::error::Result;
use ekstep_resource::operation::Verb;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Network;
use super::classes::{
    Association, Attachment, EgressOnlyGateway, EndpointGroup, InternetGateway, NetworkParts,
    RouteTable, Subnet, Vpc,
};
use super::layout::{only_borrows, subnet_name};
use super::model::{Attributes, Tier};
use super::occupants::{self, Occupants};
use crate::ec2::parts::{self, Assembly, Object, Part, State};
use crate::ec2::{Filter, cidr, zones};
use crate::plan::Declared;
use crate::planned::{Context, earlier, stored};
use crate::reply::Read;
use crate::values::{Set, set, spelling};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Seen {
    pub parts: NetworkParts,
    pub tags: Option<Tags>,
    /// The zones that are working now.
    pub zones: Set,
    /// Those of them that a cluster cannot use.
    pub zones_without_eks: Set,
    pub region: String,
    /// The VPC that it is in, whoever made that.
    pub vpc: Option<Part<Vpc>>,
    pub enable_dns_support: bool,
    pub enable_dns_hostnames: bool,
    /// The route table of each subnet in the VPC, by the subnet's id.
    pub associations: BTreeMap<String, Association>,
    /// The network interfaces of deleted NAT gateways.
    pub dead_interfaces: Set,
    /// The IPv6 ranges of the VPC's subnets.
    pub ipv6_taken: Set,
    /// The internet gateway that an existing VPC brings along.
    pub their_gateway: Option<String>,
    pub their_egress_only: Option<String>,
    /// The subnets of an existing VPC that are used as they are, by the names they would have as parts.
    pub borrowed: BTreeMap<String, Borrowed>,
    #[serde(skip)]
    pub occupants: Occupants,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Borrowed {
    id: String,
    availability_zone: String,
}

impl Seen {
    pub fn vpc_id(&self) -> Option<&str> {
        self.vpc.as_ref().map(|vpc| vpc.id.as_str())
    }
}

/// In an existing VPC there may be subnets alone.
pub(super) async fn names(io: &Io) -> Result<Set> {
    let mut names = Vpc::CLASS.names(io).await?;
    names.extend(Subnet::CLASS.names(io).await?);
    Ok(names)
}

pub(super) async fn observe(cx: &Context<'_, Network>) -> Result<Seen> {
    let io = cx.io;
    let Assembly { parts, tags } = own_parts(cx).await?;
    let zones = zones(io).await?;
    let mut seen = Seen {
        vpc: find_vpc(cx, &parts).await?,
        parts,
        tags,
        zones: set(zones.iter().map(|zone| &zone.zone_name)),
        zones_without_eks: set(zones.iter().filter(|it| !it.has_eks()).map(|zone| &zone.zone_name)),
        region: zones.first().map(|zone| zone.region_name.clone()).unwrap_or_default(),
        ..Seen::default()
    };
    let Some(vpc_id) = seen.vpc_id().map(String::from) else { return Ok(seen) };
    let in_vpc: [Filter; 1] = [("vpc-id", &[&vpc_id])];

    let tables = parts::find::<RouteTable>(io, &in_vpc).await?;
    let associations = tables.iter().flat_map(|table| &table.object.association_set);
    seen.associations =
        associations.filter_map(|it| Some((it.subnet_id.clone()?, it.clone()))).collect();
    // moto leaves an address with the interface of a deleted gateway.
    let held = seen.parts.addresses.all().filter(|it| it.object.association_id.is_some());
    if held.count() > seen.parts.nat_gateways.all().count() {
        let is_dead = |_: &str, state| state == State::Deleted;
        seen.dead_interfaces = occupants::gateway_interfaces(io, &vpc_id, &is_dead).await?;
    }
    if cx.input.props.ipv6 == Some(true) {
        let subnets = parts::find::<Subnet>(io, &in_vpc).await?;
        let ranges = subnets.iter().filter_map(|subnet| subnet.object.ipv6_range());
        seen.ipv6_taken = set(ranges.map(|range| &range.ipv6_cidr_block));
    }
    if seen.parts.vpcs.only().is_some() {
        seen.enable_dns_support =
            dns_settings(io, &vpc_id, "enableDnsSupport").await?.enable_dns_support.value;
        seen.enable_dns_hostnames =
            dns_settings(io, &vpc_id, "enableDnsHostnames").await?.enable_dns_hostnames.value;
    } else {
        add_their_gateways(io, &vpc_id, &mut seen).await?;
        if only_borrows(Declared::of(&cx.input.json)) {
            seen.borrowed = borrow(io, &in_vpc, &tables).await?;
            // Nothing carries tags then. It exists from when it is first applied.
            if cx.call.verb == Verb::Reconcile || cx.input.attributes.is_some() {
                seen.tags.get_or_insert_with(|| cx.call.owner().complete(&Tags::new()));
            }
        }
    }
    seen.occupants = occupants::find(cx, &vpc_id, &seen).await?;
    Ok(seen)
}

/// A policy that was written for 0.1.0 does not allow looking for the endpoints' security group, so
/// only a network that has or had interface endpoints does that.
async fn own_parts(cx: &Context<'_, Network>) -> Result<Assembly<NetworkParts>> {
    let known = earlier(cx.input).map(|seen| &seen.parts);
    let is_declared = Declared::of(&cx.input.json).manages("/interfaceEndpoints");
    if !is_declared && !known.is_some_and(NetworkParts::has_interface_endpoints) {
        let found =
            parts::observe(cx.call, &cx.place.name, NetworkParts::USUAL_CLASSES, known).await?;
        if !found.parts.has_interface_endpoints() {
            return Ok(found);
        }
    }
    let all = [NetworkParts::USUAL_CLASSES, &[&EndpointGroup::CLASS]].concat();
    parts::observe(cx.call, &cx.place.name, &all, known).await
}

async fn find_vpc(cx: &Context<'_, Network>, parts: &NetworkParts) -> Result<Option<Part<Vpc>>> {
    if let Some(own) = parts.vpcs.only() {
        return Ok(Some(own.clone()));
    }
    let of_subnets = parts.subnets.all().next().map(|subnet| &subnet.object.vpc_id);
    let named = stored(cx.input).map_or(&cx.input.props.existing_vpc_id, |it| &it.vpc_id);
    match of_subnets.or(named.as_ref()) {
        Some(id) => Ok(parts::find(cx.io, &[("vpc-id", &[id])]).await?.pop()),
        None => Ok(None),
    }
}

/// EC2 fills in only the one that it is asked for.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct DnsSettings {
    enable_dns_support: Flag,
    enable_dns_hostnames: Flag,
}

#[derive(Default, Deserialize)]
struct Flag {
    value: bool,
}

async fn dns_settings(io: &Io, vpc_id: &str, attribute: &str) -> Result<DnsSettings> {
    let parameters = json!({ "VpcId": vpc_id, "Attribute": attribute });
    let reply = EC2.request("DescribeVpcAttribute", parameters).read_optional(io).await?;
    Ok(reply.unwrap_or_default())
}

async fn add_their_gateways(io: &Io, vpc_id: &str, seen: &mut Seen) -> Result<()> {
    let is_theirs = |id: &str, attachments: &[Attachment]| {
        attachments.iter().any(|it| it.vpc_id == vpc_id) && seen.parts.ids().all(|ours| ours != id)
    };
    let internet = parts::find::<InternetGateway>(io, &[("attachment.vpc-id", &[vpc_id])]).await?;
    let internet = internet.into_iter().find(|it| is_theirs(&it.id, &it.object.attachment_set));
    // EC2 cannot filter these by their VPC.
    let egress_only = parts::find::<EgressOnlyGateway>(io, &[]).await?;
    let egress_only =
        egress_only.into_iter().find(|it| is_theirs(&it.id, &it.object.attachment_set));
    seen.their_gateway = internet.map(|gateway| gateway.id);
    seen.their_egress_only = egress_only.map(|gateway| gateway.id);
    Ok(())
}

/// A subnet is public if its route table leads to an internet gateway.
async fn borrow(
    io: &Io,
    in_vpc: &[Filter<'_>],
    tables: &[Part<RouteTable>],
) -> Result<BTreeMap<String, Borrowed>> {
    let table_where = |matches: &dyn Fn(&Association) -> bool| {
        tables.iter().find(|table| table.object.association_set.iter().any(matches))
    };
    let mut borrowed = BTreeMap::new();
    for Part { id, object: subnet, .. } in parts::find::<Subnet>(io, in_vpc).await? {
        let table =
            table_where(&|it| it.subnet_id.as_ref() == Some(&id)).or(table_where(&|it| it.main));
        let routes = table.into_iter().flat_map(|table| &table.object.route_set);
        let is_public =
            routes.filter_map(|it| it.gateway_id.as_ref()).any(|id| id.starts_with("igw-"));
        let tier = if is_public { Tier::Public } else { Tier::Private };
        let name = Subnet::CLASS.part_name(&subnet_name(tier, &subnet.cidr_block));
        borrowed.insert(name, Borrowed { id, availability_zone: subnet.availability_zone });
    }
    Ok(borrowed)
}

pub(super) fn attributes(cx: &Context<'_, Network>, seen: &Seen) -> Attributes {
    let parts = &seen.parts;
    let own =
        parts.subnets.current().map(|(name, it)| (name, &it.id, &it.object.availability_zone));
    let borrowed =
        seen.borrowed.iter().map(|(name, it)| (name.as_str(), &it.id, &it.availability_zone));
    let mut subnets: Vec<_> = own.chain(borrowed).collect();
    subnets.sort_by_key(|(name, ..)| name.rsplit(' ').next().and_then(cidr::ipv4));
    let ids_of = |tier: Tier| {
        let of_tier = subnets.iter().filter(|(name, ..)| name.contains(&spelling(&tier)));
        of_tier.map(|(_, id, _)| id.to_string()).collect()
    };
    let vpc = seen.vpc.as_ref().map(|vpc| &vpc.object);
    Attributes {
        vpc_id: seen.vpc_id().map(String::from).or_else(|| stored(cx.input)?.vpc_id.clone()),
        cidr_block: vpc.map(|vpc| vpc.cidr_block.clone()),
        ipv6_cidr_block: vpc.and_then(Vpc::ipv6_range).map(|range| range.ipv6_cidr_block.clone()),
        zones: Vec::from_iter(set(subnets.iter().map(|(.., zone)| *zone))),
        public_subnet_ids: ids_of(Tier::Public),
        private_subnet_ids: ids_of(Tier::Private),
        pod_subnet_ids: ids_of(Tier::Pod),
        nat_gateway_ids: parts.nat_gateways.current().map(|(_, it)| it.id.clone()).collect(),
        nat_addresses: parts
            .addresses
            .current()
            .map(|(_, it)| it.object.public_ip.clone())
            .collect(),
        route_table_ids: parts.route_tables.current().map(|(_, it)| it.id.clone()).collect(),
    }
}
