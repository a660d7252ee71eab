//! What every engine must know about a resource before it changes or deletes it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::is_default;

/// What an engine must know before it changes or deletes a resource. `read` returns the facts, so
/// they are available even when `diff` refuses the props.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    /// The ARN, id or uid that tells the resource from an earlier or later one at the same address.
    /// Null if the kind has none.
    pub identity: Option<String>,
    /// The owner that the ownership tags name, if the resource has all three.
    pub owner: Option<Owner>,
    /// Whether the resource belongs to the call's subject.
    pub claim: Claim,
    /// Whether the owner has stopped managing the resource, with `options.release`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub released: bool,
    /// The objects that `delete` would remove. Empty for a kind that only patches or reads.
    pub objects: Vec<ObjectId>,
    /// The objects that contain the resource, at any depth. Deleting one of them loses the
    /// resource.
    pub containers: Vec<ObjectId>,
    /// The resource's health.
    pub health: Health,
    /// Why the resource cannot be deleted. An engine must refuse before it deletes anything inside.
    pub undeletable: Option<String>,
    /// What is lost if the resource is deleted, as text for the user.
    pub loss: Option<String>,
}

/// The name of one object in the cloud. Every kind uses the same name for the same object. Compare
/// these names for equality, and never parse them.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct ObjectId(String);

impl ObjectId {
    /// The object at `address`, among those of `class`. Where only one kind describes such objects,
    /// the class is that kind's name.
    pub fn new(class: &str, address: &str) -> Self {
        ObjectId(format!("{class} {address}"))
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// The values of the three ownership tags.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Owner {
    /// The stack's name.
    pub stack: String,
    /// The stage's name.
    pub stage: String,
    /// The resource's id within the stack.
    pub id: String,
}

impl fmt::Display for Owner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Owner { stack, stage, id } = self;
        write!(formatter, "`{id}` in stack `{stack}`, stage `{stage}`")
    }
}

/// Whether a resource belongs to the subject, judged by its tags and the input's `attributes`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Claim {
    /// The resource has the subject's ownership tags.
    Ours,
    /// The resource matches the input's `attributes`, but its ownership tags name nobody.
    Untagged,
    /// The resource matches the input's `attributes`, but another owner has adopted it. Drop it
    /// from the state, and do not delete it.
    Taken,
    /// The resource only has the same address. The input had no `attributes`, or those of another
    /// resource.
    Foreign,
}

/// The health of a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    /// The resource works.
    Healthy,
    /// The cloud is still creating or updating the resource.
    Changing,
    /// The resource has a fault, but may still work. An update may fix the fault.
    Degraded,
    /// The resource has failed permanently.
    Failed,
    /// The cloud is deleting the resource.
    Deleting,
}

impl Health {
    /// Whether it will never serve again, because it has failed for good or is going already.
    pub fn is_broken(self) -> bool {
        matches!(self, Health::Failed | Health::Deleting)
    }
}
