//! A running call.

use ekstep_machine::{Io, Machine, Misuse, Next, Reply, Step};
use ekstep_protocol::Input;
use serde_json::Value;

use crate::call::{Call, Subject};
use crate::error::{Error, Failure, Result, to_text};
use crate::input::Untyped;
use crate::kind::Loaded;

/// The calls that need the cloud.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    /// Absent, owned or unowned, with attributes.
    Read,
    /// Finds what would make `Reconcile` fail.
    Preflight,
    /// Creates or updates.
    Reconcile,
    /// Deletes and waits until gone.
    Delete,
    /// Every resource of the subject's kind.
    List,
}

/// A call in progress. Dropping it cancels it.
pub struct Operation(Machine<Result<Value>>);

impl Operation {
    pub(crate) fn start(kind: Result<Loaded>, verb: Verb, subject: Subject, input: &str) -> Self {
        let input = serde_json::from_str::<Input>(input).map_err(Error::input);
        let nonce = input.iter().find_map(|input| input.nonce.as_deref()).unwrap_or_default();
        let seed = nonce.bytes().fold(0, |seed: u64, byte| seed.rotate_left(7) ^ u64::from(byte));
        Operation(Machine::new(seed, |io| run(io, kind, verb, subject, input)))
    }

    /// Runs until the host is needed.
    pub fn advance(&mut self, now_ms: u64, replies: Vec<Reply>) -> Step<Result<String, Failure>> {
        let step = self.0.advance(now_ms, replies).unwrap_or_else(|misuse| {
            let error = Error::input(match misuse {
                Misuse::ReplyCount { expected, got } => {
                    format!("{got} replies came for {expected} requests")
                }
                Misuse::Finished | Misuse::Stalled => "the operation is over".to_owned(),
            });
            Step { next: Next::Done(Err(error)), notes: Vec::new() }
        });
        let next = match step.next {
            Next::Http(requests) => Next::Http(requests),
            Next::Sleep(duration_ms) => Next::Sleep(duration_ms),
            Next::Done(result) => Next::Done(result.map(|it| to_text(&it)).map_err(Failure::from)),
        };
        Step { next, notes: step.notes }
    }
}

async fn run(
    io: Io,
    kind: Result<Loaded>,
    verb: Verb,
    subject: Subject,
    input: Result<Input>,
) -> Result<Value> {
    let (kind, mut input) = (kind?, input?);
    let nonce = input.nonce.take().unwrap_or_default();
    if verb == Verb::Reconcile && nonce.is_empty() {
        return Err(Error::input("reconcile needs a `nonce`, or request tokens would repeat"));
    }
    let input = Untyped::new(subject, input);
    let call = Call::new(io, verb, &input, nonce, kind.entry.meta().timeouts);
    let result = kind.run(&call, input).await;
    result.map_err(|error| {
        error.with(|details| {
            details.attributes = Some(call.left_behind.take()).filter(|it| !it.is_null())
        })
    })
}
