//! The rules of a security group, compared by meaning.
//!
//! EC2 merges and splits rules as it likes. So each side becomes a set of grants, such as
//! `tcp 22 22 10.0.0.0/8`, that have one protocol, one range of ports and one peer.

use std::fmt;

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::EC2;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use super::cidr;
use super::parts::{Class, Object, Part, Parts};
use crate::plan::Plan;

/// In place of a port, an ICMP type or an ICMP code.
const ANY_PORT: i64 = -1;
/// In place of a protocol.
pub(crate) const ALL_PROTOCOLS: &str = "-1";
pub(crate) const SSH_PORT: i64 = 22;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SecurityGroup {
    pub vpc_id: String,
    ip_permissions: Vec<Permission>,
    ip_permissions_egress: Vec<Permission>,
}

impl Object for SecurityGroup {
    const CLASS: Class = Class {
        noun: "securityGroup",
        tagged_as: "security-group",
        describe: "DescribeSecurityGroups",
        list: "securityGroupInfo",
        id: "groupId",
        create: "CreateSecurityGroup",
        delete: "DeleteSecurityGroup",
        shows: &["groupIds", "nodeGroupIds", "controlPlaneGroupIds"],
    };
}

/// A class of parts that are security groups.
pub(crate) trait Group: Object {
    fn rules(&self) -> &SecurityGroup;
}

impl Group for SecurityGroup {
    fn rules(&self) -> &SecurityGroup {
        self
    }
}

/// One rule, as EC2 describes it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Permission {
    ip_protocol: String,
    from_port: Option<i64>,
    to_port: Option<i64>,
    ip_ranges: Vec<Peer>,
    ipv6_ranges: Vec<Peer>,
    groups: Vec<Peer>,
    prefix_list_ids: Vec<Peer>,
}

/// An item of any of those four lists, each of which fills one member.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Peer {
    #[serde(skip_serializing_if = "Option::is_none")]
    cidr_ip: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cidr_ipv6: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prefix_list_id: Option<String>,
}

impl Permission {
    fn grants(&self) -> impl Iterator<Item = Grant> {
        let ipv4 = self.ip_ranges.iter().map(|peer| &peer.cidr_ip);
        let ipv6 = self.ipv6_ranges.iter().map(|peer| &peer.cidr_ipv6);
        let groups = self.groups.iter().map(|peer| &peer.group_id);
        let lists = self.prefix_list_ids.iter().map(|peer| &peer.prefix_list_id);
        let peers = ipv4.chain(ipv6).chain(groups).chain(lists).flatten();
        peers.map(|peer| Grant::new(&self.ip_protocol, self.from_port, self.to_port, peer))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Ingress,
    Egress,
}

/// The grants that a group has. One that is still to be made has none.
pub(crate) fn observed<G: Group>(group: Option<&Part<G>>, direction: Direction) -> Vec<Grant> {
    let Some(group) = group.map(|part| part.object.rules()) else { return Vec::new() };
    let rules = match direction {
        Direction::Ingress => &group.ip_permissions,
        Direction::Egress => &group.ip_permissions_egress,
    };
    rules.iter().flat_map(Permission::grants).collect()
}

/// A protocol's name or number, as EC2 reads it back.
pub(crate) fn protocol(word: &str) -> &str {
    match word {
        "" | "6" => "tcp",
        "17" => "udp",
        "1" => "icmp",
        "58" => "icmpv6",
        "all" => ALL_PROTOCOLS,
        other => other,
    }
}

pub(crate) fn has_ports(protocol: &str) -> bool {
    matches!(protocol, "tcp" | "udp" | "icmp" | "icmpv6")
}

#[derive(Clone, PartialEq)]
pub(crate) struct Grant {
    protocol: String,
    from_port: i64,
    to_port: i64,
    /// A range, or the id of a group or a prefix list.
    peer: String,
}

impl Grant {
    pub fn new(word: &str, from_port: Option<i64>, to_port: Option<i64>, peer: &str) -> Self {
        let protocol = protocol(word);
        let port = |port: Option<i64>| port.filter(|_| has_ports(protocol)).unwrap_or(ANY_PORT);
        Grant {
            protocol: protocol.into(),
            from_port: port(from_port),
            to_port: port(to_port),
            peer: cidr::normal(peer).unwrap_or_else(|| peer.into()),
        }
    }

