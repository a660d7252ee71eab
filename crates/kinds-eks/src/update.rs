//! Changing an object in place: tags, and the calls that start an EKS update.

use ekstep_machine::Pace;
use ekstep_resource::aws::encode;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::duration;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::resource::Nesting;
use ekstep_resource::tags::Tags;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::collection::{EksKind, PathKey};
use crate::create::is_premature;
use crate::find::{cluster_of, name_parts};
use crate::issues::Issues;
use crate::object::Object;
use crate::target::{LAG_MS, STILL_AT_WORK, Seen, Target};

/// How many accepted writes may pass before we conclude that something keeps undoing them.
const ROUNDS: usize = 4;
/// A cluster takes one kind of change per call, so differing requests have a bound of their own.
const MOST_UPDATES: usize = 16;
/// UntagResource carries its keys in the URL, which servers cap at a few thousand bytes.
const KEYS_PER_CALL: usize = 10;

/// One of the calls that start an update.
pub(crate) struct UpdateCall<'a> {
    pub action: &'static str,
    /// What follows the object's path, which may be nothing.
    pub segment: &'static str,
    /// Words that go before the object's title in progress notes.
    pub doing: &'a str,
}

/// Whether an update of this call has succeeded yet. After that, values that others may move, such
/// as a group's size, are left alone.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Round {
    First,
    Later,
}

/// The request body that an object with these attributes still needs, if any.
pub(crate) type Needed<'a, A> = &'a dyn Fn(&A, Round) -> Option<Value>;

#[derive(Deserialize)]
pub(crate) struct Update {
    id: String,
    status: String,
    #[serde(default)]
    errors: Issues,
}

