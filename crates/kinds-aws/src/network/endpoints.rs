//! The interface endpoints, through which a private network reaches AWS's services.

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::EC2;
use serde_json::json;

use super::layout::{Layout, Slot};
use super::model::{Props, Tier};
use super::observe::Seen;
use crate::ec2::firewall::{Direction, Grant};
use crate::ec2::parts::State;
use crate::plan::Plan;
use crate::values::{Set, except, set};
use crate::writes::TOKEN;

const HTTPS_PORT: i64 = 443;

/// What the full names of most of a region's services start with.
fn usual_prefix(seen: &Seen) -> String {
    format!("com.amazonaws.{}.", seen.region)
}

/// Each by its short name if it has one, so that both spellings mean the same endpoint.
pub(super) fn services(props: &Props, seen: &Seen) -> Vec<String> {
    let prefix = usual_prefix(seen);
    let names = props.interface_endpoints.iter().map(|it| it.strip_prefix(&prefix).unwrap_or(it));
    Vec::from_iter(set(names))
}

pub(super) fn converge(plan: &mut Plan, seen: &Seen, layout: &Layout) {
    if layout.services.is_empty() {
        return;
    }
    security_group(plan, seen);
    plan.then();
    let subnets = set(homes(layout).iter().filter_map(|slot| seen.parts.subnets.id(&slot.name())));
    for service in &layout.services {
        endpoint(plan, seen, service, &subnets);
    }
}

/// An endpoint can be in one subnet of each zone. A private one serves best.
fn homes(layout: &Layout) -> Vec<&Slot> {
    let mut slots: Vec<_> = layout.subnets.iter().collect();
    slots
        .sort_by_key(|slot| (&slot.zone, slot.tier != Tier::Private, slot.is_public(), slot.range));
    slots.dedup_by_key(|slot| &slot.zone);
    slots
}

/// It lets in HTTPS from the whole VPC.
fn security_group(plan: &mut Plan, seen: &Seen) {
    let create = json!({
        "VpcId": seen.vpc_id(),
        "GroupName": format!("{} endpoints", plan.name),
        "GroupDescription": "HTTPS to the interface endpoints",
    });
    let group = plan.ensure(&seen.parts.endpoint_groups, "", &[], create);
    plan.then();
    let ranges = seen.vpc.iter().flat_map(|vpc| vpc.object.ipv4_ranges());
    let https = |range: &str| Grant::new("tcp", Some(HTTPS_PORT), Some(HTTPS_PORT), range);
    let grants: Vec<_> = ranges.map(|range| https(&range.cidr_block)).collect();
    plan.allow("endpoints", group, Direction::Ingress, &grants);
}

fn endpoint(plan: &mut Plan, seen: &Seen, service: &str, subnets: &Set) {
    let is_in_full = service.contains(".amazonaws.");
    let name = if is_in_full { service.into() } else { usual_prefix(seen) + service };
    let create = json!({
        "VpcId": seen.vpc_id(),
        "ServiceName": name,
        "VpcEndpointType": "Interface",
        "SubnetId": subnets,
        "SecurityGroupId": [seen.parts.endpoint_groups.id("")],
        "PrivateDnsEnabled": true,
        "ClientToken": TOKEN,
    });
    // An endpoint holds the service's private DNS name until it is gone.
    plan.await_predecessors(&seen.parts.endpoints, service);
    let Some(endpoint) = plan.ensure(&seen.parts.endpoints, service, &[], create) else { return };
    if endpoint.state == State::Pending {
        return plan.wait(&format!("the endpoint of {service}"), "pending");
    }
    let present = set(&endpoint.object.subnet_id_set);
    let (add, remove) = (except(subnets, &present), except(&present, subnets));
    let request =
        json!({ "VpcEndpointId": endpoint.id, "AddSubnetId": add, "RemoveSubnetId": remove });
    let path = pointer::child("/endpointSubnets", service);
    plan.change(&path, remove, add, EC2.request("ModifyVpcEndpoint", request));
}
