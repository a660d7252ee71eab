//! The EC2 objects of one resource. They have no names, so two tags say what each is.
//!
//! A part's name is its class's `noun`, followed by whatever tells it from the others of that class:
//! `subnet private 10.0.64.0/18`, or only `vpc`. A part that is on its way out, or is a double, has
//! `#` and its id after that name, so that no planner wants it.

use std::collections::BTreeMap;

use ekstep_machine::{Io, try_join_all};
use ekstep_resource::aws::api::{ApiRequest, EC2};
use ekstep_resource::call::Call;
use ekstep_resource::error::{Result, to_json};
use ekstep_resource::json::items;
use ekstep_resource::tags::Tags;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::{Filter, filtered};
use crate::reply::{TagList, decode, decode_reply};
use crate::tagging::{NAME, PART};
use crate::values::{Set, set};

/// One type of EC2 object. The struct holds the members of a description that a planner needs.
pub(crate) trait Object: DeserializeOwned + Serialize {
    const CLASS: Class;
}

/// How EC2 spells one type of object.
pub(crate) struct Class {
    /// What its parts' names start with, and where a diff lists them.
    pub noun: &'static str,
    pub tagged_as: &'static str,
    pub describe: &'static str,
    /// The member of that action's reply that lists them.
    pub list: &'static str,
    /// The member that holds its id.
    pub id: &'static str,
    pub create: &'static str,
    pub delete: &'static str,
    /// The attributes that change when one comes or goes.
    pub shows: &'static [&'static str],
}

/// The states of all classes. Some classes have none.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum State {
    Pending,
    Available,
    Running,
    Stopping,
    Stopped,
    Failed,
    Deleting,
    ShuttingDown,
    Deleted,
    Terminated,
    #[serde(other)]
    Other,
}

impl State {
    pub fn is_leaving(self) -> bool {
        matches!(self, State::Deleting | State::ShuttingDown)
    }

    /// EC2 goes on listing a deleted object for about an hour.
    pub fn is_gone(self) -> bool {
        matches!(self, State::Deleted | State::Terminated)
    }

    pub fn is_alive(self) -> bool {
        !self.is_leaving() && !self.is_gone() && self != State::Failed
    }
}

/// Where an instance has its state.
#[derive(Deserialize)]
pub(crate) struct StateName {
    pub name: State,
}

/// An object, with the members that every class has under the same names.
#[derive(Clone, Serialize)]
pub(crate) struct Part<T> {
    #[serde(flatten)]
    pub object: T,
    pub id: String,
    pub state: State,
    pub tags: Tags,
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Part<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Common {
            id: String,
            state: State,
            tags: Tags,
        }
        let stored = Value::deserialize(deserializer)?;
        let Common { id, state, tags } = decode(&stored)?;
        Ok(Part { object: decode(&stored)?, id, state, tags })
    }
}

impl<T> Part<T> {
    pub fn tag(&self, key: &str) -> &str {
        self.tags.get(key).map_or("", String::as_str)
    }
}

/// A resource's parts of one class, by name. Those of several classes flatten into one mapping.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub(crate) struct Parts<T>(BTreeMap<String, Part<T>>);

impl<T> Default for Parts<T> {
    fn default() -> Self {
        Parts(BTreeMap::new())
    }
}

impl<'de, T: Object> Deserialize<'de> for Parts<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut all = BTreeMap::<String, Value>::deserialize(deserializer)?;
        all.retain(|name, _| T::CLASS.has(name));
        decode(&to_json(&all)).map(Parts)
    }
}

impl<T: Object> Parts<T> {
    /// `which` is the rest of its name.
    pub fn get(&self, which: &str) -> Option<&Part<T>> {
        self.0.get(&T::CLASS.part_name(which))
    }

    /// For a class of which a resource has one.
    pub fn only(&self) -> Option<&Part<T>> {
        self.get("")
    }

    pub fn id(&self, which: &str) -> Option<&str> {
        self.get(which).map(|part| part.id.as_str())
    }

    /// Each with the rest of its name, doubles and leavers included.
    pub fn named(&self) -> impl Iterator<Item = (&str, &Part<T>)> {
        self.0.iter().map(|(name, part)| (name[T::CLASS.noun.len()..].trim_start(), part))
    }

    pub fn all(&self) -> impl Iterator<Item = &Part<T>> {
        self.0.values()
    }

    /// Without doubles and leavers.
    pub fn current(&self) -> impl Iterator<Item = (&str, &Part<T>)> {
        self.named().filter(|(which, _)| !which.contains('#'))
    }

    /// Those that had this name, and are on their way out.
    pub fn predecessors(&self, which: &str) -> impl Iterator<Item = &Part<T>> {
        let had_it = move |name: &str| name.split('#').next() == Some(which);
        self.named().filter(move |(name, it)| had_it(name) && it.state.is_leaving()).map(|it| it.1)
    }

    /// Those that are not among `wanted`.
    pub fn surplus(&self, wanted: &[String]) -> Vec<(&str, &Part<T>)> {
        self.named().filter(|(which, _)| !wanted.iter().any(|it| it == which)).collect()
    }

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.all().map(|part| &part.id)
    }

    pub fn contains_id(&self, id: &str) -> bool {
        self.all().any(|part| part.id == id)
    }
}

/// What is wanted of a class of which a resource has one or none.
pub(crate) fn one_if(is_wanted: bool) -> Vec<String> {
    if is_wanted { vec![String::new()] } else { Vec::new() }
}

