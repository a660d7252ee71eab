//! The steps to a network, and the steps that take away what is not wanted.

use ekstep_protocol::unknown;
use ekstep_resource::aws::api::EC2;
use ekstep_resource::error::{Code, Error};
use ekstep_resource::json::{items, or, set, text};
use serde_json::{Value, json};

use super::classes::{ADDRESSES, EGRESS_ONLY, ENDPOINT, INTERNET, NAT, SUBNETS, TABLES, VPC};
use super::layout::{DEFAULT_RANGE, Layout, Subnet, only_borrows};
use super::observe::{DNS, ipv6_range, range_state, ranges};
use super::{occupants, routes};
use crate::drive::{STEADY_TOKEN, TOKEN};
use crate::ec2::cidr::{Cidr, v6_blocks};
use crate::ec2::cluster_tag;
use crate::plan::Plan;

pub(super) fn converge(plan: &mut Plan) {
    let layout = Layout::new(plan.props, plan.seen);
    require_same_layout(plan, &layout);
    foresee_subnets(plan, &layout);
    vpc(plan);
    plan.then();
    layout.subnets.iter().for_each(|wanted| subnet(plan, wanted));
    let inside = json!({ "VpcId": plan.seen["vpc"]["id"], "ClientToken": TOKEN });
    layout.internet.iter().for_each(|_| _ = plan.ensure(&INTERNET, "", &[], json!({})));
    layout.egress_only.iter().for_each(|_| _ = plan.ensure(&EGRESS_ONLY, "", &[], inside.clone()));
    layout
        .nat
        .iter()
        .for_each(|zone| _ = plan.ensure(&ADDRESSES, zone, &[], json!({ "Domain": "vpc" })));
    layout
        .subnet_names()
        .iter()
        .for_each(|which| _ = plan.ensure(&TABLES, which, &[], inside.clone()));
    plan.then();
    let gateway = INTERNET.get(plan.seen, "");
    if !layout.internet.is_empty() && items(&gateway["attachmentSet"]).len() == 0 {
        let attach = json!({ "InternetGatewayId": gateway["id"], "VpcId": plan.seen["vpc"]["id"] });
        plan.add("/attachment", "internetGateway", EC2.request("AttachInternetGateway", attach));
    }
    ipv6(plan, &layout);
    plan.then();
    layout.nat.iter().for_each(|zone| nat(plan, &layout, zone));
    plan.then();
    routes::converge(plan, &layout);
    plan.then();
    sweep(plan, &layout);
}

/// A subnet cannot move or change its range, and the machines in it cannot do without it.
fn require_same_layout(plan: &mut Plan, layout: &Layout) {
    let (props, seen) = (plan.props, plan.seen);
    let path = ["/subnets", "/zones", "/zoneCount"]
        .into_iter()
        .find(|path| plan.manages(path))
        .unwrap_or("/cidrBlock");
    let mut moved = Vec::new();
    for (which, old) in plan.surplus(&SUBNETS, &layout.subnet_names()) {
        let clashes = |new: &&Subnet| {
            Cidr::parse(text(&old["cidrBlock"])).is_some_and(|old| old.overlaps(new.cidr))
        };
        match layout.subnets.iter().find(clashes) {
            Some(new) => moved.push((which.to_owned(), new.which())),
            None => plan.diff.disrupt(format!(
                "the subnet {} will be deleted, once nothing uses it",
                text(&old["id"])
            )),
        }
    }
    for new in &layout.subnets {
        let zone = SUBNETS.get(seen, &new.which())["availabilityZone"].as_str();
        moved.extend(
            zone.filter(|zone| *zone != new.zone).map(|zone| (zone.into(), new.zone.clone())),
        );
        let offered = set(&seen["zones"]);
        if zone.is_none() && !offered.is_empty() && !offered.contains(&&*new.zone) {
            plan.diff
                .problems
                .add(path, format!("this region has the zones {}", offered.join(", ")));
            break;
        }
    }
    if let Some((old, new)) = moved.first().filter(|_| !plan.input.unknown.touches(path)) {
        plan.fixed("/layout", &json!(old), &json!(new));
    }
    if seen["tags"].is_null() || seen["vpc"].is_null() {
        return;
    }
    let own = VPC.get(seen, "");
    plan.diff.problems.require(
        own.is_null() || own["id"] != props["existingVpcId"],
        "/existingVpcId",
        "this is the network's own VPC, which a replacement would delete; leave it out",
    );
    plan.fixed(
        "/existingVpcId",
        if own.is_null() { &seen["vpc"]["id"] } else { &Value::Null },
        &props["existingVpcId"],
    );
    if !own.is_null() && plan.manages("/cidrBlock") {
        plan.fixed("/cidrBlock", &own["cidrBlock"], &or(&props["cidrBlock"], DEFAULT_RANGE));
    }
    if plan.input.previous_props["ipv6"] == true && !ipv6_range(&seen["vpc"]).is_null() {
        plan.fixed("/ipv6", &json!(true), &or(&props["ipv6"], false));
    }
}

