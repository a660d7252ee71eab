//! The steps to a network.

use ekstep_protocol::unknown;
use ekstep_resource::aws::api::EC2;
use ekstep_resource::error::{Code, Error};
use ipnet::Ipv6Net;
use serde_json::{Value, json};

use super::classes::NatGateway;
use super::layout::{self, Layout, Slot};
use super::model::{HostnameType, Props, Tier};
use super::observe::Seen;
use super::sweep::sweep;
use super::{Network, endpoints, routes};
use crate::ec2::parts::{Object, Part, State};
use crate::ec2::{cidr, cluster_tag, object};
use crate::plan::Plan;
use crate::planned::{Input, earlier};
use crate::values::{set, spelling};
use crate::writes::{STEADY_TOKEN, TOKEN};

/// The prefix of a subnet's IPv6 range, of which Amazon's /56 for a VPC holds 256.
const IPV6_SUBNET_PREFIX: u8 = 64;
const IPV6_SUBNETS: usize = 256;

pub(super) fn converge(plan: &mut Plan, input: &Input<Network>, seen: &Seen) {
    let props = &input.props;
    let layout = Layout::new(props, plan.declared, seen);
    if layout::is_known(plan.declared) {
        require_same_subnets(plan, seen, &layout);
        foresee(plan, seen, &layout);
    }
    for zone in
        set(layout.subnets.iter().map(|slot| &slot.zone)).intersection(&seen.zones_without_eks)
    {
        plan.diff.warn(format!("EKS refuses a cluster that has a subnet in {zone}"));
    }
    require_same_vpc(plan, input, seen);
    vpc(plan, props, seen, &layout);
    plan.then();
    for slot in &layout.subnets {
        subnet(plan, props, seen, slot);
    }
    gateways_and_tables(plan, seen, &layout);
    plan.then();
    attach_internet_gateway(plan, seen, &layout);
    if layout.has_ipv6 {
        ipv6_ranges(plan, seen, &layout);
    }
    plan.then();
    for zone in &layout.nat_zones {
        nat_gateway(plan, earlier(input), seen, &layout, zone);
    }
    plan.then();
    routes::converge(plan, seen, &layout);
    endpoints::converge(plan, seen, &layout);
    plan.then();
    sweep(plan, seen, &layout);
}

/// A subnet cannot move or change its range, and the machines in it cannot do without it.
fn require_same_subnets(plan: &mut Plan, seen: &Seen, layout: &Layout) {
    let subnets = &seen.parts.subnets;
    for (name, old) in subnets.surplus(&layout.subnet_names()) {
        let range = cidr::ipv4(&old.object.cidr_block);
        let clashes = |new: &&Slot| range.is_some_and(|old| cidr::overlaps(old, new.range));
        if let Some(new) = layout.subnets.iter().find(clashes) {
            plan.immutable("/layout", name, new.name());
        } else {
            plan.diff
                .disrupt(format!("the subnet {} will be deleted, once nothing uses it", old.id));
            plan.loses(object(&old.id));
        }
    }
    for new in &layout.subnets {
        if let Some(old) = subnets.get(&new.name()) {
            plan.immutable("/layout", &old.object.availability_zone, &new.zone);
        } else if !seen.zones.is_empty() && !seen.zones.contains(&new.zone) {
            let mut paths = ["/subnets", "/zones", "/zoneCount"].into_iter();
            let path = paths.find(|path| plan.declared.manages(path)).unwrap_or("/cidrBlock");
            let zones = Vec::from_iter(seen.zones.clone()).join(", ");
            return plan.diff.problems.add(path, format!("this region has the zones {zones}"));
        }
    }
}

/// The subnets that stay keep their ids, so what runs in them need not be replaced on a doubt.
fn foresee(plan: &mut Plan, seen: &Seen, layout: &Layout) {
    // Others may have put a NAT address on a list, and AWS does not give it back.
    for (zone, address) in seen.parts.addresses.current() {
        if !layout.nat_zones.iter().any(|it| it == zone) {
            plan.loses(object(&address.id));
        }
    }
    if layout::only_borrows(plan.declared) {
        return;
    }
    let mut slots: Vec<_> = layout.subnets.iter().collect();
    slots.sort_by_key(|slot| slot.range);
    let id = |slot: &&Slot| seen.parts.subnets.id(&slot.name()).map_or_else(unknown, Value::from);
    for tier in [Tier::Public, Tier::Private, Tier::Pod] {
        let ids = slots.iter().filter(|slot| slot.tier == tier).map(id).collect();
        plan.diff.foresee(&format!("{}SubnetIds", spelling(&tier)), ids);
    }
}

