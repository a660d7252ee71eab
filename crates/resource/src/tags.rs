//! Ownership tags, and what must change for a resource's tags to be right.

use std::collections::BTreeMap;

use ekstep_protocol::pointer;
use ekstep_protocol::{Options, Owner, StackStage};
use serde_json::Value;

use crate::call::Subject;
use crate::diff::Diff;
use crate::error::{Code, Error};
use crate::json::{map_of, members, text};
use crate::props::Problems;

/// Tags, or Kubernetes annotations that serve as tags, by key.
pub type Tags = BTreeMap<String, String>;

/// AWS allows 50, and three say who owns the resource.
const MOST_USER_TAGS: usize = 47;

/// The three tags that say whose a resource is, and the rules for all its other tags.
pub struct Ownership<'a> {
    /// Whom the tags should name.
    pub subject: &'a Subject,
    prefix: &'a str,
    ignored: &'a [String],
    /// Whether the call marks the resource as one that its stack has let go.
    releases: bool,
}

/// What must change for a resource's tags to be right.
#[derive(PartialEq)]
pub struct TagChanges {
    /// The keys to remove.
    pub remove: Vec<String>,
    /// The tags to add or overwrite.
    pub set: Tags,
}

impl TagChanges {
    /// For an object on which others keep tags too: only what was declared before is ever removed.
    pub fn among_others(observed: &Tags, declared: &Tags, previous: &Tags) -> TagChanges {
        let is_dropped =
            |key: &&String| !declared.contains_key(*key) && observed.contains_key(*key);
        let mut set = declared.clone();
        set.retain(|key, value| observed.get(key) != Some(value));
        TagChanges { remove: previous.keys().filter(is_dropped).cloned().collect(), set }
    }

    /// Records each tag that is set or removed, under `path`.
    pub fn describe(&self, path: &str, observed: &Tags, diff: &mut Diff) {
        for key in self.remove.iter().chain(self.set.keys()) {
            diff.update(&pointer::child(path, key), &observed.get(key), &self.set.get(key));
        }
    }

    /// The tags as they are once the changes are made.
    pub fn applied_to(self, mut tags: Tags) -> Tags {
        tags.retain(|key, _| !self.remove.contains(key));
        tags.extend(self.set);
        tags
    }
}

impl<'a> Ownership<'a> {
    /// The rules for one subject, with the host's tag prefix and ignored tags.
    pub fn new(subject: &'a Subject, options: &'a Options) -> Self {
        let prefix = options.tag_prefix.as_deref().unwrap_or("ekstep");
        Ownership { subject, prefix, ignored: &options.ignore_tags, releases: options.release }
    }

