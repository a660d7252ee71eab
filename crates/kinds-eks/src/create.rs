//! Making sure that an object exists, whatever was in flight when the call began.

use ekstep_machine::Pace;
use ekstep_resource::aws::rest::{Rest, compact};
use ekstep_resource::error::{Code, Error, Result, to_json};
use ekstep_resource::kind::{Input, Kind};
use ekstep_resource::tags::Tags;
use serde_json::Value;

use super::MINUTE_MS;
use super::collection::tags_of;
use super::object::{Object, cure};
use super::target::{LAG_MS, Target};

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

impl Target<'_> {
    /// Returns the object once it exists and is at rest, though perhaps in a failed status.
    /// `body` is its Create request without name, tags and token.
    pub async fn ensure(&self, body: &Value, tags: &Tags) -> Result<Object> {
        for _ in 0..LIVES {
            let object = self.find_or_create(body, tags).await?;
            self.claim(&object)?;
            match &*object.status {
                "CREATING" => self.progress("creating"),
                status if object.in_motion() => self.progress(&format!("waiting for {status}")),
                _ => {}
            }
            if let Some(object) = self.settle(object).await? {
                self.claim(&object)?;
                return Ok(object);
            }
        }
        Err(self.vanished())
    }

    async fn find_or_create(&self, body: &Value, tags: &Tags) -> Result<Object> {
        let (mut queue, mut propagation) = (self.call.queue(), self.propagation());
        let mut lag = Pace::polling(&self.call.io, LAG_MS);
        loop {
            if let Some(object) = self.describe().await? {
                return Ok(object);
            }
            match self.create(body.clone(), tags).await {
                Ok(object) => {
                    self.created.set(true);
                    return Ok(object);
                }
                // Something exists that no look shows, such as the association of a preserved add-on.
                Err(error)
                    if error.code == Code::Busy && error.message.contains("already exists") =>
                {
                    if !lag.pause().await {
                        return Err(
                            error.hint("delete what is in the way, or leave it out of the props")
                        );
                    }
                }
                // The name is taken, or a sibling is busy. Looking again tells which.
                Err(error) if error.code == Code::Busy => self.wait_turn(&mut queue, error).await?,
                Err(error) if is_propagation(&error) => {
                    self.wait_for_iam(&mut propagation, error).await?
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn create(&self, mut body: Value, tags: &Tags) -> Result<Object> {
        let collection = self.collection;
        let keys = collection.name_keys();
        for (key, part) in keys.iter().zip(self.name.splitn(keys.len(), '/')) {
            body[key] = part.into();
        }
        body["tags"] = to_json(&self.call.owner().complete(tags));
        body["clientRequestToken"] = self.call.token().into();
        Rest::eks(format!("Create{}", collection.action), "POST", collection.path(&self.cluster))
            .body(&compact(body))
            .fetch(&self.call.io, &|reply| collection.decode(reply))
            .await
    }

    pub fn propagation(&self) -> Pace {
        Pace::polling(&self.call.io, PROPAGATION_MS)
    }

    /// Waits a little for IAM, or fails with `refusal` once it has had its time.
    pub async fn wait_for_iam(&self, propagation: &mut Pace, refusal: Error) -> Result<()> {
        self.progress("waiting for IAM to publish the role of");
        match propagation.pause().await {
            true => Ok(()),
            false => Err(refusal.hint("check that the role exists and has the right trust policy")),
        }
    }

    /// Makes `object` the input's attributes, fails if it differs in what cannot be updated, and
    /// sets its tags. Those come first, so that an adopted object is ours even if the rest fails.
    pub async fn take_over<K: Kind>(&self, object: Object, input: &mut Input<K>) -> Result<Object> {
        input.observe(&object.attributes)?;
        input.compare(&self.call.owner()).require_in_place(&self.title())?;
        let object = self.converge_tags(object, &tags_of(&input.json.props)).await?;
        self.rest(object).await
    }

    /// Fails if the object is in a status that only a replacement cures.
    pub fn require_alive(&self, object: &Object) -> Result<()> {
        if !object.has_failed() {
            return Ok(());
        }
        let code =
            if object.status == "DELETE_FAILED" { Code::DeleteFailed } else { Code::CreateFailed };
        let cure = cure(&object.issues).unwrap_or("remove the cause");
        Err(object.failure(code, &format!("{} is {}", self.title(), object.status)).hint(format!(
            "{cure}; the next apply {} it",
            if self.collection.curable { "updates" } else { "replaces" }
        )))
    }

    /// A DEGRADED object fails the call, unless `tolerated`: then it only earns a warning.
    pub fn require_healthy(&self, object: &Object, tolerated: bool) -> Result<()> {
        self.require_alive(object)?;
        if object.status != "DEGRADED" {
            return Ok(());
        }
        let error = object.failure(Code::Degraded, &format!("{} is DEGRADED", self.title()));
        if tolerated {
            self.call.io.warn(error.message);
            return Ok(());
        }
        Err(error.hint(format!(
            "{}, then run again",
            cure(&object.issues).unwrap_or("remove the cause")
        )))
    }
}

pub(super) fn is_propagation(error: &Error) -> bool {
    let message = error.message.to_ascii_lowercase();
    error.code == Code::Rejected
        && (message.contains("role") || message.contains("principal"))
        && PROPAGATION_SIGNS.iter().any(|sign| message.contains(sign))
}
