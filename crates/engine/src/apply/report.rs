//! What an apply did.

use std::collections::{BTreeMap, BTreeSet};

use ekstep_host::{Code, Error};
use ekstep_protocol::Members;
use serde::Serialize;

use crate::{Action, Refusal};

/// How one piece of work on a resource ended.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// The resource.
    pub id: String,
    /// What was done or tried. A replacement ends with a `delete` of its own.
    pub action: Action,
    /// How long it took on the host's clock.
    pub elapsed_ms: u64,
    /// Why it failed. The code `skipped` means that something it waited for did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

impl Outcome {
    pub(super) fn refused(Refusal { id, error }: Refusal) -> Self {
        let id = id.unwrap_or("outputs".into());
        Outcome { id, action: Action::Update, elapsed_ms: 0, error: Some(error) }
    }

    /// Whether the work was not tried, because work that it waited for failed.
    pub fn was_skipped(&self) -> bool {
        self.error.as_ref().is_some_and(|error| error.is(Code::Skipped))
    }

    /// Whether the work was tried, and failed.
    pub fn has_failed(&self) -> bool {
        self.error.is_some() && !self.was_skipped()
    }
}

/// What an apply did.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    /// In the order that they ended.
    pub outcomes: Vec<Outcome>,
    /// The stack's outputs. One whose resource failed keeps its earlier value.
    pub outputs: Members,
    /// Where an upgrade stands that was asked to stop between two waves.
    pub stop: Option<Stop>,
}

/// Where an upgrade has stopped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Stop {
    /// How many waves are done.
    pub done: usize,
    /// How many there are.
    pub of: usize,
    /// What the next apply must be passed again, such as `--rollback`.
    pub flags: Vec<String>,
}

impl Report {
    /// Whether nothing failed.
    pub fn succeeded(&self) -> bool {
        self.outcomes.iter().all(|outcome| outcome.error.is_none())
    }

    /// Each resource whose work was tried and failed, with the cause.
    pub fn failures(&self) -> impl Iterator<Item = (Option<&str>, &Error)> + Clone {
        let failed = self.outcomes.iter().filter(|outcome| outcome.has_failed());
        failed.filter_map(|outcome| Some((Some(&*outcome.id), outcome.error.as_ref()?)))
    }

    /// What was done, as the plan counts it: one action for each resource, however many pieces of
    /// work or waves that took.
    pub fn done(&self) -> Vec<Action> {
        let mut pieces = BTreeMap::<_, BTreeSet<_>>::new();
        for outcome in self.outcomes.iter().filter(|outcome| outcome.error.is_none()) {
            pieces.entry(&outcome.id).or_default().insert(outcome.action);
        }
        let gist = |pieces: BTreeSet<Action>| {
            // What is evicted from a container is deleted and then created, in two pieces.
            let was_evicted = pieces.contains(&Action::Delete) && pieces.contains(&Action::Create);
            if was_evicted || pieces.contains(&Action::Replace) {
                Some(Action::Replace)
            } else {
                pieces.first().copied()
            }
        };
        pieces.into_values().filter_map(gist).collect()
    }
}
