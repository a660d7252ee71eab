//! Which changes of a template are a reason to replace running machines.

use ekstep_resource::digest::digest;
use ekstep_resource::json::items;
use serde_json::Value;

/// Every member, at any depth, that a version's data could have when 0.1.0 was released. The list
/// may never change, or the digest of a template that has not changed would.
const MEMBERS: &str = include_str!("members.txt");

/// A digest of a version's data, settings that ekstep has no props for included. Scaling groups
/// carry it in a tag, so the way that it is made may never change.
pub(crate) fn rollout_hash(data: &Value) -> String {
    let mut data = without_later_members(data);
    let mut take = |key| data.as_object_mut().and_then(|members| members.remove(key));
    // User data changes with every bootstrap token, which is no reason to replace a running machine.
    take("userData");
    // Nor are the template's own tags, should they be listed here.
    let tags = take("tagSpecificationSet").unwrap_or_default();
    let launched: Value =
        items(&tags).filter(|it| it["resourceType"] != "launch-template").cloned().collect();
    digest(&format!("{data}{launched}"), 32)
}

/// Otherwise a member that EC2 begins to show with its default would replace every machine.
fn without_later_members(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            let known =
                members.iter().filter(|(name, _)| MEMBERS.split_whitespace().any(|it| it == *name));
            known.map(|(name, member)| (name.clone(), without_later_members(member))).collect()
        }
        Value::Array(items) => items.iter().map(without_later_members).collect(),
        scalar => scalar.clone(),
    }
}
