//! Route tables, their routes, and the subnets that use them.

use std::collections::BTreeMap;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::describe::{Listing, describe};
use super::ledger::{Class, EGRESS_ONLY_GATEWAY, INTERNET_GATEWAY, NAT_GATEWAY, ROUTE_TABLE, VPC};
use super::{Ec2, TAGS, TOKEN, done, has_dependencies, once, refuse, subnets};
use crate::error::Result;
use crate::ids;
use crate::params::{Params, Tags};
use crate::service::Action;
use crate::world::World;

const ID: &str = "RouteTableId";
const IPV4: &str = "DestinationCidrBlock";
const IPV6: &str = "DestinationIpv6CidrBlock";
const ROUTE: &[&str] =
    &[ID, IPV4, IPV6, "GatewayId", "NatGatewayId", "EgressOnlyInternetGatewayId"];

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateRouteTable", &["VpcId", TAGS, TOKEN], |world, params| {
        once(world, params, create)
    }),
    Action::new("DescribeRouteTables", &[ID, "Filter", "MaxResults"], |world, params| {
        let all = world.ec2.route_tables.iter().map(|(id, it)| (id, it.describe(id, &world.ec2)));
        describe(world, params, (ROUTE_TABLE, ID), &LISTING, all)
    }),
    Action::new("DeleteRouteTable", &[ID], delete),
    Action::new("CreateRoute", ROUTE, create_route),
    Action::new("ReplaceRoute", ROUTE, |world, params| {
        let (target, destination) = (target(world, params)?, existing_route(world, params)?);
        find(world, params)?.routes.insert(destination, target);
        done()
    }),
    Action::new("DeleteRoute", &[ID, IPV4, IPV6], |world, params| {
        let destination = existing_route(world, params)?;
        find(world, params)?.routes.remove(&destination);
        done()
    }),
    Action::new("AssociateRouteTable", &[ID, "SubnetId"], associate),
    Action::new("ReplaceRouteTableAssociation", &[ID, "AssociationId"], |world, params| {
        find(world, params)?;
        let subnet = dissociate(world, params)?;
        let id = add_association(world, params, subnet)?;
        Ok(json!({ "newAssociationId": id, "associationState": { "state": "associated" } }))
    }),
    Action::new("DisassociateRouteTable", &["AssociationId"], |world, params| {
        dissociate(world, params)?;
        done()
    }),
];

const LISTING: Listing = Listing {
    member: "routeTableSet",
    filters: &[
        ("vpc-id", "vpcId"),
        ("route-table-id", "routeTableId"),
        ("association.main", "associationSet.main"),
        ("association.subnet-id", "associationSet.subnetId"),
        ("association.route-table-association-id", "associationSet.routeTableAssociationId"),
    ],
};

/// The parameter and the member that hold each class of a route's target.
const TARGETS: [(&Class, &str, &str); 3] = [
    (INTERNET_GATEWAY, "GatewayId", "gatewayId"),
    (NAT_GATEWAY, "NatGatewayId", "natGatewayId"),
    (EGRESS_ONLY_GATEWAY, "EgressOnlyInternetGatewayId", "egressOnlyInternetGatewayId"),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct RouteTable {
    pub vpc: String,
    /// Whether it serves every subnet of the VPC that has no other.
    pub is_main: bool,
    /// By the id of each one's association.
    pub subnets: BTreeMap<String, String>,
    /// The id of each route's target, by its destination.
    routes: BTreeMap<IpNet, String>,
}

impl RouteTable {
    /// Whether traffic for the internet goes straight to an internet gateway.
    pub fn is_public(&self) -> bool {
        self.routes.values().any(|target| ids::is_ec2(INTERNET_GATEWAY.prefix, target))
    }

    fn describe(&self, id: &str, ec2: &Ec2) -> Value {
        let local = ec2.vpcs.get(&self.vpc).into_iter().flat_map(|vpc| vpc.ranges()).map(|range| {
            json!({
                "destinationCidrBlock": range,
                "gatewayId": "local",
                "state": "active",
                "origin": "CreateRouteTable",
            })
        });
        let routes = self.routes.iter().map(|(range, target)| route(ec2, range, target));
        let association = |association: &str, subnet: Option<&String>| {
            json!({
                "routeTableAssociationId": association,
                "routeTableId": id,
                "subnetId": subnet,
                "main": subnet.is_none(),
                "associationState": { "state": "associated" },
            })
        };
        let main = self.is_main.then(|| association(&id.replacen("rtb", "rtbassoc", 1), None));
        let others = self.subnets.iter().map(|(id, subnet)| association(id, Some(subnet)));
        json!({
            "routeTableId": id,
            "vpcId": self.vpc,
            "routeSet": local.chain(routes).collect::<Value>(),
            "associationSet": main.into_iter().chain(others).collect::<Value>(),
        })
    }
}

/// A route outlives its target, as a black hole.
fn route(ec2: &Ec2, range: &IpNet, target: &str) -> Value {
    let destination = match range {
        IpNet::V4(_) => "destinationCidrBlock",
        IpNet::V6(_) => "destinationIpv6CidrBlock",
    };
    let state = if vpc_of(ec2, target).is_some() { "active" } else { "blackhole" };
    let mut shown = json!({ destination: range, "state": state, "origin": "CreateRoute" });
    for (_, _, member) in TARGETS.iter().filter(|(class, ..)| ids::is_ec2(class.prefix, target)) {
        shown[member] = target.into();
    }
    shown
}

/// The VPC in which a gateway carries traffic, if it does.
fn vpc_of<'a>(ec2: &'a Ec2, gateway: &str) -> Option<&'a String> {
    let nat = ec2.nat_gateways.get(gateway).filter(|it| it.is_alive()).map(|it| &it.vpc);
    let internet = ec2.internet_gateways.get(gateway).and_then(Option::as_ref);
    nat.or(internet).or(ec2.egress_only_gateways.get(gateway))
}

