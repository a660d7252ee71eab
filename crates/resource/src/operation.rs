//! A running call.

use ekstep_machine::Io;
pub use ekstep_machine::{Operation, Verb};
use ekstep_protocol::Input;

use crate::call::{Call, Subject};
use crate::error::{Error, Result};
use crate::input::Untyped;
use crate::kind::Loaded;

pub(crate) fn start(kind: Result<Loaded>, verb: Verb, subject: Subject, input: &str) -> Operation {
    let input = serde_json::from_str::<Input>(input).map_err(Error::input);
    let nonce = input.iter().find_map(|input| input.nonce.clone()).unwrap_or_default();
    Operation::new(&nonce, async move |io| Ok(run(io, kind, verb, subject, input).await?))
}

async fn run(
    io: Io,
    kind: Result<Loaded>,
    verb: Verb,
    subject: Subject,
    input: Result<Input>,
) -> Result<String> {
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