/// The objects that match, whoever made them.
pub(crate) async fn find<T: Object>(io: &Io, filters: &[Filter<'_>]) -> Result<Vec<Part<T>>> {
    let found = T::CLASS.fetch(io, filtered(T::CLASS.describe, filters)).await?;
    decode_reply(T::CLASS.describe, &to_json(&found))
}

impl Class {
    pub fn part_name(&self, which: &str) -> String {
        format!("{} {which}", self.noun).trim_end().into()
    }

    fn has(&self, part_name: &str) -> bool {
        part_name.split([' ', '#']).next() == Some(self.noun)
    }

    /// A request about an object, which spells its id with a capital.
    pub(super) fn about(&self, action: &'static str, id: Value) -> ApiRequest {
        EC2.request(action, json!({ self.id[..1].to_ascii_uppercase() + &self.id[1..]: id }))
    }

    /// The names of the resources that have a part of this class.
    pub async fn names(&self, io: &Io) -> Result<Set> {
        let found = self.fetch(io, filtered(self.describe, &[("tag-key", &[NAME])])).await?;
        Ok(set(found.iter().filter(|it| self.has(it.tag(PART))).map(|it| it.tag(NAME))))
    }

    async fn fetch(&self, io: &Io, request: ApiRequest) -> Result<Vec<Part<Value>>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Common {
            state: Option<String>,
            instance_state: StateName,
            tag_set: TagList,
        }
        let listed = request.pages(io, self.list).await?;
        // Instances come inside reservations.
        let objects = items(&listed).flat_map(|entry| {
            entry.get("instancesSet").map_or(std::slice::from_ref(entry).iter(), items)
        });
        let mut found = Vec::new();
        for object in objects {
            let Some(id) = object[self.id].as_str() else { continue };
            let common: Common = decode_reply(self.describe, object)?;
            // The state of an endpoint comes with a capital.
            let state = match common.state {
                Some(state) => decode_reply(self.describe, &state.to_ascii_lowercase().into())?,
                None => common.instance_state.name,
            };
            if !state.is_gone() {
                let tags = common.tag_set.0;
                found.push(Part { object: object.clone(), id: id.into(), state, tags });
            }
        }
        Ok(found)
    }

    /// By their tags, and those that have lost them by the ids that they had last time.
    async fn of_resource(&self, io: &Io, name: &str, known: &Known) -> Result<Vec<Found>> {
        let request = filtered(self.describe, &[(&format!("tag:{NAME}"), &[name])]);
        let tagged = self.fetch(io, request).await?.into_iter();
        let mut found: Vec<_> = tagged
            .filter(|part| part.tag(NAME) == name && self.has(part.tag(PART)))
            .map(|part| Found { name: part.tag(PART).into(), part })
            .collect();
        for (name, KnownPart { id }) in known.iter().filter(|(name, _)| self.has(name)) {
            if !found.iter().any(|it| it.part.id == *id) {
                let again = self.fetch(io, self.about(self.describe, json!([id]))).await?;
                let part = again.into_iter().find(|part| part.id == *id);
                found.extend(part.map(|part| Found { name: name.clone(), part }));
            }
        }
        Ok(found)
    }
}

/// The current parts of the last look, by name.
type Known = BTreeMap<String, KnownPart>;

#[derive(Deserialize)]
struct KnownPart {
    id: String,
}

#[derive(Clone)]
struct Found {
    name: String,
    part: Part<Value>,
}

/// What a resource of EC2 objects consists of. `P` is a [`Parts`], or a struct of several.
pub(crate) struct Assembly<P> {
    pub parts: P,
    /// The tags that decide ownership: those of a part that is not ours, if there is one. Nothing if
    /// the resource has no part at all.
    pub tags: Option<Tags>,
}

pub(crate) async fn observe<P: Serialize + DeserializeOwned>(
    call: &Call,
    name: &str,
    classes: &[&Class],
    earlier: Option<&P>,
) -> Result<Assembly<P>> {
    let mut known: Known = decode_reply("the last look", &to_json(&earlier))?;
    known.retain(|name, _| !name.contains('#'));
    let looks = classes.iter().map(|class| class.of_resource(&call.io, name, &known));
    let found = try_join_all(looks).await?.concat();

    let all_tags = || found.iter().map(|it| &it.part.tags);
    let ownership = call.owner();
    let tags = all_tags().find(|tags| !ownership.owns(tags)).or(all_tags().next()).cloned();
    let mut parts = BTreeMap::new();
    for Found { name, part } in &found {
        if current_id(name, &found, &known) == Some(&part.id) {
            parts.insert(name.clone(), part);
        } else {
            parts.insert(format!("{name}#{}", part.id), part);
        }
    }
    Ok(Assembly { parts: decode_reply("EC2", &to_json(&parts))?, tags })
}

/// Of two doubles, the one to keep is the one that was known before, or that others refer to.
fn current_id<'a>(name: &str, found: &'a [Found], known: &Known) -> Option<&'a String> {
    let alive = found.iter().filter(|it| it.name == name && it.part.state.is_alive());
    let rivals: Vec<_> = alive.map(|it| &it.part.id).collect();
    if let [only] = rivals[..] {
        return Some(only);
    }
    let is_in_use = |id: &String| {
        known.values().any(|it| it.id == *id)
            || found.iter().any(|it| it.part.id != *id && it.part.object.to_string().contains(id))
    };
    rivals.into_iter().min_by_key(|id| (!is_in_use(id), *id))
}
