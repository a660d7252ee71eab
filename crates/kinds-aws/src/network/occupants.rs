//! What still lives in the subnets that are about to go, or in the VPC.
//!
//! AWS refuses to delete such a subnet, but by then its routes and gateways would be gone, and
//! with them its machines' way out. So nothing is taken away until it is empty. What EKS is known
//! to leave behind does not count, and is removed first.

use ekstep_machine::Io;
use ekstep_resource::aws::unless_forbidden;
use ekstep_resource::error::Result;
use ekstep_resource::operation::Verb;
use serde::Deserialize;

use super::Network;
use super::classes::{Endpoint, NatGateway, Subnet};
use super::layout::Layout;
use super::observe::Seen;
use crate::ec2::interfaces::{self, Interface, Occupant, has_no_cluster};
use crate::ec2::parts::{self, Object, Part, State};
use crate::ec2::{Filter, filtered};
use crate::plan::Declared;
use crate::planned::Context;
use crate::reply::{Read, TagList};
use crate::values::{Set, set};

/// On what GuardDuty adds to a VPC that has had a cluster.
const GUARD_DUTY_TAG: &str = "GuardDutyManaged";

#[derive(Clone, Default)]
pub(crate) struct Occupants {
    /// The first thing that is in the way and is not ours to remove.
    pub stranger: Option<Occupant>,
    /// The rest are what EKS has left behind, by id.
    pub interfaces: Vec<String>,
    pub groups: Vec<String>,
    pub endpoints: Vec<Part<Endpoint>>,
}

/// Only a call that may delete something looks.
pub(super) async fn find(
    cx: &Context<'_, Network>,
    vpc_id: &str,
    seen: &Seen,
) -> Result<Occupants> {
    let wanted = match cx.call.verb {
        Verb::Reconcile => {
            Layout::new(&cx.input.props, Declared::of(&cx.input.json), seen).subnet_names()
        }
        Verb::Delete => Vec::new(),
        _ => return Ok(Occupants::default()),
    };
    let (io, parts) = (cx.io, &seen.parts);
    let mut found = Findings::default();
    for (_, table) in parts.route_tables.surplus(&wanted) {
        let users = table.object.association_set.iter().filter_map(|it| it.subnet_id.as_ref());
        let theirs = users.filter(|id| !parts.subnets.contains_id(id));
        found.strangers.extend(theirs.map(|id| Occupant::new(&table.id, id, "")));
    }
    if cx.call.verb == Verb::Delete && parts.vpcs.only().is_some() {
        found.add_those_of_the_vpc(io, vpc_id, seen).await?;
    }
    let leaving: Vec<_> =
        parts.subnets.surplus(&wanted).iter().map(|(_, it)| it.id.as_str()).collect();
    if !leaving.is_empty() {
        found.add_interfaces(io, vpc_id, seen, &leaving).await?;
    }
    let Findings { mut strangers, of_eks, removable } = found;
    if strangers.is_empty() && !of_eks.is_empty() && !has_no_cluster(io, vpc_id).await? {
        strangers = of_eks;
    }
    Ok(Occupants { stranger: strangers.into_iter().next(), ..removable })
}

#[derive(Default)]
struct Findings {
    strangers: Vec<Occupant>,
    /// What is in `removable`. It is a stranger too while the VPC has a cluster.
    of_eks: Vec<Occupant>,
    removable: Occupants,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    group_id: String,
    group_name: String,
    group_description: String,
    tag_set: TagList,
}

impl Group {
    /// Only AWS can set a tag that starts with `aws:`.
    fn is_of_eks(&self) -> bool {
        let is = |name: &str, tag: &str| {
            self.group_name.starts_with(name) && self.tag_set.0.contains_key(tag)
        };
        is("eks-cluster-sg-", "aws:eks:cluster-name")
            || is("GuardDutyManagedSecurityGroup-", GUARD_DUTY_TAG)
    }
}

impl Findings {
    /// Notes something in the way, and says whether EKS has left it.
    fn add(&mut self, occupant: Occupant, is_of_eks: bool) -> bool {
        if is_of_eks { &mut self.of_eks } else { &mut self.strangers }.push(occupant);
        is_of_eks
    }

