//! Managed policies, and their versions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Entity, Iam, Sort, TAG_MEMBERS, delete_conflict, encoded, exists, invalid, list, list_tags,
    malformed, no_such, over_limit, size, tag, untag,
};
use crate::error::Result;
use crate::params::{Params, shown_tags};
use crate::policy::Policy;
use crate::query::timestamp;
use crate::service::Action;
use crate::world::World;

pub(super) const SORT: Sort =
    Sort { member: "Policy", arn_type: "policy", id_prefix: "ANPA", name_length_max: 128 };

const ARN: &str = "PolicyArn";

pub(super) const ACTIONS: &[Action] = &[
    Action::new(
        "CreatePolicy",
        &["PolicyName", "Path", "PolicyDocument", "Description", "Tags"],
        create,
    ),
    Action::new("GetPolicy", &[ARN], |world, params| {
        let policy = find(world, params)?.clone();
        Ok(json!({ "Policy": policy.describe(&world.iam) }))
    }),
    Action::new("ListPolicies", &["Scope", "Marker", "MaxItems"], list_policies),
    Action::new("DeletePolicy", &[ARN], delete),
    Action::new("CreatePolicyVersion", &[ARN, "PolicyDocument", "SetAsDefault"], add_version),
    Action::new("GetPolicyVersion", &[ARN, "VersionId"], get_version),
    Action::new("ListPolicyVersions", &[ARN, "Marker", "MaxItems"], |world, params| {
        let policy = find(world, params)?;
        let versions = policy.versions.keys().rev().map(|number| policy.version_summary(*number));
        Ok(json!({ "Versions": versions.collect::<Value>(), "IsTruncated": false }))
    }),
    Action::new("DeletePolicyVersion", &[ARN, "VersionId"], delete_version),
    Action::new("ListEntitiesForPolicy", &[ARN, "Marker", "MaxItems"], list_users),
    Action::new("TagPolicy", &[ARN, "Tags"], |world, params| {
        tag(&mut find(world, params)?.entity.tags, params)
    }),
    Action::new("UntagPolicy", &[ARN, "TagKeys"], |world, params| {
        untag(&mut find(world, params)?.entity.tags, params)
    }),
    Action::new("ListPolicyTags", &[ARN], |world, params| {
        list_tags(&find(world, params)?.entity.tags)
    }),
];

const VERSIONS_MAX: usize = 5;
const SIZE_MAX: usize = 6_144;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ManagedPolicy {
    entity: Entity,
    description: Option<String>,
    versions: BTreeMap<u32, Version>,
    default_version: u32,
    /// A number is never used twice.
    versions_made: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Version {
    document: String,
    created_at: u64,
}

impl ManagedPolicy {
    fn summary(&self, iam: &Iam) -> Value {
        let (arn, roles) = (&self.entity.arn, || iam.roles.values());
        let mut shown = SORT.summary(&self.entity);
        shown["DefaultVersionId"] = format!("v{}", self.default_version).into();
        shown["IsAttachable"] = true.into();
        shown["AttachmentCount"] = roles().filter(|it| it.attached.contains(arn)).count().into();
        shown["PermissionsBoundaryUsageCount"] =
            roles().filter(|role| role.boundary.as_ref() == Some(arn)).count().into();
        shown
    }

    fn describe(&self, iam: &Iam) -> Value {
        let mut shown = self.summary(iam);
        shown["Description"] = json!(self.description);
        shown["Tags"] = shown_tags(&self.entity.tags, TAG_MEMBERS);
        shown
    }

    fn version_summary(&self, number: u32) -> Value {
        json!({
            "VersionId": format!("v{number}"),
            "IsDefaultVersion": number == self.default_version,
            "CreateDate": self.versions.get(&number).map(|it| timestamp(it.created_at)),
        })
    }

    fn version_named(&self, params: &Params) -> Result<(u32, &Version)> {
        let id = params.required("VersionId")?;
        let number = id.strip_prefix('v').and_then(|number| number.parse().ok());
        let found = number.and_then(|number| Some((number, self.versions.get(&number)?)));
        found.ok_or_else(|| {
            no_such(format!("Policy {} version {id} does not exist.", self.entity.arn))
        })
    }
}

/// AWS's own policies all exist, and so does any of the account's that was never made here.
pub(super) fn check_attachable(world: &World, arn: &str) -> Result<()> {
    let partition = world.settings.partition();
    let of_aws = format!("arn:{partition}:iam::aws:policy/");
    if !arn.starts_with(&of_aws) && !arn.starts_with(&world.settings.iam_arn("policy/")) {
        return Err(invalid(format!("ARN {arn} is not valid.")));
    }
    let is_too_new = world.iam.policies.get(arn).is_some_and(|it| it.entity.visible_at > world.now);
    if is_too_new || world.iam.deleted.contains(arn) {
        return Err(no_such(format!("Policy {arn} does not exist or is not attachable.")));
    }
    Ok(())
}

fn find<'a>(world: &'a mut World, params: &Params) -> Result<&'a mut ManagedPolicy> {
    let arn = params.required(ARN)?;
    let policy = world.iam.policies.get_mut(arn);
    policy
        .filter(|policy| policy.entity.visible_at <= world.now)
        .ok_or_else(|| no_such(format!("Policy {arn} was not found.")))
}

