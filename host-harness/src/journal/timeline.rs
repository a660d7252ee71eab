//! What each operation of a journal did, and where its time went.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::instance::wit::{Next, Step};
use crate::{Code, Subject, Verb};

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
    #[serde(skip)]
    last: Option<LastStep>,
}

/// What the operation has been doing since its last step, and since when.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum LastStep {
    Slept(u64),
    Sent(u64),
}

impl Span {
    pub(super) fn new(call: Verb, subject: &Subject) -> Self {
        let id = if subject.id.is_empty() { &subject.kind } else { &subject.id }.clone();
        Span {
            call,
            id,
            start_ms: 0,
            waiting_ms: 0,
            requests_ms: 0,
            actions: BTreeMap::new(),
            notes: Vec::new(),
            outcome: None,
            last: None,
        }
    }

    pub(super) fn add(&mut self, now_ms: u64, step: Option<&Step>) {
        let add_time = |total_ms: &mut u64, then_ms| {
            *total_ms = total_ms.saturating_add(now_ms.saturating_sub(then_ms));
        };
        match self.last {
            None => self.start_ms = now_ms,
            Some(LastStep::Slept(then_ms)) => add_time(&mut self.waiting_ms, then_ms),
            Some(LastStep::Sent(then_ms)) => add_time(&mut self.requests_ms, then_ms),
        }
        let Some(step) = step else {
            self.outcome = Some(Code::Sandbox.to_string());
            return;
        };
        self.last = Some(match step.next {
            Next::Sleep(_) => LastStep::Slept(now_ms),
            _ => LastStep::Sent(now_ms),
        });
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
