//! One `Stack` object as a pass has read it, and every write to it.

use std::sync::Arc;

use ekstep_engine::{Event, Observer};
use ekstep_host::Level;
use ekstep_view::plan::words;
use ekstep_view::{duration, safe, safe_document};
use k8s_openapi::api::events::v1 as events;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ObjectMeta, Patch, PatchParams, PostParams};
use kube::{Api, Resource, ResourceExt};
use serde_json::json;
use tokio::sync::watch;
use tracing::{info, warn};

use super::Next;
use super::standing::{Evidence, Halt, Standing};
use super::values::Values;
use crate::api::{FINALIZER, REQUEST, Reason, SHARD, Stack, StackSpec, StackStatus, Truth};
use crate::operator::Leader;
use crate::roster::Key;

/// How often a write is tried while others change the object's labels or annotations.
const MOST_TRIES: usize = 5;
/// An event's note takes 1,024 bytes, and a message must also suit a column.
const LONGEST_MESSAGE: usize = 900;
/// An object holds about 1.5 MiB, of which the plan, the problems and the warnings each get this much.
const LONGEST_TEXT: usize = 192 << 10;

pub struct Object<'a> {
    leader: &'a Leader,
    key: &'a Key,
    api: Api<Stack>,
    /// As the API server last gave it.
    stored: Stack,
    /// The status that the next write builds on.
    pub status: StackStatus,
    /// No text about the stack may show what has come from a Secret.
    pub values: Arc<Values>,
    progress: watch::Sender<String>,
}

impl<'a> Object<'a> {
    /// Gives nothing if it has gone, or moved to another shard.
    pub async fn fetch(leader: &'a Leader, key: &'a Key) -> kube::Result<Option<Self>> {
        let api = Api::<Stack>::namespaced(leader.operator.client.clone(), &key.namespace);
        let stored = api.get_opt(&key.name).await?.filter(|it| is_of_this_shard(it, leader));
        Ok(stored.map(|stored| Object {
            status: stored.status.clone().unwrap_or_default(),
            leader,
            key,
            api,
            stored,
            values: Arc::default(),
            progress: watch::Sender::default(),
        }))
    }

    pub fn stored(&self) -> &Stack {
        &self.stored
    }

    pub fn spec(&self) -> &StackSpec {
        &self.stored.spec
    }

    pub fn is_being_deleted(&self) -> bool {
        self.stored.metadata.deletion_timestamp.is_some()
    }

    pub fn is_ready(&self) -> bool {
        is_ready(&self.stored)
    }

    /// Whether it has been edited, or a pass asked for, since its status was written.
    pub fn has_news(&self) -> bool {
        Some(self.status.observed_generation) != self.stored.metadata.generation
            || self.status.last_handled_request.as_ref() != self.stored.annotations().get(REQUEST)
    }

    /// Adds or removes the finalizer, and says whether the object now has it.
    pub async fn keep_until_destroyed(&mut self, is_wanted: bool) -> Result<bool, Halt> {
        let has_it = self.stored.finalizers().iter().any(|it| it == FINALIZER);
        // Kubernetes takes no new finalizer once a deletion has begun.
        if has_it == is_wanted || (is_wanted && self.is_being_deleted()) {
            return Ok(has_it);
        }
        self.write(async |api, stack| {
            let others =
                stack.finalizers().iter().map(String::as_str).filter(|it| *it != FINALIZER);
            let finalizers: Vec<_> = others.chain(is_wanted.then_some(FINALIZER)).collect();
            let metadata =
                json!({ "resourceVersion": stack.resource_version(), "finalizers": finalizers });
            let patch = Patch::Merge(json!({ "metadata": metadata }));
            api.patch(&stack.name_any(), &PatchParams::default(), &patch).await
        })
        .await?;
        Ok(is_wanted)
    }

    /// Writes the status if it has changed, and an event if the reason or the message has.
    pub async fn publish(&mut self, standing: Standing) -> Result<(), Halt> {
        let Standing { reason, message, problems, evidence } = standing;
        let censor = self.values.censor();
        let clean = |text: &str| safe_document(&censor.apply(text));
        let message = shortened(clean(&message).replace('\n', " "), LONGEST_MESSAGE);
        let is_new = self
            .status
            .ready()
            .is_none_or(|it| it.reason != reason.name() || it.message != message);

        let mut status = self.status.clone();
        status.stand(self.stored.metadata.generation.unwrap_or_default(), reason, &message);
        if self.has_news() {
            status.last_handled_request = self.stored.annotations().get(REQUEST).cloned();
        }
        status.problems = abridged(problems.iter().map(|it| clean(it)));
        status.warnings = abridged(status.warnings.iter().map(|it| clean(it)));
        (status.pending_plan, status.failed_attempt) = match evidence.map(|it| *it) {
            Some(Evidence::Pending(mut plan)) => {
                plan.text = shortened(clean(&plan.text), LONGEST_TEXT);
                (Some(plan), None)
            }
            Some(Evidence::Failed(attempt)) => (None, Some(attempt)),
            None => (None, None),
        };
        if self.stored.status.as_ref() != Some(&status) {
            self.write(async |api, stack| {
                let stack = Stack { status: Some(status.clone()), ..stack.clone() };
                api.replace_status(&stack.name_any(), &PostParams::default(), &stack).await
            })
            .await?;
        }
        self.status = status;
        self.leader.operator.metrics.note_standing(self.key, reason);
        if is_new && !matches!(reason, Reason::Planning | Reason::Queued) {
            self.announce(&reason.name(), reason.is_trouble(), &message).await;
        }
        Ok(())
    }

