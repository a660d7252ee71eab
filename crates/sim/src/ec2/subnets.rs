//! Subnets.

use ipnet::{Ipv4Net, Ipv6Net};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::describe::{Listing, describe};
use super::ledger::{SUBNET, VPC};
use super::vpcs::{ipv4_range, ipv6_association, overlaps};
use super::{TAGS, done, has_dependencies, refuse, zones};
use crate::error::{Refusal, Result};
use crate::params::Params;
use crate::service::Action;
use crate::world::World;

const ID: &str = "SubnetId";
const MAPS_PUBLIC: &str = "MapPublicIpOnLaunch";
const HOSTNAME_TYPE: &str = "PrivateDnsHostnameTypeOnLaunch";
const ASSIGNS_IPV6: &str = "AssignIpv6AddressOnCreation";

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateSubnet", &["VpcId", "CidrBlock", "AvailabilityZone", TAGS], create),
    Action::new("DescribeSubnets", &[ID, "Filter", "MaxResults"], |world, params| {
        let all = world.ec2.subnets.iter().map(|(id, subnet)| (id, subnet.describe(id, world)));
        describe(world, params, (SUBNET, ID), &LISTING, all)
    }),
    Action::new("ModifySubnetAttribute", &[ID, MAPS_PUBLIC, ASSIGNS_IPV6, HOSTNAME_TYPE], modify),
    Action::new("AssociateSubnetCidrBlock", &[ID, "Ipv6CidrBlock"], add_ipv6_range),
    Action::new("DeleteSubnet", &[ID], delete),
];

const LISTING: Listing = Listing {
    member: "subnetSet",
    filters: &[
        ("subnet-id", "subnetId"),
        ("vpc-id", "vpcId"),
        ("availability-zone", "availabilityZone"),
        ("cidr-block", "cidrBlock"),
    ],
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Subnet {
    pub vpc: String,
    pub range: Ipv4Net,
    pub zone: String,
    pub zone_id: String,
    pub maps_public_address: bool,
    ipv6: Option<Ipv6Net>,
    assigns_ipv6: bool,
    hostname_type: String,
}

impl Subnet {
    fn describe(&self, id: &str, world: &World) -> Value {
        json!({
            "subnetId": id,
            "subnetArn": world.settings.arn("ec2", &format!("subnet/{id}")),
            "ownerId": world.settings.account,
            "vpcId": self.vpc,
            "state": "available",
            "cidrBlock": self.range,
            "availabilityZone": self.zone,
            "availabilityZoneId": self.zone_id,
            "mapPublicIpOnLaunch": self.maps_public_address,
            "assignIpv6AddressOnCreation": self.assigns_ipv6,
            "ipv6CidrBlockAssociationSet": Vec::from_iter(self.ipv6.map(|it| ipv6_association(id, &it))),
            "privateDnsNameOptionsOnLaunch": { "hostnameType": self.hostname_type },
        })
    }
}

pub(super) fn find<'a>(world: &'a mut World, id: &str) -> Result<&'a mut Subnet> {
    SUBNET.check(world, id)?;
    world.ec2.subnets.get_mut(id).ok_or_else(|| SUBNET.not_found(id))
}

fn conflict(range: impl std::fmt::Display) -> Refusal {
    refuse("InvalidSubnet.Conflict", format!("The CIDR '{range}' conflicts with another subnet"))
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let vpc = VPC.named(world, params, "VpcId")?;
    let range = ipv4_range(params, "InvalidSubnet.Range")?;
    let zone = params.required("AvailabilityZone")?;
    let zone_id = zones::id(&world.settings, zone).ok_or_else(|| {
        params.invalid(format!("Value ({zone}) for parameter availabilityZone is invalid."))
    })?;
    if !world.ec2.vpcs[vpc].ranges().any(|outer| outer.contains(&range)) {
        return Err(refuse("InvalidSubnet.Range", format!("The CIDR '{range}' is invalid.")));
    }
    if world.ec2.subnets.values().any(|other| other.vpc == vpc && overlaps(&other.range, &range)) {
        return Err(conflict(range));
    }
    let id = SUBNET.create(world, params)?;
    let subnet = Subnet {
        vpc: vpc.into(),
        range,
        zone: zone.into(),
        zone_id,
        maps_public_address: false,
        ipv6: None,
        assigns_ipv6: false,
        hostname_type: "ip-name".into(),
    };
    let shown = world.ec2.ledger.with_tags(&id, subnet.describe(&id, world));
    world.ec2.subnets.insert(id, subnet);
    Ok(json!({ "subnet": shown }))
}

fn modify(world: &mut World, params: &Params) -> Result<Value> {
    let maps = params.child(MAPS_PUBLIC).flag("Value")?;
    let assigns = params.child(ASSIGNS_IPV6).flag("Value")?;
    let subnet = find(world, params.required(ID)?)?;
    match (maps, assigns, params.text(HOSTNAME_TYPE)) {
        (Some(is_on), None, None) => subnet.maps_public_address = is_on,
        (None, Some(true), None) if subnet.ipv6.is_none() => {
            return Err(params.invalid("The subnet has no IPv6 CIDR block."));
        }
        (None, Some(is_on), None) => subnet.assigns_ipv6 = is_on,
        (None, None, Some(name @ ("ip-name" | "resource-name"))) => {
            subnet.hostname_type = name.into()
        }
        _ => return Err(refuse("InvalidParameterCombination", "Give exactly one attribute.")),
    }
    done()
}

fn add_ipv6_range(world: &mut World, params: &Params) -> Result<Value> {
    let (id, text) = (SUBNET.named(world, params, ID)?, params.required("Ipv6CidrBlock")?);
    let (subnets, vpcs) = (&world.ec2.subnets, &world.ec2.vpcs);
    let is_inside =
        |range: &Ipv6Net| vpcs[&subnets[id].vpc].ipv6.is_some_and(|it| it.contains(range));
    let range = text.parse().ok().filter(is_inside);
    let range = range
        .ok_or_else(|| refuse("InvalidSubnet.Range", format!("The CIDR '{text}' is invalid.")))?;
    if subnets[id].ipv6.is_some() || subnets.values().any(|other| other.ipv6 == Some(range)) {
        return Err(conflict(range));
    }
    find(world, id)?.ipv6 = Some(range);
    Ok(json!({ "subnetId": id, "ipv6CidrBlockAssociation": ipv6_association(id, &range) }))
}

fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let id = SUBNET.named(world, params, ID)?;
    let ec2 = &mut world.ec2;
    if ec2.interfaces.values().any(|interface| interface.subnet == id) {
        return Err(has_dependencies("subnet", id));
    }
    for table in ec2.route_tables.values_mut() {
        table.subnets.retain(|_, subnet| subnet != id);
    }
    ec2.subnets.remove(id);
    ec2.ledger.delete(id);
    done()
}