/// The subnets that stay keep their ids, so what runs in them need not be replaced on a doubt.
fn foresee_subnets(plan: &mut Plan, layout: &Layout) {
    let deciding = ["/cidrBlock", "/existingVpcId", "/subnets", "/zoneCount", "/zones"];
    if only_borrows(plan.props) || deciding.iter().any(|path| plan.input.unknown.touches(path)) {
        return;
    }
    let mut subnets: Vec<_> = layout.subnets.iter().collect();
    subnets.sort_unstable_by_key(|subnet| subnet.cidr.start);
    for tier in ["public", "private", "pod"] {
        let id = |it: &&Subnet| or(&SUBNETS.get(plan.seen, &it.which())["id"], unknown());
        let ids = subnets.iter().filter(|it| it.tier == tier).map(id).collect();
        plan.diff.foresee(&format!("{tier}SubnetIds"), ids);
    }
}

fn vpc(plan: &mut Plan) {
    let (props, seen, vpc) = (plan.props, plan.seen, &plan.seen["vpc"]);
    if props["existingVpcId"].is_null() {
        plan.ensure(&VPC, "", &[], json!({ "CidrBlock": or(&props["cidrBlock"], DEFAULT_RANGE) }));
        plan.then();
        // EC2 takes one of these in a call.
        for (name, parameter) in DNS {
            let request = EC2.request(
                "ModifyVpcAttribute",
                json!({ "VpcId": vpc["id"], parameter: { "Value": true } }),
            );
            plan.change(&format!("/{name}"), &json!(seen[name] == "true"), &json!(true), request);
        }
    } else if vpc.is_null() {
        let message = format!("there is no VPC {}", text(&props["existingVpcId"]));
        return plan.fail(
            Error::new(Code::NotFound, message).hint("check the id, the account and the region"),
        );
    }
    let present = || ranges(vpc, "cidrBlockAssociationSet");
    for block in set(&props["secondaryCidrBlocks"])
        .into_iter()
        .filter(|block| present().all(|it| it["cidrBlock"] != *block))
    {
        plan.add(
            "/range",
            block,
            EC2.request("AssociateVpcCidrBlock", json!({ "VpcId": vpc["id"], "CidrBlock": block })),
        );
    }
    if props["ipv6"] == true && ipv6_range(vpc).is_null() {
        let request = json!({ "VpcId": vpc["id"], "AmazonProvidedIpv6CidrBlock": true });
        plan.add("/range", "ipv6", EC2.request("AssociateVpcCidrBlock", request));
        plan.unsettle(&["ipv6CidrBlock"]);
    }
    if present().chain([ipv6_range(vpc)]).any(|range| range_state(range) == "associating") {
        plan.wait("a range", "associating");
    }
    if vpc["state"] == "pending" {
        plan.wait("the VPC", "pending");
    }
}

fn subnet(plan: &mut Plan, wanted: &Subnet) {
    let (which, cluster) = (wanted.which(), cluster_tag(&plan.props["clusterName"]));
    let role = match wanted.tier.as_str() {
        "public" => Some(("kubernetes.io/role/elb", "1")),
        "private" => Some(("kubernetes.io/role/internal-elb", "1")),
        _ => None,
    };
    let tags: Vec<_> =
        role.into_iter().chain(cluster.as_deref().map(|tag| (tag, "shared"))).collect();
    let create = json!({ "VpcId": plan.seen["vpc"]["id"], "CidrBlock": wanted.cidr.to_string(), "AvailabilityZone": wanted.zone });
    let found = plan.ensure(&SUBNETS, &which, &tags, create);
    match text(&found["state"]) {
        "" => {}
        "pending" => plan.wait(&which, "pending"),
        _ => {
            switch(plan, found, ("mapPublicIpOnLaunch", "MapPublicIpOnLaunch"), wanted.is_public())
        }
    }
}

fn switch(plan: &mut Plan, subnet: &Value, (name, parameter): (&str, &str), wanted: bool) {
    let request = EC2.request(
        "ModifySubnetAttribute",
        json!({ "SubnetId": subnet["id"], parameter: { "Value": wanted } }),
    );
    plan.change(
        &format!("/{name}/{}", text(&subnet["id"])),
        &json!(subnet[name] == "true"),
        &json!(wanted),
        request,
    );
}

fn ipv6(plan: &mut Plan, layout: &Layout) {
    let seen = plan.seen;
    let is_free = |block: &String| !set(&seen["ipv6Taken"]).contains(&&**block);
    let mut free = v6_blocks(text(&ipv6_range(&seen["vpc"])["ipv6CidrBlock"])).filter(is_free);
    for which in layout.subnet_names().iter().filter(|_| plan.props["ipv6"] == true) {
        let subnet = SUBNETS.get(seen, which);
        match range_state(ipv6_range(subnet)) {
            "" => {
                let request = json!({ "SubnetId": subnet["id"], "Ipv6CidrBlock": free.next() });
                plan.add("/ipv6Range", which, EC2.request("AssociateSubnetCidrBlock", request));
            }
            "associated" => switch(
                plan,
                subnet,
                ("assignIpv6AddressOnCreation", "AssignIpv6AddressOnCreation"),
                true,
            ),
            other => plan.wait(which, other),
        }
    }
}

