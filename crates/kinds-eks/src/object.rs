//! One EKS object as last seen, and what its status means.

use std::fmt;

use ekstep_resource::diff::Diff;
use ekstep_resource::error::to_json;
use ekstep_resource::facts::{Facts, Health, Identity, Marks};
use ekstep_resource::input::Input;
use ekstep_resource::json::{items, text};
use ekstep_resource::tags::{Tags, tags_in};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::collection::EksKind;
use crate::foundations;
use crate::issues::Issues;

#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Status {
    Active,
    Creating,
    Updating,
    Deleting,
    Degraded,
    Failed,
    CreateFailed,
    UpdateFailed,
    DeleteFailed,
    /// EKS keeps adding statuses.
    #[serde(untagged)]
    Other(String),
}

impl Status {
    /// Whether EKS is still working on the object. A status that is new to us counts as that too:
    /// waiting does no harm, and calling it healthy might.
    pub fn in_motion(&self) -> bool {
        !(matches!(self, Status::Active | Status::Degraded) || self.has_failed())
    }

    pub fn has_failed(&self) -> bool {
        match self {
            Status::Failed | Status::CreateFailed | Status::UpdateFailed | Status::DeleteFailed => {
                true
            }
            Status::Other(status) => status.ends_with("FAILED"),
            _ => false,
        }
    }

    pub(crate) fn health<K: EksKind>(&self) -> Health {
        match self {
            Status::Active => Health::Healthy,
            Status::Degraded => Health::Degraded,
            Status::CreateFailed | Status::UpdateFailed if K::COLLECTION.curable => {
                Health::Degraded
            }
            Status::Deleting => Health::Deleting,
            status if status.has_failed() => Health::Failed,
            _ => Health::Changing,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(text(&to_json(self)))
    }
}

/// What the attributes of every EKS kind hold, each under names of its own.
pub(crate) struct Summary<'a> {
    pub arn: &'a str,
    pub cluster: &'a str,
    /// What stands for the object in its path.
    pub key: &'a str,
    /// The kinds that change at once have no status, and are always active.
    pub status: &'a Status,
    pub tags: &'a Tags,
}

pub(crate) struct Object<K: EksKind> {
    pub attributes: K::Attributes,
    pub issues: Issues,
}

impl<K: EksKind> Object<K> {
    /// The object in the reply to a Describe or a Create, unless that is incomplete.
    pub fn decode(mut reply: Value) -> Option<Self> {
        let body = reply.pointer_mut(K::COLLECTION.item_pointer)?.take();
        let issues = Issues(items(&body["health"]["issues"]).cloned().collect());
        Some(Object { attributes: K::decode(body)?, issues })
    }

    pub fn summary(&self) -> Summary<'_> {
        K::summary(&self.attributes)
    }

    pub fn arn(&self) -> &str {
        self.summary().arn
    }

    pub fn status(&self) -> &Status {
        self.summary().status
    }

    pub fn path(&self) -> String {
        let Summary { cluster, key, .. } = self.summary();
        K::COLLECTION.item_path(cluster, key)
    }
}

/// What only a kind can say about deleting one of its objects.
pub(crate) struct Removal {
    pub undeletable: Option<String>,
    pub loss: String,
}

pub(crate) fn facts<K: EksKind>(
    input: &Input<K>,
    attributes: &K::Attributes,
    Removal { undeletable, loss }: Removal,
) -> Facts {
    let Summary { arn, status, tags, .. } = K::summary(attributes);
    let mut footprint = input.footprint();
    footprint.containers.extend(foundations::observed(input, attributes));
    Facts {
        identity: Identity::Id(arn.into()),
        marks: Marks::Tags(tags.clone()),
        footprint,
        health: status.health::<K>(),
        undeletable,
        loss,
    }
}

/// Compares what every object has: its status and its tags.
pub(crate) fn diff<K: EksKind>(input: &Input<K>, diff: &mut Diff) {
    let Some(observed) = &input.attributes else { return };
    let Summary { status, tags, .. } = K::summary(observed);
    diff.leaves = foundations::left(input, observed);
    // A name that is not yet known, such as the ARN of a role that is being replaced, will most
    // likely be a new one. The plan judges again once it is known.
    diff.same_name &= K::META.name_in(&input.json.props).is_some();
    if *status == Status::Degraded {
        diff.warn(format!("the {} is DEGRADED: see its health issues", K::META.noun));
    } else if status.health::<K>().is_broken() {
        diff.replace("/status", status, &Status::Active);
    } else {
        diff.update("/status", status, &Status::Active);
    }
    input.owner().compare(tags, &tags_in(&input.json.props), diff);
}
