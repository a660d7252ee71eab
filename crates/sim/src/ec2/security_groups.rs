//! Security groups, and their rules.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::describe::{Listing, describe};
use super::ledger::{GROUP, VPC};
use super::{TAGS, done, refuse};
use crate::error::Result;
use crate::params::{Params, Tags};
use crate::service::Action;
use crate::world::World;

const ID: &str = "GroupId";
const RULES: &[&str] = &[ID, "IpPermissions"];

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateSecurityGroup", &["VpcId", "GroupName", "GroupDescription", TAGS], create),
    Action::new("DescribeSecurityGroups", &[ID, "Filter", "MaxResults"], |world, params| {
        let listing = Listing {
            member: "securityGroupInfo",
            filters: &[("group-id", "groupId"), ("group-name", "groupName"), ("vpc-id", "vpcId")],
        };
        let all = world.ec2.groups.iter().map(|(id, group)| (id, group.describe(id, world)));
        describe(world, params, (GROUP, ID), &listing, all)
    }),
    Action::new("AuthorizeSecurityGroupIngress", RULES, |world, params| {
        authorize(world, params, |group| &mut group.ingress)
    }),
    Action::new("AuthorizeSecurityGroupEgress", RULES, |world, params| {
        authorize(world, params, |group| &mut group.egress)
    }),
    Action::new("RevokeSecurityGroupIngress", RULES, |world, params| {
        revoke(world, params, |group| &mut group.ingress)
    }),
    Action::new("RevokeSecurityGroupEgress", RULES, |world, params| {
        revoke(world, params, |group| &mut group.egress)
    }),
    Action::new("DeleteSecurityGroup", &[ID], delete),
];

const ALL_PROTOCOLS: &str = "-1";

/// The sorts of peer: the list and the member that hold one in a request, and then in a reply.
const PEERS: [[&str; 4]; 4] = [
    ["IpRanges", "CidrIp", "ipRanges", "cidrIp"],
    ["Ipv6Ranges", "CidrIpv6", "ipv6Ranges", "cidrIpv6"],
    ["Groups", "GroupId", "groups", "groupId"],
    ["PrefixListIds", "PrefixListId", "prefixListIds", "prefixListId"],
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Group {
    pub vpc: String,
    name: String,
    description: String,
    ingress: BTreeSet<Rule>,
    egress: BTreeSet<Rule>,
}

/// EC2 keeps one rule for each peer, however a request has grouped them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Rule {
    protocol: String,
    ports: Option<(i64, i64)>,
    /// An index into [`PEERS`].
    sort: usize,
    peer: String,
}

impl Rule {
    fn everything(sort: usize, peer: &str) -> Rule {
        Rule { protocol: ALL_PROTOCOLS.into(), ports: None, sort, peer: peer.into() }
    }
}

impl Group {
    /// A new group lets nothing in, and everything out.
    pub fn new(vpc: &str, name: &str, description: &str) -> Group {
        Group {
            vpc: vpc.into(),
            name: name.into(),
            description: description.into(),
            ingress: BTreeSet::new(),
            egress: BTreeSet::from([Rule::everything(0, "0.0.0.0/0")]),
        }
    }

    /// The same group, with its members let in.
    pub fn open_to_itself(mut self, id: &str) -> Group {
        self.ingress.insert(Rule::everything(2, id));
        self
    }

    pub fn is_default(&self) -> bool {
        self.name == "default"
    }

    fn describe(&self, id: &str, world: &World) -> Value {
        json!({
            "groupId": id,
            "groupName": self.name,
            "groupDescription": self.description,
            "vpcId": self.vpc,
            "ownerId": world.settings.account,
            "ipPermissions": shown(&self.ingress),
            "ipPermissionsEgress": shown(&self.egress),
        })
    }
}

/// The rules with the same protocol and ports read back as one.
fn shown(rules: &BTreeSet<Rule>) -> Value {
    let mut merged = BTreeMap::<_, Vec<&Rule>>::new();
    for rule in rules {
        merged.entry((&rule.protocol, rule.ports)).or_default().push(rule);
    }
    let mut permissions = Vec::new();
    for ((protocol, ports), rules) in merged {
        let (from, to) = ports.unzip();
        let mut permission = json!({ "ipProtocol": protocol, "fromPort": from, "toPort": to });
        for (sort, [_, _, list, member]) in PEERS.into_iter().enumerate() {
            let peers = rules.iter().filter(|rule| rule.sort == sort);
            permission[list] = peers.map(|rule| json!({ member: rule.peer })).collect();
        }
        permissions.push(permission);
    }
    permissions.into()
}

