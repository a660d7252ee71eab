//! The steps to a role, and to none.

use std::collections::BTreeMap;

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::{ApiRequest, IAM};
use ekstep_resource::aws::policy;
use ekstep_resource::aws::tag_list::pairs;
use ekstep_resource::error::{Code, Error};
use serde_json::{Value, json};

use super::Role;
use super::check::LARGEST_INLINE;
use super::model::Props;
use super::observe::{IamRole, Seen};
use crate::iam::{ROOT_PATH, Tagging};
use crate::plan::Plan;
use crate::planned::Input;
use crate::values::{Set, except};

const DEFAULT_SESSION_SECONDS: i64 = 3600;
/// The default quota of managed policies on a role.
const POLICY_QUOTA: usize = 10;
const OF_PROFILE: &[&str] = &["instanceProfileArn", "instanceProfileName"];

const ROLE_TAGS: Tagging = Tagging { tag: "TagRole", untag: "UntagRole", parameter: "RoleName" };
const PROFILE_TAGS: Tagging = Tagging {
    tag: "TagInstanceProfile",
    untag: "UntagInstanceProfile",
    parameter: "InstanceProfileName",
};

/// A request about the role.
fn request(plan: &Plan, action: &'static str, mut parameters: Value) -> ApiRequest {
    parameters["RoleName"] = plan.name.into();
    IAM.request(action, parameters)
}

pub(super) fn converge(plan: &mut Plan, input: &Input<Role>, seen: &Seen) {
    let props = &input.props;
    if props.instance_profile && seen.profile.is_some() && seen.own_profile().is_none() {
        let message = format!("the instance profile {} exists, and is not this role's", plan.name);
        let hint = "delete it, or give the role another name";
        return plan.fail(Error::new(Code::Unowned, message).hint(hint));
    }
    let Some(role) = &seen.role else {
        let parameters = json!({
            "Path": props.path,
            "AssumeRolePolicyDocument": policy::text(&props.trust()),
            "Description": props.description,
            "MaxSessionDuration": props.max_session_duration,
            "PermissionsBoundary": props.permissions_boundary,
            "Tags": pairs(&plan.iam_tags(&seen.home)),
        });
        return plan.add("", "role", request(plan, "CreateRole", parameters));
    };
    if plan.declared.manages("/path") {
        plan.immutable("/path", &role.path, props.path.as_deref().unwrap_or(ROOT_PATH));
    }
    // A boundary must hold before the role gains anything, and goes only after it has lost the rest.
    if let Some(boundary) = &props.permissions_boundary {
        let put =
            request(plan, "PutRolePermissionsBoundary", json!({ "PermissionsBoundary": boundary }));
        plan.change("/permissionsBoundary", &role.boundary, boundary, put);
    }
    plan.then();
    // An adopted profile is known by having the same owner as its role, so it changes hands first.
    if let Some(profile) = seen.own_profile().filter(|_| props.instance_profile) {
        plan.retag_iam(&PROFILE_TAGS, plan.name, &profile.tags, &seen.home);
    }
    plan.then();
    plan.retag_iam(&ROLE_TAGS, plan.name, &role.tags, &seen.home);
    plan.then();
    warn_of_losses(plan, props, seen, role);
    settings(plan, props, role);
    policies(plan, seen, &props.attached(role.partition()), &props.inline_policies);
    instance_profile(plan, props, seen, role);
    plan.then();
    if props.permissions_boundary.is_none() && plan.declared.manages("/permissionsBoundary") {
        let delete = request(plan, "DeleteRolePermissionsBoundary", json!({}));
        plan.change("/permissionsBoundary", &role.boundary, None::<&str>, delete);
    }
}

pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    policies(plan, seen, &Set::new(), &BTreeMap::new());
    for name in &seen.holders {
        let leave =
            request(plan, "RemoveRoleFromInstanceProfile", json!({ "InstanceProfileName": name }));
        plan.remove("/profileMember", name, leave);
    }
    plan.then();
    // The role goes last, because it is what the resource is found by.
    remove_profile(plan, seen);
    plan.then();
    if seen.role.is_some() {
        plan.remove("", "role", request(plan, "DeleteRole", json!({})));
    }
}

/// ekstep cannot see who uses a role, so the plan says what they would lose.
fn warn_of_losses(plan: &mut Plan, props: &Props, seen: &Seen, role: &IamRole) {
    if !plan.declared.unknown.is_empty() {
        return;
    }
    let attached = props.attached(role.partition());
    let detached = except(&seen.attached, &attached).into_iter();
    let names = detached.filter_map(|arn| arn.rsplit('/').next());
    let deleted = seen.inline.keys().filter(|name| !props.inline_policies.contains_key(*name));
    let lost: Vec<_> = names.chain(deleted.map(String::as_str)).collect();
    if !lost.is_empty() {
        plan.diff.warn(format!("whatever uses this role loses the policies {}", lost.join(", ")));
    }
    let trusted = policy::principals(&props.trust());
    let distrusted = Vec::from_iter(policy::principals(&role.trust).difference(&trusted).cloned());
    if !distrusted.is_empty() {
        plan.diff.warn(format!("its trust policy will no longer name {}", distrusted.join(", ")));
    }
}

