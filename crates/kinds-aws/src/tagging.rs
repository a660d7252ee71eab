//! The tags that these kinds set themselves, and the steps that make an object's tags right.

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::ApiRequest;
use ekstep_resource::aws::tag_list::pairs;
use ekstep_resource::tags::{TagChanges, Tags};
use serde_json::{Value, json};

use crate::plan::Plan;

/// On each EC2 object: the name of its resource.
pub(crate) const NAME: &str = "ekstep::name";
/// On each EC2 object: which part of its resource it is.
pub(crate) const PART: &str = "ekstep::part";
/// On a scaling group: what its instances were last launched from.
pub(crate) const ROLLOUT: &str = "ekstep::rollout";
/// A digest of each prop that AWS does not read back.
pub(crate) const FINGERPRINT: &str = "ekstep::fingerprint";
/// On what is global: the region of the stack that has made it.
pub(crate) const REGION: &str = "ekstep::region";
/// On a key: the alias that ekstep last set out to give it. An alias has no tags of its own.
pub(crate) const LAST_ALIAS: &str = "ekstep::alias";
pub(crate) const OWN_TAGS: [&str; 6] = [NAME, PART, ROLLOUT, FINGERPRINT, REGION, LAST_ALIAS];

/// How a service changes the tags of one object.
pub(crate) struct Tagger<'a> {
    /// Takes the keys.
    pub remove: &'a dyn Fn(&[String]) -> ApiRequest,
    pub set: &'a dyn Fn(&Tags) -> ApiRequest,
}

impl Plan<'_> {
    /// All the tags that an object should have: the user's over `defaults`, and the ownership tags.
    pub fn tags(&self, defaults: &[(&str, &str)]) -> Tags {
        let mut all = self.user_tags.clone();
        for (key, value) in defaults {
            all.entry((*key).into()).or_insert_with(|| (*value).into());
        }
        self.ownership.complete(&all)
    }

    /// Records what must change for an object's tags to be `wanted`.
    fn tag_changes(&mut self, observed: &Tags, wanted: &Tags) -> TagChanges {
        let changes = self.ownership.changes(observed, wanted);
        for key in changes.remove.iter().chain(changes.set.keys()) {
            self.differs(&pointer::child("/tags", key), observed.get(key), wanted.get(key));
        }
        changes
    }

    /// Removing comes first, which keeps the count under the limit.
    pub fn retag(&mut self, observed: &Tags, wanted: &Tags, tagger: Tagger) {
        let changes = self.tag_changes(observed, wanted);
        if !changes.remove.is_empty() {
            self.send("tags", (tagger.remove)(&changes.remove));
        }
        if !changes.set.is_empty() {
            self.send("tags", (tagger.set)(&changes.set));
        }
    }

    /// For S3, where one call replaces all of an object's tags. `put` gets its XML.
    pub fn replace_tags(
        &mut self,
        observed: &Tags,
        wanted: &Tags,
        put: &dyn Fn(Value) -> ApiRequest,
    ) {
        let TagChanges { remove, set } = self.tag_changes(observed, wanted);
        if !remove.is_empty() || !set.is_empty() {
            let mut all = observed.clone();
            all.retain(|key, _| !remove.contains(key));
            all.extend(set);
            self.send("tags", put(json!({ "Tagging": { "TagSet": pairs(&all) } })));
        }
    }
}
