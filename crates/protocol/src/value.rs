//! The values that have a special meaning wherever they stand in props.

use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

/// The members of a JSON object.
pub type Members = Map<String, Value>;

/// What a host's placeholder for a secret value starts with.
pub const SEALED: &str = "ekstep-secret:";

/// Stands for a value that a plan does not know yet.
pub fn unknown() -> Value {
    json!({ "$unknown": true })
}

/// The same for text that will match a pattern of IAM's, such as the ARN of a role to be made.
pub fn unknown_like(pattern: &str) -> Value {
    json!({ "$unknown": true, "$like": pattern })
}

/// The pattern of a value that [`unknown_like`] has made.
pub fn pattern_of(value: &Value) -> Option<&str> {
    value.get("$like")?.as_str()
}

/// Whether this stands for a value that a plan does not know yet.
pub fn is_unknown(value: &Value) -> bool {
    matches!(value.get("$unknown"), Some(Value::Bool(true)))
}

/// Whether any part of this is not known yet.
pub fn has_unknown(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_unknown),
        Value::Object(members) => is_unknown(value) || members.values().any(has_unknown),
        _ => false,
    }
}

/// Hosts in many languages write `null` for a member that they have nothing to say about.
pub(crate) fn null_as_default<'de, T, D>(deserializer: D) -> Result<T, D::Error>
where
    T: Deserialize<'de> + Default,
    D: Deserializer<'de>,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
