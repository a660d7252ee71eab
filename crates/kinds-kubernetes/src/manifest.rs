//! The rules that every manifest which a user brings must keep.

use ekstep_protocol::kubectl::is_zero;
use ekstep_resource::json::{members, text};
use serde_json::Value;

pub const SET_BY_THE_CLUSTER: &str = "the cluster sets this, so leave it out";

/// The pointer to each field that is wrong, with the rule that it breaks.
pub fn faults(manifest: &Value) -> Vec<(&'static str, &'static str)> {
    let field = |path| manifest.pointer(path).unwrap_or(&Value::Null);
    let mut faults = Vec::new();
    let mut require = |holds: bool, path, rule| faults.extend((!holds).then_some((path, rule)));
    // These become parts of a URL.
    for (path, most_parts) in [("/apiVersion", 2), ("/kind", 1), ("/metadata/name", 1)] {
        let mut parts = text(field(path)).split('/');
        let is_plain = parts.clone().count() <= most_parts
            && parts.all(|part| !matches!(part, "" | "." | ".."));
        require(is_plain, path, "this is required, as one plain name");
    }
    for path in ["/metadata/resourceVersion", "/metadata/uid", "/metadata/managedFields"] {
        require(is_zero(field(path)), path, SET_BY_THE_CLUSTER);
    }
    let path = "/metadata/namespace";
    require(field(path).is_null() || field(path).is_string(), path, "expected text");
    let path = "/metadata/annotations";
    require(field(path).is_null() || field(path).is_object(), path, "expected a mapping");
    faults
}

/// Whether a value says nothing, like the stub of a status that generators leave in a file.
pub fn is_hollow(value: &Value) -> bool {
    is_zero(value) || (value.is_object() && members(value).all(|(_, member)| is_hollow(member)))
}
