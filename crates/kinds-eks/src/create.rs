//! Making sure that an object exists, whatever was in flight when the call began.

use ekstep_machine::Pace;
use ekstep_resource::aws::rest::compact;
use ekstep_resource::error::{Code, Error, Result, to_json};
use ekstep_resource::tags::Tags;
use serde_json::Value;

use crate::collection::{EksKind, PathKey};
use crate::find::{cluster_of, name_parts};
use crate::object::{Object, Status};
use crate::target::{LAG_MS, Target};
use crate::update::decode_update;
use crate::{MINUTE_MS, cluster};

/// How long IAM may take to show a new role to EKS.
const PROPAGATION_MS: u64 = 2 * MINUTE_MS;
/// What EKS says, in lower case, about a role that it cannot see yet.
const PROPAGATION_SIGNS: &[&str] = &[
    "trust",
    "does not exist",
    "cannot be found",
    "could not be assumed",
    "managed policies",
    "role params",
    "policy must include",
    "invalid principal",
];
/// How often the object may be deleted under us before we stop making it again.
const LIVES: usize = 3;

impl<K: EksKind> Target<'_, K> {
    /// Returns the object once it exists and is at rest, though perhaps in a failed status.
    /// `body` is its Create request without name, tags and token.
    pub async fn ensure(
        &self,
        mut seen: Option<Object<K>>,
        body: &Value,
        tags: &Tags,
    ) -> Result<Object<K>> {
        for life in 0..LIVES {
            if life > 0 {
                seen = self.describe().await?;
            }
            let object = match seen.take() {
                Some(object) => object,
                None => self.create_or_find(body, tags).await?,
            };
            self.cx.claim(&object)?;
            match object.status() {
                Status::Creating => self.progress("creating"),
                status if status.in_motion() => self.progress(&format!("waiting for {status}")),
                _ => {}
            }
            if let Some(object) = self.settle(object).await? {
                self.cx.claim(&object)?;
                return Ok(object);
            }
        }
        Err(self.vanished())
    }

    async fn create_or_find(&self, body: &Value, tags: &Tags) -> Result<Object<K>> {
        let mut refusals = self.refusals();
        loop {
            match self.create(body.clone(), tags).await {
                Ok(object) => {
                    self.created.set(true);
                    return Ok(object);
                }
                Err(error) => self.wait_out(&mut refusals, error).await?,
            }
            // A refusal may mean that the name is taken, which only another look tells.
            if let Some(object) = self.describe().await? {
                return Ok(object);
            }
        }
    }

    async fn create(&self, mut body: Value, tags: &Tags) -> Result<Object<K>> {
        let (call, place) = (self.cx.call, self.cx.place);
        body["tags"] = to_json(&call.owner().complete(tags));
        body["clientRequestToken"] = call.token().into();
        let request = K::COLLECTION.creating(cluster_of(place));
        if K::COLLECTION.path_key == PathKey::Associated {
            let update = request.body(&compact(body)).fetch(&call.io, &decode_update).await?;
            self.progress("associating");
            self.follow_update(update).await?;
            return self.cx.expect().await?.ok_or_else(|| self.vanished());
        }
        for (key, part) in name_parts::<K>(&place.name) {
            body[key] = part.into();
        }
        request.body(&compact(body)).fetch(&call.io, &Object::decode).await
    }

    pub fn refusals(&self) -> Refusals {
        let call = self.cx.call;
        Refusals {
            queue: call.queue(),
            propagation: call.wait_at_most(PROPAGATION_MS),
            lag: call.wait_at_most(LAG_MS),
        }
    }

    /// Waits a little if a refused write may be taken later, and otherwise fails with `refusal`.
    pub async fn wait_out(&self, refusals: &mut Refusals, refusal: Error) -> Result<()> {
        let (pace, hint) = match refusal.code {
            // No turn will come: something is in the way that our looks do not show, such as another
            // association for an add-on's service account. It gets only the time that reads may lag.
            Code::Busy if refusal.message.contains("already exists") => {
                (&mut refusals.lag, "delete what is in the way, or leave it out of the props")
            }
            Code::Busy => return self.wait_turn(&mut refusals.queue, refusal).await,
            _ if is_for_an_inactive_cluster(&refusal) => {
                let cluster = cluster::describe(self.cx.io, cluster_of(self.cx.place)).await?;
                match cluster.map(|cluster| cluster.status) {
                    Some(status) if status.in_motion() && status != Status::Deleting => {
                        return self.wait_turn(&mut refusals.queue, refusal).await;
                    }
                    Some(Status::Active) => (&mut refusals.lag, "run again later"),
                    _ => return Err(refusal.hint("use a cluster that is ACTIVE")),
                }
            }
            _ if is_propagation(&refusal) => {
                self.progress("waiting for IAM to publish the role of");
                let hint = "check that the role exists and has the right trust policy";
                (&mut refusals.propagation, hint)
            }
            _ => return Err(refusal),
        };
        if pace.pause().await { Ok(()) } else { Err(refusal.hint(hint)) }
    }

    /// Fails if `object` differs in what cannot be updated, and sets its tags. Those come first, so
    /// that an adopted object is ours even if the rest fails.
    pub async fn take_over(&self, object: Object<K>, tags: &Tags) -> Result<Object<K>> {
        self.cx.require_in_place(&object)?;
        let object = self.converge_tags(object, tags).await?;
        self.rest(object).await
    }

    /// Fails if the object is in a failed status.
    pub fn require_alive(&self, object: &Object<K>) -> Result<()> {
        let code = match object.status() {
            Status::DeleteFailed => Code::DeleteFailed,
            status if status.has_failed() => Code::CreateFailed,
            _ => return Ok(()),
        };
        let next = if K::COLLECTION.curable { "updates" } else { "replaces" };
        let hint = format!("{}; the next apply {next} it", object.issues.cure());
        Err(self.unwell(code, object).hint(hint))
    }

    /// A DEGRADED object fails the call, unless `tolerated`: then it only earns a warning.
    pub fn require_healthy(&self, object: &Object<K>, tolerated: bool) -> Result<()> {
        self.require_alive(object)?;
        if *object.status() != Status::Degraded {
            return Ok(());
        }
        let error = self.unwell(Code::Degraded, object);
        if tolerated {
            self.cx.io.warn(error.message);
            return Ok(());
        }
        Err(error.hint(format!("{}, then run again", object.issues.cure())))
    }
}

/// The time left for each reason for which EKS may refuse a write now and take it later.
pub(crate) struct Refusals {
    /// Other work on the cluster comes first.
    pub queue: Pace,
    /// IAM has not shown a new role to EKS yet.
    propagation: Pace,
    /// What is in the way may have been created or deleted a moment ago.
    lag: Pace,
}

/// Whether EKS has called a request wrong that it may well take a little later.
pub(crate) fn is_premature(error: &Error) -> bool {
    is_propagation(error) || is_for_an_inactive_cluster(error)
}

/// EKS answers with 400 here, and not with the 409 that it gives for other work in progress.
fn is_for_an_inactive_cluster(error: &Error) -> bool {
    error.code == Code::Rejected && error.message.contains("not in ACTIVE status")
}

fn is_propagation(error: &Error) -> bool {
    let message = error.message.to_ascii_lowercase();
    error.code == Code::Rejected
        && (message.contains("role") || message.contains("principal"))
        && PROPAGATION_SIGNS.iter().any(|sign| message.contains(sign))
}
