//! Taking steps and looking again, against a cloud whose reads lag behind its writes.

use ekstep_machine::Pace;
use ekstep_resource::aws::Retry;
use ekstep_resource::aws::api::ApiRequest;
use ekstep_resource::call::duration;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::json::plain;
use serde_json::Value;

use super::plan::{Fate, Plan, Step, digest};
use super::site::Site;

/// In place of a request token: one for this attempt.
pub(super) const TOKEN: &str = "$token";
/// One that stays the same for the same request of the same instance, even across a crash. It is
/// for what costs money, so that AWS itself refuses to make a second.
pub(super) const STEADY_TOKEN: &str = "$steadyToken";

/// How long a write may take to show, or a new object to be usable.
const LAG_MS: u64 = 120_000;
/// How long a write whose reply was lost gets to show, before it is sent again.
const DOUBT_MS: u64 = 20_000;
const MOST_DOUBTS: u32 = 6;
const MOST_LIVES: usize = 20;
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
    "not found",
];
/// The states of what a steady token made in an earlier life.
const DEAD: &[&str] = &["deleted", "deleting", "failed", "shutting-down", "terminated"];

/// What became of one request in this call.
struct Attempt {
    key: String,
    first_ms: u64,
    last_ms: u64,
    token: String,
    doubts: u32,
    /// Nothing if it succeeded.
    error: Option<Error>,
}

