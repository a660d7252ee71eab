//! Instance profiles, each of which holds at most one role.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Entity, Sort, TAG_MEMBERS, delete_conflict, exists, list, list_tags, no_such, over_limit,
    roles, tag, untag,
};
use crate::error::Result;
use crate::params::{Params, shown_tags};
use crate::service::Action;
use crate::world::World;

pub(super) const SORT: Sort = Sort {
    member: "InstanceProfile",
    arn_type: "instance-profile",
    id_prefix: "AIPA",
    name_length_max: 128,
};

const NAME: &str = "InstanceProfileName";

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateInstanceProfile", &[NAME, "Path", "Tags"], create),
    Action::new("GetInstanceProfile", &[NAME], |world, params| {
        let profile = find(world, params)?.clone();
        Ok(json!({ "InstanceProfile": profile.describe(world) }))
    }),
    Action::new("ListInstanceProfilesForRole", &["RoleName", "Marker", "MaxItems"], of_role),
    Action::new("AddRoleToInstanceProfile", &[NAME, "RoleName"], add_role),
    Action::new("RemoveRoleFromInstanceProfile", &[NAME, "RoleName"], remove_role),
    Action::new("DeleteInstanceProfile", &[NAME], delete),
    Action::new("TagInstanceProfile", &[NAME, "Tags"], |world, params| {
        tag(&mut find(world, params)?.entity.tags, params)
    }),
    Action::new("UntagInstanceProfile", &[NAME, "TagKeys"], |world, params| {
        untag(&mut find(world, params)?.entity.tags, params)
    }),
    Action::new("ListInstanceProfileTags", &[NAME], |world, params| {
        list_tags(&find(world, params)?.entity.tags)
    }),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Profile {
    pub entity: Entity,
    /// The key of its role.
    pub role: Option<String>,
}

impl Profile {
    fn summary(&self, world: &World) -> Value {
        let role = self.role.iter().filter_map(|key| world.iam.roles.get(key));
        let mut shown = SORT.summary(&self.entity);
        shown["Roles"] = role.map(|role| role.summary(world.settings.partition())).collect();
        shown
    }

    fn describe(&self, world: &World) -> Value {
        let mut shown = self.summary(world);
        shown["Tags"] = shown_tags(&self.entity.tags, TAG_MEMBERS);
        shown
    }
}

fn find<'a>(world: &'a mut World, params: &Params) -> Result<&'a mut Profile> {
    let name = params.required(NAME)?;
    let profile = world.iam.profiles.get_mut(&name.to_lowercase());
    profile
        .filter(|profile| profile.entity.visible_at <= world.now)
        .ok_or_else(|| no_such(format!("Instance Profile {name} cannot be found.")))
}

fn role_key(world: &mut World, params: &Params) -> Result<String> {
    Ok(roles::find(world, params)?.entity.name.to_lowercase())
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let profile = Profile { entity: SORT.entity(world, params)?, role: None };
    let name = &profile.entity.name;
    if world.iam.profiles.contains_key(&name.to_lowercase()) {
        return Err(exists(format!("Instance Profile {name} already exists.")));
    }
    let shown = profile.describe(world);
    world.iam.profiles.insert(name.to_lowercase(), profile);
    Ok(json!({ "InstanceProfile": shown }))
}

fn of_role(world: &mut World, params: &Params) -> Result<Value> {
    let role = Some(role_key(world, params)?);
    let holding = world.iam.profiles.iter().filter(|(_, profile)| profile.role == role);
    list(world, params, "InstanceProfiles", holding.map(|(key, it)| (key, it.summary(world))))
}

fn add_role(world: &mut World, params: &Params) -> Result<Value> {
    let role = role_key(world, params)?;
    let profile = find(world, params)?;
    if profile.role.is_some() {
        return Err(over_limit("Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1"));
    }
    profile.role = Some(role);
    Ok(json!({}))
}

fn remove_role(world: &mut World, params: &Params) -> Result<Value> {
    let role = role_key(world, params)?;
    let removed = find(world, params)?.role.take_if(|held| *held == role);
    removed.map(|_| json!({})).ok_or_else(|| no_such("The role is not in the instance profile."))
}

fn delete(world: &mut World, params: &Params) -> Result<Value> {
    let profile = find(world, params)?;
    if profile.role.is_some() {
        return Err(delete_conflict(
            "Cannot delete entity, must remove roles from instance profile first.",
        ));
    }
    let key = profile.entity.name.to_lowercase();
    world.iam.profiles.remove(&key);
    Ok(json!({}))
}
