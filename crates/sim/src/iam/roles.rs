//! Roles, with their trust policies and their managed and inline policies.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Entity, Sort, TAG_MEMBERS, check_principals, delete_conflict, encoded, exists, invalid,
    is_name, list, list_tags, malformed, no_such, over_limit, policies, size, tag, untag,
};
use crate::error::Result;
use crate::params::{Params, shown_tags};
use crate::policy::Policy;
use crate::service::Action;
use crate::world::World;

pub(super) const SORT: Sort =
    Sort { member: "Role", arn_type: "role", id_prefix: "AROA", name_length_max: 64 };

const CREATE: &[&str] = &[
    "RoleName",
    "Path",
    "AssumeRolePolicyDocument",
    "Description",
    "MaxSessionDuration",
    "PermissionsBoundary",
    "Tags",
];
const PAGED: &[&str] = &["RoleName", "Marker", "MaxItems"];

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateRole", CREATE, create),
    Action::new("GetRole", &["RoleName"], |world, params| {
        let partition = world.settings.partition();
        Ok(json!({ "Role": find(world, params)?.describe(partition) }))
    }),
    Action::new("ListRoles", &["Marker", "MaxItems"], list_roles),
    Action::new("UpdateRole", &["RoleName", "Description", "MaxSessionDuration"], update),
    Action::new("UpdateAssumeRolePolicy", &["RoleName", "PolicyDocument"], |world, params| {
        find(world, params)?.trust = trust_policy(world, params.required("PolicyDocument")?)?;
        Ok(json!({}))
    }),
    Action::new(
        "PutRolePermissionsBoundary",
        &["RoleName", "PermissionsBoundary"],
        |world, params| {
            find(world, params)?.boundary = boundary(world, params)?;
            Ok(json!({}))
        },
    ),
    Action::new("DeleteRolePermissionsBoundary", &["RoleName"], |world, params| {
        let removed = find(world, params)?.boundary.take();
        removed.map(|_| json!({})).ok_or_else(|| no_such("The role has no permissions boundary."))
    }),
    Action::new("DeleteRole", &["RoleName"], delete),
    Action::new("AttachRolePolicy", &["RoleName", "PolicyArn"], attach),
    Action::new("DetachRolePolicy", &["RoleName", "PolicyArn"], detach),
    Action::new("ListAttachedRolePolicies", PAGED, list_attached),
    Action::new("PutRolePolicy", &["RoleName", "PolicyName", "PolicyDocument"], put_inline),
    Action::new("GetRolePolicy", &["RoleName", "PolicyName"], get_inline),
    Action::new("DeleteRolePolicy", &["RoleName", "PolicyName"], |world, params| {
        get_inline(world, params)?;
        find(world, params)?.inline.remove(params.required("PolicyName")?);
        Ok(json!({}))
    }),
    Action::new("ListRolePolicies", PAGED, |world, params| {
        let inline = find(world, params)?.inline.clone();
        list(world, params, "PolicyNames", inline.keys().map(|name| (name, json!(name))))
    }),
    Action::new("TagRole", &["RoleName", "Tags"], |world, params| {
        tag(&mut find(world, params)?.entity.tags, params)
    }),
    Action::new("UntagRole", &["RoleName", "TagKeys"], |world, params| {
        untag(&mut find(world, params)?.entity.tags, params)
    }),
    Action::new("ListRoleTags", PAGED, |world, params| {
        list_tags(&find(world, params)?.entity.tags)
    }),
];

const ATTACHED_MAX: usize = 10;
const INLINE_SIZE_MAX: usize = 10_240;
const TRUST_SIZE_MAX: usize = 2_048;
const DEFAULT_SESSION_SECONDS: i64 = 3_600;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Role {
    pub entity: Entity,
    pub trust: Policy,
    /// The ARNs of its managed policies.
    pub attached: BTreeSet<String>,
    pub boundary: Option<String>,
    /// By name.
    inline: BTreeMap<String, String>,
    description: Option<String>,
    session_seconds: i64,
}

impl Role {
    pub fn summary(&self, partition: &str) -> Value {
        let mut shown = SORT.summary(&self.entity);
        shown["AssumeRolePolicyDocument"] = encoded(&self.trust.read_back(partition)).into();
        shown["Description"] = json!(self.description);
        shown["MaxSessionDuration"] = self.session_seconds.into();
        shown
    }

    fn describe(&self, partition: &str) -> Value {
        let mut shown = self.summary(partition);
        shown["Tags"] = shown_tags(&self.entity.tags, TAG_MEMBERS);
        shown["PermissionsBoundary"] = json!(self.boundary.as_ref().map(|arn| {
            json!({ "PermissionsBoundaryType": "PermissionsBoundaryPolicy", "PermissionsBoundaryArn": arn })
        }));
        shown
    }
}