#[derive(Default)]
struct Log {
    attempts: Vec<Attempt>,
    sent: Vec<(&'static str, Fate)>,
}

/// Takes the steps of `planner` until it has none, and returns what was seen last.
pub(super) async fn drive(
    site: &Site<'_>,
    mut seen: Value,
    planner: fn(&mut Plan),
) -> Result<Value> {
    let (call, owner, mut log) = (site.call, site.call.owner(), Log::default());
    let mut pace = call.wait();
    loop {
        super::lifecycle::claim(site, &seen)?;
        let mut plan = Plan::new(&site.name, &site.input, &seen, &owner, &log.sent);
        planner(&mut plan);
        let Plan { diff, steps, failure, .. } = plan;
        failure.map_or(Ok(()), Err)?;
        let warnings = diff.warnings().to_vec();
        diff.require_in_place(&site.title())?;
        if steps.is_empty() {
            warnings.into_iter().for_each(|warning| site.io.warn(warning));
            return Ok(seen);
        }
        let mut hindrance = None;
        let mut has_moved = false;
        for step in steps {
            let waiting = match step {
                Step::Wait(what) => Some(what),
                Step::Write(what, request) => log.take(site, &what, request).await?,
            };
            has_moved |= waiting.is_none();
            hindrance = hindrance.or(waiting);
        }
        match hindrance.filter(|_| !has_moved) {
            None => pace = call.wait(),
            Some(hindrance) => pause(site, &mut pace, hindrance).await?,
        }
        seen = loop {
            match site.observe().await {
                Err(error) if error.is_passing() => pause(site, &mut pace, error.message).await?,
                other => break other?,
            }
        };
    }
}

async fn pause(site: &Site<'_>, pace: &mut Pace, hindrance: String) -> Result<()> {
    site.io.progress(format!("waiting: {hindrance}"));
    if pace.pause().await {
        return Ok(());
    }
    let waited = duration(site.call.timeout_ms);
    Err(Error::new(
        Code::TimedOut,
        format!("{} is not done after {waited}: {hindrance}", site.title()),
    )
    .hint("run again to go on waiting, or raise `timeout`"))
}

impl Log {
    /// Sends a write if it is due. Returns what it waits for, unless it has just succeeded.
    async fn take(
        &mut self,
        site: &Site<'_>,
        what: &str,
        request: ApiRequest,
    ) -> Result<Option<String>> {
        let (now_ms, key) =
            (site.io.elapsed_ms(), format!("{}{}", request.action, request.parameters));
        let key = digest(&format!("{}{key}", site.call.subject.instance_id), 64);
        let is_steady = request.parameters["ClientToken"] == STEADY_TOKEN;
        let known = self.attempts.iter().position(|attempt| attempt.key == key);
        let unseen = format!("{} for {what} does not show", request.action);
        match known.map(|index| &self.attempts[index]) {
            // A write that succeeded is never repeated: it may have been a create.
            Some(Attempt { error: None, last_ms, .. }) if now_ms - last_ms < LAG_MS => {
                return Ok(Some(unseen));
            }
            Some(Attempt { error: Some(error), last_ms, .. })
                if error.code == Code::Unavailable && now_ms - last_ms < DOUBT_MS =>
            {
                return Ok(Some(error.message.clone()));
            }
            Some(Attempt { error: Some(_), .. }) => {}
            None if self.attempts.len() < MOST_WRITES => {
                let token = if is_steady { key.clone() } else { site.call.token() };
                let (first_ms, last_ms) = (now_ms, now_ms);
                self.attempts.push(Attempt {
                    key,
                    first_ms,
                    last_ms,
                    token,
                    doubts: 0,
                    error: None,
                });
            }
            _ => {
                return Err(Error::new(Code::NotConverged, format!("{}: {unseen}", site.title()))
                    .hint("something else is changing it; stop that, or list its tags in `ignoreTags`"));
            }
        }
        let index = known.unwrap_or(self.attempts.len() - 1);
        let attempt = &mut self.attempts[index];
        site.io.progress(format!("{}: {what}", request.action));
        let mut reply = send(site, &request, &attempt.token).await;
        // Each earlier life has used up one token of a chain that any run works out alike.
        for _ in (0..MOST_LIVES).take_while(|_| is_steady && known.is_none()) {
            if !is_of_an_earlier_life(&reply) {
                break;
            }
            attempt.token = digest(&attempt.token, 64);
            reply = send(site, &request, &attempt.token).await;
        }
        (attempt.last_ms, attempt.error) = (site.io.elapsed_ms(), reply.err());
        let fate = match attempt.error.as_ref().map(|error| error.code) {
            None => Fate::Done,
            Some(Code::Unavailable) => Fate::InDoubt,
            Some(Code::Busy) => Fate::Blocked,
            Some(_) => Fate::Refused,
        };
        self.sent.push((request.action, fate));
        site.has_written.set(site.has_written.get() || matches!(fate, Fate::Done | Fate::InDoubt));
        let Some(error) = &attempt.error else { return Ok(None) };
        let is_lag = error.code == Code::NotFound
            || (error.cloud_code() != "BucketAlreadyExists"
                && LAG_SIGNS.iter().any(|sign| error.message.contains(sign)));
        let may_pass = match error.code {
            Code::Unavailable => attempt.doubts < MOST_DOUBTS,
            Code::Busy => true,
            Code::NotFound | Code::Rejected => {
                is_lag && attempt.last_ms - attempt.first_ms < LAG_MS
            }
            _ => false,
        };
        match error.code {
            Code::Unavailable => attempt.doubts += 1,
            _ if !is_steady => attempt.token = site.call.token(),
            _ => {}
        }
        if may_pass { Ok(Some(error.message.clone())) } else { Err(error.clone()) }
    }
}

async fn send(site: &Site<'_>, request: &ApiRequest, token: &str) -> Result<Value> {
    let mut request = request.clone();
    for key in ["ClientToken", "ClientRequestToken"] {
        if request.parameters[key] == TOKEN || request.parameters[key] == STEADY_TOKEN {
            request.parameters[key] = token.into();
        }
    }
    request.send(site.io, Retry::UnlessInDoubt).await
}

fn is_of_an_earlier_life(reply: &Result<Value>) -> bool {
    let is_dead = |reply: &Value| {
        let states =
            [&reply["natGateway"]["state"], &reply["instancesSet"][0]["instanceState"]["name"]];
        states.iter().any(|state| DEAD.contains(&&*plain(state)))
    };
    reply.as_ref().map_or_else(|error| error.cloud_code().starts_with("Idempotent"), is_dead)
}