fn require_same_vpc(plan: &mut Plan, input: &Input<Network>, seen: &Seen) {
    let (Some(vpc), Some(_)) = (&seen.vpc, &seen.tags) else { return };
    let props = &input.props;
    let is_own = seen.parts.vpcs.only().is_some();
    plan.diff.problems.require(
        !is_own || props.existing_vpc_id.as_ref() != Some(&vpc.id),
        "/existingVpcId",
        "this is the network's own VPC, which a replacement would delete; leave it out",
    );
    plan.immutable("/existingVpcId", (!is_own).then_some(&vpc.id), &props.existing_vpc_id);
    if is_own && plan.declared.manages("/cidrBlock") {
        plan.immutable("/cidrBlock", &vpc.object.cidr_block, props.range());
    }
    let had_ipv6 = input.previous_props.as_ref().is_some_and(|it| it.ipv6 == Some(true));
    if had_ipv6 && vpc.object.ipv6_range().is_some() {
        plan.immutable("/ipv6", true, props.ipv6 == Some(true));
    }
}

fn vpc(plan: &mut Plan, props: &Props, seen: &Seen, layout: &Layout) {
    let id = seen.vpc_id();
    if layout.has_vpc {
        plan.ensure(&seen.parts.vpcs, "", &[], json!({ "CidrBlock": props.range() }));
        plan.then();
        // EC2 takes one of these in a call.
        for (path, parameter, is_on) in [
            ("/enableDnsSupport", "EnableDnsSupport", seen.enable_dns_support),
            ("/enableDnsHostnames", "EnableDnsHostnames", seen.enable_dns_hostnames),
        ] {
            let request = json!({ "VpcId": id, parameter: { "Value": true } });
            plan.change(path, is_on, true, EC2.request("ModifyVpcAttribute", request));
        }
    } else if id.is_none() {
        let message =
            format!("there is no VPC {}", props.existing_vpc_id.as_deref().unwrap_or_default());
        let hint = "check the id, the account and the region";
        return plan.fail(Error::new(Code::NotFound, message).hint(hint));
    }

    let vpc = seen.vpc.as_ref().map(|vpc| &vpc.object);
    let ipv4 = || vpc.into_iter().flat_map(|vpc| vpc.ipv4_ranges());
    let ipv6 = vpc.and_then(|vpc| vpc.ipv6_range());
    for block in set(&props.secondary_cidr_blocks) {
        if ipv4().all(|range| range.cidr_block != block) {
            let request = json!({ "VpcId": id, "CidrBlock": block });
            plan.add("/range", &block, EC2.request("AssociateVpcCidrBlock", request));
        }
    }
    if layout.has_ipv6 && ipv6.is_none() {
        let request = json!({ "VpcId": id, "AmazonProvidedIpv6CidrBlock": true });
        plan.add("/range", "ipv6", EC2.request("AssociateVpcCidrBlock", request));
        plan.unsettle(&["ipv6CidrBlock"]);
    }
    let mut states =
        ipv4().map(|it| &it.cidr_block_state).chain(ipv6.map(|it| &it.ipv6_cidr_block_state));
    if states.any(|state| state.is_associating()) {
        plan.wait("a range", "associating");
    }
    if seen.vpc.as_ref().is_some_and(|vpc| vpc.state == State::Pending) {
        plan.wait("the VPC", "pending");
    }
}

fn subnet(plan: &mut Plan, props: &Props, seen: &Seen, slot: &Slot) {
    // Kubernetes finds the subnets for its load balancers by these tags.
    let role = match slot.tier {
        Tier::Public => Some(("kubernetes.io/role/elb", "1")),
        Tier::Private => Some(("kubernetes.io/role/internal-elb", "1")),
        Tier::Pod => None,
    };
    let cluster = props.cluster_name.as_deref().map(cluster_tag);
    let tags: Vec<_> =
        role.into_iter().chain(cluster.as_deref().map(|tag| (tag, "shared"))).collect();
    let create = json!({
        "VpcId": seen.vpc_id(),
        "CidrBlock": slot.range.to_string(),
        "AvailabilityZone": slot.zone,
    });
    match plan.ensure_with(
        &seen.parts.subnets,
        &slot.name(),
        &tags,
        props.tier_tags.of(slot.tier),
        create,
    ) {
        None => {}
        Some(subnet) if subnet.state == State::Pending => plan.wait(&slot.name(), "pending"),
        Some(Part { id, object: subnet, .. }) => {
            let request =
                json!({ "SubnetId": id, "MapPublicIpOnLaunch": { "Value": slot.is_public() } });
            plan.change(
                &format!("/mapPublicIpOnLaunch/{id}"),
                subnet.map_public_ip_on_launch,
                slot.is_public(),
                EC2.request("ModifySubnetAttribute", request),
            );
            if plan.declared.manages("/hostnameType") {
                let usual = spelling(&HostnameType::IpName);
                let wanted = props.hostname_type.as_ref().map_or(usual.clone(), spelling);
                let observed = &subnet.private_dns_name_options_on_launch.hostname_type;
                let request = json!({ "SubnetId": id, "PrivateDnsHostnameTypeOnLaunch": wanted });
                let request = EC2.request("ModifySubnetAttribute", request);
                plan.change(
                    &format!("/hostnameType/{id}"),
                    observed.as_ref().unwrap_or(&usual),
                    wanted,
                    request,
                );
            }
        }
    }
}

