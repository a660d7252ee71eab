//! Where two JSON values differ.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

/// One field that a replay did not reproduce.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// Its place in the journal's line, such as `http[0].json.labels.team`.
    pub field: String,
    /// What the journal holds there, if anything.
    pub recorded: Option<Value>,
    /// What the component gave now, if anything.
    pub replayed: Option<Value>,
}

pub(super) fn compare(
    field: &str,
    recorded: Option<&Value>,
    replayed: Option<&Value>,
    found: &mut Vec<Difference>,
) {
    match (recorded, replayed) {
        _ if recorded == replayed => {}
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for key in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                compare(&format!("{field}.{key}"), old.get(key), new.get(key), found);
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => {
            for index in 0..old.len().max(new.len()) {
                compare(&format!("{field}[{index}]"), old.get(index), new.get(index), found);
            }
        }
        _ => found.push(Difference {
            field: field.into(),
            recorded: recorded.cloned(),
            replayed: replayed.cloned(),
        }),
    }
}
