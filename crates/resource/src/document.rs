//! Documents inside values, such as an add-on's configuration: a mapping, JSON text or YAML text.

use ekstep_protocol::yaml::{self, Dialect, Entries};
use serde_json::{Map, Value};

/// YAML's core schema. Real configurations are a thousandth of this size.
const DIALECT: Dialect = Dialect { plain, tagged, mapping, deepest: 48, heaviest: 6 << 20 };

/// Reads a document, or says why it cannot. The result is always a mapping: no document is an empty
/// one.
pub fn parse(value: &Value) -> Result<Value, String> {
    let parsed = match value {
        Value::String(text) => serde_json::from_str(text).or_else(|_| yaml(text))?,
        other => other.clone(),
    };
    match parsed {
        Value::Null => Ok(Value::Object(Map::new())),
        Value::Object(_) => Ok(parsed),
        _ => Err("expected a mapping, or JSON or YAML text that holds one".into()),
    }
}

/// Reads YAML text as JSON, within limits on its size and depth.
pub fn yaml(text: &str) -> Result<Value, String> {
    let mut last = Value::Null;
    yaml::read(text, DIALECT, &mut |document| {
        last = document.value;
        Ok(())
    })?;
    Ok(last)
}

fn plain(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "Null" | "NULL" => Value::Null,
        "True" | "TRUE" => true.into(),
        "False" | "FALSE" => false.into(),
        _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    })
}

fn tagged(tag: &str, text: &str) -> Result<Value, String> {
    if tag == "str" { Ok(text.into()) } else { plain(text) }
}

fn mapping(entries: Entries) -> Result<Map<String, Value>, String> {
    let (mut members, mut merged) = (Map::new(), Vec::new());
    for (key, value) in entries {
        let key = crate::json::plain(&key);
        if key == "<<" {
            merged.extend(yaml::merged(value));
        } else if members.insert(key.clone(), value).is_some() {
            return Err(format!("the document has the key `{key}` twice"));
        }
    }
    for (key, value) in merged.into_iter().flatten() {
        members.entry(key).or_insert(value);
    }
    Ok(members)
}
