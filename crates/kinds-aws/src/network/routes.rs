//! Each subnet's route table, its default routes, and the S3 endpoint.

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::EC2;
use serde_json::json;

use super::classes::Route;
use super::layout::{Layout, Slot};
use super::observe::Seen;
use crate::plan::Plan;
use crate::values::{except, set};
use crate::writes::TOKEN;

/// Until a gateway exists, a diff shows this in place of its id.
const NEW_GATEWAY: &str = "a new gateway";

/// That of a default route.
struct Destination {
    range: &'static str,
    parameter: &'static str,
    of: fn(&Route) -> Option<&str>,
}

const IPV4: Destination = Destination {
    range: "0.0.0.0/0",
    parameter: "DestinationCidrBlock",
    of: |route| route.destination_cidr_block.as_deref(),
};
const IPV6: Destination = Destination {
    range: "::/0",
    parameter: "DestinationIpv6CidrBlock",
    of: |route| route.destination_ipv6_cidr_block.as_deref(),
};

#[derive(Clone, Copy)]
struct Target<'a> {
    parameter: &'static str,
    id: Option<&'a str>,
}

pub(super) fn converge(plan: &mut Plan, seen: &Seen, layout: &Layout) {
    let parts = &seen.parts;
    let internet = Target {
        parameter: "GatewayId",
        id: parts.internet_gateways.id("").or(seen.their_gateway.as_deref()),
    };
    let egress_only = Target {
        parameter: "EgressOnlyInternetGatewayId",
        id: parts.egress_only_gateways.id("").or(seen.their_egress_only.as_deref()),
    };
    for subnet in &layout.subnets {
        let zones = &layout.nat_zones;
        let zone = zones.iter().find(|zone| **zone == subnet.zone).or(zones.first());
        let nat =
            zone.map(|zone| Target { parameter: "NatGatewayId", id: parts.nat_gateways.id(zone) });
        let (ipv4, ipv6) =
            if subnet.is_public() { (Some(internet), internet) } else { (nat, egress_only) };
        route(plan, seen, subnet, &IPV4, ipv4);
        route(plan, seen, subnet, &IPV6, layout.has_ipv6.then_some(ipv6));
    }
    // A subnet gets its table only once that leads somewhere.
    plan.then();
    for name in layout.subnet_names() {
        associate(plan, seen, &name);
    }
    if layout.has_endpoint {
        endpoint(plan, seen, layout);
    }
}

fn route(
    plan: &mut Plan,
    seen: &Seen,
    subnet: &Slot,
    destination: &Destination,
    target: Option<Target>,
) {
    let name = subnet.name();
    let table = seen.parts.route_tables.get(&name);
    let mut routes = table.into_iter().flat_map(|table| &table.object.route_set);
    let current = routes.find(|it| (destination.of)(it) == Some(destination.range)).map(|it| {
        let ids = [&it.nat_gateway_id, &it.gateway_id, &it.egress_only_internet_gateway_id];
        ids.into_iter().find_map(Option::as_deref).unwrap_or("something else")
    });
    let mut request =
        json!({ "RouteTableId": table.map(|it| &it.id), destination.parameter: destination.range });
    let path = pointer::child(&pointer::child("/route", &name), destination.range);
    match target {
        Some(target) => {
            let id = target.id.unwrap_or(NEW_GATEWAY);
            request[target.parameter] = id.into();
            let action = if current.is_some() { "ReplaceRoute" } else { "CreateRoute" };
            plan.change(&path, current, id, EC2.request(action, request));
        }
        // Without our NAT gateways, the default route is the user's to set.
        None if current.is_some_and(|id| seen.parts.nat_gateways.contains_id(id)) => {
            plan.diff.disrupt(format!("the subnet {name} loses its way to the internet"));
            plan.change(&path, current, None::<&str>, EC2.request("DeleteRoute", request));
        }
        None => {}
    }
}

fn associate(plan: &mut Plan, seen: &Seen, name: &str) {
    let (subnet, table) = (seen.parts.subnets.id(name), seen.parts.route_tables.id(name));
    let current = subnet.and_then(|id| seen.associations.get(id));
    let request = match current {
        Some(current) => EC2.request(
            "ReplaceRouteTableAssociation",
            json!({ "AssociationId": current.route_table_association_id, "RouteTableId": table }),
        ),
        None => {
            EC2.request("AssociateRouteTable", json!({ "SubnetId": subnet, "RouteTableId": table }))
        }
    };
    let current_table = current.map(|it| &it.route_table_id);
    plan.change(&pointer::child("/association", name), current_table, table, request);
}

fn endpoint(plan: &mut Plan, seen: &Seen, layout: &Layout) {
    let (tables, names) = (&seen.parts.route_tables, layout.subnet_names());
    let wanted = set(names.iter().filter_map(|name| tables.id(name)));
    let create = json!({
        "VpcId": seen.vpc_id(),
        "ServiceName": format!("com.amazonaws.{}.s3", seen.region),
        "VpcEndpointType": "Gateway",
        "RouteTableId": wanted,
        "ClientToken": TOKEN,
    });
    // An endpoint holds its routes until it is gone.
    plan.await_predecessors(&seen.parts.endpoints, "");
    let Some(endpoint) = plan.ensure(&seen.parts.endpoints, "", &[], create) else { return };
    let present = set(&endpoint.object.route_table_id_set);
    let leaving = tables.surplus(&names).into_iter().map(|(_, table)| &table.id);
    let remove: Vec<_> = leaving.filter(|id| present.contains(*id)).collect();
    let add = except(&wanted, &present);
    let request = json!({ "VpcEndpointId": endpoint.id, "AddRouteTableId": add, "RemoveRouteTableId": remove });
    plan.change("/endpoint/routeTables", remove, add, EC2.request("ModifyVpcEndpoint", request));
}
