//! Plans and applies stack files. It learns resource kinds from the component's manifest alone.
//!
//! This crate serves the `ekstep` command and is not a stable interface; `ekstep-host` is.

mod apply;
mod import;
mod kinds;
mod plan;
mod schedule;
mod stack;
mod state;

use ekstep_host::{Error, Host, Note, Subject, Verb};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

pub use apply::{Outcome, Report};
pub use ekstep_protocol::pointer::{field_name, segments};
pub use ekstep_protocol::{has_unknown, is_unknown, unknown};
pub use import::import;
pub use kinds::{find_kind, is_kubernetes};
pub use plan::{Action, Change, Decision, Goal, Plan, Refusal, Removal, Step, When};
pub use stack::{Problem, Stack, is_secret, seal, stack_schema, suggest};
pub use state::{Identity, State};

/// What happens while a plan is made or carried out.
#[derive(Debug, Clone, PartialEq)]
pub enum Event<'a> {
    /// Work on a resource begins. The text is a word such as `creating`.
    Started(&'a str, &'static str),
    /// The component says something about a resource.
    Note(&'a str, Note),
    /// Work on a resource has ended.
    Finished(&'a Outcome),
}

/// One stack against one cloud.
#[derive(Clone, Copy)]
pub struct Engine<'a> {
    /// Runs the component.
    pub host: &'a Host,
    /// The component's manifest.
    pub kinds: &'a ekstep_host::typed::Client,
    /// What is wanted.
    pub stack: &'a Stack,
    /// What was made before.
    pub state: &'a State,
    /// Whether resources that are not this stack's may be taken over.
    pub adopt: bool,
    /// How many resources are worked on at once.
    pub parallel: usize,
    /// Hears of progress.
    pub observer: &'a dyn Fn(Event),
}

impl Engine<'_> {
    /// Runs an operation on one instance. `input` gains the stack's options.
    async fn run(&self, verb: Verb, row: &state::Row, input: Value) -> Result<Value, Error> {
        self.run_noting(verb, row, input, |note| (self.observer)(Event::Note(&row.id, note))).await
    }

    async fn run_noting(
        &self,
        verb: Verb,
        row: &state::Row,
        mut input: Value,
        on_note: impl FnMut(Note),
    ) -> Result<Value, Error> {
        self.add_options(&mut input);
        if let Some(timeout_ms) = row.settings.timeout_ms {
            input["options"]["timeoutMs"] = json!(timeout_ms);
        }

        self.host.run(verb, &self.subject(row), input, on_note).await
    }

    fn add_options(&self, input: &mut Value) {
        for (name, value) in json!(self.stack.options()).as_object().into_iter().flatten() {
            input["options"][name] = value.clone();
        }
    }

    fn subject(&self, row: &state::Row) -> Subject {
        self.stack.subject(&row.kind, &row.id, &row.instance_id)
    }
}

/// Reads a reply of the component.
fn decode<'a, T: Deserialize<'a>>(what: &str, reply: impl Deserializer<'a>) -> Result<T, Error> {
    T::deserialize(reply).map_err(|error| {
        Error::new("bad-component", format!("the component's {what} is not valid: {error}"))
    })
}
