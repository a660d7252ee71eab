//! The aliases of keys.

use serde_json::{Value, json};

use super::{find, list, refuse};
use crate::error::Result;
use crate::params::Params;
use crate::service::Action;
use crate::world::World;

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateAlias", &["AliasName", "TargetKeyId"], create),
    Action::new("UpdateAlias", &["AliasName", "TargetKeyId"], |world, params| {
        require_existing(world, params)?;
        point(world, params)
    }),
    Action::new("DeleteAlias", &["AliasName"], |world, params| {
        let alias = require_existing(world, params)?;
        world.kms.aliases.remove(alias);
        Ok(json!({}))
    }),
    Action::new("ListAliases", &["KeyId", "Limit", "Marker"], list_aliases),
];

fn require_existing<'a>(world: &World, params: &'a Params) -> Result<&'a str> {
    let alias = params.required("AliasName")?;
    if !world.kms.aliases.contains_key(alias) {
        return Err(refuse("NotFoundException", format!("Alias {alias} is not found.")));
    }
    Ok(alias)
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let alias = params.required("AliasName")?;
    let name = alias.strip_prefix("alias/").unwrap_or_default();
    let is_legal = name.chars().all(|c| c.is_ascii_alphanumeric() || "/_-".contains(c));
    if name.is_empty() || !is_legal || name.starts_with("aws/") || alias.len() > 256 {
        return Err(refuse(
            "InvalidAliasNameException",
            format!("The alias {alias} is not valid."),
        ));
    }
    if world.kms.aliases.contains_key(alias) {
        let arn = world.settings.arn("kms", alias);
        let message = format!("An alias with the name {arn} already exists");
        return Err(refuse("AlreadyExistsException", message));
    }
    point(world, params)
}

fn point(world: &mut World, params: &Params) -> Result<Value> {
    let id = find(world, params, "TargetKeyId")?.changeable()?.id.clone();
    world.kms.aliases.insert(params.required("AliasName")?.into(), id);
    Ok(json!({}))
}

fn list_aliases(world: &mut World, params: &Params) -> Result<Value> {
    let wanted =
        if params.has("KeyId") { Some(find(world, params, "KeyId")?.id.clone()) } else { None };
    let all = world.kms.aliases.iter().filter(|(_, id)| wanted.as_ref().is_none_or(|it| it == *id));
    let shown = all.map(|(alias, id)| {
        let arn = world.settings.arn("kms", alias);
        (alias, json!({ "AliasName": alias, "AliasArn": arn, "TargetKeyId": id }))
    });
    list(world, params, "Aliases", shown)
}
