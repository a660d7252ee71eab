//! What still lives in the subnets that are about to go.
//!
//! AWS refuses to delete such a subnet, but by then its routes and gateways would be gone, and
//! with them its machines' way out. So nothing is taken away until it is empty.

use ekstep_machine::Io;
use ekstep_resource::error::Result;
use ekstep_resource::operation::Verb;
use serde::Deserialize;

use super::Network;
use super::classes::{NatGateway, Subnet};
use super::layout::Layout;
use super::observe::Seen;
use crate::ec2::parts::{self, Object, State};
use crate::ec2::{Filter, filtered};
use crate::plan::Declared;
use crate::planned::Context;
use crate::reply::Read;
use crate::values::{Set, set};

#[derive(Clone)]
pub(crate) struct Occupant {
    /// The id of a part that is to go.
    pub part: String,
    /// The id of one thing that uses it.
    pub user: String,
}

/// Only a call that may delete something looks.
pub(super) async fn find(
    cx: &Context<'_, Network>,
    vpc_id: &str,
    seen: &Seen,
) -> Result<Option<Occupant>> {
    let wanted = match cx.call.verb {
        Verb::Reconcile => {
            Layout::new(&cx.input.props, Declared::of(&cx.input.json), seen).subnet_names()
        }
        Verb::Delete => Vec::new(),
        _ => return Ok(None),
    };
    let parts = &seen.parts;
    for (_, table) in parts.route_tables.surplus(&wanted) {
        let mut users = table.object.association_set.iter().filter_map(|it| it.subnet_id.clone());
        if let Some(user) = users.find(|id| !parts.subnets.contains_id(id)) {
            return Ok(Some(Occupant { part: table.id.clone(), user }));
        }
    }
    if cx.call.verb == Verb::Delete && parts.vpcs.only().is_some() {
        let subnets = parts::find::<Subnet>(cx.io, &[("vpc-id", &[vpc_id])]).await?;
        if let Some(theirs) = subnets.into_iter().find(|it| !parts.subnets.contains_id(&it.id)) {
            return Ok(Some(Occupant { part: vpc_id.into(), user: theirs.id }));
        }
    }
    let leaving: Vec<_> =
        parts.subnets.surplus(&wanted).iter().map(|(_, it)| it.id.as_str()).collect();
    if leaving.is_empty() {
        return Ok(None);
    }
    find_interface(cx.io, vpc_id, seen, &leaving).await
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Interface {
    network_interface_id: String,
    subnet_id: String,
    attachment: InstanceId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InstanceId {
    instance_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reservation {
    instances_set: Vec<InstanceId>,
}

/// Any that would outlast the network's own gateways.
async fn find_interface(
    io: &Io,
    vpc_id: &str,
    seen: &Seen,
    leaving: &[&str],
) -> Result<Option<Occupant>> {
    let interfaces = filtered("DescribeNetworkInterfaces", &[("subnet-id", leaving)]);
    let interfaces: Vec<Interface> = interfaces.read_all(io, "networkInterfaceSet").await?;
    let goes_too =
        |id: &str, state| state == State::Deleted || seen.parts.nat_gateways.contains_id(id);
    let excused = gateway_interfaces(io, vpc_id, &goes_too).await?;
    // moto keeps the interfaces of a scaling group's terminated instances.
    let ended: [Filter; 2] = [("subnet-id", leaving), ("instance-state-name", &["terminated"])];
    let ended: Vec<Reservation> =
        filtered("DescribeInstances", &ended).read_all(io, "reservationSet").await?;
    let ended = set(ended.iter().flat_map(|it| &it.instances_set).map(|it| &it.instance_id));
    let first = interfaces.into_iter().find(|it| {
        !excused.contains(&it.network_interface_id) && !ended.contains(&it.attachment.instance_id)
    });
    Ok(first.map(|it| Occupant { part: it.subnet_id, user: it.network_interface_id }))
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
