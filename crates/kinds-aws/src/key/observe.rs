//! Finding a key, and reading it.

use std::collections::BTreeMap;

use ekstep_machine::{Io, try_join_all};
use ekstep_resource::aws::api::{ApiRequest, KMS};
use ekstep_resource::error::{Code, Result};
use ekstep_resource::operation::Verb;
use ekstep_resource::place::Place;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Key;
use super::clusters::{self, User};
use super::model::{ALIAS, Attributes};
use crate::planned::{Context, stored};
use crate::reply::Read;
use crate::tagging::NAME;
use crate::values::{Set, set};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Seen {
    pub key: Option<KmsKey>,
    /// Nothing if it is not rotated.
    pub rotation_days: Option<i64>,
    /// As text.
    pub policy: Value,
    /// All its aliases, with their prefix.
    pub aliases: Set,
    /// Another key that has the alias which the props ask for.
    #[serde(skip)]
    pub rival: Option<KmsKey>,
    /// The clusters that use it. Only a delete looks.
    #[serde(skip)]
    pub users: Vec<User>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct KmsKey {
    pub key_id: String,
    pub arn: String,
    key_state: String,
    pub description: String,
    /// A description does not have them.
    pub tags: Tags,
}

impl KmsKey {
    pub fn is_enabled(&self) -> bool {
        self.key_state == "Enabled"
    }

    pub fn is_to_be_destroyed(&self) -> bool {
        self.key_state == "PendingDeletion"
    }

    /// A request about it.
    pub fn request(&self, action: &'static str, mut parameters: Value) -> ApiRequest {
        parameters["KeyId"] = self.key_id.as_str().into();
        KMS.request(action, parameters)
    }
}

impl Seen {
    pub fn tags(&self) -> Option<&Tags> {
        self.key.as_ref().map(|key| &key.tags)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Alias {
    alias_name: String,
    target_key_id: Option<String>,
}

/// The account's own keys that are not waiting to be destroyed, each with its id. One that ekstep
/// did not make goes by its alias, or else by its id.
pub(super) async fn candidates(io: &Io) -> Result<Vec<Place>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Listed {
        key_id: String,
    }
    let all: Vec<Listed> =
        KMS.request("ListKeys", json!({ "Limit": 1000 })).read_all(io, "Keys").await?;
    let aliases: Vec<Alias> =
        KMS.request("ListAliases", json!({ "Limit": 100 })).read_all(io, "Aliases").await?;
    let aliases: BTreeMap<_, _> = aliases
        .iter()
        .filter_map(|it| Some((it.target_key_id.as_ref()?, it.alias_name.strip_prefix(ALIAS)?)))
        .collect();
    let place = async |id: &String| -> Result<Option<Place>> {
        let alias = aliases.get(id).copied();
        if alias.is_some_and(|alias| alias.starts_with("aws/")) {
            return Ok(None);
        }
        let key = match describe(io, id).await {
            // A key's own policy often shuts out the rest of its account. It is then none of ours.
            Err(error) if error.code == Code::AccessDenied => None,
            key => key?.filter(|key| !key.is_to_be_destroyed()),
        };
        let name = key
            .map(|key| key.tags.get(NAME).map(String::as_str).or(alias).unwrap_or(id).to_owned());
        Ok(name.map(|name| Place { id: Some(id.clone()), ..Place::named(name) }))
    };
    Ok(try_join_all(all.iter().map(|it| place(&it.key_id))).await?.into_iter().flatten().collect())
}

/// `which` is an id or an alias.
async fn describe(io: &Io, which: &str) -> Result<Option<KmsKey>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        key_metadata: KmsKey,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Tag {
        tag_key: String,
        tag_value: String,
    }
    let request = KMS.request("DescribeKey", json!({ "KeyId": which }));
    let Some(Reply { key_metadata: key }) = request.read_optional(io).await? else {
        return Ok(None);
    };
    let tags: Vec<Tag> = key.request("ListResourceTags", json!({})).read_all(io, "Tags").await?;
    Ok(Some(KmsKey {
        tags: tags.into_iter().map(|tag| (tag.tag_key, tag.tag_value)).collect(),
        ..key
    }))
}

/// A key that waits to be destroyed is found only by its stored id, so that an apply can save it.
pub(super) async fn find(cx: &Context<'_, Key>) -> Result<Option<KmsKey>> {
    let (io, name) = (cx.io, &cx.place.name);
    if let Some(id) = cx.place.id.as_ref().or_else(|| stored(cx.input)?.key_id.as_ref())
        && let Some(key) = describe(io, id).await?
    {
        return Ok(Some(key));
    }
    // A key that was made for another name may have the alias, as the predecessor of this one has.
    let is_it = |key: &KmsKey| {
        !key.is_to_be_destroyed() && key.tags.get(NAME).is_none_or(|its| its == name)
    };
    let by_alias = describe(io, &cx.input.props.alias(name)).await?.filter(is_it);
    if by_alias.as_ref().is_some_and(|key| key.tags.contains_key(NAME)) {
        return Ok(by_alias);
    }
    let mut named = candidates(io).await?.into_iter().filter(|place| place.name == *name);
    match named.next().and_then(|place| place.id) {
        Some(id) => describe(io, &id).await,
        None => Ok(by_alias),
    }
}

pub(super) async fn observe(cx: &Context<'_, Key>) -> Result<Seen> {
    let (io, call) = (cx.io, cx.call);
    let mut seen = Seen { key: find(cx).await?, ..Seen::default() };
    if let Some(key) = &seen.key
        && !call.owner().is_outside(call.options.owned_by.as_ref(), &key.tags)
    {
        let aliases: Vec<Alias> =
            key.request("ListAliases", json!({})).read_all(io, "Aliases").await?;
        seen.aliases = set(aliases.into_iter().map(|alias| alias.alias_name));
        seen.policy = key
            .request("GetKeyPolicy", json!({ "PolicyName": "default" }))
            .find(io)
            .await?["Policy"]
            .take();
        seen.rotation_days = rotation_days(io, key).await?;
        if call.verb == Verb::Delete {
            seen.users = clusters::using(io, &key.arn).await?;
        }
    }
    let alias = cx.input.props.alias(&cx.place.name);
    if call.verb == Verb::Reconcile && !seen.aliases.contains(&alias) {
        let is_another =
            |other: &KmsKey| seen.key.as_ref().is_none_or(|key| key.key_id != other.key_id);
        seen.rival = describe(io, &alias).await?.filter(is_another);
    }
    Ok(seen)
}

async fn rotation_days(io: &Io, key: &KmsKey) -> Result<Option<i64>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        key_rotation_enabled: bool,
        rotation_period_in_days: Option<i64>,
    }
    let reply: Option<Reply> =
        key.request("GetKeyRotationStatus", json!({})).read_optional(io).await?;
    let rotated = reply.filter(|reply| reply.key_rotation_enabled);
    Ok(rotated
        .map(|reply| reply.rotation_period_in_days.unwrap_or(super::converge::USUAL_ROTATION_DAYS)))
}

pub(super) fn attributes(cx: &Context<'_, Key>, seen: &Seen) -> Attributes {
    let key = seen.key.as_ref();
    let declared = seen.aliases.get(&cx.input.props.alias(&cx.place.name));
    let stored = stored(cx.input).and_then(|it| seen.aliases.get(it.alias.as_ref()?));
    Attributes {
        key_id: key.map(|key| key.key_id.clone()),
        arn: key.map(|key| key.arn.clone()),
        alias: declared.or(stored).or(seen.aliases.first()).cloned(),
        state: key.map(|key| key.key_state.clone()),
    }
}