    async fn add_those_of_the_vpc(&mut self, io: &Io, vpc_id: &str, seen: &Seen) -> Result<()> {
        let in_vpc: [Filter; 1] = [("vpc-id", &[vpc_id])];
        let ours = set(seen.parts.ids());
        for subnet in parts::find::<Subnet>(io, &in_vpc).await? {
            if !ours.contains(&subnet.id) {
                self.add(Occupant::new(vpc_id, &subnet.id, subnet.tag("Name")), false);
            }
        }
        for endpoint in parts::find::<Endpoint>(io, &in_vpc).await? {
            let service = &endpoint.object.service_name;
            let is_of_eks =
                service.ends_with(".guardduty-data") && endpoint.tag(GUARD_DUTY_TAG) == "true";
            if !ours.contains(&endpoint.id)
                && self.add(Occupant::new(vpc_id, &endpoint.id, service), is_of_eks)
            {
                self.removable.endpoints.push(endpoint);
            }
        }
        let groups = filtered("DescribeSecurityGroups", &in_vpc);
        let groups = unless_forbidden(groups.read_all::<Group>(io, "securityGroupInfo").await)?;
        // The default group goes with the VPC.
        for group in groups.into_iter().flatten().filter(|it| it.group_name != "default") {
            let description = format!("{}: {}", group.group_name, group.group_description);
            let occupant = Occupant::new(vpc_id, &group.group_id, &description);
            if !ours.contains(&group.group_id) && self.add(occupant, group.is_of_eks()) {
                self.removable.groups.push(group.group_id);
            }
        }
        Ok(())
    }

    /// Those that would outlast the network's own gateways and endpoints.
    async fn add_interfaces(
        &mut self,
        io: &Io,
        vpc_id: &str,
        seen: &Seen,
        leaving: &[&str],
    ) -> Result<()> {
        let all = interfaces::find(io, ("subnet-id", leaving)).await?;
        let goes_too =
            |id: &str, state| state == State::Deleted || seen.parts.nat_gateways.contains_id(id);
        let mut excused = gateway_interfaces(io, vpc_id, &goes_too).await?;
        let endpoints = seen.parts.endpoints.all().chain(&self.removable.endpoints);
        excused.extend(endpoints.flat_map(|it| it.object.network_interface_id_set.clone()));
        let ended = ended_instances(io, leaving).await?;
        for interface in all {
            let Interface { network_interface_id: id, attachment, subnet_id, .. } = &interface;
            let stays = !excused.contains(id)
                && attachment.instance_id.iter().all(|it| !ended.contains(it));
            if stays && self.add(interface.occupying(subnet_id), interface.is_of_eks()) {
                self.removable.interfaces.push(id.clone());
            }
        }
        Ok(())
    }
}

/// moto keeps the interfaces of a scaling group's terminated instances.
async fn ended_instances(io: &Io, subnets: &[&str]) -> Result<Set> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reservation {
        instances_set: Vec<interfaces::Attachment>,
    }
    let ended: [Filter; 2] = [("subnet-id", subnets), ("instance-state-name", &["terminated"])];
    let ended: Vec<Reservation> =
        filtered("DescribeInstances", &ended).read_all(io, "reservationSet").await?;
    Ok(set(ended.into_iter().flat_map(|it| it.instances_set).filter_map(|it| it.instance_id)))
}

/// The interfaces of those NAT gateways of a VPC, deleted ones included, whose id and state match.
pub(super) async fn gateway_interfaces(
    io: &Io,
    vpc_id: &str,
    matches: &dyn Fn(&str, State) -> bool,
) -> Result<Set> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Gateway {
        nat_gateway_id: String,
        state: State,
        nat_gateway_address_set: Vec<Interface>,
    }
    let request = filtered(NatGateway::CLASS.describe, &[("vpc-id", &[vpc_id])]);
    let mut gateways: Vec<Gateway> = request.read_all(io, NatGateway::CLASS.list).await?;
    gateways.retain(|it| matches(&it.nat_gateway_id, it.state));
    let interfaces = gateways.into_iter().flat_map(|it| it.nat_gateway_address_set);
    Ok(set(interfaces.map(|it| it.network_interface_id)))
}
