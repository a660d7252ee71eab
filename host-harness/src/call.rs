//! What an operation does, and what it is about.

use crate::Subject;

/// The calls that need the cloud.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verb {
    /// Absent, owned or unowned, with attributes.
    Read,
    /// Finds what would make `Reconcile` fail.
    Preflight,
    /// Creates or updates, and returns the attributes.
    Reconcile,
    /// Deletes and waits until gone.
    Delete,
    /// Every resource of the subject's kind. The rest of the subject is not used.
    List,
}

impl Subject {
    /// The subject of [`Verb::List`], which is about no one resource.
    pub fn of_kind(kind: &str) -> Self {
        let [stack, stage, id, instance_id] = Default::default();
        Subject { kind: kind.into(), stack, stage, id, instance_id }
    }
}

impl Verb {
    /// The name of its function in the WIT.
    pub fn name(self) -> &'static str {
        match self {
            Verb::Read => "read",
            Verb::Preflight => "preflight",
            Verb::Reconcile => "reconcile",
            Verb::Delete => "delete",
            Verb::List => "list",
        }
    }

    pub(crate) fn writes(self) -> bool {
        matches!(self, Verb::Reconcile | Verb::Delete)
    }
}
