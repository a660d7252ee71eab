//! What every EC2 object has: an id, tags, and a time from which it shows.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::describe::{Listing, PAGED, matching};
use super::{TAGS, done, refuse};
use crate::error::{Refusal, Result};
use crate::ids;
use crate::params::{Params, Tags, shown_tags};
use crate::service::Action;
use crate::world::World;

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateTags", &["ResourceId", "Tag"], tag),
    Action::new("DeleteTags", &["ResourceId", "Tag"], untag),
    Action::new("DescribeTags", PAGED, describe),
];

const TAG_MEMBERS: [&str; 2] = ["Key", "Value"];

/// One sort of object.
pub(super) struct Class {
    /// What its ids start with.
    pub prefix: &'static str,
    pub tagged_as: &'static str,
    not_found: &'static str,
}

macro_rules! classes {
    ($($name:ident: $prefix:literal, $tagged_as:literal, $not_found:literal;)+) => {
        $(pub(super) const $name: &Class =
            &Class { prefix: $prefix, tagged_as: $tagged_as, not_found: $not_found };)+
        const CLASSES: &[&Class] = &[$($name),+];
    };
}

classes! {
    ADDRESS: "eipalloc", "elastic-ip", "InvalidAllocationID.NotFound";
    EGRESS_ONLY_GATEWAY: "eigw", "egress-only-internet-gateway", "InvalidGatewayID.NotFound";
    ENDPOINT: "vpce", "vpc-endpoint", "InvalidVpcEndpointId.NotFound";
    GROUP: "sg", "security-group", "InvalidGroup.NotFound";
    INTERFACE: "eni", "network-interface", "InvalidNetworkInterfaceID.NotFound";
    INTERNET_GATEWAY: "igw", "internet-gateway", "InvalidInternetGatewayID.NotFound";
    NAT_GATEWAY: "nat", "natgateway", "NatGatewayNotFound";
    ROUTE_TABLE: "rtb", "route-table", "InvalidRouteTableID.NotFound";
    SUBNET: "subnet", "subnet", "InvalidSubnetID.NotFound";
    TEMPLATE: "lt", "launch-template", "InvalidLaunchTemplateId.NotFound";
    VPC: "vpc", "vpc", "InvalidVpcID.NotFound";
}

impl Class {
    pub fn of(id: &str) -> Option<&'static Class> {
        CLASSES.iter().copied().find(|class| ids::is_ec2(class.prefix, id))
    }

    pub fn not_found(&self, id: &str) -> Refusal {
        refuse(self.not_found, format!("The {} ID '{id}' does not exist", self.tagged_as))
    }

    /// Fails unless the id is that of an object of this class which shows by now.
    pub fn check<'a>(&self, world: &World, id: &'a str) -> Result<&'a str> {
        let exists = ids::is_ec2(self.prefix, id) && world.ec2.ledger.shows(id, world.now);
        exists.then_some(id).ok_or_else(|| self.not_found(id))
    }

    /// The same for the id in a parameter.
    pub fn named<'a>(&self, world: &World, params: &'a Params, parameter: &str) -> Result<&'a str> {
        self.check(world, params.required(parameter)?)
    }

    /// Gives a new object its id and the request's tags. Nothing may be refused after this.
    pub fn create(&self, world: &mut World, params: &Params) -> Result<String> {
        let mut tags = Tags::new();
        for specification in params.children(TAGS) {
            let sort = specification.required("ResourceType")?;
            if sort != self.tagged_as {
                let message =
                    format!("'{sort}' is not a valid taggable resource type for this operation.");
                return Err(params.invalid(message));
            }
            tags = params.tagged(&tags, specification.tag_list("Tag", TAG_MEMBERS)?)?;
        }
        let (id, visible_at) = (self.new_id(world), world.visible_at());
        world.ec2.ledger.live.insert(id.clone(), Entry { tags, visible_at });
        Ok(id)
    }

    /// The same for an object that AWS makes by itself, which shows at once.
    pub fn add(&self, world: &mut World, tags: Tags) -> String {
        let id = self.new_id(world);
        world.ec2.ledger.add(&id, tags);
        id
    }

    fn new_id(&self, world: &mut World) -> String {
        ids::ec2(self.prefix, world.own_seed())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    live: BTreeMap<String, Entry>,
    deleted: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    tags: Tags,
    visible_at: u64,
}

