//! The rules of a security group, compared by meaning.
//!
//! EC2 merges and splits rules as it likes. So each side becomes a set of grants, such as
//! `tcp 22 22 10.0.0.0/8`, that have one protocol, one range of ports and one peer.

use ekstep_resource::aws::api::EC2;
use ekstep_resource::json::{except, items, plain, set, sorted, text};
use serde_json::{Value, json};

use super::cidr;
use super::parts::Class;
use crate::plan::Plan;

pub(crate) const GROUPS: Class = Class {
    things: "securityGroup",
    tagged_as: "security-group",
    describe: "DescribeSecurityGroups",
    list: "securityGroupInfo",
    id: "groupId",
    create: "CreateSecurityGroup",
    delete: "DeleteSecurityGroup",
    shows: &["groupIds", "nodeGroupIds", "controlPlaneGroupIds"],
};

/// What EC2 calls the rules of one direction, and its actions to add and to remove some.
pub(crate) struct Direction(&'static str, &'static str, &'static str);
pub(crate) const INGRESS: Direction =
    Direction("ipPermissions", "AuthorizeSecurityGroupIngress", "RevokeSecurityGroupIngress");
pub(crate) const EGRESS: Direction =
    Direction("ipPermissionsEgress", "AuthorizeSecurityGroupEgress", "RevokeSecurityGroupEgress");

pub(crate) fn protocol(word: &str) -> &str {
    match word {
        "" | "6" => "tcp",
        "17" => "udp",
        "1" => "icmp",
        "58" => "icmpv6",
        "all" => "-1",
        other => other,
    }
}

pub(crate) fn has_ports(protocol: &str) -> bool {
    matches!(protocol, "tcp" | "udp" | "icmp" | "icmpv6")
}

fn grant(word: &Value, from: &Value, to: &Value, peer: &str) -> String {
    let protocol = protocol(text(word));
    let port = |port: &Value| {
        if port.is_null() || !has_ports(protocol) { "-1".into() } else { plain(port) }
    };
    format!(
        "{protocol} {} {} {}",
        port(from),
        port(to),
        cidr::normal(peer).as_deref().unwrap_or(peer)
    )
}

/// The grants of declared rules. A peer that is a group of this resource becomes its id.
pub(crate) fn declared(rules: &Value, seen: &Value) -> Vec<String> {
    let mut grants = Vec::new();
    for rule in items(rules) {
        let from = rule.get("port").unwrap_or(&rule["fromPort"]);
        // For ICMP the two are a type and a code, and a type alone means every code.
        let single =
            if protocol(text(&rule["protocol"])).starts_with("icmp") { &Value::Null } else { from };
        let to = rule.get("toPort").unwrap_or(single);
        for peer in [set(&rule["cidrs"]), set(&rule["groups"]), set(&rule["prefixLists"])].concat()
        {
            grants.push(grant(
                &rule["protocol"],
                from,
                to,
                GROUPS.get(seen, peer)["id"].as_str().unwrap_or(peer),
            ));
        }
    }
    grants
}

pub(crate) fn observed(group: &Value, direction: &Direction) -> Vec<String> {
    let mut grants = Vec::new();
    let peers = [
        ("ipRanges", "cidrIp"),
        ("ipv6Ranges", "cidrIpv6"),
        ("groups", "groupId"),
        ("prefixListIds", "prefixListId"),
    ];
    for rule in items(&group[direction.0]) {
        for peer in
            peers.iter().flat_map(|(list, key)| items(&rule[list]).map(move |it| text(&it[key])))
        {
            grants.push(grant(&rule["ipProtocol"], &rule["fromPort"], &rule["toPort"], peer));
        }
    }
    grants
}

/// Whether `wanted` lets the whole internet reach port 22 by a grant that the group lacks so far.
pub(crate) fn opens_ssh(group: &Value, wanted: &[String]) -> bool {
    let present = observed(group, &INGRESS);
    let covers = |grant: &String| match grant.split(' ').collect::<Vec<_>>()[..] {
        ["tcp", from, to, _] => {
            from.parse().is_ok_and(|from: i32| from <= 22)
                && to.parse().is_ok_and(|to: i32| to >= 22)
        }
        _ => grant.starts_with("-1 "),
    };
    wanted.iter().any(|grant| grant.ends_with("/0") && covers(grant) && !present.contains(grant))
}

fn permission(grant: &&str) -> Value {
    let [protocol, from, to, peer] = grant.splitn(4, ' ').collect::<Vec<_>>()[..] else {
        return Value::Null;
    };
    let (list, key) = match peer {
        _ if peer.contains(':') => ("Ipv6Ranges", "CidrIpv6"),
        _ if peer.contains('/') => ("IpRanges", "CidrIp"),
        _ if peer.starts_with("pl-") => ("PrefixListIds", "PrefixListId"),
        _ => ("Groups", "GroupId"),
    };
    let [from, to] = [from, to].map(|port| (protocol != "-1").then_some(port));
    json!({ "IpProtocol": protocol, "FromPort": from, "ToPort": to, list: [{ key: peer }] })
}

impl Plan<'_> {
    /// Makes a group's grants in one direction `wanted`. Adding comes first, so that traffic which
    /// both allow is never cut.
    pub fn allow(&mut self, role: &str, group: &Value, direction: &Direction, wanted: &[String]) {
        let observed = observed(group, direction);
        let [observed, wanted] =
            [&observed[..], wanted].map(|it| sorted(it.iter().map(String::as_str).collect()));
        let side = if direction.0 == INGRESS.0 { "ingress" } else { "egress" };
        let path = ekstep_protocol::pointer::child(&format!("/{side}"), role);
        let (missing, surplus) = (except(&wanted, &observed), except(&observed, &wanted));
        self.differs(&path, &json!(surplus), &json!(missing));
        for (action, grants) in [(direction.1, missing), (direction.2, surplus)] {
            if !grants.is_empty() {
                let permissions: Value = grants.iter().map(permission).collect();
                self.send(
                    role,
                    EC2.request(
                        action,
                        json!({ "GroupId": group["id"], "IpPermissions": permissions }),
                    ),
                );
            }
        }
    }

    /// Groups that refer to each other cannot be deleted, so every such rule goes first.
    pub fn sweep_groups(&mut self, class: &Class, wanted: &[String]) {
        for (role, group) in self.surplus(class, wanted) {
            for direction in [&INGRESS, &EGRESS] {
                let mut kept = observed(group, direction);
                kept.retain(|grant| !grant.contains(" sg-"));
                self.allow(role, group, direction, &kept);
            }
        }
        self.then();
        self.sweep(class, wanted);
    }
}