    fn marks(&self) -> [(String, &'a String); 3] {
        let Subject { stack, stage, id, .. } = self.subject;
        [("stack", stack), ("stage", stage), ("id", id)]
            .map(|(name, value)| (format!("{}::{name}", self.prefix), value))
    }

    fn release_mark(&self) -> String {
        format!("{}::freed", self.prefix)
    }

    /// Whether the stack that the ownership tags name has let the resource go.
    pub fn is_released(&self, observed: &Tags) -> bool {
        observed.contains_key(&self.release_mark())
    }

    /// Whether all three ownership tags name the subject.
    pub fn owns(&self, observed: &Tags) -> bool {
        self.marks().iter().all(|(key, value)| observed.get(key) == Some(value))
    }

    /// Whom the ownership tags name, if all three are there.
    pub fn named_in(&self, observed: &Tags) -> Option<Owner> {
        let [stack, stage, id] = self.marks().map(|(key, _)| observed.get(&key).cloned());
        Some(Owner { stack: stack?, stage: stage?, id: id? })
    }

    /// The same in words.
    pub fn found_in(&self, observed: &Tags) -> Option<String> {
        self.named_in(observed).map(|owner| owner.to_string())
    }

    /// The tags of a global resource that was made from another region. Its owner is then another
    /// deployment of the same stage, which these tags say.
    pub fn made_in(&self, region: &str, observed: &Tags) -> Tags {
        let [_, (stage_key, _), _] = self.marks();
        let mut tags = observed.clone();
        tags.entry(stage_key).and_modify(|stage| *stage += &format!(" in {region}"));
        tags
    }

    /// Whether a search for one stack's resources has no use for a resource with these tags.
    pub fn is_outside(&self, wanted: Option<&StackStage>, observed: &Tags) -> bool {
        let names =
            |wanted: &StackStage, it: Owner| it.stack == wanted.stack && it.stage == wanted.stage;
        wanted.is_some_and(|wanted| !self.named_in(observed).is_some_and(|it| names(wanted, it)))
    }

    /// Those of the observed tags that a user could declare.
    pub fn declarable(&self, observed: &Tags) -> Tags {
        self.split(observed.clone()).1
    }

    /// The failure for a resource that this call may not change.
    pub fn refusal(&self, title: &str, observed: &Tags) -> Error {
        let whose = self.found_in(observed).unwrap_or_else(|| "no stack".into());
        Error::new(Code::Unowned, format!("{title} belongs to {whose}"))
            .hint("adopt it, or use another name")
    }

    /// The id of the resource of this stack and stage that has these tags.
    pub fn sibling<'t>(&self, observed: &'t Tags) -> Option<&'t String> {
        let [stack, stage, (id_key, _)] = self.marks();
        observed
            .get(&id_key)
            .filter(|_| [stack, stage].iter().all(|(key, value)| observed.get(key) == Some(value)))
    }

    /// The values of the ownership tags, if all are there, and the tags that a user could declare.
    pub fn split(&self, mut observed: Tags) -> (Option<Vec<String>>, Tags) {
        observed.retain(|key, _| !is_reserved(key));
        observed.remove(&self.release_mark());
        (self.marks().map(|(key, _)| observed.remove(&key)).into_iter().collect(), observed)
    }

    /// The user's tags with the ownership tags, which always win.
    pub fn complete(&self, declared: &Tags) -> Tags {
        let mut tags = declared.clone();
        for (key, value) in self.marks() {
            tags.insert(key, value.clone());
        }
        if self.releases {
            tags.insert(self.release_mark(), "true".into());
        }
        tags
    }

    /// What turns the observed tags into the declared ones and the ownership tags. Reserved and
    /// ignored tags stay.
    pub fn changes(&self, observed: &Tags, declared: &Tags) -> TagChanges {
        let mut set = self.complete(declared);
        let spared =
            |key: &str| is_reserved(key) || self.ignored.iter().any(|p| key.starts_with(p));
        let remove = observed
            .keys()
            .filter(|key| !set.contains_key(*key) && !spared(key))
            .cloned()
            .collect();
        set.retain(|key, value| observed.get(key) != Some(value));
        TagChanges { remove, set }
    }

    /// Refuses the ownership tags among the declared ones.
    pub fn check(&self, declared: &Tags, problems: &mut Problems) {
        for (key, _) in self.marks().iter().filter(|(key, _)| declared.contains_key(key)) {
            let message = "this tag records ownership and cannot be set";
            problems.add(&pointer::child("/tags", key), message);
        }
    }

    /// [`Ownership::check`], and for a resource that exists also [`Ownership::compare`].
    pub fn diff(&self, observed: Option<&Tags>, declared: &Tags, diff: &mut Diff) {
        self.check(declared, &mut diff.problems);
        if let Some(observed) = observed {
            self.compare(observed, declared, diff);
        }
    }

    /// Records each tag that must be set or removed.
    pub fn compare(&self, observed: &Tags, declared: &Tags, diff: &mut Diff) {
        self.changes(observed, declared).describe("/tags", observed, diff);
    }
}

/// The `tags` of some props or attributes. A value that is not yet known counts as empty.
pub fn tags_in(json: &Value) -> Tags {
    map_of(members(&json["tags"]).map(|(key, value)| (key.clone(), text(value).to_owned())))
}

/// AWS sets these itself and refuses any change to them, in any letter case.
fn is_reserved(key: &str) -> bool {
    key.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("aws:"))
}

/// Reports the tags that AWS would refuse.
pub fn check(tags: &Tags, problems: &mut Problems) {
    check_at("/tags", tags, problems);
}

/// The same for tags in another prop than `tags`.
pub fn check_at(parent: &str, tags: &Tags, problems: &mut Problems) {
    if tags.len() > MOST_USER_TAGS {
        let message = format!(
            "{} tags are too many: AWS allows 50, and 3 of those record ownership",
            tags.len()
        );
        problems.add(parent, message);
    }
    for (key, value) in tags {
        let path = pointer::child(parent, key);
        problems.require(!is_reserved(key), &path, "keys that start with `aws:` are reserved");
        let key_fits = (1..=128).contains(&key.chars().count());
        problems.require(key_fits, &path, "a tag key takes 1 to 128 characters");
        let value_fits = value.chars().count() <= 256;
        problems.require(value_fits, &path, "a tag value takes at most 256 characters");
    }
}
