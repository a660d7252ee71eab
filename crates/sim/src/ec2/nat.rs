//! NAT gateways, and the elastic addresses that they use.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::describe::{Listing, describe};
use super::interfaces::{self, Interface};
use super::ledger::{ADDRESS, NAT_GATEWAY};
use super::{Ec2, TAGS, TOKEN, done, refuse, subnets, token_mismatch};
use crate::error::Result;
use crate::params::Params;
use crate::service::Action;
use crate::world::World;

const ID: &str = "NatGatewayId";
const ADDRESS_ID: &str = "AllocationId";
const CREATE: &[&str] =
    &["SubnetId", ADDRESS_ID, "ConnectivityType", "AvailabilityMode", TAGS, TOKEN];

pub(super) const ACTIONS: &[Action] = &[
    Action::new("AllocateAddress", &["Domain", TAGS], allocate),
    Action::new("DescribeAddresses", &[ADDRESS_ID, "Filter"], |world, params| {
        let listing = Listing { member: "addressesSet", filters: &[("public-ip", "publicIp")] };
        let all = world.ec2.addresses.keys().map(|id| (id, address(&world.ec2, id)));
        describe(world, params, (ADDRESS, ADDRESS_ID), &listing, all)
    }),
    // No address has a reverse DNS record.
    Action::new("DescribeAddressesAttribute", &[ADDRESS_ID, "Attribute"], |_, _| {
        Ok(json!({ "addressSet": [] }))
    }),
    Action::new("DisassociateAddress", &["AssociationId"], disassociate),
    Action::new("ReleaseAddress", &[ADDRESS_ID, "NetworkBorderGroup"], release),
    Action::new("CreateNatGateway", CREATE, create),
    Action::new("DescribeNatGateways", &[ID, "Filter", "MaxResults"], |world, params| {
        let listing = Listing {
            member: "natGatewaySet",
            filters: &[("vpc-id", "vpcId"), ("subnet-id", "subnetId"), ("state", "state")],
        };
        let all = world.ec2.nat_gateways.iter().map(|(id, it)| (id, it.describe(id, &world.ec2)));
        describe(world, params, (NAT_GATEWAY, ID), &listing, all)
    }),
    Action::new("DeleteNatGateway", &[ID], delete),
];

/// How long a gateway that has failed or been deleted is still listed.
const LISTED_AFTER_ITS_END: u64 = 60 * 60 * 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Gateway {
    pub vpc: String,
    subnet: String,
    address: String,
    interface: String,
    token: Option<String>,
    /// Why it fails, which is settled when it is created.
    failure: Option<(String, String)>,
    state: State,
    /// When it moves on from that state.
    until: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Pending,
    Available,
    Failed,
    Deleting,
    Deleted,
}

impl Gateway {
    pub fn holds_its_address(&self) -> bool {
        self.failure.is_none() && self.state != State::Deleted
    }

    pub fn is_alive(&self) -> bool {
        matches!(self.state, State::Pending | State::Available)
    }

    fn describe(&self, id: &str, ec2: &Ec2) -> Value {
        let failure = self.failure.as_ref().filter(|_| self.state == State::Failed);
        json!({
            "natGatewayId": id,
            "vpcId": self.vpc,
            "subnetId": self.subnet,
            "state": self.state,
            "connectivityType": "public",
            "availabilityMode": "zonal",
            "failureCode": failure.map(|(code, _)| code),
            "failureMessage": failure.map(|(_, message)| message),
            "natGatewayAddressSet": [{
                "allocationId": self.address,
                "networkInterfaceId": self.interface,
                "publicIp": ec2.addresses.get(&self.address),
                "isPrimary": true,
            }],
        })
    }
}

pub(super) fn finish(ec2: &mut Ec2, now: u64) {
    let due = ec2.nat_gateways.iter().filter(|(_, gateway)| gateway.until <= now);
    for (id, mut gateway) in due.map(|(id, it)| (id.clone(), it.clone())).collect::<Vec<_>>() {
        let forgotten_at = gateway.until.saturating_add(LISTED_AFTER_ITS_END);
        (gateway.state, gateway.until) = match gateway.state {
            State::Pending | State::Available if gateway.failure.is_none() => {
                (State::Available, u64::MAX)
            }
            State::Pending | State::Available => (State::Failed, forgotten_at),
            State::Deleting => (State::Deleted, forgotten_at),
            ended @ (State::Failed | State::Deleted) => (ended, gateway.until),
        };
        if !gateway.is_alive() {
            interfaces::release(ec2, &id);
        }
        if gateway.until <= now {
            ec2.nat_gateways.remove(&id);
            ec2.ledger.delete(&id);
        } else {
            ec2.nat_gateways.insert(id, gateway);
        }
    }
}

impl Ec2 {
    /// Whether the id is that of a gateway which is only still listed.
    pub fn has_ended(&self, id: &str) -> bool {
        self.nat_gateways
            .get(id)
            .is_some_and(|it| matches!(it.state, State::Failed | State::Deleted))
    }
}

