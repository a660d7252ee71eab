//! The loop that carries out a component's steps.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use data_encoding::HEXLOWER;
use ekstep_protocol::SEALED;
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::fence::{Fence, Fenced};
use crate::grants::Sightings;
use crate::guests::{Guest, Guests};
use crate::instance::{Instance, Outcome, breach, is_large, parse, wit};
use crate::journal::{self, Journal};
use crate::limiter::Limiters;
use crate::shared_reads::Asked;
use crate::silence::{Silence, await_reply};
use crate::vault::Vault;
use crate::{
    Clock, Component, Error, Grants, Note, Reply, Request, Subject, Transport, TransportError, Verb,
};

/// A component, or several, joined to one account and region. Clones share everything.
#[derive(Clone)]
pub struct Host {
    guests: Guests,
    transport: Arc<dyn Transport>,
    clock: Arc<dyn Clock>,
    limiters: Arc<Limiters>,
    entropy: Arc<Entropy>,
    vault: Arc<Vault>,
    journal: Option<Arc<Journal>>,
}

/// Where unique ids come from: a random seed, hashed with a count.
struct Entropy {
    seed: [u8; 16],
    count: AtomicU64,
}

impl Entropy {
    fn new(seed: [u8; 16]) -> Arc<Self> {
        Arc::new(Entropy { seed, count: AtomicU64::new(0) })
    }
}

/// What the requests of one operation have in common.
struct Sender<'a> {
    guest: &'a Guest,
    verb: Verb,
    /// What the manifest says about the operation's kind.
    kind: &'a Value,
    /// How long a request may go unanswered.
    timeout_ms: u64,
    asked: Asked,
    sightings: Sightings,
}

impl Host {
    /// Joins the three. The component may send nothing until [`Host::with_grants`] says what.
    ///
    /// # Panics
    /// If the system has no source of randomness.
    pub fn new(component: Component, transport: Arc<dyn Transport>, clock: Arc<dyn Clock>) -> Self {
        let mut seed = [0; 16];
        getrandom::fill(&mut seed).expect("the system gives random bytes");
        Host {
            guests: Guests::new(component),
            transport,
            clock,
            limiters: Arc::default(),
            entropy: Entropy::new(seed),
            vault: Arc::new(Vault::new(&seed)),
            journal: None,
        }
    }

    /// Sets what the component of [`Host::new`] may do.
    #[must_use]
    pub fn with_grants(mut self, grants: Grants) -> Self {
        self.guests.main.grants = Arc::new(grants);
        self
    }

    /// Adds a component with grants of its own, which gets the calls about its kinds and no others.
    /// Fails if it claims a kind that another component of this host has.
    pub fn with_component(mut self, component: Component, grants: Grants) -> Result<Self, Error> {
        self.guests.add(component, grants)?;
        Ok(self)
    }

    /// The same components under the same grants, for another cloud. It serves ekstep's own engines.
    #[doc(hidden)]
    #[must_use]
    pub fn joined_to(&self, transport: Arc<dyn Transport>, clock: Arc<dyn Clock>) -> Self {
        let fresh = Host::new(self.component().clone(), transport, clock);
        Host { guests: self.guests.clone(), ..fresh }
    }

    /// Slows down together with `other` when the cloud throttles either. It serves ekstep's own engines.
    #[doc(hidden)]
    #[must_use]
    pub fn with_rate_limits_of(self, other: &Host) -> Self {
        Host { limiters: other.limiters.clone(), ..self }
    }

    /// Records every call from now on. A call fails if it cannot be recorded.
    #[must_use]
    pub fn with_journal(self, journal: Arc<Journal>) -> Self {
        Host { journal: Some(journal), ..self }
    }

    /// Sets the salt of [`Host::seal`], and forgets what was sealed. Placeholders of two runs
    /// compare equal only under one salt, so keep it with the state. Default: a random one.
    #[must_use]
    pub fn with_salt(self, salt: &str) -> Self {
        Host { vault: Arc::new(Vault::new(salt.as_bytes())), ..self }
    }

