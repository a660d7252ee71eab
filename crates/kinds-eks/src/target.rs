//! The one object that a call is about: where it is, whose it is, and waiting on it.

use std::cell::Cell;

use ekstep_machine::Pace;
use ekstep_resource::call::{Call, SECOND_LOOK_MS, duration};
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::kind::Untyped;
use serde_json::Value;

use super::MINUTE_MS;
use super::collection::{Collection, Naming};
use super::object::Object;

/// How long a read may lag behind a write before we stop believing in the write.
pub(super) const LAG_MS: u64 = MINUTE_MS;

pub(super) struct Target<'a> {
    pub call: &'a Call,
    pub collection: &'static Collection,
    pub cluster: String,
    pub name: String,
    pub stored_arn: Option<String>,
    /// Whether this call has created it.
    pub created: Cell<bool>,
}

/// How a wait ended.
pub(super) enum Seen {
    Reached(Object),
    OutOfTime(Object),
    Gone,
}

impl<'a> Target<'a> {
    /// Stored attributes win over props: they say where the object really is. Gives nothing while
    /// the place is not yet known.
    pub fn locate(
        collection: &'static Collection,
        call: &'a Call,
        input: &Untyped,
    ) -> Result<Option<Self>> {
        let source = if input.attributes.is_null() { &input.props } else { &input.attributes };
        let name = match (&source[collection.name_key], &collection.naming) {
            (Value::Null, Naming::Free(rule)) => Some(rule.generate(&call.subject)?),
            _ => collection.name(source),
        };
        let cluster = if collection.is_cluster() {
            name.clone()
        } else {
            source["clusterName"].as_str().map(String::from)
        };
        let (Some(cluster), Some(name)) = (cluster, name) else { return Ok(None) };
        if [&cluster, &name].iter().any(|part| matches!(part.as_str(), "" | "." | "..")) {
            return Err(Error::input("a name is empty, or is not one path segment"));
        }
        let stored_arn = input.attributes[collection.arn_key].as_str().map(String::from);
        Ok(Some(Target { call, collection, cluster, name, stored_arn, created: Cell::new(false) }))
    }

    pub fn require(
        collection: &'static Collection,
        call: &'a Call,
        input: &Untyped,
    ) -> Result<Self> {
        Self::locate(collection, call, input)?
            .ok_or_else(|| Error::input("the cluster and the name must be known"))
    }

    /// Fails if the props name another place than the stored one, where nothing may be created.
    pub fn in_place(
        collection: &'static Collection,
        call: &'a Call,
        input: &Untyped,
    ) -> Result<Self> {
        let target = Self::require(collection, call, input)?;
        let moved = input.props["clusterName"].as_str().is_some_and(|it| it != target.cluster);
        if moved || collection.name(&input.props).is_some_and(|name| name != target.name) {
            let message =
                format!("{} cannot be renamed or moved to another cluster", target.title());
            return Err(Error::new(Code::NeedsReplacement, message));
        }
        Ok(target)
    }

    /// `node group workers`.
    pub fn title(&self) -> String {
        format!("{} {}", self.collection.noun, self.name)
    }

    pub fn progress(&self, doing: &str) {
        self.call.io.progress(format!("{doing} {}", self.title()));
    }

    pub async fn describe(&self) -> Result<Option<Object>> {
        self.collection.describe(&self.call.io, &self.cluster, &self.name).await
    }

    /// Describes an object that should be there. Forgetting one because of a stale read would
    /// orphan it, so a surprise gets a second look.
    pub async fn expect(&self) -> Result<Option<Object>> {
        if let Some(object) = self.describe().await?.filter(|object| self.is_stored(object)) {
            return Ok(Some(object));
        }
        self.call.io.sleep(SECOND_LOOK_MS).await;
        self.describe().await
    }

    /// False for a namesake of the object that the host remembers.
    pub fn is_stored(&self, object: &Object) -> bool {
        self.stored_arn.as_ref().is_none_or(|arn| *arn == object.arn)
    }

    /// Fails unless this call may change `object`.
    pub fn claim(&self, object: &Object) -> Result<()> {
        let owner = self.call.owner();
        if !owner.owns(&object.tags) && !self.call.options.adopt {
            return Err(owner.refusal(&self.title(), &object.tags));
        }
        self.call.left_behind.replace(object.attributes.clone());
        Ok(())
    }

    /// Polls until `reached`. Absence counts once it has lasted `doubt_ms`, and a namesake is
    /// absence too. An outage that a retry did not cure only costs time.
    pub async fn watch(
        &self,
        mut latest: Object,
        mut pace: Pace,
        doubt_ms: u64,
        reached: &dyn Fn(&Object) -> bool,
    ) -> Result<Seen> {
        let io = &self.call.io;
        let mut missing_since = None;
        while pace.pause().await {
            match self.describe().await {
                Ok(Some(object)) if object.arn == latest.arn => {
                    self.call.left_behind.replace(object.attributes.clone());
                    if reached(&object) {
                        return Ok(Seen::Reached(object));
                    }
                    (latest, missing_since) = (object, None);
                }
                Ok(_)
                    if io.elapsed_ms() - *missing_since.get_or_insert(io.elapsed_ms())
                        >= doubt_ms =>
                {
                    self.call.left_behind.take();
                    return Ok(Seen::Gone);
                }
                Ok(_) => {}
                Err(error) if error.is_passing() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Seen::OutOfTime(latest))
    }

    /// Waits until EKS has finished with `object`. Gives nothing if that ended in its deletion.
    pub async fn settle(&self, object: Object) -> Result<Option<Object>> {
        if !object.in_motion() {
            return Ok(Some(object));
        }
        let doubt_ms = if object.status == "DELETING" { 0 } else { LAG_MS };
        match self.watch(object, self.call.wait(), doubt_ms, &|o| !o.in_motion()).await? {
            Seen::Reached(object) => Ok(Some(object)),
            Seen::Gone => Ok(None),
            Seen::OutOfTime(object) => Err(self.timed_out(&object)),
        }
    }

    pub fn timed_out(&self, object: &Object) -> Error {
        let waited = duration(self.call.timeout_ms);
        let opening = format!("{} is still {} after {waited}", self.title(), object.status);
        object
            .failure(Code::TimedOut, &opening)
            .hint("EKS is still at work: run again to go on waiting, or raise `timeout`")
    }

    pub fn vanished(&self) -> Error {
        Error::new(Code::NotFound, format!("{} was deleted while in use", self.title()))
            .hint("find out what deleted it, then run again to create it")
    }

    /// Waits a little for a turn after EKS answered `busy`, or fails once the queue's budget is spent.
    pub async fn wait_turn(&self, queue: &mut Pace, busy: Error) -> Result<()> {
        self.progress("waiting for other work on the cluster to finish before changing");
        if queue.pause().await {
            return Ok(());
        }
        let waited = duration(self.call.queue_timeout_ms);
        Err(busy.within(Code::Busy, &format!("{} got no turn in {waited}", self.title())))
    }
}
