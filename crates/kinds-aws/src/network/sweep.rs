//! Taking away the parts of a network that a layout does not have.

use ekstep_resource::aws::api::EC2;
use serde_json::json;

use super::layout::Layout;
use super::observe::Seen;
use super::occupants::Occupants;
use crate::ec2::parts::{Part, State, one_if};
use crate::plan::Plan;
use crate::values::set;

/// Each part goes after whatever depends on it. Only what carries our tags goes, and what
/// EKS has left behind.
pub(super) fn sweep(plan: &mut Plan, seen: &Seen, layout: &Layout) {
    let (parts, subnets) = (&seen.parts, layout.subnet_names());
    if let Some(stranger) = &seen.occupants.stranger {
        plan.yield_to(stranger);
    }
    sweep_leftovers(plan, &seen.occupants);
    sweep_endpoints(plan, seen, &[one_if(layout.has_endpoint), layout.services.clone()].concat());
    plan.sweep_groups(&parts.endpoint_groups, &one_if(!layout.services.is_empty()));
    sweep_route_tables(plan, seen, &subnets);
    plan.sweep(&parts.nat_gateways, &layout.nat_zones);
    plan.sweep(&parts.addresses, &layout.nat_zones);
    sweep_internet_gateways(plan, seen, &one_if(layout.has_internet_gateway));
    plan.sweep(&parts.egress_only_gateways, &one_if(layout.has_egress_only_gateway));
    plan.sweep(&parts.subnets, &subnets);
    sweep_ranges(plan, seen, layout);
    plan.sweep(&parts.vpcs, &one_if(layout.has_vpc));
}

/// A security group can go only after the interfaces that have it.
fn sweep_leftovers(plan: &mut Plan, Occupants { interfaces, groups, endpoints, .. }: &Occupants) {
    for Part { id, state, .. } in endpoints {
        if state.is_leaving() {
            plan.wait(id, "deleting");
        } else {
            plan.remove(
                "/leftover",
                id,
                EC2.request("DeleteVpcEndpoints", json!({ "VpcEndpointId": [id] })),
            );
        }
    }
    plan.remove_leftover_interfaces(interfaces);
    for id in groups {
        plan.remove("/leftover", id, EC2.request("DeleteSecurityGroup", json!({ "GroupId": id })));
    }
    plan.then();
}

fn sweep_endpoints(plan: &mut Plan, seen: &Seen, wanted: &[String]) {
    // moto cannot delete an endpoint that gained tables after it was made.
    for (_, endpoint) in seen.parts.endpoints.surplus(wanted) {
        let tables = set(&endpoint.object.route_table_id_set);
        if !tables.is_empty() && endpoint.state == State::Available {
            let request = json!({ "VpcEndpointId": endpoint.id, "RemoveRouteTableId": tables });
            plan.remove("/endpoint", "routes", EC2.request("ModifyVpcEndpoint", request));
        }
    }
    plan.then();
    plan.sweep(&seen.parts.endpoints, wanted);
}

fn sweep_route_tables(plan: &mut Plan, seen: &Seen, wanted: &[String]) {
    for (name, table) in seen.parts.route_tables.surplus(wanted) {
        for association in table.object.association_set.iter().filter(|it| !it.main) {
            let request = json!({ "AssociationId": association.route_table_association_id });
            plan.remove("/association", name, EC2.request("DisassociateRouteTable", request));
        }
    }
    plan.then();
    plan.sweep(&seen.parts.route_tables, wanted);
}

fn sweep_internet_gateways(plan: &mut Plan, seen: &Seen, wanted: &[String]) {
    for (_, gateway) in seen.parts.internet_gateways.surplus(wanted) {
        for attachment in &gateway.object.attachment_set {
            let request = json!({ "InternetGatewayId": gateway.id, "VpcId": attachment.vpc_id });
            let detach = EC2.request("DetachInternetGateway", request);
            plan.remove("/attachment", "internetGateway", detach);
        }
    }
    plan.then();
    plan.sweep(&seen.parts.internet_gateways, wanted);
}

/// A range has no tags, so one of an existing VPC may be another's, and stays.
fn sweep_ranges(plan: &mut Plan, seen: &Seen, layout: &Layout) {
    let own_vpc = seen.parts.vpcs.only().filter(|_| layout.has_vpc);
    let (Some(vpc), Some(wanted)) = (own_vpc, &layout.secondary_ranges) else { return };
    for range in vpc.object.ipv4_ranges() {
        if range.cidr_block != vpc.object.cidr_block && !wanted.contains(&range.cidr_block) {
            let request = json!({ "AssociationId": range.association_id });
            plan.remove(
                "/range",
                &range.cidr_block,
                EC2.request("DisassociateVpcCidrBlock", request),
            );
        }
    }
}
