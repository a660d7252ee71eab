//! What still lives in the subnets that are about to go.
//!
//! AWS refuses to delete such a subnet, but by then its routes and gateways would be gone, and
//! with them its machines' way out. So nothing is taken away until it is empty.

use ekstep_machine::Io;
use ekstep_resource::error::Result;
use ekstep_resource::json::{items, set_of, text};
use serde_json::{Value, json};

use super::classes::{NAT, SUBNETS, TABLES, VPC};
use super::layout::Layout;
use crate::ec2::filtered;
use crate::plan::Plan;
use crate::site::Site;

/// The id of a part that is to go, and that of one thing that uses it. Null if there is none.
pub(super) async fn find(site: &Site<'_>, seen: &Value) -> Result<Value> {
    let layout = if site.deleting { Layout::default() } else { Layout::new(site.props(), seen) };
    let (io, wanted) = (site.io, layout.subnet_names());
    let is_leaving =
        |part: &str, things: &str| !wanted.iter().any(|it| part == format!("{things} {it}"));
    let is_ours = |id: &Value| SUBNETS.among(seen).any(|(_, it)| it["id"] == *id);

    let tables = TABLES.among(seen).filter(|(part, _)| is_leaving(part, TABLES.things));
    let mut associations = tables.flat_map(|(_, table)| items(&table["associationSet"]));
    if let Some(it) =
        associations.find(|it| it["subnetId"].is_string() && !is_ours(&it["subnetId"]))
    {
        return Ok(json!([it["routeTableId"], it["subnetId"]]));
    }
    if site.deleting && !VPC.get(seen, "").is_null() {
        let subnets = SUBNETS.find(io, &[("vpc-id", &[text(&seen["vpc"]["id"])])]).await?;
        if let Some(theirs) = subnets.iter().find(|it| !is_ours(&it["id"])) {
            return Ok(json!([seen["vpc"]["id"], theirs["id"]]));
        }
    }
    let leaving = SUBNETS.among(seen).filter(|(part, _)| is_leaving(part, SUBNETS.things));
    let leaving: Vec<_> = leaving.map(|(_, subnet)| text(&subnet["id"])).collect();
    if leaving.is_empty() {
        return Ok(Value::Null);
    }
    interface(io, seen, &leaving).await
}

/// Any that would outlast the network's own gateways.
async fn interface(io: &Io, seen: &Value, leaving: &[&str]) -> Result<Value> {
    let in_vpc: [(_, &[_]); 1] = [("vpc-id", &[text(&seen["vpc"]["id"])])];
    let interfaces = filtered("DescribeNetworkInterfaces", &[("subnet-id", leaving)]);
    let interfaces = interfaces.pages(io, "networkInterfaceSet").await?;
    let gateways = filtered(NAT.describe, &in_vpc).pages(io, NAT.list).await?;
    let goes_too = |gateway: &&Value| {
        gateway["state"] == "deleted"
            || NAT.among(seen).any(|(_, it)| it["id"] == gateway["natGatewayId"])
    };
    let excused: Vec<_> = items(&gateways)
        .filter(goes_too)
        .flat_map(|gateway| set_of(&gateway["natGatewayAddressSet"], "networkInterfaceId"))
        .collect();
    // moto keeps the interfaces of a scaling group's terminated instances.
    let ended: [(_, &[_]); 2] = [("subnet-id", leaving), ("instance-state-name", &["terminated"])];
    let ended = filtered("DescribeInstances", &ended).pages(io, "reservationSet").await?;
    let ended: Vec<_> =
        items(&ended).flat_map(|it| set_of(&it["instancesSet"], "instanceId")).collect();
    let first = items(&interfaces).find(|it| {
        !excused.contains(&text(&it["networkInterfaceId"]))
            && !ended.contains(&text(&it["attachment"]["instanceId"]))
    });
    Ok(json!(first.map(|it| [&it["subnetId"], &it["networkInterfaceId"]])))
}

pub(super) fn wait(plan: &mut Plan) {
    if let [place, user] = items(&plan.seen["occupant"]).as_slice() {
        plan.wait(text(place), &format!("in use by {}", text(user)));
        plan.then();
    }
}
