//! The one way in for front ends: a stack, its state and its cloud, known to belong together.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use ekstep_host::typed::Client;
use ekstep_host::{Code, Error, Note, Subject};
use ekstep_protocol::{Input, Options};
use ekstep_state::{Attributes, Edit, Identity, Instance, State};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::moves::moves;
use crate::stack::Upgrades;
use crate::{Approval, Outcome, Outline, Plan, Rehearsal, Stack, Threads};

/// What happens while a plan is made or carried out.
#[derive(Debug, Clone, PartialEq)]
pub enum Event<'a> {
    /// Work on a resource begins. The text is a word such as `creating`.
    Started(&'a str, &'static str),
    /// The component says something about a resource.
    Note(&'a str, Note),
    /// The apply begins, with this many resources to work on.
    Applying(usize),
    /// The apply waits this many milliseconds before a wave.
    Pausing(&'a Outline, u64),
    /// A wave of an upgrade begins.
    Wave(&'a Outline),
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

/// What the user asks of a plan besides the file. The name of a loop stands for all its items.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Request {
    /// Whether resources that are not this stack's may be taken over.
    pub adopt: bool,
    /// Whether strays are deleted.
    pub prune: bool,
    /// The only resources to plan, with what they need. If there are none, all are planned.
    pub targets: Vec<String>,
    /// The resources to replace although their props ask for no replacement.
    pub replace: Vec<String>,
    /// The groups whose nodes are to be replaced. Nothing else is then changed.
    pub roll: Vec<String>,
    /// Whether a cluster and its nodes may go back by one minor.
    pub rollback: bool,
}

/// The resources that a [`Request`] has yet to be carried out on.
#[derive(Default)]
pub(crate) struct Owed {
    pub replacements: HashSet<String>,
    pub rolls: HashSet<String>,
}

/// How a run behaves.
#[derive(Clone)]
pub struct RunOptions {
    /// What the user asks of the plan.
    pub request: Request,
    /// How many resources are worked on at once.
    pub parallel: usize,
    /// Where a plan does that work.
    pub threads: Threads,
    /// The number of the last wave of an upgrade that an apply may begin.
    pub until_wave: Option<usize>,
    /// Hears of progress.
    pub observer: Observer,
}

impl Default for RunOptions {
    fn default() -> Self {
        RunOptions {
            request: Request::default(),
            parallel: 64,
            threads: Threads::Own,
            until_wave: None,
            observer: Arc::new(|_| {}),
        }
    }
}

/// A stack with its state and its cloud. It owns all three, and its futures are `Send`. Clones
/// share everything.
#[derive(Clone)]
pub struct Workspace {
    pub(crate) stack: Arc<Stack>,
    pub(crate) state: Arc<State>,
    pub(crate) client: Client,
    pub(crate) options: RunOptions,
    /// What it is limited to, if it is a copy of another for trying a plan out.
    pub(crate) rehearsal: Option<Rehearsal>,
    identity: Identity,
    pub(crate) salt: String,
    owed: Arc<Mutex<Owed>>,
    /// The ids of the resources that this run has created or updated.
    changed: Arc<Mutex<HashSet<String>>>,
}

// An operator works on many stacks at once, each on whichever thread is free.
const _: fn(&Workspace, Plan) = |workspace, plan| {
    fn is_send(_: impl Send) {}
    is_send(workspace.plan(plan.goal));
    is_send(workspace.status());
    is_send(workspace.apply(plan, Approval::Reviewed));
};

impl Workspace {
    /// Fails if the state was made for another stack, stage, region or account, or if the file
    /// pins another account. Writes nothing.
    pub fn open(
        stack: Stack,
        state: Arc<State>,
        cloud: Cloud,
        options: RunOptions,
    ) -> Result<Self, Error> {
        Self::with_salt(stack.into(), state, cloud, options, None)
    }

    /// `salt` is for a state that has none yet.
    pub(crate) fn with_salt(
        stack: Arc<Stack>,
        state: Arc<State>,
        cloud: Cloud,
        options: RunOptions,
        salt: Option<String>,
    ) -> Result<Self, Error> {
        let Cloud { client, account, region } = cloud;
        stack.header.require_account(&account)?;
        require_upgrades(&client, &stack, &options.request)?;
        let (name, stage) = (stack.header.name.clone(), stack.header.stage.clone());
        let identity = Identity { stack: name, stage, account, region };
        require_owner(&state, &identity)?;
        let salt = state.snapshot().salt.clone().or(salt).unwrap_or_else(|| client.host().unique());
        let host = client.host().clone().with_salt(&salt).with_fence({
            let state = state.clone();
            Arc::new(move || {
                let state = state.clone();
                Box::pin(async move { state.confirm().await.map_err(|error| error.to_string()) })
            })
        });
        let moved = moves(&stack, &state.snapshot())?;
        state.stage(moved);
        let Request { replace, roll, .. } = &options.request;
        let named = |names| stack.ids_named(names, &[]).map(|ids| ids.into_iter().collect());
        let owed = Owed { replacements: named(replace)?, rolls: named(roll)? };
        Ok(Workspace {
            client: client.on(host),
            stack,
            state,
            options,
            rehearsal: None,
            identity,
            salt,
            owed: Arc::new(owed.into()),
            changed: Arc::default(),
        })
    }

    pub(crate) fn changed(&self) -> MutexGuard<'_, HashSet<String>> {
        self.changed.lock()
    }

    /// The kinds of the resources that `id` depends on and that this run has changed.
    fn just_changed(&self, id: &str) -> Vec<String> {
        let changed = self.changed();
        let used = self.stack.resource(id).into_iter().flat_map(|it| &it.settings.depends_on);
        let used = used.filter(|id| changed.contains(*id)).filter_map(|id| self.stack.resource(id));
        used.map(|resource| resource.kind.clone()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub(crate) fn owed(&self) -> MutexGuard<'_, Owed> {
        self.owed.lock()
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
            edits.push(Edit::new_lineage());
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
        // Until a create has been seen, only the id that it was begun under gives its generated name.
        let former_id =
            instance.settings.former_id.as_ref().filter(|_| instance.attributes.is_none());
        self.stack.subject(&instance.kind, former_id.unwrap_or(&instance.id), &instance.instance_id)
    }

    /// The options that hold for every call.
    pub(crate) fn call_options(&self) -> Options {
        let known = |text: &String| (!text.is_empty()).then(|| text.clone());
        let Identity { region, account, .. } = &self.identity;
        Options {
            region: known(region),
            account: known(account),
            forecast: self.client.can_pace_upgrades(),
            rollback: self.options.request.rollback,
            dry_run: true,
            ..self.stack.options()
        }
    }

    /// What every call about an instance is told, to which the caller adds the wanted props.
    pub(crate) fn input(&self, instance: &Instance) -> Input {
        Input {
            previous_props: instance.props_to_value(),
            attributes: instance.attributes.as_ref().map(Attributes::to_value),
            options: Options {
                timeout_ms: instance.settings.timeout_ms,
                roll: self.owed().rolls.contains(&instance.id),
                just_changed: self.just_changed(&instance.id),
                ..self.call_options()
            },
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

/// A component that knows nothing of these would replace every node at once.
fn require_upgrades(client: &Client, stack: &Stack, request: &Request) -> Result<(), Error> {
    if client.can_pace_upgrades() || (stack.upgrades == Upgrades::default() && !request.rollback) {
        return Ok(());
    }
    Err(Error::of(Code::Usage, "the component is too old for `upgrades` and --rollback")
        .with_hint("use the built-in component"))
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
