//! What each operation of a journal did, and where its time went.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::instance::wit::{Next, Step};
use crate::{Subject, Verb};

/// One operation. Times are on the clock of the host that recorded it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Span {
    /// Which call it was.
    pub call: Verb,
    /// The resource, or for a list the kind.
    pub id: String,
    /// When its first step ran, since the Unix epoch.
    pub start_ms: u64,
    /// Time spent in sleeps.
    pub waiting_ms: u64,
    /// Time spent on requests, and in the queue for them.
    pub requests_ms: u64,
    /// How many requests of each action it made.
    pub actions: BTreeMap<String, u64>,
    /// Its notes, each with its time.
    pub notes: Vec<(u64, String)>,
    /// `ok`, the code of its failure, or nothing if the journal ends first.
    pub outcome: Option<String>,
    /// When the last step ran, and whether it was a sleep.
    #[serde(skip)]
    last: Option<(u64, bool)>,
}

impl Span {
    pub(super) fn new(call: Verb, subject: &Subject) -> Self {
        let id = if subject.id.is_empty() { &subject.kind } else { &subject.id }.clone();
        let (start_ms, waiting_ms, requests_ms, actions, notes, outcome, last) = Default::default();
        Span { call, id, start_ms, waiting_ms, requests_ms, actions, notes, outcome, last }
    }

    pub(super) fn add(&mut self, now_ms: u64, step: Option<&Step>) {
        match self.last {
            None => self.start_ms = now_ms,
            Some((then_ms, slept)) => {
                let total = if slept { &mut self.waiting_ms } else { &mut self.requests_ms };
                *total = total.saturating_add(now_ms.saturating_sub(then_ms));
            }
        }
        let Some(step) = step else { return self.outcome = Some("sandbox".into()) };
        self.last = Some((now_ms, matches!(step.next, Next::Sleep(_))));
        self.notes.extend(step.notes.iter().map(|note| (now_ms, note.text.clone())));
        match &step.next {
            Next::Http(requests) => {
                for request in requests {
                    *self
                        .actions
                        .entry(request.action().unwrap_or("unknown".into()))
                        .or_default() += 1;
                }
            }
            Next::Done(result) => {
                self.outcome =
                    Some(result.as_ref().map_or_else(|it| it.code.clone(), |_| "ok".into()))
            }
            Next::Sleep(_) => {}
        }
    }
}
