//! Changing an object in place: tags, and the calls that start an EKS update.

use ekstep_machine::Pace;
use ekstep_resource::aws::encode;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::duration;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::tags::Tags;
use serde_json::{Value, json};

use super::create::is_propagation;
use super::object::{Object, cure, reasons};
use super::target::{LAG_MS, Seen, Target};

/// How many accepted writes may pass before we conclude that something keeps undoing them.
const ROUNDS: usize = 4;
/// A cluster takes one kind of change per call, so differing requests have a bound of their own.
const MOST_UPDATES: usize = 16;
/// UntagResource carries its keys in the URL, which servers cap at a few thousand bytes.
const KEYS_PER_CALL: usize = 10;

/// One of the calls that start an update.
pub(super) struct UpdateCall<'a> {
    pub action: &'static str,
    /// What follows the object's path.
    pub segment: &'static str,
    /// Words that go before the object's title in progress notes.
    pub doing: &'a str,
}

/// The request body that the object still needs, if any. The flag says whether an update of this
/// call has already succeeded, after which values that others may move are left alone.
pub(super) type Needed<'a> = &'a dyn Fn(&Object, bool) -> Result<Option<Value>>;

impl Target<'_> {
    /// Sends updates, one at a time, until the object needs none.
    pub async fn converge(
        &self,
        mut object: Object,
        how: &UpdateCall<'_>,
        needed: Needed<'_>,
    ) -> Result<Object> {
        let (mut queue, mut propagation) = (self.call.queue(), self.propagation());
        let mut sent = Vec::new();
        while let Some(body) = needed(&object, !sent.is_empty())? {
            if sent.len() == MOST_UPDATES || sent.iter().filter(|it| **it == body).count() == ROUNDS
            {
                return Err(self.not_converged(&body.to_string()));
            }
            match self.start_update(&object.path, how, body.clone()).await {
                Ok(update) => {
                    self.progress(how.doing);
                    let outcome = self.follow_update(update).await;
                    let moved = |now: &Object| {
                        outcome.is_err()
                            || !needed(now, !sent.is_empty())
                                .is_ok_and(|n| n.as_ref() == Some(&body))
                    };
                    // Even after a failure, so that the host records what the object really is.
                    let looked = self.catch_up(object, &moved).await;
                    outcome?;
                    object = self.rest(looked?).await?;
                    sent.push(body);
                }
                Err(error) if error.code == Code::Busy => {
                    self.wait_turn(&mut queue, error).await?;
                    object = self.refresh(object).await?;
                }
                Err(error) if is_propagation(&error) => {
                    self.wait_for_iam(&mut propagation, error).await?
                }
                // The body may have gone stale on its way, as when an autoscaler moves the size.
                Err(error) if error.code == Code::Rejected => {
                    object = self.refresh(object).await?;
                    if needed(&object, !sent.is_empty())? == Some(body) || !queue.pause().await {
                        return Err(error);
                    }
                }
                Err(error) => return Err(error),
            }
        }
        Ok(object)
    }

    async fn start_update(
        &self,
        path: &str,
        how: &UpdateCall<'_>,
        mut body: Value,
    ) -> Result<Value> {
        body["clientRequestToken"] = self.call.token().into();
        let request = Rest::eks(how.action, "POST", format!("{path}/{}", how.segment));
        request.body(&body).fetch(&self.call.io, &decode_update).await
    }

    /// After a failed update the object reads ACTIVE, so only the update itself tells the outcome.
    async fn follow_update(&self, mut update: Value) -> Result<()> {
        let io = &self.call.io;
        let id = update["id"].as_str().unwrap_or_default().to_owned();
        let path = format!("/clusters/{}/updates/{}", encode(&self.cluster), encode(&id));
        let (mut pace, started_ms) = (self.call.wait(), io.elapsed_ms());
        loop {
            match update["status"].as_str() {
                Some("Successful") => return Ok(()),
                Some(status @ ("Failed" | "Cancelled")) => {
                    let errors = &update["errors"];
                    let message = format!(
                        "update {id} of {} ended {status}{}",
                        self.title(),
                        reasons(errors)
                    );
                    let hint =
                        format!("{}, then run again", cure(errors).unwrap_or("remove the cause"));
                    return Err(Error::new(Code::UpdateFailed, message)
                        .hint(hint)
                        .with(|details| details.issues = errors.as_array().cloned()));
                }
                _ if !pace.pause().await => {
                    let waited = duration(self.call.timeout_ms);
                    let message =
                        format!("update {id} of {} is still running after {waited}", self.title());
                    let hint =
                        "EKS is still at work: run again to go on waiting, or raise `timeout`";
                    return Err(Error::new(Code::TimedOut, message).hint(hint));
                }
                _ => {}
            }
            let mut request = Rest::eks("DescribeUpdate", "GET", path.clone());
            if !self.collection.is_cluster() {
                request = request.query(self.collection.name_key, &self.name);
            }
            match request.fetch(io, &decode_update).await {
                Ok(latest) => update = latest,
                Err(error)
                    if error.code == Code::NotFound && io.elapsed_ms() - started_ms < LAG_MS => {}
                Err(error) if error.is_passing() => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Reads until the object shows a write, or for as long as reads can lag.
    async fn catch_up(&self, before: Object, shows: &dyn Fn(&Object) -> bool) -> Result<Object> {
        let first =
            self.describe().await?.filter(|object| object.arn == before.arn && shows(object));
        let object = match first {
            Some(object) => object,
            None => match self
                .watch(before, Pace::polling(&self.call.io, LAG_MS), LAG_MS / 2, shows)
                .await?
            {
                Seen::Reached(object) | Seen::OutOfTime(object) => object,
                Seen::Gone => return Err(self.vanished()),
            },
        };
        self.claim(&object)?;
        Ok(object)
    }

    /// The object as it is now, once EKS has finished whatever it is doing to it.
    pub async fn refresh(&self, before: Object) -> Result<Object> {
        let object = self.catch_up(before, &|_| true).await?;
        self.rest(object).await
    }

    pub async fn rest(&self, object: Object) -> Result<Object> {
        let object = self.settle(object).await?.ok_or_else(|| self.vanished())?;
        self.claim(&object)?;
        Ok(object)
    }

    /// For calls that take effect at once: sends what the object needs, until that is nothing.
    pub async fn converge_at_once(
        &self,
        mut object: Object,
        doing: &str,
        needed: &dyn Fn(&Object) -> Result<Vec<Rest>>,
    ) -> Result<Object> {
        let mut propagation = self.propagation();
        for _ in 0..ROUNDS {
            let requests = needed(&object)?;
            if requests.is_empty() {
                return Ok(object);
            }
            self.progress(doing);
            for request in requests {
                while let Err(error) = request.clone().send(&self.call.io).await {
                    if !is_propagation(&error) {
                        return Err(error);
                    }
                    self.wait_for_iam(&mut propagation, error).await?;
                }
            }
            object =
                self.catch_up(object, &|now| needed(now).is_ok_and(|it| it.is_empty())).await?;
        }
        Err(self.not_converged(doing))
    }

    pub async fn converge_tags(&self, object: Object, declared: &Tags) -> Result<Object> {
        let needed = |object: &Object| {
            let changes = self.call.owner().changes(&object.tags, declared);
            let path = format!("/tags/{}", encode(&object.arn));
            // Removing first keeps the count under the limit of 50 throughout.
            let removals = changes.remove.chunks(KEYS_PER_CALL).map(|keys| {
                let request = Rest::eks("UntagResource", "DELETE", path.clone());
                keys.iter().fold(request, |request, key| request.query("tagKeys", key))
            });
            let setting = || {
                Rest::eks("TagResource", "POST", path.clone()).body(&json!({ "tags": changes.set }))
            };
            Ok(removals.chain((!changes.set.is_empty()).then(setting)).collect())
        };
        self.converge_at_once(object, "tagging", &needed).await
    }

    fn not_converged(&self, what: &str) -> Error {
        let message =
            format!("{} still differs after {ROUNDS} successful writes: {what}", self.title());
        Error::new(Code::NotConverged, message)
            .hint("something else is changing it; stop that, or list its tags in `ignoreTags`")
    }
}

fn decode_update(mut reply: Value) -> Option<Value> {
    let update = reply.get_mut("update")?.take();
    (update["id"].is_string() && update["status"].is_string()).then_some(update)
}
