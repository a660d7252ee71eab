//! VPCs, and their ranges of addresses.

use std::collections::BTreeMap;

use ipnet::{Ipv4Net, Ipv6Net};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::describe::{Listing, describe};
use super::ledger::VPC;
use super::{TAGS, done, has_dependencies, refuse, route_tables, security_groups};
use crate::error::Result;
use crate::ids;
use crate::params::Params;
use crate::service::Action;
use crate::world::World;

const ID: &str = "VpcId";
const WANTS_IPV6: &str = "AmazonProvidedIpv6CidrBlock";

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateVpc", &["CidrBlock", "InstanceTenancy", WANTS_IPV6, TAGS], create),
    Action::new("DescribeVpcs", &[ID, "Filter", "MaxResults"], |world, params| {
        let all = world.ec2.vpcs.iter().map(|(id, vpc)| (id, vpc.describe(id, world)));
        describe(world, params, (VPC, ID), &LISTING, all)
    }),
    Action::new("DescribeVpcAttribute", &[ID, "Attribute"], describe_attribute),
    Action::new("ModifyVpcAttribute", &[ID, "EnableDnsSupport", "EnableDnsHostnames"], modify),
    Action::new("AssociateVpcCidrBlock", &[ID, "CidrBlock", WANTS_IPV6], add_range),
    Action::new("DisassociateVpcCidrBlock", &["AssociationId"], remove_range),
    Action::new("DeleteVpc", &[ID], delete),
    // Every VPC has a default one, which lets everything through. It is not shown.
    Action::new("DescribeNetworkAcls", &["Filter"], |_, _| Ok(json!({ "networkAclSet": [] }))),
];

const LISTING: Listing = Listing { member: "vpcSet", filters: &[("vpc-id", "vpcId")] };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Vpc {
    primary: Ipv4Net,
    /// By the id of each one's association.
    secondary: BTreeMap<String, Ipv4Net>,
    pub ipv6: Option<Ipv6Net>,
    dns_support: bool,
    dns_hostnames: bool,
}

impl Vpc {
    pub fn ranges(&self) -> impl Iterator<Item = &Ipv4Net> {
        std::iter::once(&self.primary).chain(self.secondary.values())
    }

    pub fn has_dns(&self) -> bool {
        self.dns_support && self.dns_hostnames
    }

    fn describe(&self, id: &str, world: &World) -> Value {
        let primary = (&id.replacen("vpc", "vpc-cidr-assoc", 1), &self.primary);
        let ipv4 = std::iter::once(primary).chain(&self.secondary);
        json!({
            "vpcId": id,
            "ownerId": world.settings.account,
            "state": "available",
            "cidrBlock": self.primary,
            "instanceTenancy": "default",
            "isDefault": false,
            "cidrBlockAssociationSet": ipv4.map(|(id, range)| ipv4_association(id, range)).collect::<Value>(),
            "ipv6CidrBlockAssociationSet": self.ipv6.map(|range| [ipv6_association(id, &range)]),
        })
    }
}

fn ipv4_association(id: &str, range: &Ipv4Net) -> Value {
    json!({ "associationId": id, "cidrBlock": range, "cidrBlockState": { "state": "associated" } })
}

/// That of the one IPv6 range of a VPC or a subnet.
pub(super) fn ipv6_association(owner: &str, range: &Ipv6Net) -> Value {
    json!({
        "associationId": owner.replacen('-', "-cidr-assoc-6", 1),
        "ipv6CidrBlock": range,
        "ipv6CidrBlockState": { "state": "associated" },
    })
}

/// The parameter `CidrBlock`. `code` is that of the refusal of a range that is too large or small.
pub(super) fn ipv4_range(params: &Params, code: &'static str) -> Result<Ipv4Net> {
    let text = params.required("CidrBlock")?;
    let range: Ipv4Net = text.parse().map_err(|_| {
        params.invalid(format!("Value ({text}) for parameter cidrBlock is invalid."))
    })?;
    if !(16..=28).contains(&range.prefix_len()) {
        return Err(refuse(code, format!("The CIDR '{text}' is invalid.")));
    }
    Ok(range.trunc())
}

pub(super) fn overlaps(one: &Ipv4Net, other: &Ipv4Net) -> bool {
    one.contains(other) || other.contains(one)
}

/// A /56 in the range that is reserved for documentation.
fn amazon_range(vpc: &str) -> Option<Ipv6Net> {
    let hex = ids::hex32(ids::hash(&[vpc.as_bytes()]));
    format!("2001:db8:{}:{}00::/56", &hex[..4], &hex[4..6]).parse().ok()
}

