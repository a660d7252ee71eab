//! The one way in for front ends: a stack, its state and its cloud, known to belong together.

use std::sync::Arc;

use ekstep_host::typed::Client;
use ekstep_host::{Code, Error, Note, Subject};
use ekstep_protocol::{Input, Options};
use ekstep_state::{Edit, Identity, Instance, State};

use crate::{Outcome, Plan, Stack};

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

/// Hears of progress.
pub type Observer = Arc<dyn Fn(Event) + Send + Sync>;

/// The cloud that a stack is planned against.
pub struct Cloud {
    /// Runs the component there.
    pub client: Client,
    /// The AWS account's id, or empty for a stack that does not use AWS.
    pub account: String,
    /// The AWS region, or empty likewise.
    pub region: String,
}

/// How a run behaves.
#[derive(Clone)]
pub struct RunOptions {
    /// Whether resources that are not this stack's may be taken over.
    pub adopt: bool,
    /// How many resources are worked on at once.
    pub parallel: usize,
    /// Hears of progress.
    pub observer: Observer,
}

impl Default for RunOptions {
    fn default() -> Self {
        RunOptions { adopt: false, parallel: 64, observer: Arc::new(|_| {}) }
    }
}

/// A stack with its state and its cloud. It owns all three, and its futures are `Send`.
pub struct Workspace {
    pub(crate) stack: Stack,
    pub(crate) state: State,
    pub(crate) client: Client,
    pub(crate) options: RunOptions,
    identity: Identity,
    salt: String,
}

// An operator works on many stacks at once, each on whichever thread is free.
const _: fn(&Workspace, Plan) = |workspace, plan| {
    fn is_send(_: impl Send) {}
    is_send(workspace.plan(plan.goal));
    is_send(workspace.apply(plan));
};

impl Workspace {
    /// Fails if the state was made for another stack, stage, region or account. Writes nothing.
    pub fn open(
        stack: Stack,
        state: State,
        cloud: Cloud,
        options: RunOptions,
    ) -> Result<Self, Error> {
        let Cloud { client, account, region } = cloud;
        let identity =
            Identity { stack: stack.name.clone(), stage: stack.stage.clone(), account, region };
        require_owner(&state, &identity)?;
        let salt = state.snapshot().salt.clone().unwrap_or_else(|| client.host().unique());
        let client = client.on(client.host().clone().with_salt(&salt));
        Ok(Workspace { stack, state, client, options, identity, salt })
    }

    /// The stack, stage, account and region.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// What is wanted.
    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    /// What the state must hold about itself before its first instance, as far as it lacks that.
    pub(crate) fn binding(&self) -> Vec<Edit> {
        let snapshot = self.state.snapshot();
        let mut edits = Vec::new();
        if snapshot.version.lineage.is_none() {
            edits.push(Edit::Lineage(self.client.host().unique()));
        }
        if snapshot.identity.as_ref() != Some(&self.identity) {
            edits.push(Edit::Identity(self.identity.clone()));
        }
        if snapshot.salt.is_none() {
            edits.push(Edit::Salt(self.salt.clone()));
        }
        edits
    }

    pub(crate) async fn commit(&self, edits: Vec<Edit>) -> Result<(), Error> {
        self.state.commit(edits).await.map_err(state_error)
    }

    pub(crate) fn subject(&self, instance: &Instance) -> Subject {
        self.stack.subject(&instance.kind, &instance.id, &instance.instance_id)
    }

    /// What every call about an instance is told, to which the caller adds the wanted props.
    pub(crate) fn input(&self, instance: &Instance) -> Input {
        Input {
            previous_props: instance.props.clone(),
            attributes: instance.attributes.clone(),
            options: Options { timeout_ms: instance.settings.timeout_ms, ..self.stack.options() },
            ..Input::default()
        }
    }

    pub(crate) fn tell(&self, event: Event) {
        (self.options.observer)(event);
    }

    /// Passes the component's notes about a resource on to the observer.
    pub(crate) fn notes_about<'a>(&'a self, id: &'a str) -> impl FnMut(Note) + Send + 'a {
        move |note| self.tell(Event::Note(id, note))
    }
}

/// A store's error as front ends report it.
pub fn state_error(error: ekstep_state::Error) -> Error {
    let reported = Error::of(error.code(), error.to_string());
    match error.hint() {
        Some(hint) => reported.with_hint(hint),
        None => reported,
    }
}

fn require_owner(state: &State, wanted: &Identity) -> Result<(), Error> {
    let snapshot = state.snapshot();
    let Some(stored) = snapshot.owner() else { return Ok(()) };
    let parts = [
        ("stack", &stored.stack, &wanted.stack),
        ("stage", &stored.stage, &wanted.stage),
        ("region", &stored.region, &wanted.region),
        ("account", &stored.account, &wanted.account),
    ];
    // A stack that has not used AWS so far may start to, in any account and region.
    let differing = parts.iter().find(|(_, stored, wanted)| stored != wanted && !stored.is_empty());
    let Some((part, stored, wanted)) = differing else { return Ok(()) };
    let location = state.location();
    let message = format!("the state in {location} is for {part} `{stored}`, not `{wanted}`");
    Err(Error::of(Code::WrongState, message)
        .with_hint(format!("use {part} `{stored}`, or another folder with --state")))
}
