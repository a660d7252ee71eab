//! One `Stack` object as a pass has read it, and every write to it.

use std::sync::Arc;

use k8s_openapi::api::events::v1 as events;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ObjectMeta, Patch, PatchParams, PostParams};
use kube::{Api, Resource, ResourceExt};
use serde_json::json;
use tracing::{info, warn};

use super::Next;
use super::standing::{Halt, Standing};
use super::values::Values;
use crate::api::{
    FINALIZER, PendingPlan, REQUEST, Reason, SHARD, Stack, StackSpec, StackStatus, Truth,
};
use crate::operator::Leader;
use crate::roster::Key;

/// How often a write is tried while others change the object's labels or annotations.
const MOST_TRIES: usize = 5;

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
    /// The value of the annotation when the pass began. A later one has not been acted on.
    request: Option<String>,
}

impl<'a> Object<'a> {
    /// Gives nothing if it has gone, or moved to another shard.
    pub async fn fetch(leader: &'a Leader, key: &'a Key) -> kube::Result<Option<Self>> {
        let api = Api::<Stack>::namespaced(leader.operator.client.clone(), &key.namespace);
        let stored = api.get_opt(&key.name).await?.filter(|it| is_of_this_shard(it, leader));
        Ok(stored.map(|stored| Object {
            status: stored.status.clone().unwrap_or_default(),
            request: stored.annotations().get(REQUEST).cloned(),
            leader,
            key,
            api,
            stored,
            values: Arc::default(),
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
            || self.status.last_handled_request != self.request
    }

    pub fn has_finalizer(&self) -> bool {
        self.stored.finalizers().iter().any(|it| it == FINALIZER)
    }

    pub async fn set_finalizer(&mut self, is_wanted: bool) -> Result<(), Halt> {
        if self.has_finalizer() == is_wanted {
            return Ok(());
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
        .await
    }

    /// Writes the status if it has changed, and an event if the reason or the message has.
    pub async fn publish(&mut self, standing: Standing) -> Result<(), Halt> {
        let Standing { reason, message, problems, pending_plan } = standing;
        let censor = self.values.censor();
        let message = censor.message(&message);
        let is_new = self
            .status
            .ready()
            .is_none_or(|it| it.reason != reason.name() || it.message != message);

        let mut status = self.status.clone();
        status.stand(self.stored.metadata.generation.unwrap_or_default(), reason, &message);
        status.last_handled_request.clone_from(&self.request);
        status.problems = censor.list(&problems);
        status.warnings = censor.list(&status.warnings);
        status.pending_plan =
            pending_plan.map(|it| PendingPlan { text: censor.plan(&it.text), ..*it });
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
            self.stored = now;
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
            warn!(error = crate::describe(&error), "an event was not written");
        }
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