fn settings(plan: &mut Plan, props: &Props, role: &IamRole) {
    let trust = props.trust();
    let update =
        request(plan, "UpdateAssumeRolePolicy", json!({ "PolicyDocument": policy::text(&trust) }));
    plan.change("/trust", policy::meaning(&role.trust), policy::meaning(&trust), update);

    let (observed_seconds, declared) =
        (role.max_session_duration.unwrap_or(DEFAULT_SESSION_SECONDS), plan.declared);
    let description = match &props.description {
        None if !declared.manages("/description") => &role.description,
        description => description.as_deref().unwrap_or_default(),
    };
    let seconds = match props.max_session_duration {
        None if !declared.manages("/maxSessionDuration") => observed_seconds,
        seconds => seconds.unwrap_or(DEFAULT_SESSION_SECONDS),
    };
    let has_new_description = plan.differs("/description", &role.description, description);
    if plan.differs("/maxSessionDuration", observed_seconds, seconds) || has_new_description {
        let parameters = json!({ "Description": description, "MaxSessionDuration": seconds });
        plan.send("settings", request(plan, "UpdateRole", parameters));
    }
}

/// New permissions come before old ones go, so that what both allow is never denied. Only IAM's
/// limits are a reason to take some away first.
fn policies(plan: &mut Plan, seen: &Seen, attached: &Set, inline: &BTreeMap<String, Value>) {
    let (missing, surplus) = (except(attached, &seen.attached), except(&seen.attached, attached));
    let dropped: Vec<_> =
        seen.inline.iter().filter(|(name, _)| !inline.contains_key(*name)).collect();
    plan.differs("/attachedPolicies", &surplus, &missing);
    let take_away = |plan: &mut Plan| {
        for arn in &surplus {
            plan.send(arn, request(plan, "DetachRolePolicy", json!({ "PolicyArn": arn })));
        }
        for (name, document) in &dropped {
            let delete = request(plan, "DeleteRolePolicy", json!({ "PolicyName": name }));
            plan.change(
                &pointer::child("/inlinePolicies", name),
                policy::meaning(document),
                Value::Null,
                delete,
            );
        }
    };
    let documents = dropped.iter().map(|(_, document)| *document).chain(inline.values());
    let has_room = seen.attached.len() + missing.len() <= POLICY_QUOTA
        && documents.map(policy::size).sum::<usize>() <= LARGEST_INLINE;
    if !has_room {
        take_away(plan);
        plan.then();
    }
    for arn in missing {
        plan.send(arn, request(plan, "AttachRolePolicy", json!({ "PolicyArn": arn })));
    }
    for (name, document) in inline {
        let put = json!({ "PolicyName": name, "PolicyDocument": policy::text(document) });
        let (path, observed) = (pointer::child("/inlinePolicies", name), seen.inline.get(name));
        plan.change(
            &path,
            observed.map(policy::meaning),
            policy::meaning(document),
            request(plan, "PutRolePolicy", put),
        );
    }
    if has_room {
        plan.then();
        take_away(plan);
    }
}

fn instance_profile(plan: &mut Plan, props: &Props, seen: &Seen, role: &IamRole) {
    let name = plan.name;
    let member = json!({ "InstanceProfileName": name });
    match &seen.profile {
        Some(profile) if !props.instance_profile && profile.is_ours => {
            plan.diff.disrupt("the machines that use its instance profile lose their credentials");
            if profile.holds(name) {
                plan.remove(
                    "/profileMember",
                    name,
                    request(plan, "RemoveRoleFromInstanceProfile", member),
                );
            }
            plan.then();
            remove_profile(plan, seen);
        }
        _ if !props.instance_profile => {}
        None => {
            let tags = pairs(&plan.iam_tags(&seen.home));
            let create = json!({ "InstanceProfileName": name, "Path": role.path, "Tags": tags });
            plan.add("", "profile", IAM.request("CreateInstanceProfile", create));
            plan.unsettle(OF_PROFILE);
        }
        Some(profile) if profile.role.is_none() => {
            plan.add("/profileMember", name, request(plan, "AddRoleToInstanceProfile", member));
        }
        Some(_) => {}
    }
}

fn remove_profile(plan: &mut Plan, seen: &Seen) {
    if seen.own_profile().is_some() {
        let delete =
            IAM.request("DeleteInstanceProfile", json!({ "InstanceProfileName": plan.name }));
        plan.remove("", "profile", delete);
        plan.unsettle(OF_PROFILE);
    }
}
