//! Each subnet's route table, its default routes, and the S3 endpoint.

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::EC2;
use ekstep_resource::json::{except, items, or, set, sorted, text};
use serde_json::{Value, json};

use super::classes::{EGRESS_ONLY, ENDPOINT, INTERNET, NAT, SUBNETS, TABLES};
use super::layout::{Layout, Subnet};
use crate::drive::TOKEN;
use crate::plan::Plan;

/// A default route, with what a reply and a request call its destination.
struct Destination(&'static str, &'static str, &'static str);
const IPV4: Destination = Destination("0.0.0.0/0", "destinationCidrBlock", "DestinationCidrBlock");
const IPV6: Destination =
    Destination("::/0", "destinationIpv6CidrBlock", "DestinationIpv6CidrBlock");

pub(super) fn converge(plan: &mut Plan, layout: &Layout) {
    let (seen, has_ipv6) = (plan.seen, plan.props["ipv6"] == true);
    // Until a gateway exists, a diff shows this in place of its id.
    let id =
        |gateway: &Value, theirs: &Value| or(&or(&gateway["id"], theirs.clone()), "a new gateway");
    let internet = ("GatewayId", id(INTERNET.get(seen, ""), &seen["theirGateway"]));
    let egress_only =
        ("EgressOnlyInternetGatewayId", id(EGRESS_ONLY.get(seen, ""), &seen["theirEgressOnly"]));
    for subnet in &layout.subnets {
        let zone = layout.nat.iter().find(|zone| **zone == subnet.zone).or(layout.nat.first());
        let nat = zone.map(|zone| ("NatGatewayId", id(NAT.get(seen, zone), &Value::Null)));
        let (four, six) = if subnet.is_public() {
            (Some(&internet), &internet)
        } else {
            (nat.as_ref(), &egress_only)
        };
        route(plan, subnet, &IPV4, four);
        route(plan, subnet, &IPV6, has_ipv6.then_some(six));
    }
    // A subnet gets its table only once that leads somewhere.
    plan.then();
    layout.subnets.iter().for_each(|subnet| associate(plan, &subnet.which()));
    if !layout.endpoint.is_empty() {
        endpoint(plan, layout);
    }
}

fn route(
    plan: &mut Plan,
    subnet: &Subnet,
    destination: &Destination,
    target: Option<&(&str, Value)>,
) {
    let table = TABLES.get(plan.seen, &subnet.which());
    let found = items(&table["routeSet"]).find(|route| route[destination.1] == destination.0);
    let keys = ["natGatewayId", "gatewayId", "egressOnlyInternetGatewayId"];
    let current =
        found.map(|it| keys.iter().find_map(|key| it[key].as_str()).unwrap_or("something else"));
    let mut request = json!({ "RouteTableId": table["id"], destination.2: destination.0 });
    let path = pointer::child(&pointer::child("/route", &subnet.which()), destination.0);
    match target {
        Some((parameter, id)) => {
            request[parameter] = id.clone();
            let action = if found.is_some() { "ReplaceRoute" } else { "CreateRoute" };
            plan.change(&path, &json!(current), id, EC2.request(action, request));
        }
        // Without our NAT gateways, the default route is the user's to set.
        None if NAT.among(plan.seen).any(|(_, gateway)| gateway["id"].as_str() == current) => {
            plan.diff
                .disrupt(format!("the subnet {} loses its way to the internet", subnet.which()));
            plan.change(&path, &json!(current), &Value::Null, EC2.request("DeleteRoute", request));
        }
        None => {}
    }
}

fn associate(plan: &mut Plan, which: &str) {
    let (subnet, table) =
        (&SUBNETS.get(plan.seen, which)["id"], &TABLES.get(plan.seen, which)["id"]);
    let current = &plan.seen["associations"][text(subnet)];
    let request = match current.get("routeTableAssociationId") {
        Some(id) => EC2.request(
            "ReplaceRouteTableAssociation",
            json!({ "AssociationId": id, "RouteTableId": table }),
        ),
        None => {
            EC2.request("AssociateRouteTable", json!({ "SubnetId": subnet, "RouteTableId": table }))
        }
    };
    plan.change(&pointer::child("/association", which), &current["routeTableId"], table, request);
}

fn endpoint(plan: &mut Plan, layout: &Layout) {
    let seen = plan.seen;
    let tables = sorted(
        layout.subnets.iter().map(|it| text(&TABLES.get(seen, &it.which())["id"])).collect(),
    );
    let create = json!({
        "VpcId": seen["vpc"]["id"],
        "ServiceName": format!("com.amazonaws.{}.s3", text(&seen["region"])),
        "VpcEndpointType": "Gateway",
        "RouteTableId": tables,
        "ClientToken": TOKEN,
    });
    let found = plan.ensure(&ENDPOINT, "", &[], create);
    let present = set(&found["routeTableIdSet"]);
    let leaving = plan.surplus(&TABLES, &layout.subnet_names());
    let remove: Vec<_> =
        leaving.iter().map(|(_, it)| text(&it["id"])).filter(|id| present.contains(id)).collect();
    let add = except(&tables, &present);
    if !found.is_null() {
        let request = json!({ "VpcEndpointId": found["id"], "AddRouteTableId": add, "RemoveRouteTableId": remove });
        plan.change(
            "/endpoint/routeTables",
            &json!(remove),
            &json!(add),
            EC2.request("ModifyVpcEndpoint", request),
        );
    }
}
