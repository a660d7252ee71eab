//! The steps to a set of security groups, and to none.

use std::collections::BTreeMap;

use ekstep_protocol::unknown;
use ekstep_resource::error::to_json;
use serde_json::{Value, json};

use super::SecurityGroups;
use super::model::{Group, Ports, Props, Rule};
use super::observe::{Seen, of_roles};
use super::preset::{ANYWHERE, BALANCER_ROLE, CONTROL_PLANE_ROLES, NODE_ROLES};
use crate::ec2::firewall::{self, ALL_PROTOCOLS, Direction, Grant, SecurityGroup};
use crate::ec2::parts::Object;
use crate::ec2::{cluster_tag, object};
use crate::plan::{Outcome, Plan};
use crate::planned::Input;
use crate::values::set;

/// The props that decide which groups there are.
const DECIDING: [&str; 4] = ["/groups", "/preset", "/preset/bastion", "/preset/type"];

pub(super) fn converge(plan: &mut Plan, input: &Input<SecurityGroups>, seen: &Seen) {
    let groups = input.props.all_groups();
    if !plan.declared.unknown.iter().any(|path| DECIDING.contains(&path)) {
        foresee(plan, seen, &groups);
    }
    for (role, group) in &groups {
        ensure(plan, &input.props, seen, role, group);
    }
    plan.then();
    let previous = input.previous_props.as_ref().map(Props::all_groups).unwrap_or_default();
    for (role, group) in &groups {
        rules(plan, seen, role, group, previous.get(role));
    }
    plan.then();
    // What uses a group may be moved or deleted only after this resource is done.
    if plan.progress.has_met(SecurityGroup::CLASS.delete, Outcome::Blocked) {
        let warning =
            "a group that is no longer declared is still in use, and goes in a later apply";
        return plan.diff.warn(warning);
    }
    plan.sweep_groups(&seen.parts, &Vec::from_iter(groups.into_keys()));
}

pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    if let Some(stranger) = &seen.stranger {
        plan.yield_to(stranger);
    }
    plan.remove_leftover_interfaces(&seen.leftovers);
    plan.sweep_groups(&seen.parts, &[]);
}

/// The groups that stay keep their ids, so what uses them need not be replaced on a doubt.
fn foresee(plan: &mut Plan, seen: &Seen, groups: &BTreeMap<String, Group>) {
    let id = |role: &str| seen.parts.id(role).map_or_else(unknown, Value::from);
    let ids: BTreeMap<_, _> = groups.keys().map(|role| (role.clone(), id(role))).collect();
    plan.diff.foresee("groupIds", to_json(&ids));
    plan.diff.foresee("nodeGroupIds", of_roles(&ids, NODE_ROLES).into());
    plan.diff.foresee("controlPlaneGroupIds", of_roles(&ids, CONTROL_PLANE_ROLES).into());
    for (_, group) in seen.parts.current().filter(|(role, _)| !groups.contains_key(*role)) {
        plan.loses(object(&group.id));
    }
}

fn ensure(plan: &mut Plan, props: &Props, seen: &Seen, role: &str, group: &Group) {
    let usual_description = || format!("{role} of {}", plan.name);
    let create = json!({
        "VpcId": props.vpc_id,
        "GroupName": format!("{}-{role}", plan.name),
        "GroupDescription": group.description.clone().unwrap_or_else(usual_description),
    });
    // Kubernetes' cloud provider fails if a node has more than one group with this tag.
    let cluster = props.preset.as_ref().and_then(|preset| preset.cluster_name.as_deref());
    let cluster = cluster.filter(|_| role == BALANCER_ROLE).map(cluster_tag);
    let tag = cluster.as_deref().map(|key| (key, "owned"));
    if let Some(found) = plan.ensure(&seen.parts, role, tag.as_slice(), create) {
        plan.immutable("/vpcId", &found.object.vpc_id, &props.vpc_id);
    }
}

fn rules(plan: &mut Plan, seen: &Seen, role: &str, group: &Group, previous: Option<&Group>) {
    let found = seen.parts.get(role);
    if firewall::opens_ssh(found, &grants(&group.ingress, seen)) {
        plan.diff.warn(format!("the group `{role}` opens SSH to the internet"));
    }
    let declared = |group: Option<&Group>, direction| match direction {
        Direction::Ingress => group.map(|group| grants(&group.ingress, seen)).unwrap_or_default(),
        Direction::Egress => match group.and_then(|group| group.egress.as_ref()) {
            Some(rules) => grants(rules, seen),
            None => vec![Grant::new(ALL_PROTOCOLS, None, None, ANYWHERE)],
        },
    };
    let manages_egress = plan.declared.manages(&format!("/groups/{role}/egress"));
    for direction in
        [Direction::Ingress].into_iter().chain(manages_egress.then_some(Direction::Egress))
    {
        let mut wanted = declared(Some(group), direction);
        if group.keeps_other_rules {
            // The rule that lets everything out is EC2's default, and nobody's addition.
            let ours = [declared(previous, direction), declared(None, direction)].concat();
            wanted.extend(
                firewall::observed(found, direction).into_iter().filter(|it| !ours.contains(it)),
            );
        }
        plan.allow(role, found, direction, &wanted);
    }
}

/// The grants of declared rules. A peer that is a role of this set becomes that group's id.
fn grants(rules: &[Rule], seen: &Seen) -> Vec<Grant> {
    let mut grants = Vec::new();
    for Rule { ports, cidrs, groups, prefix_lists } in rules {
        let Ports { port, from_port, to_port, .. } = *ports;
        let first = port.or(from_port);
        // For ICMP the two are a type and a code, and a type alone means every code.
        let last = to_port.or(first.filter(|_| !ports.protocol().starts_with("icmp")));
        for peer in set([cidrs, groups, prefix_lists].into_iter().flatten().flatten()) {
            let peer = seen.parts.id(&peer).unwrap_or(&peer);
            grants.push(Grant::new(ports.protocol(), first, last, peer));
        }
    }
    grants
}
