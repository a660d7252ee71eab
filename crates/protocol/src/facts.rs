//! What every engine must know about a resource before it changes or deletes it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::is_default;

/// The facts about a resource that exists. They come with `read`, so an engine has them even when
/// the props no longer fit and `diff` fails.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    /// The ARN, id or uid that tells it from an earlier or later resource at the same address.
    /// Null for a kind that has none.
    pub identity: Option<String>,
    /// Whom its ownership tags name, if it has all three.
    pub owner: Option<Owner>,
    /// What right the call's subject has to it.
    pub claim: Claim,
    /// Whether its owner has let it go with `options.release`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub released: bool,
    /// The objects that `delete` would remove. A resource that only patches or reads has none.
    pub objects: Vec<ObjectId>,
    /// The objects that it lives in, at any depth. Deleting one of them loses this resource.
    pub containers: Vec<ObjectId>,
    /// How it is doing.
    pub health: Health,
    /// Why it cannot be deleted. An engine must refuse before it deletes anything inside.
    pub undeletable: Option<String>,
    /// What deleting it loses, in words for the user.
    pub loss: Option<String>,
}

/// Names one object in the cloud, the same way for every kind that can describe it. Engines compare
/// these for equality and never take them apart.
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
    /// The stack's stage.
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

/// What right a subject has to a resource, judged by its tags and by the input's `attributes`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Claim {
    /// It has the subject's ownership tags.
    Ours,
    /// It is the resource that the attributes describe, but its ownership tags name nobody.
    Untagged,
    /// It is the resource that the attributes describe, but another resource has adopted it. An
    /// engine forgets it, and does not delete it.
    Taken,
    /// It only has the same address: the input had no attributes, or those of another resource.
    Foreign,
}

/// How a resource is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    /// It serves.
    Healthy,
    /// The cloud is still creating or updating it.
    Changing,
    /// It has a fault, but may still serve, and an update may mend it.
    Degraded,
    /// It has failed for good and serves nothing.
    Failed,
    /// It is being deleted already.
    Deleting,
}

impl Health {
    /// Whether it will never serve again, because it has failed for good or is going already.
    pub fn is_broken(self) -> bool {
        matches!(self, Health::Failed | Health::Deleting)
    }
}
