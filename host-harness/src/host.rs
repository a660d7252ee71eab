//! The loop that carries out a component's steps.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use data_encoding::HEXLOWER;
use futures_util::future::join_all;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::clock::lock;
use crate::instance::{Instance, breach, wit};
use crate::limiter::Limiters;
use crate::shared_reads::{Asked, SharedReads};
use crate::{Clock, Component, Error, Limits, Note, Reply, Request, Subject, Transport};

/// The calls that need the cloud.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verb {
    /// Absent, owned or unowned, with attributes.
    Read,
    /// Finds what would make `Reconcile` fail.
    Preflight,
    /// Creates or updates, and returns the attributes.
    Reconcile,
    /// Deletes and waits until gone.
    Delete,
    /// Every resource of the subject's kind. The rest of the subject is not used.
    List,
}

/// A component joined to one account and region. Clones share everything.
#[derive(Clone)]
pub struct Host {
    component: Component,
    transport: Arc<dyn Transport>,
    clock: Arc<dyn Clock>,
    limiters: Arc<Limiters>,
    /// Serves `manifest`, `check` and `diff`, which keep nothing between calls.
    pure: Arc<Mutex<Option<Instance>>>,
    entropy: Arc<([u8; 16], AtomicU64)>,
    shared_reads: Option<Arc<SharedReads>>,
}

impl Host {
    /// Joins the three.
    ///
    /// # Panics
    /// If the system has no source of randomness.
    pub fn new(component: Component, transport: Arc<dyn Transport>, clock: Arc<dyn Clock>) -> Self {
        let mut seed = [0; 16];
        getrandom::fill(&mut seed).expect("the system gives random bytes");
        let (limiters, pure) = Default::default();
        let entropy = Arc::new((seed, AtomicU64::new(0)));
        Host { component, transport, clock, limiters, pure, entropy, shared_reads: None }
    }

    /// Makes [`Host::unique`] repeatable, for tests. Two runs against one cloud need two seeds.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Host { entropy: Arc::new((u128::from(seed).to_le_bytes(), AtomicU64::new(0))), ..self }
    }

    /// A host whose read-only operations share the replies to identical requests. Use one for a
    /// plan, and drop it before anything is written.
    #[must_use]
    pub fn sharing_reads(&self) -> Self {
        Host { shared_reads: Some(Arc::default()), ..self.clone() }
    }

    /// 32 hex digits that no other call returns: a new instance id.
    pub fn unique(&self) -> String {
        let (seed, count) = &*self.entropy;
        let count = count.fetch_add(1, Ordering::Relaxed).to_le_bytes();
        HEXLOWER.encode(&Sha256::new().chain_update(seed).chain_update(count).finalize()[..16])
    }

    /// The host's clock.
    pub fn clock(&self) -> &dyn Clock {
        &*self.clock
    }

    /// Every kind with its schemas, stable attributes and cloud actions.
    pub fn manifest(&self) -> Result<Value, Error> {
        self.pure(|instance| instance.manifest().map(Ok))
    }

    /// Validates props offline and returns them normalised.
    pub fn check(&self, kind: &str, props: &Value) -> Result<Value, Error> {
        self.pure(|instance| instance.check(kind, &props.to_string()))
    }

    /// Compares props with observed attributes, offline.
    pub fn diff(&self, subject: &Subject, input: &Value) -> Result<Value, Error> {
        self.pure(|instance| instance.diff(subject, &input.to_string()))
    }

    fn pure(
        &self,
        call: impl FnOnce(&mut Instance) -> Result<Result<String, wit::Failure>, Error>,
    ) -> Result<Value, Error> {
        let mut slot = lock(&self.pure);
        let mut instance = slot.take().map_or_else(|| Instance::new(&self.component), Ok)?;
        // An instance that trapped is not put back.
        let outcome = call(&mut instance)?;
        *slot = Some(instance);
        parse(outcome)
    }

    /// Runs one operation to its end in an instance of its own, adding a `nonce` to `input`.
    ///
    /// Dropping the future cancels it. Starting the same call again is always safe.
    pub async fn run(
        &self,
        verb: Verb,
        subject: &Subject,
        mut input: Value,
        mut on_note: impl FnMut(Note),
    ) -> Result<Value, Error> {
        if let Value::Object(members) = &mut input {
            members.entry("nonce").or_insert_with(|| self.unique().into());
        }
        let limits = &self.component.limits;
        let mut instance = Instance::new(&self.component)?;
        let operation = instance.start(verb, subject, &input.to_string())?;
        let (started_ms, asked) = (self.clock.now_ms(), Asked::default());
        let mut replies = Vec::new();
        for _ in 0..limits.steps {
            let now_ms = self.clock.now_ms();
            if now_ms.saturating_sub(started_ms) > limits.total_ms {
                return Err(breach(format!("it ran for more than {} s", limits.total_ms / 1000)));
            }
            let step = instance.advance(operation, now_ms, &std::mem::take(&mut replies))?;
            admit(&step, limits)?;
            step.notes.into_iter().for_each(&mut on_note);
            match step.next {
                wit::Next::Done(outcome) => return parse(outcome),
                wit::Next::Sleep(duration_ms) => self.clock.sleep(duration_ms).await,
                wit::Next::Http(requests) => {
                    replies =
                        join_all(requests.iter().map(|request| self.send(verb, request, &asked)))
                            .await;
                }
            }
        }
        Err(breach(format!("it took more than {} steps", limits.steps)))
    }

    async fn send(&self, verb: Verb, request: &Request, asked: &Asked) -> Reply {
        let send = self.limiters.send(request, &*self.transport, &*self.clock);
        match &self.shared_reads {
            Some(shared) if !verb.writes() => shared.get(request, asked, send).await,
            _ => send.await,
        }
    }
}

impl Verb {
    pub(crate) fn writes(self) -> bool {
        matches!(self, Verb::Reconcile | Verb::Delete)
    }
}

fn admit(step: &wit::Step, limits: &Limits) -> Result<(), Error> {
    let too_large = |request: &Request| request.body.len() > limits.body_bytes;
    Err(breach(match &step.next {
        _ if step.notes.len() > limits.batch => {
            format!("it made more than {} notes at once", limits.batch)
        }
        wit::Next::Http(requests) if requests.len() > limits.batch => {
            format!("it asked for more than {} requests at once", limits.batch)
        }
        wit::Next::Http(requests) if requests.iter().any(too_large) => {
            format!("it asked to send more than {} bytes in one request", limits.body_bytes)
        }
        wit::Next::Sleep(duration_ms) if *duration_ms > limits.sleep_ms => {
            format!("it asked to sleep for more than {} s", limits.sleep_ms / 1000)
        }
        _ => return Ok(()),
    }))
}

fn parse(outcome: Result<String, wit::Failure>) -> Result<Value, Error> {
    serde_json::from_str(&outcome?)
        .map_err(|error| breach(format!("its result is not JSON: {error}")))
}