fn holder<'a>(ec2: &'a Ec2, address: &str) -> Option<&'a Gateway> {
    ec2.nat_gateways.values().find(|it| it.address == address && it.holds_its_address())
}

fn address(ec2: &Ec2, id: &str) -> Value {
    let holder = holder(ec2, id);
    json!({
        "allocationId": id,
        "publicIp": ec2.addresses.get(id),
        "domain": "vpc",
        "associationId": holder.map(|_| id.replacen("eipalloc", "eipassoc", 1)),
        "networkInterfaceId": holder.map(|gateway| &gateway.interface),
    })
}

fn allocate(world: &mut World, params: &Params) -> Result<Value> {
    // This range is reserved for documentation.
    let mut free = (1..255).map(|host| format!("198.51.100.{host}"));
    let ip = free.find(|ip| world.ec2.addresses.values().all(|taken| taken != ip));
    let Some(ip) = ip.filter(|_| world.ec2.addresses.len() < world.settings.quotas.addresses)
    else {
        let message = "The maximum number of addresses has been reached.";
        return Err(refuse("AddressLimitExceeded", message));
    };
    let id = ADDRESS.create(world, params)?;
    world.ec2.addresses.insert(id.clone(), ip.clone());
    Ok(json!({ "allocationId": id, "publicIp": ip, "domain": "vpc" }))
}

/// An address that a NAT gateway holds is the gateway's, which belongs to AWS.
fn require_free(ec2: &Ec2, id: &str) -> Result<()> {
    let message = "You do not have permission to access the specified resource.";
    holder(ec2, id).map_or(Ok(()), |_| Err(refuse("AuthFailure", message)))
}

/// Only NAT gateways hold addresses here, and each lets go of its own when it is deleted.
fn disassociate(world: &mut World, params: &Params) -> Result<Value> {
    let id = params.required("AssociationId")?;
    require_free(&world.ec2, &id.replacen("eipassoc", "eipalloc", 1))?;
    let message = format!("The association ID '{id}' does not exist");
    Err(refuse("InvalidAssociationID.NotFound", &message))
}

fn release(world: &mut World, params: &Params) -> Result<Value> {
    let id = ADDRESS.named(world, params, ADDRESS_ID)?;
    require_free(&world.ec2, id)?;
    world.ec2.addresses.remove(id);
    world.ec2.ledger.delete(id);
    done()
}

/// A known token gets the gateway that it made, in whatever state that is by now.
fn create(world: &mut World, params: &Params) -> Result<Value> {
    let (subnet, token) = (params.required("SubnetId")?, params.text(TOKEN));
    let address = params.required(ADDRESS_ID)?;
    let shown = |ec2: &Ec2, id: &str| {
        let gateway = ec2.nat_gateways[id].describe(id, ec2);
        json!({ "natGateway": ec2.ledger.with_tags(id, gateway) })
    };
    let mut all = world.ec2.nat_gateways.iter();
    if let Some((id, first)) = all.find(|(_, it)| token.is_some() && it.token.as_deref() == token) {
        let is_repeat = first.subnet == subnet && first.address == address;
        return is_repeat.then(|| shown(&world.ec2, id)).ok_or_else(token_mismatch);
    }
    ADDRESS.check(world, address)?;
    let vpc = subnets::find(world, subnet)?.vpc.clone();
    let failure = failure(&world.ec2, &vpc, address);
    let id = NAT_GATEWAY.create(world, params)?;
    let description = format!("Interface for NAT Gateway {id}");
    let interface = Interface::attached(subnet, &id, &description, "natGateway").add(world);
    let gateway = Gateway {
        vpc,
        subnet: subnet.into(),
        address: address.into(),
        interface,
        token: token.map(String::from),
        failure,
        state: State::Pending,
        until: world.now.saturating_add(world.settings.durations.nat_gateway_create),
    };
    world.ec2.nat_gateways.insert(id.clone(), gateway);
    Ok(shown(&world.ec2, &id))
}

/// EC2 accepts a gateway that cannot work, and fails it later.
fn failure(ec2: &Ec2, vpc: &str, address: &str) -> Option<(String, String)> {
    if holder(ec2, address).is_some() {
        let message = format!("Elastic IP address [{address}] is already associated");
        return Some(("Resource.AlreadyAssociated".into(), message));
    }
    let has_way_out = ec2.internet_gateways.values().flatten().any(|attached| attached == vpc);
    let message = format!("Network {vpc} has no Internet gateway attached");
    (!has_way_out).then(|| ("Gateway.NotAttached".into(), message))
}

fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let id = NAT_GATEWAY.named(world, params, ID)?;
    let until = world.now.saturating_add(world.settings.durations.nat_gateway_delete);
    if let Some(gateway) = world.ec2.nat_gateways.get_mut(id).filter(|gateway| gateway.is_alive()) {
        (gateway.state, gateway.until) = (State::Deleting, until);
    }
    Ok(json!({ "natGatewayId": id }))
}