fn gateways_and_tables(plan: &mut Plan, seen: &Seen, layout: &Layout) {
    let parts = &seen.parts;
    let in_vpc = json!({ "VpcId": seen.vpc_id(), "ClientToken": TOKEN });
    if layout.has_internet_gateway {
        plan.ensure(&parts.internet_gateways, "", &[], json!({}));
    }
    if layout.has_egress_only_gateway {
        plan.ensure(&parts.egress_only_gateways, "", &[], in_vpc.clone());
    }
    for zone in &layout.nat_zones {
        plan.ensure(&parts.addresses, zone, &[], json!({ "Domain": "vpc" }));
    }
    for name in layout.subnet_names() {
        plan.ensure(&parts.route_tables, &name, &[], in_vpc.clone());
    }
}

fn attach_internet_gateway(plan: &mut Plan, seen: &Seen, layout: &Layout) {
    let gateway = seen.parts.internet_gateways.only();
    if layout.has_internet_gateway && gateway.is_none_or(|it| it.object.attachment_set.is_empty()) {
        let attach =
            json!({ "InternetGatewayId": gateway.map(|it| &it.id), "VpcId": seen.vpc_id() });
        plan.add("/attachment", "internetGateway", EC2.request("AttachInternetGateway", attach));
    }
}

fn ipv6_ranges(plan: &mut Plan, seen: &Seen, layout: &Layout) {
    let of_vpc = seen.vpc.as_ref().and_then(|vpc| vpc.object.ipv6_range());
    let blocks = of_vpc.and_then(|it| {
        it.ipv6_cidr_block.parse::<Ipv6Net>().ok()?.subnets(IPV6_SUBNET_PREFIX).ok()
    });
    let blocks = blocks.into_iter().flatten().take(IPV6_SUBNETS).map(|block| block.to_string());
    let mut free = blocks.filter(|block| !seen.ipv6_taken.contains(block));
    for name in layout.subnet_names() {
        let subnet = seen.parts.subnets.get(&name);
        match subnet.and_then(|it| Some((it, it.object.ipv6_range()?))) {
            None => {
                let request =
                    json!({ "SubnetId": subnet.map(|it| &it.id), "Ipv6CidrBlock": free.next() });
                plan.add("/ipv6Range", &name, EC2.request("AssociateSubnetCidrBlock", request));
            }
            Some((_, range)) if range.ipv6_cidr_block_state.is_associating() => {
                plan.wait(&name, "associating")
            }
            Some((Part { id, object: subnet, .. }, _)) => {
                let request =
                    json!({ "SubnetId": id, "AssignIpv6AddressOnCreation": { "Value": true } });
                plan.change(
                    &format!("/assignIpv6AddressOnCreation/{id}"),
                    subnet.assign_ipv6_address_on_creation,
                    true,
                    EC2.request("ModifySubnetAttribute", request),
                );
            }
        }
    }
}

fn nat_gateway(plan: &mut Plan, earlier: Option<&Seen>, seen: &Seen, layout: &Layout, zone: &str) {
    let gateways = &seen.parts.nat_gateways;
    if gateways.get(zone).is_none() {
        if let Some(failed) = new_failure(earlier, seen)
            && plan.progress.has_sent(NatGateway::CLASS.create)
        {
            let message = format!("the NAT gateway in {zone} failed: {}", failed.failure_message);
            let hint = "remove the cause, then run again";
            return plan.fail(Error::new(Code::CreateFailed, message).hint(hint));
        }
        // Its predecessor must have let go of the address.
        if gateways.all().any(|it| it.state == State::Deleting) {
            plan.unsettle(NatGateway::CLASS.shows);
            return plan.wait("a NAT gateway", "deleting");
        }
    }
    let address = seen.parts.addresses.get(zone);
    if let Some(Part { object: address, .. }) = address
        && address.network_interface_id.as_ref().is_some_and(|id| seen.dead_interfaces.contains(id))
    {
        let request = json!({ "AssociationId": address.association_id });
        plan.send(zone, EC2.request("DisassociateAddress", request));
        plan.then();
    }
    let public = layout.subnets.iter().find(|it| it.is_public() && it.zone == zone);
    let create = json!({
        "SubnetId": public.and_then(|slot| seen.parts.subnets.id(&slot.name())),
        "AllocationId": address.map(|it| &it.id),
        "ClientToken": STEADY_TOKEN,
    });
    if plan.ensure(gateways, zone, &[], create).is_some_and(|it| it.state == State::Pending) {
        plan.wait(&format!("the NAT gateway in {zone}"), "pending");
    }
}

/// A gateway that had failed when this call began is no reason not to try again.
fn new_failure<'a>(earlier: Option<&Seen>, seen: &'a Seen) -> Option<&'a NatGateway> {
    let before = earlier.into_iter().flat_map(|seen| seen.parts.nat_gateways.all());
    let old = set(before.filter(|it| it.state == State::Failed).map(|it| &it.id));
    let mut gateways = seen.parts.nat_gateways.all();
    gateways.find(|it| it.state == State::Failed && !old.contains(&it.id)).map(|it| &it.object)
}
