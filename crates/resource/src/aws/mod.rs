//! Talking to AWS: wire codecs, what an error means, and when to try again.

pub mod ami;
pub mod api;
pub mod arn;
pub mod ec2;
pub mod eks;
mod fault;
pub mod launch_template;
pub(crate) mod paging;
pub mod policy;
mod query;
pub mod rest;
mod s3;
pub mod tag_list;

use ekstep_machine::{Io, Pace, Request, Response, TransportError};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::error::{Code, Error, Result};

/// About a minute of pauses.
const RETRIES: u32 = 8;
/// About five minutes of pauses: a throttled account recovers if its callers hold back.
const THROTTLED_RETRIES: u32 = 24;
/// Enough for the host to fetch fresh credentials.
const CREDENTIAL_RETRIES: u32 = 3;

/// Whether a request is sent again after a lost or unreadable reply.
#[derive(Clone, Copy, PartialEq)]
pub enum Retry {
    /// It is: sending it twice does no harm.
    Always,
    /// Not once the request may have taken effect. The caller then looks at what happened.
    UnlessInDoubt,
}

/// Makes any text one path segment or one query value.
pub fn encode(text: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Sends `request` until `decode` accepts a reply, the cloud refuses it, or the retries or the
/// operation's timeout run out.
///
/// The request must be safe to resend: it reads, sets an end state, or holds a token.
async fn exchange<T>(
    io: &Io,
    action: &str,
    request: Request,
    decode: &dyn Fn(&Response) -> Option<T>,
) -> Result<T> {
    exchange_with(io, action, request, decode, fault::classify, Retry::Always).await
}

/// The same for a service whose errors `classify` can read.
pub async fn exchange_with<T>(
    io: &Io,
    action: &str,
    request: Request,
    decode: &dyn Fn(&Response) -> Option<T>,
    classify: fn(&str, &Response) -> Error,
    retry: Retry,
) -> Result<T> {
    let [mut faults, mut throttles, mut credentials] =
        [RETRIES, THROTTLED_RETRIES, CREDENTIAL_RETRIES].map(|retries| Pace::backoff(io, retries));
    let started_ms = io.elapsed_ms();
    let outcome = loop {
        let reply = io.send(request.clone()).await;
        let may_resend = retry == Retry::Always || matches!(reply, Err(TransportError::NotSent(_)));
        let error = match reply {
            Ok(response) if (200..300).contains(&response.status) => match decode(&response) {
                Some(decoded) => break Ok(decoded),
                None => fault::unreadable(action, &response),
            },
            Ok(response) => classify(action, &response),
            Err(TransportError::Refused(why)) => {
                Error::new(Code::Refused, format!("the host refused {action}: {why}"))
            }
            Err(TransportError::NotSent(why) | TransportError::NoReply(why)) => {
                Error::new(Code::Unavailable, format!("{action} got no reply: {why}"))
                    .hint("check the network and the endpoint, then run again")
            }
        };
        let pace = match error.code {
            Code::Unavailable if may_resend => &mut faults,
            Code::Throttled => &mut throttles,
            Code::Credentials => &mut credentials,
            _ => break Err(error),
        };
        let left_ms = io.timeout_ms().saturating_sub(io.elapsed_ms() - started_ms);
        if left_ms > 0 {
            io.setback(format!("retrying: {}", error.message));
        }
        if !pace.pause_at_most(left_ms).await {
            return Err(error);
        }
    };
    io.recovered();
    outcome
}

/// Turns "not found" into `None`.
pub fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Gives nothing if the caller's policy or the host does not allow a call. It is for a look that
/// only improves on what can be done without it, and that a policy or a host written for an earlier
/// release knows nothing of.
pub fn unless_forbidden<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.code, Code::AccessDenied | Code::Refused) => Ok(None),
        other => other.map(Some),
    }
}