pub(super) fn add_main(world: &mut World, vpc: &str) {
    let id = ROUTE_TABLE.add(world, Tags::new());
    world
        .ec2
        .route_tables
        .insert(id, RouteTable { vpc: vpc.into(), is_main: true, ..RouteTable::default() });
}

fn find<'a>(world: &'a mut World, params: &Params) -> Result<&'a mut RouteTable> {
    let id = ROUTE_TABLE.named(world, params, ID)?;
    world.ec2.route_tables.get_mut(id).ok_or_else(|| ROUTE_TABLE.not_found(id))
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let table =
        RouteTable { vpc: VPC.named(world, params, "VpcId")?.into(), ..RouteTable::default() };
    let id = ROUTE_TABLE.create(world, params)?;
    let shown = world.ec2.ledger.with_tags(&id, table.describe(&id, &world.ec2));
    world.ec2.route_tables.insert(id, table);
    Ok(json!({ "routeTable": shown }))
}

fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let (id, table) = (params.required(ID)?, find(world, params)?);
    if table.is_main || !table.subnets.is_empty() {
        return Err(has_dependencies("routeTable", id));
    }
    for endpoint in world.ec2.endpoints.values_mut() {
        endpoint.route_tables.remove(id);
    }
    world.ec2.route_tables.remove(id);
    world.ec2.ledger.delete(id);
    done()
}

fn destination(params: &Params) -> Result<IpNet> {
    let text = params.text(IPV6).map_or_else(|| params.required(IPV4), Ok)?;
    text.parse().map_err(|_| params.invalid(format!("The destination '{text}' is not valid.")))
}

fn target(world: &mut World, params: &Params) -> Result<String> {
    let given: Vec<_> = TARGETS.iter().filter(|(_, parameter, _)| params.has(parameter)).collect();
    let [(class, parameter, _)] = given[..] else {
        return Err(refuse("InvalidParameterCombination", "Give exactly one target."));
    };
    let (id, vpc) = (class.named(world, params, parameter)?, find(world, params)?.vpc.clone());
    if vpc_of(&world.ec2, id) != Some(&vpc) {
        let table = params.required(ID)?;
        let message =
            format!("route table {table} and network gateway {id} belong to different networks");
        return Err(params.invalid(message));
    }
    Ok(id.into())
}

fn existing_route(world: &mut World, params: &Params) -> Result<IpNet> {
    let destination = destination(params)?;
    let exists = find(world, params)?.routes.contains_key(&destination);
    exists.then_some(destination).ok_or_else(|| {
        refuse("InvalidRoute.NotFound", format!("no route with destination {destination}"))
    })
}

fn create_route(world: &mut World, params: &Params) -> Result<Value> {
    let (target, destination) = (target(world, params)?, destination(params)?);
    if *find(world, params)?.routes.entry(destination).or_insert(target.clone()) != target {
        let message = format!("The route identified by {destination} already exists.");
        return Err(refuse("RouteAlreadyExists", message));
    }
    done()
}

fn associate(world: &mut World, params: &Params) -> Result<Value> {
    let subnet = params.required("SubnetId")?;
    if subnets::find(world, subnet)?.vpc.clone() != find(world, params)?.vpc {
        return Err(params.invalid("The route table and the subnet belong to different networks"));
    }
    if world.ec2.route_tables.values().flat_map(|it| it.subnets.values()).any(|it| it == subnet) {
        let message = "the specified association conflicts with an existing association";
        return Err(refuse("Resource.AlreadyAssociated", message));
    }
    let id = add_association(world, params, subnet.into())?;
    Ok(json!({ "associationId": id, "associationState": { "state": "associated" } }))
}

fn add_association(world: &mut World, params: &Params, subnet: String) -> Result<String> {
    let id = ids::ec2("rtbassoc", world.own_seed());
    find(world, params)?.subnets.insert(id.clone(), subnet);
    Ok(id)
}

/// Ends an association, and returns its subnet.
fn dissociate(world: &mut World, params: &Params) -> Result<String> {
    let id = params.required("AssociationId")?;
    let missing = || {
        refuse("InvalidAssociationID.NotFound", format!("The association ID '{id}' does not exist"))
    };
    world
        .ec2
        .route_tables
        .values_mut()
        .find_map(|table| table.subnets.remove(id))
        .ok_or_else(missing)
}
