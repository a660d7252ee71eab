//! What the component's manifest says about its kinds.

use ekstep_host::typed::Client;
use ekstep_host::{Code, Error};
use ekstep_protocol::Kind;
use ekstep_state::{Instance, Released};
use serde_json::Value;

use crate::stack::suggest;

/// The kind that a user named. If there is none, the error suggests one.
pub fn find_kind<'a>(client: &'a Client, name: &str) -> Result<&'a Kind, Error> {
    let kinds = &client.manifest().kinds;
    kinds.get(name).ok_or_else(|| {
        let advice = suggest(name, kinds.keys().map(String::as_str));
        Error::of(Code::UnknownKind, format!("there is no kind `{name}`; {advice}"))
    })
}

/// Whether a kind works through the Kubernetes API, as opposed to AWS's.
pub fn is_kubernetes(kind: &Kind) -> bool {
    let mut actions = kind.actions.read.iter().chain(&kind.actions.write).chain(&kind.actions.list);
    actions.any(|action| action.starts_with("kubernetes:"))
}

/// What tells an object from the others of its kind, and from a later one at its address: the
/// attributes that make up its address, and its first stable one, which is its ARN or its id.
pub(crate) fn marks_of(instance: &Instance, client: &Client) -> Option<Released> {
    let kind = client.kind(&instance.kind).ok()?;
    let attributes = instance.attributes.as_ref()?.to_value();
    let names = kind.keys.iter().chain(kind.stables.first());
    let marks: Value = names.map(|name| attributes[name].clone()).collect();
    Some(Released { kind: instance.kind.clone(), marks: marks.to_string() })
}

/// The schema of a member or item of a value, or nothing if `schema` rules it out. Where the
/// schema allows anything, so does the result.
pub(crate) fn child_schema<'a>(schema: &'a Value, key: &str) -> Option<&'a Value> {
    match (schema["type"].as_str(), schema["properties"].as_object()) {
        (_, Some(members)) => members.get(key),
        (Some("object"), None) => Some(&schema["additionalProperties"]),
        (Some("array"), _) => key.parse::<usize>().ok().map(|_| &schema["items"]),
        (Some(_), _) => None,
        (None, _) => Some(&Value::Null),
    }
}
