//! VPC endpoints: gateways in route tables, and interfaces in subnets.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::describe::{Listing, describe};
use super::interfaces::{self, Interface};
use super::ledger::{Class, ENDPOINT, GROUP, ROUTE_TABLE, SUBNET, VPC};
use super::{Ec2, TAGS, TOKEN, done, once, refuse};
use crate::error::Result;
use crate::params::{Params, Tags};
use crate::service::Action;
use crate::world::World;

const ID: &str = "VpcEndpointId";
const CREATE: &[&str] = &[
    "VpcId",
    "ServiceName",
    "VpcEndpointType",
    "RouteTableId",
    "SubnetId",
    "SecurityGroupId",
    "PrivateDnsEnabled",
    TAGS,
    TOKEN,
];
const MODIFY: &[&str] = &[
    ID,
    "AddRouteTableId",
    "RemoveRouteTableId",
    "AddSubnetId",
    "RemoveSubnetId",
    "AddSecurityGroupId",
    "RemoveSecurityGroupId",
];

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateVpcEndpoint", CREATE, |world, params| once(world, params, create)),
    Action::new("DescribeVpcEndpoints", &[ID, "Filter", "MaxResults"], |world, params| {
        let listing = Listing {
            member: "vpcEndpointSet",
            filters: &[("vpc-id", "vpcId"), ("service-name", "serviceName")],
        };
        let all = world.ec2.endpoints.iter().map(|(id, it)| (id, it.describe(id, &world.ec2)));
        describe(world, params, (ENDPOINT, ID), &listing, all)
    }),
    Action::new("ModifyVpcEndpoint", MODIFY, modify),
    Action::new("DeleteVpcEndpoints", &[ID], delete),
    // The ranges of AWS's services are not shown.
    Action::new("DescribePrefixLists", &["Filter"], |_, _| Ok(json!({ "prefixListSet": [] }))),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Endpoint {
    pub vpc: String,
    pub route_tables: BTreeSet<String>,
    service: String,
    sort: Sort,
    subnets: BTreeSet<String>,
    groups: BTreeSet<String>,
    has_private_dns: bool,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Sort {
    Gateway,
    Interface,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum State {
    Pending { until: u64 },
    Available,
    Deleting { until: u64 },
}

impl Endpoint {
    fn describe(&self, id: &str, ec2: &Ec2) -> Value {
        let state = match self.state {
            State::Pending { .. } => "pending",
            State::Available => "available",
            State::Deleting { .. } => "deleting",
        };
        json!({
            "vpcEndpointId": id,
            "vpcEndpointType": self.sort,
            "vpcId": self.vpc,
            "serviceName": self.service,
            "state": state,
            "routeTableIdSet": self.route_tables,
            "subnetIdSet": self.subnets,
            "groupSet": self.groups.iter().map(|id| json!({ "groupId": id })).collect::<Value>(),
            "networkInterfaceIdSet": Vec::from_iter(interfaces::of(ec2, id)),
            "privateDnsEnabled": self.has_private_dns,
            "requesterManaged": false,
        })
    }

    fn check(&self, world: &World, params: &Params) -> Result<()> {
        let is_misplaced = match self.sort {
            Sort::Gateway => !self.subnets.is_empty() || !self.groups.is_empty(),
            Sort::Interface => !self.route_tables.is_empty(),
        };
        if is_misplaced {
            return Err(
                params.invalid("Only a gateway has route tables, and only an interface subnets.")
            );
        }
        let zones: BTreeSet<_> =
            self.subnets.iter().map(|id| &world.ec2.subnets[id].zone).collect();
        if zones.len() < self.subnets.len() {
            let message = "Found another VPC endpoint subnet in the availability zone.";
            return Err(refuse("DuplicateSubnetsInSameZone", message));
        }
        Ok(())
    }

    /// Stores it, with an interface in each of its subnets.
    fn store(self, world: &mut World, id: &str) {
        interfaces::release(&mut world.ec2, id);
        for subnet in &self.subnets {
            let description = format!("VPC Endpoint Interface {id}");
            let interface = Interface::attached(subnet, id, &description, "vpc_endpoint");
            Interface { groups: self.groups.clone(), ..interface }.add(world);
        }
        world.ec2.endpoints.insert(id.into(), self);
    }
}

/// Adds an interface endpoint as another of AWS's services does.
pub(super) fn add(world: &mut World, service: &str, subnet: &str, group: String, tags: Tags) {
    let endpoint = Endpoint {
        vpc: world.ec2.subnets[subnet].vpc.clone(),
        route_tables: BTreeSet::new(),
        service: format!("com.amazonaws.{}.{service}", world.settings.region),
        sort: Sort::Interface,
        subnets: BTreeSet::from([subnet.into()]),
        groups: BTreeSet::from([group]),
        has_private_dns: true,
        state: State::Available,
    };
    let id = ENDPOINT.add(world, tags);
    endpoint.store(world, &id);
}

pub(super) fn finish(ec2: &mut Ec2, now: u64) {
    let is_gone = |_: &String, endpoint: &mut Endpoint| match endpoint.state {
        State::Pending { until } if until <= now => {
            endpoint.state = State::Available;
            false
        }
        state => matches!(state, State::Deleting { until } if until <= now),
    };
    for (id, _) in ec2.endpoints.extract_if(.., is_gone).collect::<Vec<_>>() {
        interfaces::release(ec2, &id);
        ec2.ledger.delete(&id);
    }
}

fn existing(
    world: &World,
    params: &Params,
    class: &Class,
    parameter: &str,
) -> Result<BTreeSet<String>> {
    params.texts(parameter).into_iter().map(|id| class.check(world, id).map(String::from)).collect()
}

/// When the work that begins now on an endpoint of this sort is over.
fn work_ends(world: &World, sort: Sort) -> u64 {
    let takes =
        if sort == Sort::Interface { world.settings.durations.interface_endpoint } else { 0 };
    world.now.saturating_add(takes)
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let (vpc, service) = (VPC.named(world, params, "VpcId")?, params.required("ServiceName")?);
    if !service.contains(&format!(".{}.", world.settings.region)) {
        let message = format!("The Vpc Endpoint Service '{service}' does not exist");
        return Err(refuse("InvalidServiceName", message));
    }
    let sort = match params.text("VpcEndpointType") {
        None | Some("Gateway") => Sort::Gateway,
        Some("Interface") => Sort::Interface,
        Some(other) => {
            return Err(params.invalid(format!("The simulator has no {other} endpoints.")));
        }
    };
    let endpoint = Endpoint {
        vpc: vpc.into(),
        route_tables: existing(world, params, ROUTE_TABLE, "RouteTableId")?,
        service: service.into(),
        sort,
        subnets: existing(world, params, SUBNET, "SubnetId")?,
        groups: existing(world, params, GROUP, "SecurityGroupId")?,
        has_private_dns: params.flag("PrivateDnsEnabled")?.unwrap_or(sort == Sort::Interface),
        state: State::Pending { until: work_ends(world, sort) },
    };
    endpoint.check(world, params)?;
    let mut others = world.ec2.endpoints.values().filter(|it| it.vpc == vpc && it.has_private_dns);
    if endpoint.has_private_dns
        && (!world.ec2.vpcs[vpc].has_dns() || others.any(|it| it.service == service))
    {
        let message = format!(
            "private-dns-enabled needs a VPC with DNS hostnames, and no conflicting DNS domain for {service}"
        );
        return Err(refuse("InvalidParameter", message));
    }
    let id = ENDPOINT.create(world, params)?;
    endpoint.store(world, &id);
    let ec2 = &world.ec2;
    Ok(json!({ "vpcEndpoint": ec2.ledger.with_tags(&id, ec2.endpoints[&id].describe(&id, ec2)) }))
}

fn modify(world: &mut World, params: &Params) -> Result<Value> {
    let id = ENDPOINT.named(world, params, ID)?;
    let mut endpoint = world.ec2.endpoints[id].clone();
    if endpoint.state != State::Available {
        return Err(refuse("InvalidState", format!("The endpoint {id} is not available.")));
    }
    for (members, class, noun) in [
        (&mut endpoint.route_tables, ROUTE_TABLE, "RouteTableId"),
        (&mut endpoint.subnets, SUBNET, "SubnetId"),
        (&mut endpoint.groups, GROUP, "SecurityGroupId"),
    ] {
        members.retain(|member| !params.texts(&format!("Remove{noun}")).contains(&member.as_str()));
        members.extend(existing(world, params, class, &format!("Add{noun}"))?);
    }
    endpoint.check(world, params)?;
    endpoint.store(world, id);
    done()
}

/// This answers 200 even for an endpoint that does not exist, and lists that as unsuccessful.
fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let mut unsuccessful = Vec::new();
    for id in params.texts(ID) {
        if let Err(refusal) = ENDPOINT.check(world, id) {
            let error =
                json!({ "code": "InvalidVpcEndpoint.NotFound", "message": refusal.message });
            unsuccessful.push(json!({ "resourceId": id, "error": error }));
            continue;
        }
        let until = work_ends(world, world.ec2.endpoints[id].sort);
        let endpoint = world.ec2.endpoints.get_mut(id);
        if let Some(endpoint) = endpoint.filter(|it| !matches!(it.state, State::Deleting { .. })) {
            endpoint.state = State::Deleting { until };
        }
    }
    Ok(json!({ "unsuccessful": unsuccessful }))
}