fn new_version(world: &World, params: &Params) -> Result<Version> {
    let document = params.required("PolicyDocument")?;
    Policy::of_identity(document).map_err(malformed)?;
    if size(document) > SIZE_MAX {
        return Err(over_limit(format!("Cannot exceed quota for PolicySize: {SIZE_MAX}")));
    }
    Ok(Version { document: document.into(), created_at: world.now })
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let policy = ManagedPolicy {
        entity: SORT.entity(world, params)?,
        description: params.text("Description").map(String::from),
        versions: BTreeMap::from([(1, new_version(world, params)?)]),
        default_version: 1,
        versions_made: 1,
    };
    let Entity { name, arn, .. } = &policy.entity;
    if world.iam.policies.values().any(|other| other.entity.name.eq_ignore_ascii_case(name)) {
        return Err(exists(format!(
            "A policy called {name} already exists. Duplicate names are not allowed."
        )));
    }
    world.iam.deleted.remove(arn);
    let shown = policy.describe(&world.iam);
    world.iam.policies.insert(arn.clone(), policy);
    Ok(json!({ "Policy": shown }))
}

fn list_policies(world: &mut World, params: &Params) -> Result<Value> {
    if params.text("Scope") != Some("Local") {
        return Err(invalid(
            "The simulator lists only the account's own policies: give Scope=Local.",
        ));
    }
    let visible = world.iam.policies.iter().filter(|(_, it)| it.entity.visible_at <= world.now);
    list(world, params, "Policies", visible.map(|(arn, it)| (arn, it.summary(&world.iam))))
}

/// The roles that have the policy attached, or as their boundary.
fn users<'a>(iam: &'a Iam, arn: &'a String) -> impl Iterator<Item = &'a Entity> {
    let all = iam.roles.values();
    all.filter(move |role| role.attached.contains(arn) || role.boundary.as_ref() == Some(arn))
        .map(|role| &role.entity)
}

fn list_users(world: &mut World, params: &Params) -> Result<Value> {
    let arn = find(world, params)?.entity.arn.clone();
    let roles = users(&world.iam, &arn).map(|it| json!({ "RoleName": it.name, "RoleId": it.id }));
    let roles: Value = roles.collect();
    Ok(json!({ "PolicyRoles": roles, "PolicyUsers": [], "PolicyGroups": [], "IsTruncated": false }))
}

fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let policy = find(world, params)?.clone();
    if users(&world.iam, &policy.entity.arn).next().is_some() {
        return Err(delete_conflict("Cannot delete a policy attached to entities."));
    }
    if policy.versions.len() > 1 {
        return Err(delete_conflict(
            "This policy has more than one version. Before you delete a policy, you must delete \
             the policy's versions.",
        ));
    }
    world.iam.policies.remove(&policy.entity.arn);
    world.iam.deleted.insert(policy.entity.arn);
    Ok(json!({}))
}

fn add_version(world: &mut World, params: &Params) -> Result<Value> {
    let version = new_version(world, params)?;
    let is_default = params.flag("SetAsDefault")? == Some(true);
    let policy = find(world, params)?;
    if policy.versions.len() >= VERSIONS_MAX {
        return Err(over_limit(format!(
            "A managed policy can have up to {VERSIONS_MAX} versions. Before you create a new \
             version, you must delete an existing version."
        )));
    }
    policy.versions_made += 1;
    policy.versions.insert(policy.versions_made, version);
    if is_default {
        policy.default_version = policy.versions_made;
    }
    Ok(json!({ "PolicyVersion": policy.version_summary(policy.versions_made) }))
}

fn get_version(world: &mut World, params: &Params) -> Result<Value> {
    let policy = find(world, params)?;
    let (number, version) = policy.version_named(params)?;
    let mut shown = policy.version_summary(number);
    shown["Document"] = encoded(&version.document).into();
    Ok(json!({ "PolicyVersion": shown }))
}

fn delete_version(world: &mut World, params: &Params) -> Result<Value> {
    let policy = find(world, params)?;
    let (number, _) = policy.version_named(params)?;
    if number == policy.default_version {
        return Err(delete_conflict("Cannot delete the default version of a policy."));
    }
    policy.versions.remove(&number);
    Ok(json!({}))
}