fn nat(plan: &mut Plan, layout: &Layout, zone: &str) {
    let seen = plan.seen;
    let (address, mut failed) = (
        ADDRESSES.get(seen, zone),
        NAT.among(seen).map(|(_, it)| it).filter(|it| it["state"] == "failed"),
    );
    // One that was there when this call began is an old failure, and no reason not to try.
    let is_new = |it: &&Value| {
        NAT.among(crate::site::seen(&plan.input.attributes))
            .all(|(_, old)| old["id"] != it["id"] || old["state"] != "failed")
    };
    if let Some(gateway) =
        failed.find(is_new).filter(|_| NAT.get(seen, zone).is_null() && plan.has_sent(NAT.create))
    {
        let message =
            format!("the NAT gateway in {zone} failed: {}", text(&gateway["failureMessage"]));
        return plan.fail(
            Error::new(Code::CreateFailed, message).hint("remove the cause, then run again"),
        );
    }
    // Its predecessor must have let go of the address.
    if NAT.get(seen, zone).is_null() && NAT.among(seen).any(|(_, it)| it["state"] == "deleting") {
        plan.unsettle(NAT.shows);
        return plan.wait("a NAT gateway", "deleting");
    }
    if set(&seen["deadInterfaces"]).contains(&text(&address["networkInterfaceId"])) {
        plan.send(
            zone,
            EC2.request(
                "DisassociateAddress",
                json!({ "AssociationId": address["associationId"] }),
            ),
        );
        plan.then();
    }
    let public =
        layout.subnets.iter().find(|it| it.is_public() && it.zone == zone).map(Subnet::which);
    let subnet = SUBNETS.get(seen, &public.unwrap_or_default());
    let create = json!({ "SubnetId": subnet["id"], "AllocationId": address["id"], "ClientToken": STEADY_TOKEN });
    if plan.ensure(&NAT, zone, &[], create)["state"] == "pending" {
        plan.wait(&format!("the NAT gateway in {zone}"), "pending");
    }
}

/// Takes away the parts that `layout` does not have, each after whatever depends on it. Only what
/// carries our tags goes.
pub(super) fn sweep(plan: &mut Plan, layout: &Layout) {
    let (seen, subnets) = (plan.seen, layout.subnet_names());
    occupants::wait(plan);
    // moto cannot delete an endpoint that gained tables after it was made.
    for (_, endpoint) in plan.surplus(&ENDPOINT, &layout.endpoint) {
        let tables = set(&endpoint["routeTableIdSet"]);
        if !tables.is_empty() && endpoint["state"] == "available" {
            let request = json!({ "VpcEndpointId": endpoint["id"], "RemoveRouteTableId": tables });
            plan.drop("/endpoint", "routes", EC2.request("ModifyVpcEndpoint", request));
        }
    }
    plan.then();
    plan.sweep(&ENDPOINT, &layout.endpoint);
    for (which, table) in plan.surplus(&TABLES, &subnets) {
        for association in items(&table["associationSet"]).filter(|it| it["main"] != "true") {
            let request = json!({ "AssociationId": association["routeTableAssociationId"] });
            plan.drop("/association", which, EC2.request("DisassociateRouteTable", request));
        }
    }
    plan.then();
    plan.sweep(&TABLES, &subnets);
    plan.sweep(&NAT, &layout.nat);
    plan.sweep(&ADDRESSES, &layout.nat);
    for (_, gateway) in plan.surplus(&INTERNET, &layout.internet) {
        for attachment in items(&gateway["attachmentSet"]) {
            let request =
                json!({ "InternetGatewayId": gateway["id"], "VpcId": attachment["vpcId"] });
            plan.drop(
                "/attachment",
                "internetGateway",
                EC2.request("DetachInternetGateway", request),
            );
        }
    }
    plan.then();
    plan.sweep(&INTERNET, &layout.internet);
    plan.sweep(&EGRESS_ONLY, &layout.egress_only);
    plan.sweep(&SUBNETS, &subnets);
    // A range has no tags, so one of an existing VPC may be another's, and stays.
    let (vpc, declared) = (VPC.get(seen, ""), set(&plan.props["secondaryCidrBlocks"]));
    for range in ranges(vpc, "cidrBlockAssociationSet").filter(|_| !layout.vpc.is_empty()) {
        let block = text(&range["cidrBlock"]);
        if vpc["cidrBlock"] != block
            && !declared.contains(&block)
            && plan.manages("/secondaryCidrBlocks")
        {
            let request = json!({ "AssociationId": range["associationId"] });
            plan.drop("/range", block, EC2.request("DisassociateVpcCidrBlock", request));
        }
    }
    plan.sweep(&VPC, &layout.vpc);
}