impl<K: EksKind> Target<'_, K> {
    /// Sends updates, one at a time, until the object needs none.
    pub async fn converge(
        &self,
        mut object: Object<K>,
        how: &UpdateCall<'_>,
        needed: Needed<'_, K::Attributes>,
    ) -> Result<Object<K>> {
        let mut refusals = self.refusals();
        let mut sent = Vec::new();
        loop {
            let round = if sent.is_empty() { Round::First } else { Round::Later };
            let Some(body) = needed(&object.attributes, round) else { return Ok(object) };
            let is_needed =
                |now: &Object<K>| needed(&now.attributes, round).as_ref() == Some(&body);
            if sent.len() == MOST_UPDATES || sent.iter().filter(|it| **it == body).count() == ROUNDS
            {
                return Err(self.not_converged(&body.to_string()));
            }
            match self.start_update(&object, how, body.clone()).await {
                Ok(update) => {
                    self.progress(how.doing);
                    let outcome = self.follow_update(update).await;
                    // Even after a failure, so that the host records what the object really is.
                    let looked =
                        self.catch_up(object, &|now| outcome.is_err() || !is_needed(now)).await;
                    outcome?;
                    object = self.rest(looked?).await?;
                    sent.push(body);
                }
                Err(error) if error.code == Code::Busy => {
                    self.wait_out(&mut refusals, error).await?;
                    object = self.refresh(object).await?;
                }
                // The body may have gone stale on its way, as when an autoscaler moves the size.
                Err(error) if error.code == Code::Rejected && !is_premature(&error) => {
                    object = self.refresh(object).await?;
                    if is_needed(&object) || !refusals.queue.pause().await {
                        return Err(error);
                    }
                }
                Err(error) => self.wait_out(&mut refusals, error).await?,
            }
        }
    }

    async fn start_update(
        &self,
        object: &Object<K>,
        how: &UpdateCall<'_>,
        mut body: Value,
    ) -> Result<Update> {
        body["clientRequestToken"] = self.cx.call.token().into();
        let path = format!("{}/{}", object.path(), how.segment);
        let request = Rest::eks(how.action, "POST", path.trim_end_matches('/').into());
        request.body(&body).fetch(self.cx.io, &decode_update).await
    }

    /// After a failed update the object reads ACTIVE, so only the update itself tells the outcome.
    pub async fn follow_update(&self, mut update: Update) -> Result<()> {
        let (io, place) = (self.cx.io, self.cx.place);
        let title = format!("update {} of {}", update.id, self.cx.title());
        let path =
            format!("/clusters/{}/updates/{}", encode(cluster_of(place)), encode(&update.id));
        let mut request = Rest::eks("DescribeUpdate", "GET", path);
        if K::META.nesting == Nesting::InCluster && K::COLLECTION.path_key != PathKey::Associated {
            for (key, part) in name_parts::<K>(&place.name) {
                request = request.query(key, part);
            }
        }
        let (mut pace, started_ms) = (self.cx.call.wait(), io.elapsed_ms());
        loop {
            match update.status.as_str() {
                "Successful" => return Ok(()),
                status @ ("Failed" | "Cancelled") => {
                    let opening = format!("{title} ended {status}");
                    let hint = format!("{}, then run again", update.errors.cure());
                    return Err(update.errors.failure(Code::UpdateFailed, &opening).hint(hint));
                }
                _ => {}
            }
            if !pace.pause().await {
                let waited = duration(self.cx.call.timeout_ms());
                let message = format!("{title} is still running after {waited}");
                return Err(Error::new(Code::TimedOut, message).hint(STILL_AT_WORK));
            }
            match request.clone().fetch(io, &decode_update).await {
                Ok(latest) => update = latest,
                Err(error)
                    if error.code == Code::NotFound && io.elapsed_ms() - started_ms < LAG_MS => {}
                Err(error) if error.is_passing() => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Reads until the object shows a write, or for as long as reads can lag.
    async fn catch_up(
        &self,
        before: Object<K>,
        shows: &dyn Fn(&Object<K>) -> bool,
    ) -> Result<Object<K>> {
        let object = match self.describe().await? {
            Some(object) if object.arn() == before.arn() && shows(&object) => object,
            _ => {
                let pace = Pace::polling(self.cx.io, LAG_MS);
                match self.watch(before, pace, LAG_MS / 2, shows).await? {
                    Seen::Reached(object) | Seen::OutOfTime(object) => object,
                    Seen::Gone => return Err(self.vanished()),
                }
            }
        };
        self.cx.claim(&object)?;
        Ok(object)
    }

    /// The object as it is now, once EKS has finished whatever it is doing to it.
    async fn refresh(&self, before: Object<K>) -> Result<Object<K>> {
        let object = self.catch_up(before, &|_| true).await?;
        self.rest(object).await
    }

    /// The object once EKS has finished with it.
    pub async fn rest(&self, object: Object<K>) -> Result<Object<K>> {
        let object = self.settle(object).await?.ok_or_else(|| self.vanished())?;
        self.cx.claim(&object)?;
        Ok(object)
    }

    /// For calls that take effect at once: sends what the object needs, until that is nothing.
    pub async fn converge_at_once(
        &self,
        mut object: Object<K>,
        doing: &str,
        needed: &dyn Fn(&Object<K>) -> Vec<Rest>,
    ) -> Result<Object<K>> {
        let mut refusals = self.refusals();
        for _ in 0..ROUNDS {
            let requests = needed(&object);
            if requests.is_empty() {
                return Ok(object);
            }
            self.progress(doing);
            for request in requests {
                while let Err(error) = request.clone().send(self.cx.io).await {
                    if !is_premature(&error) {
                        return Err(error);
                    }
                    self.wait_out(&mut refusals, error).await?;
                }
            }
            object = self.catch_up(object, &|now| needed(now).is_empty()).await?;
        }
        Err(self.not_converged(doing))
    }

    pub async fn converge_tags(&self, object: Object<K>, declared: &Tags) -> Result<Object<K>> {
        let needed = |object: &Object<K>| {
            let changes = self.cx.call.owner().changes(object.summary().tags, declared);
            let path = format!("/tags/{}", encode(object.arn()));
            // Removing first keeps the count under the limit of 50 throughout.
            let removals = changes.remove.chunks(KEYS_PER_CALL).map(|keys| {
                let request = Rest::eks("UntagResource", "DELETE", path.clone());
                keys.iter().fold(request, |request, key| request.query("tagKeys", key))
            });
            let setting = || {
                Rest::eks("TagResource", "POST", path.clone()).body(&json!({ "tags": changes.set }))
            };
            removals.chain((!changes.set.is_empty()).then(setting)).collect()
        };
        self.converge_at_once(object, "tagging", &needed).await
    }

    fn not_converged(&self, what: &str) -> Error {
        let message =
            format!("{} still differs after {ROUNDS} successful writes: {what}", self.cx.title());
        Error::new(Code::NotConverged, message)
            .hint("something else is changing it; stop that, or list its tags in `ignoreTags`")
    }
}

pub(crate) fn decode_update(reply: Value) -> Option<Update> {
    Update::deserialize(reply.get("update")?).ok()
}
