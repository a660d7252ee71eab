//! The settings of an existing object that no prop can express, of which an import must warn.

use ekstep_protocol::pointer;
use ekstep_resource::aws::optional;
use ekstep_resource::aws::rest::is_empty;
use ekstep_resource::context::Context;
use ekstep_resource::error::{Result, to_json};
use ekstep_resource::json::members;
use serde_json::Value;

use crate::collection::EksKind;
use crate::object::{Object, Summary};

/// The members that the description of any kind may have, and that are no settings.
const NOT_SETTINGS: [&str; 4] = ["/clientRequestToken", "/createdAt", "/health", "/modifiedAt"];

/// EKS keeps gaining settings. So this goes by what the description has and the attributes lack.
pub(crate) async fn warn<K: EksKind>(cx: &Context<'_, K>, object: &Object<K>) -> Result<()> {
    let Summary { cluster, key, .. } = object.summary();
    let item = |mut reply: Value| Some(reply.pointer_mut(K::COLLECTION.item_pointer)?.take());
    let described = optional(K::COLLECTION.describing(cluster, key).fetch(cx.io, &item).await)?;
    let mut lacking = Vec::new();
    find(&described.unwrap_or_default(), &to_json(&object.attributes), "", &mut lacking);
    lacking.retain(|path| {
        NOT_SETTINGS.iter().chain(K::COLLECTION.not_settings).all(|known| known != path)
    });
    for path in lacking {
        cx.io.warn(format!(
            "{} has the setting `{}`, which no prop can express; it stays as it is, \
             but a replacement would not have it",
            cx.title(),
            &path[1..]
        ));
    }
    Ok(())
}

fn find(described: &Value, attributes: &Value, path: &str, lacking: &mut Vec<String>) {
    for (name, value) in members(described) {
        let path = pointer::child(path, name);
        match attributes.get(name) {
            Some(known) => find(value, known, &path, lacking),
            None if is_unset(value) => {}
            None => lacking.push(path),
        }
    }
}

fn is_unset(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().all(is_unset),
        other => is_empty(other) || *other == false || *other == "",
    }
}
