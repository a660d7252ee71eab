//! The rules of a set's props that the schema cannot express.

use ekstep_protocol::pointer;
use ekstep_resource::json::{items, members, text};
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::check_name;
use serde_json::Value;

use crate::ec2::cidr::{self, Cidr};
use crate::ec2::firewall::{has_ports, protocol};

pub(super) fn check(props: &Value, problems: &mut Problems) {
    let (all, preset) = (super::all_groups(props), &props["preset"]);
    problems.require(
        text(&props["vpcId"]).starts_with("vpc-"),
        "/vpcId",
        "expected an id such as vpc-0a1b2c",
    );
    let is_empty = members(&all).next().is_none() && problems.can_judge("/preset");
    problems.require(!is_empty, "/groups", "give at least one group, or a preset");
    for key in ["apiCidrs", "nodePortCidrs"] {
        cidr::check_all(&preset[key], &format!("/preset/{key}"), problems);
    }
    for (index, address) in items(&preset["natAddresses"]).enumerate() {
        let is_address = Cidr::parse(&format!("{}/32", text(address))).is_some();
        problems.require(
            is_address,
            &format!("/preset/natAddresses/{index}"),
            "expected an IPv4 address",
        );
    }
    for (index, rule) in items(&preset["cniPorts"]).enumerate() {
        check_ports(rule, &format!("/preset/cniPorts/{index}"), problems);
    }
    for (role, group) in members(&props["groups"]) {
        let path = pointer::child("/groups", role);
        check_name(role, 100, &path, problems);
        problems.require(
            !role.starts_with("sg-") && !role.starts_with("pl-"),
            &path,
            "this name looks like an id",
        );
        let is_plain = text(&group["description"])
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || " ._-:/()#,@[]+=&;{}!$*".contains(c));
        problems.require(
            is_plain,
            &format!("{path}/description"),
            "EC2 takes only letters, digits, spaces and ._-:/()#,@[]+=&;{}!$*",
        );
        for side in ["ingress", "egress"] {
            for (index, rule) in items(&group[side]).enumerate() {
                let path = format!("{path}/{side}/{index}");
                check_ports(rule, &path, problems);
                check_peers(rule, &all, &path, problems);
            }
        }
    }
}

fn check_ports(rule: &Value, path: &str, problems: &mut Problems) {
    let word = protocol(text(&rule["protocol"]));
    let is_known = has_ports(word) || word == "-1" || word.parse::<u8>().is_ok();
    problems.require(
        is_known,
        &format!("{path}/protocol"),
        "expected tcp, udp, icmp, icmpv6, all, or a number",
    );
    let [port, from, to] = ["port", "fromPort", "toPort"].map(|key| rule[key].as_i64());
    let fault = match (port, from, to) {
        (Some(_), Some(_), _) | (Some(_), _, Some(_)) => "give `port`, or `fromPort` and `toPort`",
        (None, None, None) if !matches!(word, "tcp" | "udp") => return,
        _ if !has_ports(word) => "this protocol has no ports",
        _ if word.starts_with("icmp") => return,
        (None, None, _) => "give `port`, or `fromPort` and `toPort`",
        (_, Some(from), Some(to)) if from > to => "fromPort is above toPort",
        _ => return,
    };
    problems.add(path, fault);
}

fn check_peers(rule: &Value, all: &Value, path: &str, problems: &mut Problems) {
    let has_peers = ["cidrs", "groups", "prefixLists"].iter().any(|key| rule.get(key).is_some());
    problems.require(has_peers, path, "give `cidrs`, `groups` or `prefixLists`");
    cidr::check_all(&rule["cidrs"], &format!("{path}/cidrs"), problems);
    for (index, peer) in items(&rule["groups"]).map(text).enumerate() {
        if !peer.starts_with("sg-") && all.get(peer).is_none() && problems.can_judge("/preset/type")
        {
            let advice = ekstep_resource::props::suggest(
                peer,
                members(all).map(|(role, _)| role.as_str()).collect::<Vec<_>>().into_iter(),
            );
            problems.add(
                &format!("{path}/groups/{index}"),
                format!("`{peer}` is no id and no group of this set; {advice}"),
            );
        }
    }
    for (index, list) in items(&rule["prefixLists"]).enumerate() {
        problems.require(
            text(list).starts_with("pl-"),
            &format!("{path}/prefixLists/{index}"),
            "expected an id such as pl-0a1b2c",
        );
    }
}
