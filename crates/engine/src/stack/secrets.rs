//! Keeping secret props from everything but the host: each value becomes a placeholder before it
//! goes to the component, into a plan or into the state.

use data_encoding::BASE64;
use ekstep_host::typed::invalid_props;
use ekstep_host::{Error, Host};
use ekstep_protocol::kubectl::Manifests;
use ekstep_protocol::{Problem, is_unknown, pointer};
use serde_json::Value;

use super::manifests;

/// Whether this is the placeholder of a secret value.
pub fn is_secret(value: &Value) -> bool {
    value.as_str().is_some_and(Host::is_sealed)
}

/// The names of the props or attributes whose schema says `x-secret`.
pub(crate) fn secret_members(schema: &Value) -> impl Iterator<Item = &String> {
    let members = schema["properties"].as_object().into_iter().flatten();
    members.filter(|(_, schema)| schema.get("x-secret").is_some()).map(|(name, _)| name)
}

/// Seals the props whose schema says `x-secret`, and the Secrets in a set of manifests. No error
/// quotes a value.
pub fn seal(props: &mut Value, schema: &Value, host: &Host) -> Result<(), Error> {
    let mut problems = Vec::new();
    // The component would quote such text, which may be secret props that lack a space.
    if props.is_string() {
        problems.push(Problem { path: String::new(), message: "expected a mapping".into() });
    }
    for (name, member) in props.as_object_mut().into_iter().flatten() {
        let schema = &schema["properties"][name];
        let mut refuse =
            |path, message: &str| problems.push(Problem { path, message: message.into() });
        let path = pointer::child("", name);
        match (Manifests::in_prop(schema), member.as_str()) {
            (Some(Manifests::Many), _) => manifests::seal(member, &path, host, &mut refuse),
            (Some(Manifests::One), Some(text)) => match manifests::in_the_open(text) {
                // The component refuses a second object, and says in which line of the file it is.
                Ok(open) if open.lines().count() > 1 => {}
                Ok(open) => *member = open.into(),
                Err(why) => refuse(path.clone(), &why),
            },
            _ => {}
        }
        let Some(encoding) = schema["x-secret"].as_str() else { continue };
        match member {
            _ if member.is_null() || is_unknown(member) => {}
            _ if schema["type"] == "string" => match bytes(member, encoding, host) {
                Ok(bytes) => *member = in_pieces(&bytes, &schema["x-secret-piece"], host).into(),
                Err(message) => refuse(path, message),
            },
            Value::Object(values) => {
                for (key, value) in values.iter_mut().filter(|(_, value)| !is_unknown(value)) {
                    match bytes(value, encoding, host) {
                        Ok(bytes) => *value = host.seal(&bytes).into(),
                        Err(message) => refuse(pointer::child(&path, key), message),
                    }
                }
            }
            _ => refuse(path, "expected a mapping"),
        }
    }
    if problems.is_empty() {
        return Ok(());
    }
    let line = |it: &Problem| format!("\n{}: {}", pointer::field_name(&it.path), it.message);
    let lines: String = problems.iter().map(line).collect();
    Err(invalid_props(&format!("these props cannot be sealed:{lines}"), problems))
}

/// A placeholder for each piece, so that the component can cut the value without seeing it.
fn in_pieces(bytes: &[u8], size: &Value, host: &Host) -> String {
    let size = size.as_u64().and_then(|size| usize::try_from(size).ok()).unwrap_or(usize::MAX);
    bytes.chunks(size.max(1)).map(|piece| host.seal(piece)).collect()
}

pub(super) fn bytes(value: &Value, encoding: &str, host: &Host) -> Result<Vec<u8>, &'static str> {
    let text = match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => return Err("expected text"),
    };
    // A placeholder stands for the value itself, however the prop encodes others.
    if encoding == "text" || Host::is_sealed(&text) {
        return host
            .unseal(&text)
            .ok_or("this refers to a secret value that was not read in this run");
    }
    let compact: String = text.split_whitespace().collect();
    BASE64
        .decode(compact.as_bytes())
        .map_err(|_| "this is not base64; plain text goes in stringData")
}
