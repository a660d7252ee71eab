//! The one object that a call changes, and waiting on it.

use std::cell::Cell;

use ekstep_machine::Pace;
use ekstep_resource::call::duration;
use ekstep_resource::context::Context;
use ekstep_resource::error::{Code, Error, Result, to_json};

use crate::MINUTE_MS;
use crate::collection::EksKind;
use crate::object::{Object, Status};

/// How long a read may lag behind a write before we stop believing in the write.
pub(crate) const LAG_MS: u64 = MINUTE_MS;
pub(crate) const STILL_AT_WORK: &str =
    "EKS is still at work: run again to go on waiting, or raise `timeout`";

pub(crate) struct Target<'a, K: EksKind> {
    pub cx: &'a Context<'a, K>,
    /// Whether this call has created it.
    pub created: Cell<bool>,
}

/// How a wait ended.
pub(crate) enum Seen<K: EksKind> {
    Reached(Object<K>),
    OutOfTime(Object<K>),
    Gone,
}

impl<'a, K: EksKind> Target<'a, K> {
    pub fn new(cx: &'a Context<'a, K>) -> Self {
        Target { cx, created: Cell::new(false) }
    }

    pub fn progress(&self, doing: &str) {
        self.cx.io.progress(format!("{doing} {}", self.cx.title()));
    }

    pub async fn describe(&self) -> Result<Option<Object<K>>> {
        K::observe(self.cx).await
    }

    /// Polls until `reached`. Absence counts once it has lasted `doubt_ms`, and another object of
    /// the same name is absence too. An outage that a retry did not cure only costs time.
    pub async fn watch(
        &self,
        mut latest: Object<K>,
        mut pace: Pace,
        doubt_ms: u64,
        reached: &dyn Fn(&Object<K>) -> bool,
    ) -> Result<Seen<K>> {
        let mut missing_since_ms = None;
        while pace.pause().await {
            match self.describe().await {
                Ok(Some(object)) if object.arn() == latest.arn() => {
                    self.cx.call.left_behind.replace(to_json(&object.attributes));
                    if reached(&object) {
                        return Ok(Seen::Reached(object));
                    }
                    latest = object;
                    missing_since_ms = None;
                }
                Ok(_) => {
                    let now_ms = self.cx.io.elapsed_ms();
                    if now_ms - *missing_since_ms.get_or_insert(now_ms) >= doubt_ms {
                        self.cx.gone();
                        return Ok(Seen::Gone);
                    }
                }
                Err(error) if error.is_passing() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Seen::OutOfTime(latest))
    }

    /// Waits until EKS has finished with `object`. Gives nothing if that ended in its deletion.
    pub async fn settle(&self, object: Object<K>) -> Result<Option<Object<K>>> {
        if !object.status().in_motion() {
            return Ok(Some(object));
        }
        let doubt_ms = if *object.status() == Status::Deleting { 0 } else { LAG_MS };
        let is_at_rest = |now: &Object<K>| !now.status().in_motion();
        match self.watch(object, self.cx.call.wait(), doubt_ms, &is_at_rest).await? {
            Seen::Reached(object) => Ok(Some(object)),
            Seen::Gone => Ok(None),
            Seen::OutOfTime(object) => Err(self.timed_out(&object)),
        }
    }

    /// A failure that gives the object's status and quotes its health issues.
    pub fn unwell(&self, code: Code, object: &Object<K>) -> Error {
        object.issues.failure(code, &format!("{} is {}", self.cx.title(), object.status()))
    }

    pub fn timed_out(&self, object: &Object<K>) -> Error {
        let waited = duration(self.cx.call.timeout_ms());
        let opening = format!("{} is still {} after {waited}", self.cx.title(), object.status());
        object.issues.failure(Code::TimedOut, &opening).hint(STILL_AT_WORK)
    }

    pub fn vanished(&self) -> Error {
        Error::new(Code::NotFound, format!("{} was deleted while in use", self.cx.title()))
            .hint("find out what deleted it, then run again to create it")
    }

    /// Waits a little for a turn after EKS answered `busy`, or fails once the queue's budget is spent.
    pub async fn wait_turn(&self, queue: &mut Pace, busy: Error) -> Result<()> {
        self.progress("waiting for other work on the cluster to finish before changing");
        if queue.pause().await {
            return Ok(());
        }
        let waited = duration(self.cx.call.queue_timeout_ms());
        Err(busy.within(Code::Busy, &format!("{} got no turn in {waited}", self.cx.title())))
    }
}
