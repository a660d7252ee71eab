//! Keeping the values of a Secret out of manifests, which plans, state and journals hold in full.
//!
//! The server would refuse a Secret that is misspelt, but by then its values have been written
//! down. So this judges what a manifest is likely meant to be, and not what it is.

use ekstep_resource::json::{items, members, text};
use ekstep_resource::props::fold;
use serde_json::Value;

use crate::apply::is_zero;

/// The built-in kinds other than Secret that have `data` at their top, in folded spelling.
const KINDS_WITH_DATA: [&str; 2] = ["configmap", "controllerrevision"];
/// The members of a Secret that hold no value.
const OPEN_MEMBERS: [&str; 5] = ["apiVersion", "immutable", "kind", "metadata", "type"];
/// kubectl keeps a copy of the whole object in this annotation, values and all.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The name of a member that may hold a Secret's values.
pub fn member_with_values(manifest: &Value) -> Option<&str> {
    let kind = fold(text(&manifest["kind"]).trim());
    // The group of a custom kind has a dot. Such a kind may be called Secret and have a `spec`.
    let is_custom =
        text(&manifest["apiVersion"]).rsplit_once('/').is_some_and(|it| it.0.contains('.'));
    let is_called_secret = matches!(kind.as_str(), "secret" | "secrets");
    let may_be_secret = is_called_secret || !is_custom;
    let holds_values = |key: &str, value: &Value| match fold(key).as_str() {
        "data" => may_be_secret && !KINDS_WITH_DATA.contains(&kind.as_str()),
        "stringdata" => may_be_secret,
        "items" if !is_custom => items(value).any(|item| member_with_values(item).is_some()),
        "metadata" => {
            is_called_secret && !is_custom && value["annotations"][LAST_APPLIED].is_string()
        }
        _ => is_called_secret && !is_custom && !OPEN_MEMBERS.contains(&key) && !is_zero(value),
    };
    members(manifest).find(|(key, value)| holds_values(key, value)).map(|(key, _)| key.as_str())
}