pub(super) fn find<'a>(world: &'a mut World, params: &Params) -> Result<&'a mut Role> {
    let name = params.required("RoleName")?;
    let role = world.iam.roles.get_mut(&name.to_lowercase());
    role.filter(|role| role.entity.visible_at <= world.now)
        .ok_or_else(|| no_such(format!("The role with name {name} cannot be found.")))
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let role = Role {
        entity: SORT.entity(world, params)?,
        trust: trust_policy(world, params.required("AssumeRolePolicyDocument")?)?,
        attached: BTreeSet::new(),
        boundary: boundary(world, params)?,
        inline: BTreeMap::new(),
        description: params.text("Description").map(String::from),
        session_seconds: session_seconds(params)?.unwrap_or(DEFAULT_SESSION_SECONDS),
    };
    let Entity { name, arn, .. } = &role.entity;
    if world.iam.roles.contains_key(&name.to_lowercase()) {
        return Err(exists(format!("Role with name {name} already exists.")));
    }
    world.iam.deleted.remove(arn);
    world.roles.delay(arn, world.now.saturating_add(world.settings.durations.iam_propagation));
    let shown = role.describe(world.settings.partition());
    world.iam.roles.insert(name.to_lowercase(), role);
    Ok(json!({ "Role": shown }))
}

fn trust_policy(world: &World, document: &str) -> Result<Policy> {
    let policy = Policy::of_resource(document).map_err(malformed)?;
    check_principals(world, &policy).map_err(malformed)?;
    if size(document) > TRUST_SIZE_MAX {
        return Err(over_limit(format!(
            "Cannot exceed quota for ACLSizePerRole: {TRUST_SIZE_MAX}"
        )));
    }
    Ok(policy)
}

fn boundary(world: &World, params: &Params) -> Result<Option<String>> {
    let Some(arn) = params.text("PermissionsBoundary") else { return Ok(None) };
    policies::check_attachable(world, arn)?;
    Ok(Some(arn.into()))
}

fn session_seconds(params: &Params) -> Result<Option<i64>> {
    match params.number("MaxSessionDuration")? {
        Some(seconds) if !(3_600..=43_200).contains(&seconds) => {
            Err(invalid("MaxSessionDuration must be between 3600 and 43200."))
        }
        seconds => Ok(seconds),
    }
}

fn list_roles(world: &mut World, params: &Params) -> Result<Value> {
    let visible = world.iam.roles.iter().filter(|(_, role)| role.entity.visible_at <= world.now);
    let shown = visible.map(|(key, role)| (key, role.summary(world.settings.partition())));
    list(world, params, "Roles", shown)
}

fn update(world: &mut World, params: &Params) -> Result<Value> {
    let seconds = session_seconds(params)?;
    let role = find(world, params)?;
    role.session_seconds = seconds.unwrap_or(role.session_seconds);
    if let Some(description) = params.text("Description") {
        role.description = Some(description.to_owned()).filter(|text| !text.is_empty());
    }
    Ok(json!({}))
}

fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let Role { entity, attached, inline, .. } = find(world, params)?.clone();
    let key = entity.name.to_lowercase();
    if world.iam.profiles.values().any(|profile| profile.role.as_ref() == Some(&key)) {
        return Err(delete_conflict(
            "Cannot delete entity, must remove roles from instance profile first.",
        ));
    }
    if !attached.is_empty() {
        return Err(delete_conflict("Cannot delete entity, must detach all policies first."));
    }
    if !inline.is_empty() {
        return Err(delete_conflict("Cannot delete entity, must delete policies first."));
    }
    world.iam.roles.remove(&key);
    world.iam.deleted.insert(entity.arn);
    Ok(json!({}))
}

fn attach(world: &mut World, params: &Params) -> Result<Value> {
    let arn = params.required("PolicyArn")?;
    policies::check_attachable(world, arn)?;
    let attached = &mut find(world, params)?.attached;
    if attached.len() >= ATTACHED_MAX && !attached.contains(arn) {
        return Err(over_limit(format!("Cannot exceed quota for PoliciesPerRole: {ATTACHED_MAX}")));
    }
    attached.insert(arn.into());
    Ok(json!({}))
}

fn detach(world: &mut World, params: &Params) -> Result<Value> {
    let arn = params.required("PolicyArn")?;
    let was_attached = find(world, params)?.attached.remove(arn);
    was_attached.then(|| json!({})).ok_or_else(|| no_such(format!("Policy {arn} was not found.")))
}

fn list_attached(world: &mut World, params: &Params) -> Result<Value> {
    let attached = find(world, params)?.attached.clone();
    let show = |arn: &String| json!({ "PolicyArn": arn, "PolicyName": arn.rsplit('/').next() });
    list(world, params, "AttachedPolicies", attached.iter().map(|arn| (arn, show(arn))))
}

fn put_inline(world: &mut World, params: &Params) -> Result<Value> {
    let (name, document) = (params.required("PolicyName")?, params.required("PolicyDocument")?);
    if !is_name(name, 128) {
        return Err(invalid("The specified value for policyName is invalid."));
    }
    Policy::of_identity(document).map_err(malformed)?;
    let role = find(world, params)?;
    let others = role.inline.iter().filter(|(other, _)| *other != name);
    if others.map(|(_, text)| size(text)).sum::<usize>() + size(document) > INLINE_SIZE_MAX {
        return Err(over_limit(format!(
            "Maximum policy size of {INLINE_SIZE_MAX} bytes exceeded for role {}",
            role.entity.name
        )));
    }
    role.inline.insert(name.into(), document.into());
    Ok(json!({}))
}

fn get_inline(world: &mut World, params: &Params) -> Result<Value> {
    let (name, role) = (params.required("PolicyName")?, find(world, params)?);
    let document = role.inline.get(name);
    let document = document
        .ok_or_else(|| no_such(format!("The role policy with name {name} cannot be found.")))?;
    Ok(json!({
        "RoleName": role.entity.name,
        "PolicyName": name,
        "PolicyDocument": encoded(document),
    }))
}
