//! Network interfaces, which are what keeps a subnet or a security group from being deleted.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::describe::{Listing, describe};
use super::ledger::{GROUP, INTERFACE, SUBNET};
use super::{Ec2, TAGS, TOKEN, done, refuse};
use crate::error::Result;
use crate::params::{Params, Tags};
use crate::service::Action;
use crate::world::World;

const ID: &str = "NetworkInterfaceId";

pub(super) const ACTIONS: &[Action] = &[
    Action::new(
        "CreateNetworkInterface",
        &["SubnetId", "Description", "SecurityGroupId", TAGS, TOKEN],
        create,
    ),
    Action::new("DescribeNetworkInterfaces", &[ID, "Filter", "MaxResults"], |world, params| {
        let all = world.ec2.interfaces.iter().map(|(id, it)| (id, it.describe(id, &world.ec2)));
        describe(world, params, (INTERFACE, ID), &LISTING, all)
    }),
    Action::new("DeleteNetworkInterface", &[ID], delete),
];

const LISTING: Listing = Listing {
    member: "networkInterfaceSet",
    filters: &[
        ("subnet-id", "subnetId"),
        ("vpc-id", "vpcId"),
        ("group-id", "groupSet.groupId"),
        ("description", "description"),
        ("status", "status"),
        ("requester-id", "requesterId"),
    ],
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Interface {
    pub subnet: String,
    pub groups: BTreeSet<String>,
    /// The id or ARN of what it is attached to.
    pub user: Option<String>,
    pub description: String,
    pub sort: String,
}

impl Interface {
    pub fn detached(subnet: &str, description: &str) -> Interface {
        Interface {
            subnet: subnet.into(),
            groups: BTreeSet::new(),
            user: None,
            description: description.into(),
            sort: "interface".into(),
        }
    }

    pub fn attached(subnet: &str, user: &str, description: &str, sort: &str) -> Interface {
        Interface {
            user: Some(user.into()),
            sort: sort.into(),
            ..Interface::detached(subnet, description)
        }
    }

    /// Adds it as one of AWS's services does, and returns its id.
    pub fn add(self, world: &mut World) -> String {
        self.add_with(world, Tags::new())
    }

    pub fn add_with(self, world: &mut World, tags: Tags) -> String {
        let id = INTERFACE.add(world, tags);
        world.ec2.interfaces.insert(id.clone(), self);
        id
    }

    fn describe(&self, id: &str, ec2: &Ec2) -> Value {
        let subnet = ec2.subnets.get(&self.subnet);
        json!({
            "networkInterfaceId": id,
            "subnetId": self.subnet,
            "vpcId": subnet.map(|subnet| &subnet.vpc),
            "availabilityZone": subnet.map(|subnet| &subnet.zone),
            "description": self.description,
            "interfaceType": self.sort,
            "status": if self.user.is_some() { "in-use" } else { "available" },
            "requesterManaged": self.user.is_some(),
            "attachment": self.user.as_ref().map(|_| json!({ "status": "attached", "deviceIndex": 1 })),
            "groupSet": self.groups.iter().map(|id| json!({ "groupId": id })).collect::<Value>(),
        })
    }
}

/// The ids of the interfaces that are attached to something.
pub(super) fn of<'a>(ec2: &'a Ec2, user: &'a str) -> impl Iterator<Item = &'a String> {
    ec2.interfaces.iter().filter(move |(_, it)| it.user.as_deref() == Some(user)).map(|(id, _)| id)
}

/// Deletes those interfaces.
pub(super) fn release(ec2: &mut Ec2, user: &str) {
    for (id, _) in ec2.interfaces.extract_if(.., |_, it| it.user.as_deref() == Some(user)) {
        ec2.ledger.delete(&id);
    }
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let subnet = SUBNET.named(world, params, "SubnetId")?;
    let mut interface = Interface::detached(subnet, params.text("Description").unwrap_or_default());
    for group in params.texts("SecurityGroupId") {
        interface.groups.insert(GROUP.check(world, group)?.into());
    }
    let id = INTERFACE.create(world, params)?;
    let shown = world.ec2.ledger.with_tags(&id, interface.describe(&id, &world.ec2));
    world.ec2.interfaces.insert(id, interface);
    Ok(json!({ "networkInterface": shown }))
}

fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let id = INTERFACE.named(world, params, ID)?;
    if world.ec2.interfaces[id].user.is_some() {
        let message = format!("Network interface '{id}' is currently in use.");
        return Err(refuse("InvalidNetworkInterface.InUse", message));
    }
    world.ec2.interfaces.remove(id);
    world.ec2.ledger.delete(id);
    done()
}
