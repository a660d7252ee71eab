//! Sending each write once, to a cloud whose reads lag behind its writes.

use ekstep_resource::aws::Retry;
use ekstep_resource::aws::api::ApiRequest;
use ekstep_resource::call::Call;
use ekstep_resource::digest::digest;
use ekstep_resource::error::{Code, Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::ec2::parts::{State, StateName};
use crate::plan::Outcome;
use crate::reply::decode;

/// In place of a request token: one for this attempt.
pub(crate) const TOKEN: &str = "$token";
/// One that stays the same for the same request of the same instance, even across a crash. It is
/// for what costs money, so that AWS itself refuses to make a second.
pub(crate) const STEADY_TOKEN: &str = "$steadyToken";

/// How long a write may take to show, or a new object to be usable.
const LAG_MS: u64 = 120_000;
/// How long a write whose reply was lost gets to show, before it is sent again.
const DOUBT_MS: u64 = 20_000;
const MOST_DOUBTS: u32 = 6;
/// How many objects one steady token may have made before, which have all been deleted since.
const MOST_EARLIER_OBJECTS: usize = 20;
/// Far more than any kind needs, in case something keeps undoing our work.
const MOST_WRITES: usize = 5000;

/// What AWS says, in a code or a message, of something that it does not see yet, or sees already.
const LAG_SIGNS: &[&str] = &[
    "Already",
    "Conflict",
    "Duplicate",
    "Exists",
    "Invalid IAM Instance Profile",
    "Invalid principal",
    "InvalidConfigurationRequest",
    "InvalidInstance",
    // A secret of this name is still being deleted.
    "InvalidRequestException",
    "InvalidTarget",
    "NotAttached",
    "does not exist",
    "invalid principals",
    "not found",
];

/// The writes of one call. Its times are those of `Io::slept_ms`, because a clock that jumps ahead
/// must not cut short the wait for a write to show.
pub(crate) struct Writes<'a> {
    call: &'a Call,
    /// What messages call the resource.
    title: &'a str,
    attempts: Vec<Attempt>,
    /// When the latest look at the cloud began.
    looked_ms: u64,
}

/// What became of one request in this call.
struct Attempt {
    /// A digest of the request.
    key: String,
    first_ms: u64,
    last_ms: u64,
    token: String,
    doubts: u32,
    /// How it last failed, unless it has succeeded.
    error: Option<Error>,
}

/// What came of a step that writes.
pub(crate) struct Taken {
    /// Nothing if the write was not due, and so was not sent.
    pub outcome: Option<Outcome>,
    /// What it waits for, unless it has just succeeded.
    pub hindrance: Option<String>,
    /// The ids of the instances that it has launched.
    pub launched: Vec<String>,
}

impl<'a> Writes<'a> {
    pub fn new(call: &'a Call, title: &'a str) -> Self {
        Writes { call, title, attempts: Vec::new(), looked_ms: 0 }
    }

    /// Call this before each look at the cloud. A slow look may have missed a write in its first
    /// read, so only the time before the look began counts as time for the write to show.
    pub fn begin_look(&mut self) {
        self.looked_ms = self.call.io.slept_ms();
    }

