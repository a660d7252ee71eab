//! Keeping the values of a Secret out of manifests, which plans, state and journals hold in full.
//!
//! The server would refuse a Secret that is misspelt, but by then its values have been written
//! down. So this judges what a manifest is likely meant to be, and not what it is.

use serde_json::Value;

use crate::{SEALED, is_unknown};

/// The built-in kinds other than Secret that have `data` at their top, in folded spelling.
const KINDS_WITH_DATA: [&str; 2] = ["configmap", "controllerrevision"];
/// The members of a Secret that hold no value.
const OPEN_MEMBERS: [&str; 5] = ["apiVersion", "immutable", "kind", "metadata", "type"];
/// The members that any object's metadata may have.
const METADATA: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];
/// kubectl keeps a copy of the whole object in this annotation, values and all.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Whether an object is a Secret of Kubernetes's own.
pub fn is_secret(object: &Value) -> bool {
    object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

/// Whether a key of a Secret has only the characters that Kubernetes allows.
pub fn is_data_key(key: &str) -> bool {
    key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The name of a member that may hold a Secret's values.
pub fn member_with_values(manifest: &Value) -> Option<&str> {
    members_with_values(manifest).next()
}

/// Fails if an object of a set may hold such values, unless they are a host's placeholders.
pub fn require_sealed(object: &Value) -> Result<(), String> {
    let is_placeholder = |value: &Value| value.as_str().is_some_and(|it| it.starts_with(SEALED));
    let is_sealed = |name: &str| match &object[name] {
        Value::Object(data) => {
            name == "data" && is_secret(object) && data.values().all(is_placeholder)
        }
        other => other.is_null(),
    };
    match members_with_values(object).find(|name| !is_sealed(name)) {
        Some(name) => Err(format!(
            "`{name}` may hold the values of a Secret, which are not sealed; check its spelling, \
             or use Kubernetes.Secret"
        )),
        None => Ok(()),
    }
}

fn members_with_values(manifest: &Value) -> impl Iterator<Item = &str> {
    let text = |name: &str| manifest[name].as_str().unwrap_or_default();
    let kind = fold(text("kind").trim());
    // The group of a custom kind has a dot. Such a kind may be called Secret and have a `spec`.
    let is_custom = text("apiVersion").rsplit_once('/').is_some_and(|it| it.0.contains('.'));
    let is_called_secret = matches!(kind.as_str(), "secret" | "secrets");
    let may_be_secret = is_called_secret || !is_custom;
    let holds_values = move |key: &str, value: &Value| match fold(key).as_str() {
        "data" => may_be_secret && !KINDS_WITH_DATA.contains(&kind.as_str()),
        "stringdata" => may_be_secret,
        "items" if !is_custom => {
            value.as_array().into_iter().flatten().any(|item| member_with_values(item).is_some())
        }
        "metadata" => is_called_secret && !is_custom && strays_into(value),
        _ => {
            is_called_secret && !is_custom && !OPEN_MEMBERS.contains(&key) && !super::is_zero(value)
        }
    };
    let members = manifest.as_object().into_iter().flatten();
    members.filter(move |(key, value)| holds_values(key, value)).map(|(key, _)| key.as_str())
}

/// Whether a Secret's metadata holds its values: in kubectl's copy, or indented too far.
fn strays_into(metadata: &Value) -> bool {
    let holds_a_mapping = |texts: &Value| {
        texts.as_object().into_iter().flatten().any(|(_, it)| it.is_object() && !is_unknown(it))
    };
    let is_stranger = |(key, value): (&String, &Value)| {
        !METADATA.contains(&key.as_str()) && !super::is_zero(value)
    };
    let mut members = metadata.as_object().into_iter().flatten();
    metadata["annotations"][LAST_APPLIED].is_string()
        || ["annotations", "labels"].iter().any(|name| holds_a_mapping(&metadata[name]))
        || (!is_unknown(metadata) && members.any(is_stranger))
}

fn fold(word: &str) -> String {
    word.replace(['_', '-'], "").to_ascii_lowercase()
}