impl Ledger {
    pub fn add(&mut self, id: &str, tags: Tags) {
        self.live.entry(id.into()).or_insert(Entry { tags, visible_at: 0 });
    }

    /// Sets a tag unchecked, on an object that is added if it is missing.
    pub fn add_tag(&mut self, id: &str, key: String, value: String) {
        let entry =
            self.live.entry(id.into()).or_insert(Entry { tags: Tags::new(), visible_at: 0 });
        entry.tags.insert(key, value);
    }

    pub fn delete(&mut self, id: &str) {
        self.live.remove(id);
        self.deleted.insert(id.into());
    }

    pub fn shows(&self, id: &str, now: u64) -> bool {
        self.live.get(id).is_some_and(|entry| entry.visible_at <= now)
    }

    /// Whether an object of this cloud has had the id.
    pub fn has_issued(&self, id: &str) -> bool {
        self.live.contains_key(id) || self.deleted.contains(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.live.keys()
    }

    pub fn tags(&self, id: &str) -> Tags {
        self.live.get(id).map(|entry| entry.tags.clone()).unwrap_or_default()
    }

    /// A description with the object's tags added.
    pub fn with_tags(&self, id: &str, mut description: Value) -> Value {
        let tags = self.tags(id);
        if !tags.is_empty() {
            description["tagSet"] = shown_tags(&tags, ["key", "value"]);
        }
        description
    }
}

fn resources<'a>(world: &World, params: &'a Params) -> Result<Vec<&'a str>> {
    let check = |id| match Class::of(id) {
        Some(class) => class.check(world, id),
        None => Err(refuse("InvalidID", format!("The ID '{id}' is not valid"))),
    };
    params.texts("ResourceId").into_iter().map(check).collect()
}

fn tag(world: &mut World, params: &Params) -> Result<Value> {
    let added = params.tag_list("Tag", TAG_MEMBERS)?;
    let retag = |id| Ok((id, params.tagged(&world.ec2.ledger.tags(id), added.clone())?));
    let changed = resources(world, params)?.into_iter().map(retag).collect::<Result<Vec<_>>>()?;
    for (id, tags) in changed {
        world.ec2.ledger.live.entry(id.into()).and_modify(|entry| entry.tags = tags);
    }
    done()
}

fn untag(world: &mut World, params: &Params) -> Result<Value> {
    let removed = params.tag_list("Tag", TAG_MEMBERS)?;
    if let Some(key) = removed.keys().find(|key| key.starts_with("aws:")) {
        return Err(params.invalid(format!("The tag key '{key}' is reserved.")));
    }
    for id in resources(world, params)? {
        let entry = world.ec2.ledger.live.entry(id.into());
        entry.and_modify(|entry| entry.tags.retain(|key, _| !removed.contains_key(key)));
    }
    done()
}

fn describe(world: &mut World, params: &Params) -> Result<Value> {
    const LISTING: Listing = Listing {
        member: "tagSet",
        filters: &[
            ("resource-id", "resourceId"),
            ("resource-type", "resourceType"),
            ("key", "key"),
        ],
    };
    let mut all = Vec::new();
    for (id, entry) in world.ec2.ledger.live.iter().filter(|(_, it)| it.visible_at <= world.now) {
        let sort = Class::of(id).map(|class| class.tagged_as);
        all.extend(entry.tags.iter().map(|(key, value)| {
            json!({ "resourceId": id, "resourceType": sort, "key": key, "value": value })
        }));
    }
    matching(params, &LISTING, all)
}
