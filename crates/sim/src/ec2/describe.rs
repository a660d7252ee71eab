//! What the Describe actions have in common: choosing objects by id and by filter.

use serde_json::{Value, json};

use super::ledger::Class;
use crate::error::Result;
use crate::params::Params;
use crate::policy::glob;
use crate::world::World;

/// The parameters of a Describe action that takes no ids. Everything comes on one page.
pub(super) const PAGED: &[&str] = &["Filter", "MaxResults"];

pub(super) struct Listing {
    /// The member of the result that holds the list.
    pub member: &'static str,
    /// Each filter's name, and the dotted path to the values that it tests.
    pub filters: &'static [(&'static str, &'static str)],
}

/// Describes those of `all` that show by now and that the request asks for. `by_id` is the parameter
/// that may list ids. An id that is missing fails the call, while a filter that matches nothing
/// does not.
pub(super) fn describe<'a>(
    world: &World,
    params: &Params,
    (class, by_id): (&Class, &str),
    listing: &Listing,
    all: impl Iterator<Item = (&'a String, Value)>,
) -> Result<Value> {
    let wanted = params.texts(by_id);
    wanted.iter().try_for_each(|id| class.check(world, id).map(drop))?;
    let ledger = &world.ec2.ledger;
    let chosen = all.filter(|(id, _)| {
        ledger.shows(id, world.now) && (wanted.is_empty() || wanted.contains(&id.as_str()))
    });
    matching(params, listing, chosen.map(|(id, it)| ledger.with_tags(id, it)).collect())
}

/// Lists those of `all` that pass the request's filters.
pub(super) fn matching(params: &Params, listing: &Listing, mut all: Vec<Value>) -> Result<Value> {
    for filter in params.children("Filter") {
        let (name, patterns) = (filter.required("Name")?, filter.texts("Value"));
        let path = listing.filters.iter().find(|(known, _)| *known == name).map(|(_, path)| *path);
        let path = path.or((name == "tag-key").then_some("tagSet.key"));
        let tag_key = name.strip_prefix("tag:");
        if path.is_none() && tag_key.is_none() {
            return Err(params.invalid(format!("The filter '{name}' is invalid")));
        }
        let tested = |object: &Value| match path {
            Some(path) => values_at(object, path),
            None => {
                let tags = object["tagSet"].as_array().into_iter().flatten();
                let named = tags.filter(|tag| tag["key"].as_str() == tag_key);
                named.flat_map(|tag| values_at(tag, "value")).collect()
            }
        };
        all.retain(|object| {
            tested(object).iter().any(|text| patterns.iter().any(|pattern| glob(pattern, text)))
        });
    }
    Ok(json!({ listing.member: all }))
}

/// A list on the way stands for each of its items.
fn values_at(value: &Value, path: &str) -> Vec<String> {
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        Value::Array(items) => items.iter().flat_map(|item| values_at(item, path)).collect(),
        Value::Object(_) => values_at(&value[first], rest),
        Value::Null => Vec::new(),
        Value::String(text) => vec![text.clone()],
        scalar => vec![scalar.to_string()],
    }
}