    /// Each write is conditional, so a leader that has been deposed cannot undo its successor's.
    async fn write(
        &mut self,
        write: impl AsyncFn(&Api<Stack>, &Stack) -> kube::Result<Stack>,
    ) -> Result<(), Halt> {
        for _ in 0..MOST_TRIES {
            if !self.leader.leadership.lasts() {
                break;
            }
            match write(&self.api, &self.stored).await {
                Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => {}
                written => {
                    self.stored = written?;
                    return Ok(());
                }
            }
            let is_as_good = |now: &Stack| {
                let (now_of, then_of) = (&now.metadata, &self.stored.metadata);
                (&now_of.uid, now_of.generation) == (&then_of.uid, then_of.generation)
                    && now.status == self.stored.status
                    && is_of_this_shard(now, self.leader)
            };
            let Some(now) = self.api.get_opt(&self.key.name).await?.filter(is_as_good) else {
                break;
            };
            // The annotations stay as they were read, so that a new request does not count as handled.
            self.stored.metadata.resource_version = now.metadata.resource_version;
            self.stored.metadata.finalizers = now.metadata.finalizers;
        }
        Err(Halt::Go(Next::Again))
    }

    pub async fn announce_apply(&self, result: &str) {
        self.announce("Applied", false, result).await;
    }

    /// An event only repeats what the status says, so one that cannot be written is only logged.
    async fn announce(&self, reason: &str, is_trouble: bool, message: &str) {
        if is_trouble {
            warn!(reason, message)
        } else {
            info!(reason, message)
        }
        let event = events::Event {
            metadata: ObjectMeta { generate_name: Some("ekstep-".into()), ..ObjectMeta::default() },
            regarding: Some(self.stored.object_ref(&())),
            type_: Some(if is_trouble { "Warning" } else { "Normal" }.into()),
            reason: Some(reason.into()),
            note: Some(message.into()),
            action: Some("Reconcile".into()),
            event_time: Some(MicroTime(Timestamp::now())),
            reporting_controller: Some("ekstep.dev/operator".into()),
            reporting_instance: Some(self.leader.operator.name.clone()),
            ..events::Event::default()
        };
        let api = Api::namespaced(self.leader.operator.client.clone(), &self.key.namespace);
        if self.leader.leadership.lasts()
            && let Err(error) = api.create(&PostParams::default(), &event).await
        {
            warn!(%error, "an event was not written");
        }
    }

    /// Logs what happens to each resource, and keeps the waves for [`Object::showing_progress`].
    pub fn observer(&self) -> Observer {
        let (progress, censor) = (self.progress.clone(), self.values.censor());
        Arc::new(move |event| match event {
            Event::Started(resource, work) => info!(resource = censor.apply(resource), "{work}"),
            Event::Note(resource, note) if note.level == Level::Warning => {
                warn!(resource = censor.apply(resource), "{}", safe(&censor.apply(&note.text)));
            }
            Event::Finished(outcome) => {
                let resource = censor.apply(&outcome.id);
                match &outcome.error {
                    None => {
                        info!(resource, ms = outcome.elapsed_ms, "{}", words(outcome.action).done)
                    }
                    Some(error) => {
                        warn!(resource, code = error.code, "{}", censor.apply(&error.message))
                    }
                }
            }
            Event::Wave(wave) => {
                progress.send_replace(format!("Wave {} of {} is under way.", wave.number, wave.of));
            }
            Event::Pausing(wave, ms) => {
                progress.send_replace(format!(
                    "Wave {} of {} begins after a pause of {}.",
                    wave.number,
                    wave.of,
                    duration(ms)
                ));
            }
            Event::Note(..) | Event::Applying(_) => {}
        })
    }

    /// Runs an apply, and says in the status which wave it has reached.
    pub async fn showing_progress<T>(&mut self, apply: impl Future<Output = T>) -> T {
        let mut progress = self.progress.subscribe();
        let (ended, mut has_ended) = tokio::sync::oneshot::channel();
        let applying = async {
            let applied = apply.await;
            let _ = ended.send(());
            applied
        };
        // A write that is under way when the apply ends is finished, so that its result is known.
        let showing = async {
            loop {
                tokio::select! {
                    biased;
                    _ = &mut has_ended => break,
                    _ = progress.changed() => {}
                }
                let message = progress.borrow_and_update().clone();
                // The apply matters more than the news of it, so it goes on if this fails.
                let _ = self.publish(Standing::new(Reason::Applying, message)).await;
            }
        };
        tokio::join!(applying, showing).0
    }
}

pub fn is_ready(stack: &Stack) -> bool {
    let ready = stack.status.as_ref().and_then(StackStatus::ready);
    stack.metadata.deletion_timestamp.is_none()
        && ready.is_some_and(|ready| {
            ready.status == Truth::True
                && Some(ready.observed_generation) == stack.metadata.generation
        })
}

fn is_of_this_shard(stack: &Stack, leader: &Leader) -> bool {
    stack.labels().get(SHARD) == leader.operator.settings.shard.as_ref()
}

fn shortened(mut text: String, most_bytes: usize) -> String {
    if text.len() > most_bytes {
        text.truncate(text.floor_char_boundary(most_bytes));
        text += "… (the rest is cut off)";
    }
    text
}

/// As many texts as the status has room for, and a count of the others.
fn abridged(mut texts: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let (mut kept, mut room) = (Vec::new(), LONGEST_TEXT);
    while room > 0
        && let Some(text) = texts.next()
    {
        let text = shortened(text, LONGEST_TEXT / 8);
        room = room.saturating_sub(text.len());
        kept.push(text);
    }
    kept.extend((texts.len() > 0).then(|| format!("and {} more", texts.len())));
    kept
}
