//! What will happen to one resource. This is also the JSON form of a plan.

use ekstep_host::Error;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::state::Row;

/// The gist of a decision, or of one changed field.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Nothing.
    #[default]
    Noop,
    /// Make it.
    Create,
    /// Change it in place.
    Update,
    /// Update or replace it, depending on values that are not yet known.
    MayReplace,
    /// Make another, and delete this one.
    Replace,
    /// Delete it.
    Delete,
    /// Drop it from the state without touching the cloud.
    Forget,
}

/// One field that differs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// A JSON Pointer into the props or attributes.
    pub path: String,
    /// What the cloud holds.
    pub from: Value,
    /// What it will hold.
    pub to: Value,
    /// What this change alone would take.
    pub action: Action,
}

/// When an instance is deleted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum When {
    /// Before its successor is made.
    Before,
    /// Once everything that could still need it has moved on.
    After,
    /// It stays in the cloud and leaves the state.
    Never,
}

/// An instance that the resource gives up.
#[derive(Debug, Clone, Serialize)]
pub struct Removal {
    /// Where it is, such as `demo/workers`.
    pub address: Option<String>,
    /// When it goes.
    pub when: When,
    /// What is lost with it.
    pub loss: Option<String>,
    #[serde(skip)]
    pub(crate) row: Row,
    #[serde(skip)]
    pub(crate) adopt: bool,
    #[serde(skip)]
    pub(crate) protected: bool,
}

/// What will happen to one resource.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    /// The resource's name in the stack.
    pub id: String,
    /// Its kind.
    #[serde(rename = "type")]
    pub kind: String,
    /// The gist.
    pub action: Action,
    /// Where it is or will be, if that is known.
    pub address: Option<String>,
    /// Whether something that is not yet this stack's is taken over.
    pub adopt: bool,
    /// Whether the cloud has moved since the last apply, although the props have not.
    pub drift: bool,
    /// The props to apply. Null if nothing is to be applied.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub props: Value,
    /// The fields that differ.
    pub changes: Vec<Change>,
    /// The instances that are given up.
    pub removals: Vec<Removal>,
    /// How running workloads are affected.
    pub disruption: Vec<String>,
    /// What else the user should know.
    pub warnings: Vec<String>,
    /// The attributes that are already certain.
    #[serde(skip)]
    pub(crate) attributes: Value,
    /// The props as the stack gave them, if they hold references whose values may yet change.
    #[serde(skip)]
    pub(crate) assumed: Option<Value>,
    /// The instance that will serve the resource. Left out where there is nothing to do or record.
    #[serde(skip)]
    pub(crate) keeper: Option<Box<Row>>,
    /// Rows of instances that turned out not to exist.
    #[serde(skip)]
    pub(crate) gone: Vec<Row>,
}

impl Decision {
    pub(crate) fn is_declared(&self) -> bool {
        !self.attributes.is_null()
    }

    pub(super) fn require_unprotected(&self, fate: &str, hint: &str) -> Result<(), Error> {
        let Some(removal) = self.removals.iter().find(|removal| removal.protected) else {
            return Ok(());
        };
        let name = removal.address.as_deref().unwrap_or("it");
        Err(Error::new("protected", format!("{name} is protected, and would be {fate}"))
            .with_hint(hint))
    }
}