    fn opens_ssh(&self) -> bool {
        let covers_ssh = self.protocol == ALL_PROTOCOLS
            || (self.protocol == "tcp" && (self.from_port..=self.to_port).contains(&SSH_PORT));
        covers_ssh && self.peer.ends_with("/0")
    }

    fn to_request(&self) -> Value {
        let Grant { protocol, from_port, to_port, peer } = self;
        let (list, key) = match peer {
            _ if peer.contains(':') => ("Ipv6Ranges", "CidrIpv6"),
            _ if peer.contains('/') => ("IpRanges", "CidrIp"),
            _ if peer.starts_with("pl-") => ("PrefixListIds", "PrefixListId"),
            _ => ("Groups", "GroupId"),
        };
        let [from, to] = [from_port, to_port].map(|it| (protocol != ALL_PROTOCOLS).then_some(it));
        json!({ "IpProtocol": protocol, "FromPort": from, "ToPort": to, list: [{ key: peer }] })
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Grant { protocol, from_port, to_port, peer } = self;
        write!(formatter, "{protocol} {from_port} {to_port} {peer}")
    }
}

impl Serialize for Grant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Whether `wanted` lets the whole internet reach port 22 by a grant that the group lacks so far.
pub(crate) fn opens_ssh<G: Group>(group: Option<&Part<G>>, wanted: &[Grant]) -> bool {
    let present = observed(group, Direction::Ingress);
    wanted.iter().any(|grant| grant.opens_ssh() && !present.contains(grant))
}

/// Those of `all` that `others` lacks, in order and without repeats.
fn except<'a>(all: &'a [Grant], others: &[Grant]) -> Vec<&'a Grant> {
    let mut rest: Vec<_> = all.iter().filter(|grant| !others.contains(grant)).collect();
    rest.sort_by_cached_key(ToString::to_string);
    rest.dedup();
    rest
}

impl Plan<'_> {
    /// Makes a group's grants in one direction `wanted`. Adding comes first, so that traffic which
    /// both allow is never cut.
    pub fn allow<G: Group>(
        &mut self,
        role: &str,
        group: Option<&Part<G>>,
        direction: Direction,
        wanted: &[Grant],
    ) {
        let (path, authorize, revoke) = match direction {
            Direction::Ingress => {
                ("/ingress", "AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress")
            }
            Direction::Egress => {
                ("/egress", "AuthorizeSecurityGroupEgress", "RevokeSecurityGroupEgress")
            }
        };
        let present = observed(group, direction);
        let missing = except(wanted, &present);
        let surplus = except(&present, wanted);
        self.differs(&pointer::child(path, role), &surplus, &missing);
        for (action, grants) in [(authorize, missing), (revoke, surplus)] {
            if let Some(group) = group
                && !grants.is_empty()
            {
                let permissions: Value = grants.into_iter().map(Grant::to_request).collect();
                let parameters = json!({ "GroupId": group.id, "IpPermissions": permissions });
                self.send(role, EC2.request(action, parameters));
            }
        }
    }

    /// Groups that refer to each other cannot be deleted, so every such rule goes first.
    pub fn sweep_groups<G: Group>(&mut self, groups: &Parts<G>, wanted: &[String]) {
        for (role, group) in groups.surplus(wanted) {
            for direction in [Direction::Ingress, Direction::Egress] {
                let mut kept = observed(Some(group), direction);
                kept.retain(|grant| !grant.peer.starts_with("sg-"));
                self.allow(role, Some(group), direction, &kept);
            }
        }
        self.then();
        self.sweep(groups, wanted);
    }
}
