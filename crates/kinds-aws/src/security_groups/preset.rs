//! The standard groups of a cluster.

use std::collections::BTreeMap;

use super::model::{Group, Ports, Preset, PresetType, Props, Rule};
use crate::ec2::firewall::SSH_PORT;

const API_PORT: i64 = 6443;
const KUBELET_PORT: i64 = 10250;
const ETCD_PORTS: (i64, i64) = (2379, 2380);
const NODE_PORTS: (i64, i64) = (30000, 32767);
pub(super) const ANYWHERE: &str = "0.0.0.0/0";

/// The group that Kubernetes' cloud provider manages the rules of.
pub(super) const BALANCER_ROLE: &str = "lb";
pub(super) const NODE_ROLES: &[&str] = &["node", BALANCER_ROLE, "node-eks-additional"];
pub(super) const CONTROL_PLANE_ROLES: &[&str] = &["node", BALANCER_ROLE, "controlplane"];
const MACHINES: &[&str] = &["controlplane", "node"];

impl Props {
    /// By role, the preset's groups with the declared ones, whose rules add to theirs.
    pub(super) fn all_groups(&self) -> BTreeMap<String, Group> {
        let mut groups = self.groups.clone();
        for (role, ingress) in self.preset.iter().flat_map(ingress_by_role) {
            groups.entry(role.into()).or_default().ingress.extend(ingress);
            // Kubernetes' cloud provider adds rules to this group.
            if role == BALANCER_ROLE {
                groups.entry(role.into()).or_default().keeps_other_rules = true;
            }
        }
        groups
    }
}

fn ingress_by_role(preset: &Preset) -> Vec<(&'static str, Vec<Rule>)> {
    let mut groups = Vec::new();
    let mut of_every_machine = Vec::new();
    if preset.bastion {
        groups.push(("bastion", Vec::new()));
        of_every_machine.push(from_groups(port(SSH_PORT), &["bastion"]));
    }
    if preset.r#type == PresetType::Eks {
        groups.push(("node-eks-additional", of_every_machine));
        return groups;
    }
    of_every_machine
        .extend(preset.cni_ports.iter().map(|ports| from_groups(ports.clone(), MACHINES)));
    let or_anywhere =
        |ranges: &Option<Vec<String>>| ranges.clone().unwrap_or(vec![ANYWHERE.into()]);

    let control_plane = vec![
        from_groups(port(API_PORT), &["apiserver-lb", "controlplane", "node"]),
        from_groups(range(ETCD_PORTS), &["controlplane"]),
    ];
    let node = vec![
        from_ranges(range(NODE_PORTS), or_anywhere(&preset.node_port_cidrs)),
        from_groups(port(KUBELET_PORT), MACHINES),
    ];
    let api_port = port(preset.api_port.unwrap_or(API_PORT));
    let mut callers = or_anywhere(&preset.api_cidrs);
    callers.extend(preset.nat_addresses.iter().map(|address| format!("{address}/32")));
    // Nodes reach an internal balancer from their own addresses.
    let api = vec![from_ranges(api_port.clone(), callers), from_groups(api_port, MACHINES)];
    groups.extend([
        ("controlplane", [control_plane, of_every_machine.clone()].concat()),
        ("node", [node, of_every_machine].concat()),
        ("apiserver-lb", api),
        (BALANCER_ROLE, Vec::new()),
    ]);
    groups
}

fn port(port: i64) -> Ports {
    Ports { port: Some(port), ..Ports::default() }
}

fn range((first, last): (i64, i64)) -> Ports {
    Ports { from_port: Some(first), to_port: Some(last), ..Ports::default() }
}

fn from_groups(ports: Ports, roles: &[&str]) -> Rule {
    Rule { ports, groups: Some(roles.iter().map(ToString::to_string).collect()), ..Rule::default() }
}

fn from_ranges(ports: Ports, ranges: Vec<String>) -> Rule {
    Rule { ports, cidrs: Some(ranges), ..Rule::default() }
}