    /// Has `fence` agree to each request that writes. It serves ekstep's own engines.
    #[doc(hidden)]
    #[must_use]
    pub fn with_fence(self, fence: Fence) -> Self {
        Host { transport: Arc::new(Fenced { transport: self.transport, fence }), ..self }
    }

    /// Gives a placeholder to put in props in place of a secret value. The host swaps the value
    /// back in when a Secret or bootstrap data is written, and out when a Secret is read.
    pub fn seal(&self, value: &[u8]) -> String {
        self.vault.seal(value)
    }

    /// `text` with the value in place of each placeholder, unless one was not sealed here.
    pub fn unseal(&self, text: &str) -> Option<Vec<u8>> {
        self.vault.open(text)
    }

    /// Whether `text` starts with a placeholder.
    pub fn is_sealed(text: &str) -> bool {
        text.starts_with(SEALED)
    }

    /// Makes [`Host::unique`] repeatable, for tests and rehearsals. Two runs against one cloud
    /// need two seeds.
    #[doc(hidden)]
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Host { entropy: Entropy::new(u128::from(seed).to_le_bytes()), ..self }
    }

    /// A host whose read-only operations share their instances, and the replies to identical
    /// requests. Use one for a plan, and drop it before anything is written.
    #[must_use]
    pub fn sharing_reads(&self) -> Self {
        Host { guests: self.guests.sharing_reads(), ..self.clone() }
    }

    /// 32 hex digits that no other call returns: a new instance id.
    pub fn unique(&self) -> String {
        let Entropy { seed, count } = &*self.entropy;
        let count = count.fetch_add(1, Ordering::Relaxed).to_le_bytes();
        HEXLOWER.encode(&Sha256::new().chain_update(seed).chain_update(count).finalize()[..16])
    }

    /// The host's clock.
    pub fn clock(&self) -> &dyn Clock {
        &*self.clock
    }

    /// The component of [`Host::new`].
    pub fn component(&self) -> &Component {
        &self.guests.main.component
    }

    pub(crate) fn has_journal(&self) -> bool {
        self.journal.is_some()
    }

    pub(crate) fn guests(&self) -> &Guests {
        &self.guests
    }

    /// Validates props offline and returns them normalised.
    pub fn check(&self, kind: &str, props: &Value) -> Result<Value, Error> {
        let guest = self.guests.of(kind);
        let outcome = guest.pure(&text(props), |instance, props| instance.check(kind, props));
        self.begin("check", &Subject::of_kind(kind), props, Some(outcome.as_ref()))?;
        parse(outcome?)
    }

    /// Compares props with observed attributes, offline.
    pub fn diff(&self, subject: &Subject, input: &Value) -> Result<Value, Error> {
        let input = self.guests.keep_to_itself(&subject.kind, Cow::Borrowed(input));
        let guest = self.guests.of(&subject.kind);
        let outcome = guest.pure(&text(&input), |instance, input| instance.diff(subject, input));
        self.begin("diff", subject, &input, Some(outcome.as_ref()))?;
        parse(outcome?)
    }

    /// Journals the start of a call, with its end if it has come already. Returns its number.
    fn begin(
        &self,
        call: &str,
        subject: &Subject,
        input: &Value,
        ended: Option<Result<&Outcome, &Error>>,
    ) -> Result<u64, Error> {
        let Some(journal) = &self.journal else { return Ok(0) };
        let number = journal.next_number();
        let mut entry = journal::begin(number, call, subject, input);
        if let Some(further) = self.guests.further_of(&subject.kind) {
            entry["component"] = further.component.digest().into();
        }
        if let Some(ended) = ended {
            entry["done"] = journal::ending(ended);
        }
        journal.write(&entry).map(|()| number)
    }

    /// Runs one operation to its end, adding a `nonce` to `input`.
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
        let input = self.guests.keep_to_itself(&subject.kind, Cow::Owned(input));
        let guest = self.guests.of(&subject.kind);
        let limits = &guest.component.limits;
        let kind = &guest.component.manifest()?["kinds"][&subject.kind];
        let timeout_ms = input["options"]["timeoutMs"].as_u64().or(kind["timeoutMs"].as_u64());
        let sender = Sender {
            guest,
            verb,
            kind,
            timeout_ms: timeout_ms.unwrap_or(limits.total_ms),
            asked: Asked::default(),
            sightings: Sightings::default(),
        };
        let json = text(&input);
        let may_share = !verb.writes() && !is_large(&json);
        let instance = match guest.shared_reads.as_ref().filter(|_| may_share) {
            Some(shared) => shared.instances.next(&guest.component)?,
            None => Arc::new(Mutex::new(Instance::for_input(&json, &guest.component)?)),
        };
        let operation = instance.lock().start(verb, subject, &json);
        let number = self.begin(verb.name(), subject, &input, operation.as_ref().err().map(Err))?;
        drop((input, json));
        let operation = operation?;
        let started_ms = self.clock.now_ms();
        let mut requests = Vec::new();
        let mut replies = Vec::new();
        for _ in 0..limits.steps {
            let now_ms = self.clock.now_ms();
            if now_ms.saturating_sub(started_ms) > limits.total_ms {
                return Err(breach(format!("it ran for more than {} s", limits.total_ms / 1000)));
            }
            let step = instance.lock().advance(operation, now_ms, &replies);
            if let Some(journal) = &self.journal {
                journal.write(&journal::step(number, now_ms, &requests, &replies, &step))?;
            }
            let wit::Step { next, notes } = step?;
            notes.into_iter().for_each(&mut on_note);
            replies.clear();
            match next {
                wit::Next::Done(outcome) => {
                    instance.lock().finish(operation);
                    return parse(outcome);
                }
                wit::Next::Sleep(duration_ms) => self.clock.sleep(duration_ms).await,
                wit::Next::Http(batch) => {
                    requests = batch;
                    replies = self.send_all(&sender, &requests, &mut on_note).await;
                }
            }
        }
        Err(breach(format!("it took more than {} steps", limits.steps)))
    }

    /// Sends the requests together. Those that outlast the timeout count as having had no reply.
    async fn send_all(
        &self,
        sender: &Sender<'_>,
        requests: &[Request],
        on_note: impl FnMut(Note),
    ) -> Vec<Reply> {
        let Some(first) = requests.first() else { return Vec::new() };
        let mut replies: Vec<Option<Reply>> = vec![None; requests.len()];
        let sending =
            join_all(requests.iter().zip(&mut replies).map(|(request, reply)| async move {
                *reply = Some(self.send(sender, request).await);
            }));
        let waited =
            await_reply(sending, &first.service, sender.timeout_ms, &*self.clock, on_note).await;
        if let Err(Silence { seconds }) = waited {
            let why = format!("nothing came within the timeout of {seconds}s");
            for reply in &mut replies {
                reply.get_or_insert_with(|| Err(TransportError::NoReply(why.clone())));
            }
        }
        replies.into_iter().flatten().collect()
    }

    async fn send(&self, sender: &Sender<'_>, request: &Request) -> Reply {
        let Sender { guest, verb, kind, asked, sightings, .. } = sender;
        guest.grants.admit(request, *verb, kind, sightings).map_err(TransportError::Refused)?;
        let send = async {
            if !request.carries_secrets() {
                let mut response =
                    self.limiters.send(request, &*self.transport, &*self.clock).await?;
                response.withhold_containers(request);
                return Ok(response);
            }
            let filled = self.vault.fill(request).map_err(TransportError::Refused)?;
            let mut response = self.limiters.send(&filled, &*self.transport, &*self.clock).await?;
            self.vault.mask(request, &mut response);
            Ok(response)
        };
        match &guest.shared_reads {
            Some(shared) if !verb.writes() => shared.get(request, asked, send).await,
            _ => send.await.inspect(|response| sightings.learn(request, response)),
        }
    }
}

/// Faster than `to_string`, which goes through a formatter piece by piece.
fn text(value: &Value) -> String {
    serde_json::to_string(value).expect("a JSON value can always be written")
}
