//! What every kind of this family has: a name, tags, and a stored look at the cloud.

use ekstep_protocol::pointer;
use ekstep_resource::call::Timeouts;
use ekstep_resource::diff::Fields;
use ekstep_resource::facts::{Identity, Marks};
use ekstep_resource::naming::NameRule;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Consistency, Meta, Naming, Nesting};
use ekstep_resource::syntax::check_name;
use ekstep_resource::tags::{self, Tags};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::reply::decode;
use crate::tagging::OWN_TAGS;

/// AWS allows 50. The rest say whose it is, which part it is, and what Kubernetes may do with it.
const MOST_TAGS: usize = 40;

const TAG_SIGNS: &str = " _.:/=+-@";

/// The names of most kinds. Load balancers reserve the prefix, and the others follow them.
pub(crate) const USUAL_NAMES: NameRule =
    NameRule { max_length: 128, reserved_prefix: Some("internal-"), lower_case: false };

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Named {
    /// The resource's name. Default: a generated name, so that a replacement can be created first.
    pub name: Option<String>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

impl Named {
    pub fn check(&self, rule: NameRule, problems: &mut Problems) {
        if let Some(name) = &self.name {
            check_name(name, rule.max_length, "/name", problems);
        }
        check_tags("/tags", &self.tags, problems);
    }
}

pub(crate) fn check_tags(path: &str, declared: &Tags, problems: &mut Problems) {
    tags::check_at(path, declared, problems);
    problems.require(declared.len() <= MOST_TAGS, path, "this kind takes at most 40 tags");
    for key in OWN_TAGS.iter().filter(|key| declared.contains_key(**key)) {
        problems.add(&pointer::child(path, key), "ekstep sets this tag itself");
    }
}

/// The same for the services that allow fewer signs in a tag than EC2 does.
pub(crate) fn check_plain_tags(declared: &Tags, problems: &mut Problems) {
    check_tags("/tags", declared, problems);
    for (key, value) in declared {
        let is_plain = |c: char| c.is_alphanumeric() || TAG_SIGNS.contains(c);
        if !key.chars().chain(value.chars()).all(is_plain) {
            let message =
                format!("this service takes only letters, digits, spaces and{TAG_SIGNS} in a tag");
            problems.add(&pointer::child("/tags", key), message);
        }
    }
}

/// Reports a name that is too long, or that has other signs than these beside letters and digits.
pub(crate) fn check_signs(
    name: &str,
    longest: usize,
    signs: &str,
    path: &str,
    problems: &mut Problems,
) {
    let is_legal = (1..=longest).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c));
    problems.require(
        is_legal,
        path,
        &format!("a name takes 1 to {longest} letters, digits and {signs}"),
    );
}

// What a host stores: the attributes `A` of one kind, and the look `S` that they come from. A doc
// comment here would become the description of every kind's attributes.
#[derive(Serialize, JsonSchema)]
#[schemars(bound = "A: JsonSchema")]
pub(crate) struct Record<A, S> {
    /// The resource's name.
    pub name: String,
    /// All AWS tags, ownership tags included.
    pub tags: Tags,
    #[serde(flatten)]
    pub attributes: A,
    // `diff` plans from this. It is in no schema, and `list` leaves it out.
    #[serde(rename = "$seen")]
    #[schemars(skip)]
    pub seen: Option<S>,
}

impl<'de, A: DeserializeOwned, S: DeserializeOwned> Deserialize<'de> for Record<A, S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Common<S> {
            name: String,
            tags: Tags,
            #[serde(rename = "$seen")]
            seen: Option<S>,
        }
        let stored = Value::deserialize(deserializer)?;
        let Common { name, tags, seen } = decode(&stored)?;
        Ok(Record { name, tags, attributes: decode(&stored)?, seen })
    }
}

impl<A, S> Record<A, S> {
    /// For a resource whose tags alone say whose it is.
    pub fn marks(&self) -> Marks {
        Marks::Tags(self.tags.clone())
    }

    /// `id` is that of the main object, which the attributes keep when the object is gone.
    pub fn identity(&self, id: Option<&String>, exists: impl Fn(&S) -> bool) -> Identity {
        match id {
            None => Identity::None,
            Some(id) if self.seen.as_ref().is_none_or(exists) => Identity::Id(id.clone()),
            Some(id) => Identity::Lost(id.clone()),
        }
    }
}

/// The members of [`Meta`] in which the kinds of this family differ.
pub(crate) struct Outline {
    pub name: &'static str,
    pub noun: &'static str,
    pub names: NameRule,
    pub immutable: &'static [&'static str],
    pub stable: &'static [&'static str],
    pub timeout_minutes: u64,
    pub actions: Actions,
}

impl Outline {
    pub const fn meta(self) -> Meta {
        let Outline { name, noun, names, immutable, stable, timeout_minutes, actions } = self;
        Meta {
            name,
            noun,
            fields: Fields { keys: &["name"], immutable, stable, echoed: &["name"] },
            naming: Naming::Generated(names),
            nesting: Nesting::Standalone,
            consistency: Consistency::Eventual,
            timeouts: Timeouts { timeout_ms: timeout_minutes * 60_000, queue_length: 1 },
            actions,
        }
    }
}

/// The names of a kind that reserves no prefix.
pub(crate) const fn names_of_at_most(max_length: usize) -> NameRule {
    NameRule { max_length, reserved_prefix: None, lower_case: false }
}
