//! Tags as the lists of keys and values that most services take and give.

use serde_json::{Map, Value, json};

use crate::json::{items, text};
use crate::tags::Tags;

/// A mapping, from a list of keys and values in either letter case.
pub fn mapping(list: &Value) -> Value {
    let mut mapping = Map::new();
    for pair in items(list) {
        let either = |upper, lower| text(pair.get(upper).unwrap_or(&pair[lower]));
        mapping.insert(either("Key", "key").into(), either("Value", "value").into());
    }
    mapping.into()
}

/// The list that sets these tags.
pub fn pairs(tags: &Tags) -> Value {
    tags.iter().map(|(key, value)| json!({ "Key": key, "Value": value })).collect()
}

/// The list that removes the tags with these keys.
pub fn keys(list: &[String]) -> Value {
    list.iter().map(|key| json!({ "Key": key })).collect()
}

/// Turns a list into what Auto Scaling takes, where each tag names its group and says whether it
/// goes on to new instances.
pub fn group_tags(group: &str, mut tags: Value, propagate: bool) -> Value {
    for tag in tags.as_array_mut().into_iter().flatten() {
        (tag["ResourceId"], tag["ResourceType"]) = (json!(group), json!("auto-scaling-group"));
        if tag.get("Value").is_some() {
            tag["PropagateAtLaunch"] = propagate.into();
        }
    }
    tags
}
