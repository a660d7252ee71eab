//! KMS: symmetric keys and their aliases. Nothing is ever encrypted with them.

mod aliases;
mod keys;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::keys::{Key, State};
use crate::error::{Refusal, Result};
use crate::params::Params;
use crate::service::{Protocol, Service, page};
use crate::world::World;

pub(crate) const SERVICE: Service = Service {
    name: "kms",
    protocol: Protocol::Json {
        target_prefix: "TrentService",
        content_type: "application/x-amz-json-1.1",
    },
    actions: &[keys::ACTIONS, aliases::ACTIONS],
    authorize,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Kms {
    /// By id. A key whose waiting period is over stays here, but is found no more.
    keys: BTreeMap<String, Key>,
    /// The id of each alias's key, by the alias with its prefix.
    aliases: BTreeMap<String, String>,
}

impl Kms {
    /// The key that an id, an alias, or the ARN of either stands for.
    fn named(&self, name: &str) -> Option<&Key> {
        let name = name.splitn(6, ':').last().unwrap_or_default();
        let id = self.aliases.get(name).map_or(name.trim_start_matches("key/"), String::as_str);
        self.keys.get(id)
    }

    /// The ARNs of the aliases, and of the keys that are not waiting to be deleted.
    pub fn arns(&self, world: &World) -> impl Iterator<Item = String> {
        let kept =
            self.keys.values().filter(|key| !matches!(key.state, State::PendingDeletion { .. }));
        let aliases = self.aliases.keys().map(|alias| world.settings.arn("kms", alias));
        kept.map(|key| key.arn.clone()).chain(aliases)
    }
}

/// The ARN of the key that another service is given, or why that service cannot use it. A key that
/// was never made in this cloud is taken to exist. So is such an alias, with a key of its own.
pub(crate) fn usable_key(world: &World, name: &str) -> std::result::Result<String, String> {
    match world.kms.named(name) {
        Some(key) if key.state == State::Enabled && key.is_visible(world.now) => {
            Ok(key.arn.clone())
        }
        Some(key) => Err(format!("The KMS key {} does not exist or is not enabled.", key.arn)),
        None if name.contains("alias/") => {
            let alias = name.rsplit(':').next().unwrap_or_default();
            let id = crate::ids::uuid(crate::ids::hash(&[alias.as_bytes()]));
            Ok(world.settings.arn("kms", &format!("key/{id}")))
        }
        None => Ok(name.into()),
    }
}

/// Whether a key's policy lets a service encrypt with it.
pub(crate) fn admits_service(world: &World, name: &str, service: &str) -> bool {
    world.kms.named(name).is_none_or(|key| key.policy.admits("Service", service, "kms:Encrypt"))
}

fn authorize(world: &World, action: &str, params: &Params) -> Result<()> {
    let alias = params.text("AliasName");
    let named = params.text("KeyId").or(params.text("TargetKeyId")).or(alias);
    if let Some(alias) = alias {
        world.authorize(action, &world.settings.arn("kms", alias))?;
    }
    if action == "kms:CreateKey" && params.has("Tags") {
        world.authorize("kms:TagResource", "*")?;
    }
    match named.map(|name| world.kms.named(name)) {
        Some(Some(key)) if action != "kms:ListAliases" => world.authorize(action, &key.arn),
        // KMS says that a key is missing before it asks about permissions.
        Some(None) => Ok(()),
        _ => world.authorize(action, "*"),
    }
}

/// The key that a parameter names.
fn find<'a>(world: &'a mut World, params: &Params, parameter: &str) -> Result<&'a mut Key> {
    let name = params.required(parameter)?;
    let id =
        world.kms.named(name).filter(|key| key.is_visible(world.now)).map(|key| key.id.clone());
    id.and_then(|id| world.kms.keys.get_mut(&id))
        .ok_or_else(|| refuse("NotFoundException", format!("Key '{name}' does not exist")))
}

/// One page of `items`, under the result member `member`.
fn list<'a>(
    world: &World,
    params: &Params,
    member: &str,
    items: impl Iterator<Item = (&'a String, Value)>,
) -> Result<Value> {
    let (shown, marker) = page(world, params.text("Marker"), items);
    Ok(json!({ member: shown, "Truncated": marker.is_some(), "NextMarker": marker }))
}

fn refuse(code: &'static str, message: impl Into<String>) -> Refusal {
    Refusal::new(400, code, message)
}
