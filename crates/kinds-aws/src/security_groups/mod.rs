//! `AWS.EC2.SecurityGroups`: groups that may refer to each other.

mod check;
mod model;
mod preset;

use ekstep_protocol::unknown;
use ekstep_resource::json::{items, members, or};
use ekstep_resource::kind::{Actions, Declared};
use serde_json::{Value, json};

use super::ec2::firewall::{self, EGRESS, GROUPS, INGRESS};
use super::ec2::{cluster_tag, parts};
use super::plan::{Fate, Plan};
use super::site::Site;
use super::{Rules, kind, no_aliases};

pub(crate) const KIND: Declared = kind::<model::Props, model::Attributes>(
    "AWS.EC2.SecurityGroups",
    &RULES,
    [&["/name", "/vpcId"], &["name", "vpcId"]],
    15,
);

const RULES: Rules = Rules {
    noun: "security group set",
    longest_name: 128,
    lower_case: false,
    anchor: "vpcId",
    actions: Actions {
        read: &["ec2:DescribeSecurityGroups"],
        write: &[
            "ec2:AuthorizeSecurityGroupEgress",
            "ec2:AuthorizeSecurityGroupIngress",
            "ec2:CreateSecurityGroup",
            "ec2:CreateTags",
            "ec2:DeleteSecurityGroup",
            "ec2:DeleteTags",
            "ec2:RevokeSecurityGroupEgress",
            "ec2:RevokeSecurityGroupIngress",
        ],
        list: &[],
    },
    arns: &[],
    indirect: &[],
    check: check::check,
    resolve: no_aliases,
    observe: |site| Box::pin(parts::observe(site, &[&GROUPS])),
    describe,
    converge,
    remove: |plan| plan.sweep_groups(&GROUPS, &[]),
    loss: "its groups are deleted, once nothing uses them",
    names: Some(|io| Box::pin(GROUPS.names(io, GROUPS.things))),
};

fn describe(_: &Site, seen: &Value) -> Value {
    let (mut ids, mut vpc) = (json!({}), &Value::Null);
    for (part, group) in GROUPS.among(seen).filter(|(part, _)| !part.contains('#')) {
        (ids[part[GROUPS.things.len()..].trim_start()], vpc) =
            (group["id"].clone(), &group["vpcId"]);
    }
    let mut attributes = by_purpose(&ids);
    attributes["vpcId"] = vpc.clone();
    attributes
}

/// The attributes that follow from the id of each role.
fn by_purpose(ids: &Value) -> Value {
    let of =
        |roles: &[&str]| roles.iter().filter_map(|role| ids.get(role).cloned()).collect::<Value>();
    json!({
        "groupIds": ids,
        "nodeGroupIds": of(&["node", "lb", "node-eks-additional"]),
        "controlPlaneGroupIds": of(&["node", "lb", "controlplane"]),
    })
}

/// The preset's groups with the declared ones, whose rules add to theirs.
fn all_groups(props: &Value) -> Value {
    let mut groups = preset::groups(&props["preset"]);
    for (role, group) in members(&props["groups"]) {
        let ingress = items(&groups[role]["ingress"])
            .chain(items(&group["ingress"]))
            .cloned()
            .collect::<Value>();
        groups[role] = json!({ "ingress": ingress, "egress": group["egress"], "description": group["description"] });
    }
    groups
}

/// The groups that stay keep their ids, so what uses them need not be replaced on a doubt.
fn foresee(plan: &mut Plan, groups: &Value) {
    let deciding = ["/groups", "/preset", "/preset/bastion", "/preset/type"];
    if plan.input.unknown.iter().any(|unknown_path| deciding.contains(&unknown_path)) {
        return;
    }
    let id = |role| or(&GROUPS.get(plan.seen, role)["id"], unknown());
    let ids = members(groups).map(|(role, _)| (role, id(role))).collect();
    members(&by_purpose(&ids)).for_each(|(name, value)| plan.diff.foresee(name, value.clone()));
}

fn converge(plan: &mut Plan) {
    let (props, groups) = (plan.props, all_groups(plan.props));
    foresee(plan, &groups);
    let cluster = cluster_tag(&props["preset"]["clusterName"]);
    for (role, group) in members(&groups) {
        let create = json!({
            "VpcId": props["vpcId"],
            "GroupName": format!("{}-{role}", plan.name),
            "GroupDescription": or(&group["description"], format!("{role} of {}", plan.name)),
        });
        // Kubernetes' cloud provider fails if a node has more than one group with this tag.
        let marked = cluster.as_deref().filter(|_| role == "lb").map(|tag| (tag, "owned"));
        let found = plan.ensure(&GROUPS, role, marked.as_slice(), create);
        if !found.is_null() {
            plan.fixed("/vpcId", &found["vpcId"], &props["vpcId"]);
        }
    }
    plan.then();
    for (role, group) in members(&groups) {
        let found = GROUPS.get(plan.seen, role);
        let mut grants = firewall::declared(&group["ingress"], plan.seen);
        if firewall::opens_ssh(found, &grants) {
            plan.diff.warn(format!("the group `{role}` opens SSH to the internet"));
        }
        if preset::is_shared(&props["preset"], role) {
            let ours = firewall::declared(
                &plan.input.previous_props["groups"][role]["ingress"],
                plan.seen,
            );
            let present = firewall::observed(found, &INGRESS);
            grants.extend(present.into_iter().filter(|grant| !ours.contains(grant)));
        }
        plan.allow(role, found, &INGRESS, &grants);
        let anywhere = json!([{ "protocol": "all", "cidrs": ["0.0.0.0/0"] }]);
        if plan.manages(&format!("/groups/{role}/egress")) {
            plan.allow(
                role,
                found,
                &EGRESS,
                &firewall::declared(&or(&group["egress"], anywhere), plan.seen),
            );
        }
    }
    plan.then();
    // What uses a group may be moved or deleted only after this resource is done.
    if plan.met(GROUPS.delete, Fate::Blocked) {
        return plan
            .diff
            .warn("a group that is no longer declared is still in use, and goes in a later apply");
    }
    plan.sweep_groups(&GROUPS, &members(&groups).map(|(role, _)| role.clone()).collect::<Vec<_>>());
}
