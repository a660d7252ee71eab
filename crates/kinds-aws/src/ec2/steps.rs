//! The steps that make, tag and delete the parts of a resource.

use ekstep_resource::aws::api::{ApiRequest, EC2};
use ekstep_resource::aws::tag_list::{keys, pairs};
use ekstep_resource::json::items;
use ekstep_resource::tags::Tags;
use serde_json::{Value, json};

use super::parts::{Class, Object, Part, Parts, State};
use crate::plan::Plan;
use crate::tagging::{NAME, PART, Tagger};
use crate::values::spelling;

pub(crate) fn tag_specification(tagged_as: &str, tags: &Tags) -> Value {
    json!({ "ResourceType": tagged_as, "Tag": pairs(tags) })
}

/// Where a diff lists a part: the parent's path, and the part's name under that.
fn listed_at<'a>(class: &Class, which: &'a str) -> (String, &'a str) {
    if which.is_empty() { (String::new(), class.noun) } else { (format!("/{}", class.noun), which) }
}

impl Plan<'_> {
    /// Creates a part with its tags if it is missing, and otherwise sets those. Returns it as seen.
    pub fn ensure<'p, T: Object>(
        &mut self,
        parts: &'p Parts<T>,
        which: &str,
        default_tags: &[(&str, &str)],
        create: Value,
    ) -> Option<&'p Part<T>> {
        self.ensure_with(parts, which, default_tags, &Tags::new(), create)
    }

    /// The same with `own_tags`, which the user has declared for this part and which win.
    pub fn ensure_with<'p, T: Object>(
        &mut self,
        parts: &'p Parts<T>,
        which: &str,
        default_tags: &[(&str, &str)],
        own_tags: &Tags,
        create: Value,
    ) -> Option<&'p Part<T>> {
        let label = format!("{} {which}", self.name);
        let mut tags = self.tags(&[&[("Name", label.trim_end())], default_tags].concat());
        tags.extend(own_tags.clone());
        let mut tags = self.ownership.complete(&tags);
        tags.insert(NAME.into(), self.name.into());
        tags.insert(PART.into(), T::CLASS.part_name(which));
        let found = parts.get(which);
        match found {
            Some(part) => self.retag_ec2(&part.id, &part.tags, &tags),
            None => self.create_part(&T::CLASS, which, &tags, create),
        }
        found
    }

    /// Holds back what follows while an earlier part of this name is still being deleted.
    pub fn await_predecessors<T: Object>(&mut self, parts: &Parts<T>, which: &str) {
        for part in parts.predecessors(which) {
            self.wait(&part.id, &spelling(&part.state));
            self.then();
        }
    }

    fn create_part(&mut self, class: &Class, which: &str, tags: &Tags, mut create: Value) {
        let others = items(&create["TagSpecification"]).cloned();
        create["TagSpecification"] =
            others.chain([tag_specification(class.tagged_as, tags)]).collect();
        let (parent, name) = listed_at(class, which);
        self.add(&parent, name, EC2.request(class.create, create));
        self.unsettle(class.shows);
    }

    pub fn retag_ec2(&mut self, id: &str, observed: &Tags, wanted: &Tags) {
        let request = |action, tags| -> ApiRequest {
            EC2.request(action, json!({ "ResourceId": [id], "Tag": tags }))
        };
        let tagger = Tagger {
            remove: &|gone| request("DeleteTags", keys(gone)),
            set: &|tags| request("CreateTags", pairs(tags)),
        };
        self.retag(observed, wanted, tagger);
    }

    /// Deletes the parts that are not among `wanted`. What follows waits until they are gone.
    pub fn sweep<T: Object>(&mut self, parts: &Parts<T>, wanted: &[String]) {
        for (which, part) in parts.surplus(wanted) {
            self.delete_part(&T::CLASS, which, &part.id, part.state);
        }
        self.then();
    }

    fn delete_part(&mut self, class: &Class, which: &str, id: &str, state: State) {
        if state.is_leaving() {
            return self.wait(id, &spelling(&state));
        }
        // EC2 removes a failed NAT gateway by itself, and it holds nothing.
        if state == State::Failed {
            return;
        }
        // An action with a plural name takes a list.
        let id = if class.delete.ends_with("Instances") || class.delete.ends_with("Endpoints") {
            json!([id])
        } else {
            json!(id)
        };
        let (parent, name) = listed_at(class, which);
        self.remove(&parent, name, class.about(class.delete, id));
        self.unsettle(class.shows);
    }
}
