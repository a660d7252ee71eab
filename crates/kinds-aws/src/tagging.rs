//! Tags, in each service's spelling.

use ekstep_resource::aws::api::ApiRequest;
use serde_json::{Value, json};

use super::plan::{FINGERPRINT, Plan};

use ekstep_protocol::pointer;
pub(super) use ekstep_resource::aws::tag_list::{keys, mapping, pairs};
use ekstep_resource::json::{members, text};
use ekstep_resource::tags::{TagChanges, Tags};

/// On each EC2 object: the name of its resource, and which part of that it is.
pub(super) const NAME: &str = "ekstep::name";
pub(super) const PART: &str = "ekstep::part";
/// On a scaling group: what its instances were last launched from.
pub(super) const ROLLOUT: &str = "ekstep::rollout";
pub(super) const OWN_TAGS: [&str; 4] = [NAME, PART, ROLLOUT, FINGERPRINT];

/// From a mapping.
pub(super) fn tags(mapping: &Value) -> Tags {
    let mut tags = Tags::new();
    members(mapping).for_each(|(key, value)| _ = tags.insert(key.clone(), text(value).into()));
    tags
}

impl Plan<'_> {
    /// All the tags that an object should have: the user's over `defaults`, and the ownership tags.
    pub fn tags(&self, defaults: &[(&str, &str)]) -> Tags {
        let mut all = tags(&self.props["tags"]);
        for (key, value) in defaults {
            all.entry((*key).into()).or_insert_with(|| (*value).into());
        }
        self.owner.complete(&all)
    }

    /// Records what must change for an object's tags to be `wanted`.
    pub fn tag_changes(&mut self, observed: &Value, wanted: &Tags) -> TagChanges {
        let changes = self.owner.changes(&tags(observed), wanted);
        for key in changes.remove.iter().chain(changes.set.keys()) {
            self.differs(&pointer::child("/tags", key), &observed[key], &json!(wanted.get(key)));
        }
        changes
    }

    /// Removing comes first, which keeps the count under the limit.
    pub fn retag(
        &mut self,
        observed: &Value,
        wanted: &Tags,
        remove: &dyn Fn(&[String]) -> ApiRequest,
        set: &dyn Fn(Value) -> ApiRequest,
    ) {
        let changes = self.tag_changes(observed, wanted);
        if !changes.remove.is_empty() {
            self.send("tags", remove(&changes.remove));
        }
        if !changes.set.is_empty() {
            self.send("tags", set(pairs(&changes.set)));
        }
    }

    /// For S3, where one call replaces all of an object's tags. `put` gets its XML.
    pub fn replace_tags(
        &mut self,
        observed: &Value,
        wanted: &Tags,
        put: &dyn Fn(Value) -> ApiRequest,
    ) {
        let TagChanges { remove, set } = self.tag_changes(observed, wanted);
        if !remove.is_empty() || !set.is_empty() {
            let mut all = tags(observed);
            all.retain(|key, _| !remove.contains(key));
            all.extend(set);
            self.send("tags", put(json!({ "Tagging": { "TagSet": pairs(&all) } })));
        }
    }
}