    /// Sends a write if it is due. Fails if trying again cannot help.
    pub async fn take(&mut self, purpose: &str, request: &ApiRequest) -> Result<Taken> {
        let (call, action) = (self.call, request.action);
        let now_ms = call.io.slept_ms();
        let unseen_for = |sent_ms: &u64| self.looked_ms.saturating_sub(*sent_ms);
        let key =
            digest(&format!("{}{action}{}", call.subject.instance_id, request.parameters), 64);
        let is_steady = request.parameters["ClientToken"] == STEADY_TOKEN;
        let known = self.attempts.iter().position(|attempt| attempt.key == key);
        let unseen = format!("AWS does not yet show the result of {action} for {purpose}");
        let not_due = |hindrance| {
            Ok(Taken { outcome: None, hindrance: Some(hindrance), launched: Vec::new() })
        };
        match known.map(|index| &self.attempts[index]) {
            // A write that succeeded is never repeated: it may have been a create.
            Some(Attempt { error: None, last_ms, .. }) if unseen_for(last_ms) < LAG_MS => {
                return not_due(unseen);
            }
            Some(Attempt { error: Some(error), last_ms, .. })
                if error.code == Code::Unavailable && unseen_for(last_ms) < DOUBT_MS =>
            {
                return not_due(error.message.clone());
            }
            Some(Attempt { error: Some(_), .. }) => {}
            None if self.attempts.len() < MOST_WRITES => self.attempts.push(Attempt {
                token: if is_steady { key.clone() } else { call.token() },
                key,
                first_ms: now_ms,
                last_ms: now_ms,
                doubts: 0,
                error: None,
            }),
            _ => {
                let hint =
                    "something else is changing it; stop that, or list its tags in `ignoreTags`";
                let message = format!("{}: {unseen}", self.title);
                return Err(Error::new(Code::NotConverged, message).hint(hint));
            }
        }

        let index = known.unwrap_or(self.attempts.len() - 1);
        let attempt = &mut self.attempts[index];
        call.io.progress(format!("{action}: {purpose}"));
        let reply = if is_steady && known.is_none() {
            send_with_unused_token(call, request, &mut attempt.token).await
        } else {
            send(call, request, &attempt.token).await
        };
        attempt.last_ms = call.io.slept_ms();
        let launched = reply.iter().flat_map(launched).collect();
        attempt.error = reply.err();
        let Some(error) = attempt.error.clone() else {
            return Ok(Taken { outcome: Some(Outcome::Done), hindrance: None, launched });
        };
        // The planner gets one chance to do without the argument.
        let is_unsupported = known.is_none() && error.cloud_code() == "UnsupportedArgument";
        if !is_unsupported && !attempt.may_pass(&error) {
            return Err(error);
        }
        let outcome = match error.code {
            Code::Unavailable => Outcome::InDoubt,
            Code::Busy => Outcome::Blocked,
            _ if is_unsupported => Outcome::Unsupported,
            _ => Outcome::Refused,
        };
        if outcome == Outcome::InDoubt {
            attempt.doubts += 1;
        } else if !is_steady {
            // AWS may answer a token that it has refused with the same refusal.
            attempt.token = call.token();
        }
        Ok(Taken { outcome: Some(outcome), hindrance: Some(error.message), launched })
    }
}

impl Attempt {
    fn may_pass(&self, error: &Error) -> bool {
        let is_lag = error.code == Code::NotFound
            || (error.cloud_code() != "BucketAlreadyExists"
                && LAG_SIGNS.iter().any(|sign| error.message.contains(sign)));
        match error.code {
            Code::Unavailable => self.doubts < MOST_DOUBTS,
            Code::Busy => true,
            // CloudWatch Logs calls a key that it does not see yet a matter of access.
            Code::NotFound | Code::Rejected | Code::AccessDenied => {
                is_lag && self.last_ms - self.first_ms < LAG_MS
            }
            _ => false,
        }
    }
}

async fn send(call: &Call, request: &ApiRequest, token: &str) -> Result<Value> {
    let mut request = request.clone();
    for key in ["ClientToken", "ClientRequestToken"] {
        if request.parameters[key] == TOKEN || request.parameters[key] == STEADY_TOKEN {
            request.parameters[key] = token.into();
        }
    }
    request.send(&call.io, Retry::UnlessInDoubt).await
}

/// AWS answers a steady token with what it made, even once that is deleted. So each earlier object
/// has used up one token of a chain that any run works out alike.
async fn send_with_unused_token(
    call: &Call,
    request: &ApiRequest,
    token: &mut String,
) -> Result<Value> {
    let mut reply = send(call, request, token).await;
    for _ in 0..MOST_EARLIER_OBJECTS {
        if !is_of_an_earlier_object(&reply) {
            break;
        }
        *token = digest(token, 64);
        reply = send(call, request, token).await;
    }
    reply
}

/// The reply to `CreateNatGateway` or to `RunInstances`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Created {
    nat_gateway: Option<CreatedGateway>,
    instances_set: Vec<CreatedInstance>,
}

#[derive(Deserialize)]
struct CreatedGateway {
    state: State,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CreatedInstance {
    instance_id: String,
    instance_state: StateName,
}

fn launched(reply: &Value) -> Vec<String> {
    let created = decode::<Created, serde_json::Error>(reply).into_iter();
    created.flat_map(|created| created.instances_set).map(|instance| instance.instance_id).collect()
}

fn is_of_an_earlier_object(reply: &Result<Value>) -> bool {
    match reply {
        Err(error) => error.cloud_code().starts_with("Idempotent"),
        // A reply that cannot be read is taken for a success, so that nothing is made twice.
        Ok(reply) => decode::<Created, serde_json::Error>(reply).is_ok_and(|created| {
            created.nat_gateway.is_some_and(|gateway| !gateway.state.is_alive())
                || created.instances_set.iter().any(|it| !it.instance_state.name.is_alive())
        }),
    }
}
