//! Pages of a list.

use std::collections::BTreeMap;
use std::ops::Bound;

use serde_json::{Value, json};

use super::call::Call;
use crate::error::{Refusal, Result};
use crate::ids;
use crate::world::World;

pub(super) const QUERY: &[&str] = &["maxResults", "nextToken"];

/// One page of the keys of `items`, under the result member `member`.
pub(super) fn page<T>(
    world: &World,
    call: &Call,
    member: &str,
    items: &BTreeMap<String, T>,
) -> Result<Value> {
    page_with(world, call, member, items, |key, _| Some(key.into()))
}

/// One page of what `show` makes of `items`. An item that it gives nothing for is filtered out.
///
/// A page token names the last key returned, so a change between pages skips no other key.
pub(super) fn page_with<T>(
    world: &World,
    call: &Call,
    member: &str,
    items: &BTreeMap<String, T>,
    show: impl Fn(&str, &T) -> Option<Value>,
) -> Result<Value> {
    let asked = call.param("maxResults").unwrap_or("100").parse::<usize>().ok();
    let asked = asked.filter(|asked| (1..=100).contains(asked));
    let asked = asked.ok_or_else(|| Refusal::invalid("maxResults must be between 1 and 100."))?;
    // Real tokens are base64. Its three awkward characters catch a client that doesn't escape.
    let prefix = format!("{:016x}+/", ids::hash(&[call.path.as_bytes()]));
    let start = match call.param("nextToken") {
        None => Bound::Unbounded,
        Some(token) => {
            let last = token.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix("=="));
            Bound::Excluded(last.ok_or_else(|| Refusal::invalid("The nextToken is not valid."))?)
        }
    };
    let rest = items.range::<str, _>((start, Bound::Unbounded));
    let mut rest = rest.filter_map(|(key, item)| Some((key, show(key, item)?)));
    let size = asked.min(world.settings.page_size).max(1);
    let (keys, shown): (Vec<_>, Vec<_>) = rest.by_ref().take(size).unzip();
    let next = rest.next().and(keys.last()).map(|last| format!("{prefix}{last}=="));
    Ok(json!({ member: shown, "nextToken": next }))
}
