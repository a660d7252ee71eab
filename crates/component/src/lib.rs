//! The WIT world over the kinds. Empty on any target but WebAssembly.
#![cfg(target_arch = "wasm32")]

mod kinds;

use std::cell::RefCell;

use ekstep_machine as machine;
use ekstep_resource::kind::Entry;
use ekstep_resource::provider::{count, entries};
use ekstep_resource::{self as provider, Provider, Verb};
use kinds::FAMILIES;

#[allow(unsafe_code, missing_docs, reason = "generated")]
mod bindings {
    use super::Component;

    wit_bindgen::generate!({ path: "../../wit", world: "provider" });
    export!(Component);
}
use bindings::exports::ekstep::provider::machine as wit;

/// Smaller and faster than the default.
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

const KINDS: [Entry; count(FAMILIES)] = entries(FAMILIES);
const PROVIDER: Provider = include!(concat!(env!("OUT_DIR"), "/provider.rs"));

struct Component;

impl wit::Guest for Component {
    type Operation = Operation;

    fn manifest() -> String {
        PROVIDER.manifest.into()
    }

    fn check(kind: String, props: String) -> Result<String, wit::Failure> {
        PROVIDER.check(&kind, &props).map_err(failure)
    }

    fn diff(about: wit::Subject, input: String) -> Result<String, wit::Failure> {
        PROVIDER.diff(subject(about), &input).map_err(failure)
    }

    fn read(about: wit::Subject, input: String) -> wit::Operation {
        start(Verb::Read, subject(about), &input)
    }

    fn preflight(about: wit::Subject, input: String) -> wit::Operation {
        start(Verb::Preflight, subject(about), &input)
    }

    fn reconcile(about: wit::Subject, input: String) -> wit::Operation {
        start(Verb::Reconcile, subject(about), &input)
    }

    fn delete(about: wit::Subject, input: String) -> wit::Operation {
        start(Verb::Delete, subject(about), &input)
    }

    fn list(kind: String, input: String) -> wit::Operation {
        start(Verb::List, provider::Subject { kind, ..Default::default() }, &input)
    }
}

struct Operation(RefCell<provider::Operation>);

fn start(verb: Verb, subject: provider::Subject, input: &str) -> wit::Operation {
    wit::Operation::new(Operation(RefCell::new(PROVIDER.start(verb, subject, input))))
}

impl wit::GuestOperation for Operation {
    fn advance(
        &self,
        now: u64,
        replies: Vec<Result<wit::Response, wit::TransportError>>,
    ) -> wit::Step {
        let step = self.0.borrow_mut().advance(now, replies.into_iter().map(reply).collect());
        let next = match step.next {
            machine::Next::Http(requests) => {
                wit::Next::Http(requests.into_iter().map(request).collect())
            }
            machine::Next::Sleep(duration_ms) => wit::Next::Sleep(duration_ms),
            machine::Next::Done(result) => wit::Next::Done(result.map_err(failure)),
        };
        wit::Step { next, notes: step.notes.into_iter().map(note).collect() }
    }
}

fn subject(
    wit::Subject { kind, stack, stage, id, instance_id }: wit::Subject,
) -> provider::Subject {
    provider::Subject { kind, stack, stage, id, instance_id }
}

fn failure(provider::Failure { code, message, details }: provider::Failure) -> wit::Failure {
    wit::Failure { code, message, details }
}

fn request(request: machine::Request) -> wit::Request {
    let machine::Request { service, scope, method, path, headers, body, sensitive } = request;
    wit::Request { service, scope, method, path, headers, body, sensitive }
}

fn reply(reply: Result<wit::Response, wit::TransportError>) -> machine::Reply {
    match reply {
        Ok(wit::Response { status, headers, body }) => {
            Ok(machine::Response { status, headers, body })
        }
        Err(wit::TransportError::NotSent(why)) => Err(machine::TransportError::NotSent(why)),
        Err(wit::TransportError::NoReply(why)) => Err(machine::TransportError::NoReply(why)),
        Err(wit::TransportError::Refused(why)) => Err(machine::TransportError::Refused(why)),
    }
}

fn note(machine::Note { level, text }: machine::Note) -> wit::Note {
    let level = match level {
        machine::Level::Progress => wit::Level::Progress,
        machine::Level::Warning => wit::Level::Warning,
    };
    wit::Note { level, text }
}
