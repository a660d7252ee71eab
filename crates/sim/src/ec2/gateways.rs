//! Internet gateways, and their egress-only sort.

use serde_json::{Value, json};

use super::describe::{Listing, describe};
use super::ledger::{EGRESS_ONLY_GATEWAY, INTERNET_GATEWAY, VPC};
use super::{TAGS, TOKEN, done, has_dependencies, once, refuse};
use crate::error::Result;
use crate::params::Params;
use crate::service::Action;
use crate::world::World;

const ID: &str = "InternetGatewayId";
const EGRESS_ONLY_ID: &str = "EgressOnlyInternetGatewayId";

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateInternetGateway", &[TAGS], |world, params| {
        let id = INTERNET_GATEWAY.create(world, params)?;
        world.ec2.internet_gateways.insert(id.clone(), None);
        Ok(json!({ "internetGateway": world.ec2.ledger.with_tags(&id, internet(&id, &None)) }))
    }),
    Action::new("DescribeInternetGateways", &[ID, "Filter", "MaxResults"], |world, params| {
        let listing = Listing {
            member: "internetGatewaySet",
            filters: &[("attachment.vpc-id", "attachmentSet.vpcId")],
        };
        let all = world.ec2.internet_gateways.iter().map(|(id, vpc)| (id, internet(id, vpc)));
        describe(world, params, (INTERNET_GATEWAY, ID), &listing, all)
    }),
    Action::new("AttachInternetGateway", &[ID, "VpcId"], attach),
    Action::new("DetachInternetGateway", &[ID, "VpcId"], detach),
    Action::new("DeleteInternetGateway", &[ID], delete),
    Action::new("CreateEgressOnlyInternetGateway", &["VpcId", TAGS, TOKEN], |world, params| {
        once(world, params, create_egress_only)
    }),
    Action::new(
        "DescribeEgressOnlyInternetGateways",
        &[EGRESS_ONLY_ID, "Filter", "MaxResults"],
        |world, params| {
            let listing = Listing { member: "egressOnlyInternetGatewaySet", filters: &[] };
            let all =
                world.ec2.egress_only_gateways.iter().map(|(id, vpc)| (id, egress_only(id, vpc)));
            describe(world, params, (EGRESS_ONLY_GATEWAY, EGRESS_ONLY_ID), &listing, all)
        },
    ),
    Action::new("DeleteEgressOnlyInternetGateway", &[EGRESS_ONLY_ID], |world, params| {
        let id = EGRESS_ONLY_GATEWAY.named(world, params, EGRESS_ONLY_ID)?;
        world.ec2.egress_only_gateways.remove(id);
        world.ec2.ledger.delete(id);
        Ok(json!({ "returnCode": true }))
    }),
];

fn internet(id: &str, vpc: &Option<String>) -> Value {
    // Unlike every other attachment, this one reads "available".
    let attachments = vpc.iter().map(|vpc| json!({ "vpcId": vpc, "state": "available" }));
    json!({ "internetGatewayId": id, "attachmentSet": attachments.collect::<Value>() })
}

fn egress_only(id: &str, vpc: &str) -> Value {
    json!({
        "egressOnlyInternetGatewayId": id,
        "attachmentSet": [{ "vpcId": vpc, "state": "attached" }],
    })
}

fn attach(world: &mut World, params: &Params) -> Result<Value> {
    let (id, vpc) =
        (INTERNET_GATEWAY.named(world, params, ID)?, VPC.named(world, params, "VpcId")?);
    let gateways = &mut world.ec2.internet_gateways;
    if gateways[id].is_some() || gateways.values().flatten().any(|other| other == vpc) {
        let message = format!("resource {id} or network {vpc} is already attached");
        return Err(refuse("Resource.AlreadyAssociated", message));
    }
    gateways.insert(id.into(), Some(vpc.into()));
    done()
}

fn detach(world: &mut World, params: &Params) -> Result<Value> {
    let (id, vpc) = (INTERNET_GATEWAY.named(world, params, ID)?, params.required("VpcId")?);
    let ec2 = &mut world.ec2;
    if ec2.internet_gateways[id].as_deref() != Some(vpc) {
        let message = format!("resource {id} is not attached to network {vpc}");
        return Err(refuse("Gateway.NotAttached", message));
    }
    if ec2.nat_gateways.values().any(|gateway| gateway.vpc == vpc && gateway.holds_its_address()) {
        let message = format!(
            "Network {vpc} has some mapped public address(es). Please unmap those public \
             address(es) before detaching the gateway."
        );
        return Err(refuse("DependencyViolation", message));
    }
    ec2.internet_gateways.insert(id.into(), None);
    done()
}

fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let id = INTERNET_GATEWAY.named(world, params, ID)?;
    if world.ec2.internet_gateways[id].is_some() {
        return Err(has_dependencies("internetGateway", id));
    }
    world.ec2.internet_gateways.remove(id);
    world.ec2.ledger.delete(id);
    done()
}

fn create_egress_only(world: &mut World, params: &Params) -> Result<Value> {
    let vpc = VPC.named(world, params, "VpcId")?;
    let id = EGRESS_ONLY_GATEWAY.create(world, params)?;
    let shown = world.ec2.ledger.with_tags(&id, egress_only(&id, vpc));
    world.ec2.egress_only_gateways.insert(id, vpc.into());
    Ok(json!({ "egressOnlyInternetGateway": shown }))
}