pub(super) fn add_default(world: &mut World, vpc: &str) {
    let id = GROUP.add(world, Tags::new());
    let group = Group::new(vpc, "default", "default VPC security group").open_to_itself(&id);
    world.ec2.groups.insert(id, group);
}

fn find<'a>(world: &'a mut World, params: &Params) -> Result<&'a mut Group> {
    let id = GROUP.named(world, params, ID)?;
    world.ec2.groups.get_mut(id).ok_or_else(|| GROUP.not_found(id))
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let (vpc, name) = (VPC.named(world, params, "VpcId")?, params.required("GroupName")?);
    let group = Group::new(vpc, name, params.required("GroupDescription")?);
    if name.starts_with("sg-") || name.len() > 255 {
        return Err(params.invalid(format!("The group name '{name}' is not valid.")));
    }
    if world.ec2.groups.values().any(|other| other.vpc == vpc && other.name == name) {
        let message = format!("The security group '{name}' already exists for VPC '{vpc}'");
        return Err(refuse("InvalidGroup.Duplicate", message));
    }
    let id = GROUP.create(world, params)?;
    world.ec2.groups.insert(id.clone(), group);
    Ok(world.ec2.ledger.with_tags(&id, json!({ "groupId": id })))
}

fn rules(params: &Params) -> Result<BTreeSet<Rule>> {
    let mut rules = BTreeSet::new();
    for permission in params.children("IpPermissions") {
        let protocol = match permission.required("IpProtocol")? {
            "6" => "tcp",
            "17" => "udp",
            "1" => "icmp",
            "58" => "icmpv6",
            other => other,
        };
        let ports = permission.number("FromPort")?.zip(permission.number("ToPort")?);
        if matches!(protocol, "tcp" | "udp") && ports.is_none_or(|(from, to)| from > to) {
            return Err(
                params.invalid("Invalid value for portRange. Must specify both from and to ports.")
            );
        }
        // Any other protocol has no ports, whatever the request says.
        let ports = ports.filter(|_| matches!(protocol, "tcp" | "udp" | "icmp" | "icmpv6"));
        for (sort, [list, member, ..]) in PEERS.into_iter().enumerate() {
            for peer in permission.children(list) {
                let text = peer.required(member)?;
                let peer =
                    text.parse().map_or(text.into(), |range: IpNet| range.trunc().to_string());
                rules.insert(Rule { protocol: protocol.into(), ports, sort, peer });
            }
        }
    }
    Ok(rules)
}

type Side = fn(&mut Group) -> &mut BTreeSet<Rule>;

fn authorize(world: &mut World, params: &Params, side: Side) -> Result<Value> {
    let added = rules(params)?;
    // A group that this cloud has never had is taken to be another account's.
    for rule in added.iter().filter(|rule| world.ec2.ledger.has_issued(&rule.peer)) {
        GROUP.check(world, &rule.peer)?;
    }
    let present = side(find(world, params)?);
    if let Some(Rule { peer, .. }) = present.intersection(&added).next() {
        let message = format!("the specified rule \"peer: {peer}\" already exists");
        return Err(refuse("InvalidPermission.Duplicate", message));
    }
    present.extend(added);
    done()
}

fn revoke(world: &mut World, params: &Params, side: Side) -> Result<Value> {
    let (removed, present) = (rules(params)?, side(find(world, params)?));
    if !removed.is_subset(present) {
        let message = "The specified rule does not exist in this security group.";
        return Err(refuse("InvalidPermission.NotFound", message));
    }
    present.retain(|rule| !removed.contains(rule));
    done()
}

/// Whether an interface has the group, or another group's rule names it.
pub(super) fn is_in_use(world: &World, id: &str) -> bool {
    let mut others = world.ec2.groups.iter().filter(|(other, _)| *other != id);
    world.ec2.interfaces.values().any(|interface| interface.groups.contains(id))
        || others.any(|(_, it)| it.ingress.iter().chain(&it.egress).any(|rule| rule.peer == id))
}

fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let id = params.required(ID)?;
    if find(world, params)?.is_default() {
        let message =
            format!("the specified group: \"{id}\" name: \"default\" cannot be deleted by a user");
        return Err(refuse("CannotDelete", message));
    }
    if is_in_use(world, id) {
        return Err(refuse("DependencyViolation", format!("resource {id} has a dependent object")));
    }
    world.ec2.groups.remove(id);
    world.ec2.ledger.delete(id);
    done()
}
