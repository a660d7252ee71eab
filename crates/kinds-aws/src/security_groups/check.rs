//! The rules of a set's props that the schema cannot express.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ekstep_protocol::pointer;
use ekstep_resource::props::{Problems, suggest};
use ekstep_resource::syntax::check_name;

use super::model::{Group, Ports, Preset, Props, Rule};
use crate::ec2::cidr;
use crate::ec2::firewall::{ALL_PROTOCOLS, has_ports};

const DESCRIPTION_SIGNS: &str = "._-:/()#,@[]+=&;{}!$*";

pub(super) fn check(props: &Props, problems: &mut Problems) {
    let all = props.all_groups();
    problems.require(
        props.vpc_id.starts_with("vpc-"),
        "/vpcId",
        "expected an id such as vpc-0a1b2c",
    );
    let is_empty = all.is_empty() && problems.can_judge("/preset");
    problems.require(!is_empty, "/groups", "give at least one group, or a preset");
    if let Some(preset) = &props.preset {
        check_preset(preset, problems);
    }
    for (role, group) in &props.groups {
        let path = pointer::child("/groups", role);
        check_name(role, 100, &path, problems);
        let is_id = role.starts_with("sg-") || role.starts_with("pl-");
        problems.require(!is_id, &path, "this name looks like an id");
        let is_plain =
            |c: char| c.is_ascii_alphanumeric() || c == ' ' || DESCRIPTION_SIGNS.contains(c);
        if group.description.as_ref().is_some_and(|text| !text.chars().all(is_plain)) {
            let message = format!("EC2 takes only letters, digits, spaces and {DESCRIPTION_SIGNS}");
            problems.add(&format!("{path}/description"), message);
        }
        let egress = group.egress.as_deref().unwrap_or_default();
        for (side, rules) in [("ingress", group.ingress.as_slice()), ("egress", egress)] {
            for (index, rule) in rules.iter().enumerate() {
                let path = format!("{path}/{side}/{index}");
                check_ports(&rule.ports, &path, problems);
                check_peers(rule, &all, &path, problems);
            }
        }
    }
}

fn check_preset(preset: &Preset, problems: &mut Problems) {
    for (path, ranges) in [
        ("/preset/apiCidrs", &preset.api_cidrs),
        ("/preset/nodePortCidrs", &preset.node_port_cidrs),
    ] {
        cidr::check_all(ranges.as_deref().unwrap_or_default(), path, problems);
    }
    for (index, address) in preset.nat_addresses.iter().enumerate() {
        let path = format!("/preset/natAddresses/{index}");
        problems.require(address.parse::<Ipv4Addr>().is_ok(), &path, "expected an IPv4 address");
    }
    for (index, ports) in preset.cni_ports.iter().enumerate() {
        check_ports(ports, &format!("/preset/cniPorts/{index}"), problems);
    }
}

fn check_ports(ports: &Ports, path: &str, problems: &mut Problems) {
    let protocol = ports.protocol();
    problems.require(
        has_ports(protocol) || protocol == ALL_PROTOCOLS || protocol.parse::<u8>().is_ok(),
        &format!("{path}/protocol"),
        "expected tcp, udp, icmp, icmpv6, all, or a number",
    );
    let fault = match (ports.port, ports.from_port, ports.to_port) {
        (Some(_), Some(_), _) | (Some(_), _, Some(_)) => "give `port`, or `fromPort` and `toPort`",
        (None, None, None) if !matches!(protocol, "tcp" | "udp") => return,
        _ if !has_ports(protocol) => "this protocol has no ports",
        _ if protocol.starts_with("icmp") => return,
        (None, None, _) => "give `port`, or `fromPort` and `toPort`",
        (_, Some(from), Some(to)) if from > to => "fromPort is above toPort",
        _ => return,
    };
    problems.add(path, fault);
}

fn check_peers(rule: &Rule, all: &BTreeMap<String, Group>, path: &str, problems: &mut Problems) {
    let Rule { cidrs, groups, prefix_lists, .. } = rule;
    let has_peers = cidrs.is_some() || groups.is_some() || prefix_lists.is_some();
    problems.require(has_peers, path, "give `cidrs`, `groups` or `prefixLists`");
    cidr::check_all(cidrs.as_deref().unwrap_or_default(), &format!("{path}/cidrs"), problems);
    let are_roles_known =
        problems.can_judge("/preset/type") && problems.can_judge("/preset/bastion");
    for (index, peer) in groups.iter().flatten().enumerate() {
        if are_roles_known && !peer.starts_with("sg-") && !all.contains_key(peer) {
            let advice = suggest(peer, all.keys().map(String::as_str));
            let message = format!("`{peer}` is no id and no group of this set; {advice}");
            problems.add(&format!("{path}/groups/{index}"), message);
        }
    }
    for (index, list) in prefix_lists.iter().flatten().enumerate() {
        let path = format!("{path}/prefixLists/{index}");
        problems.require(list.starts_with("pl-"), &path, "expected an id such as pl-0a1b2c");
    }
}