fn find<'a>(world: &'a mut World, params: &Params) -> Result<&'a mut Vpc> {
    let id = VPC.named(world, params, ID)?;
    world.ec2.vpcs.get_mut(id).ok_or_else(|| VPC.not_found(id))
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let primary = ipv4_range(params, "InvalidVpc.Range")?;
    let wants_ipv6 = params.flag(WANTS_IPV6)? == Some(true);
    if world.ec2.vpcs.len() >= world.settings.quotas.vpcs {
        return Err(refuse("VpcLimitExceeded", "The maximum number of VPCs has been reached."));
    }
    let id = VPC.create(world, params)?;
    let vpc = Vpc {
        primary,
        secondary: BTreeMap::new(),
        ipv6: amazon_range(&id).filter(|_| wants_ipv6),
        dns_support: true,
        dns_hostnames: false,
    };
    let shown = world.ec2.ledger.with_tags(&id, vpc.describe(&id, world));
    route_tables::add_main(world, &id);
    security_groups::add_default(world, &id);
    world.ec2.vpcs.insert(id, vpc);
    Ok(json!({ "vpc": shown }))
}

fn describe_attribute(world: &mut World, params: &Params) -> Result<Value> {
    let (attribute, vpc) = (params.required("Attribute")?, find(world, params)?);
    let value = match attribute {
        "enableDnsSupport" => vpc.dns_support,
        "enableDnsHostnames" => vpc.dns_hostnames,
        "enableNetworkAddressUsageMetrics" => false,
        _ => return Err(params.invalid(format!("The attribute {attribute} is not valid."))),
    };
    Ok(json!({ "vpcId": params.text(ID), attribute: { "value": value } }))
}

fn modify(world: &mut World, params: &Params) -> Result<Value> {
    let support = params.child("EnableDnsSupport").flag("Value")?;
    let hostnames = params.child("EnableDnsHostnames").flag("Value")?;
    let vpc = find(world, params)?;
    match (support, hostnames) {
        (Some(is_on), None) => vpc.dns_support = is_on,
        (None, Some(is_on)) => vpc.dns_hostnames = is_on,
        _ => return Err(refuse("InvalidParameterCombination", "Give exactly one attribute.")),
    }
    done()
}

fn add_range(world: &mut World, params: &Params) -> Result<Value> {
    let id = VPC.named(world, params, ID)?;
    if params.flag(WANTS_IPV6)? == Some(true) {
        let vpc = find(world, params)?;
        if vpc.ipv6.is_some() {
            return Err(refuse("CidrLimitExceeded", "The simulator gives a VPC one IPv6 range."));
        }
        vpc.ipv6 = amazon_range(id);
        let shown = vpc.ipv6.map(|range| ipv6_association(id, &range));
        return Ok(json!({ "vpcId": id, "ipv6CidrBlockAssociation": shown }));
    }
    let range = ipv4_range(params, "InvalidVpc.Range")?;
    if find(world, params)?.ranges().any(|other| overlaps(other, &range)) {
        return Err(refuse("CidrConflict", format!("The CIDR '{range}' conflicts with another.")));
    }
    let association = ids::ec2("vpc-cidr-assoc", world.own_seed());
    let shown = ipv4_association(&association, &range);
    find(world, params)?.secondary.insert(association, range);
    Ok(json!({ "vpcId": id, "cidrBlockAssociation": shown }))
}

fn remove_range(world: &mut World, params: &Params) -> Result<Value> {
    let (association, ec2) = (params.required("AssociationId")?, &mut world.ec2);
    let found =
        ec2.vpcs.iter_mut().find_map(|(id, vpc)| Some((id, *vpc.secondary.get(association)?, vpc)));
    let Some((id, range, vpc)) = found else {
        let message = format!("The vpc CIDR block association ID '{association}' does not exist");
        return Err(refuse("InvalidVpcCidrBlockAssociationID.NotFound", message));
    };
    if ec2.subnets.values().any(|subnet| subnet.vpc == *id && range.contains(&subnet.range)) {
        return Err(refuse(
            "InvalidCidrBlock.InUse",
            format!("The vpc {id} has a subnet in {range}"),
        ));
    }
    vpc.secondary.remove(association);
    Ok(json!({ "vpcId": id }))
}

/// The main route table and the default security group go with it. Anything else must go first.
fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let id = VPC.named(world, params, ID)?;
    let ec2 = &mut world.ec2;
    let is_in_use = ec2.subnets.values().any(|subnet| subnet.vpc == id)
        || ec2.internet_gateways.values().flatten().any(|vpc| vpc == id)
        || ec2.egress_only_gateways.values().any(|vpc| vpc == id)
        || ec2.endpoints.values().any(|endpoint| endpoint.vpc == id)
        || ec2.route_tables.values().any(|table| table.vpc == id && !table.is_main)
        || ec2.groups.values().any(|group| group.vpc == id && !group.is_default());
    if is_in_use {
        return Err(has_dependencies("vpc", id));
    }
    let tables = ec2.route_tables.extract_if(.., |_, table| table.vpc == id).map(|(id, _)| id);
    let groups = ec2.groups.extract_if(.., |_, group| group.vpc == id).map(|(id, _)| id);
    for gone in tables.chain(groups).chain([id.to_owned()]) {
        ec2.ledger.delete(&gone);
    }
    ec2.vpcs.remove(id);
    done()
}
