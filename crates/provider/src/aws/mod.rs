//! Talking to AWS: wire codecs, what an error means, and when to try again.

pub(crate) mod arn;
mod fault;
pub(crate) mod launch_template;
pub(crate) mod query;
pub(crate) mod rest;
pub(crate) mod ssm;

use ekstep_machine::{Io, Pace, Request, Response, TransportError};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::error::{Code, Error, Result};

/// About a minute of pauses.
const RETRIES: u32 = 8;
/// About five minutes of pauses: a throttled account recovers if its callers hold back.
const THROTTLED_RETRIES: u32 = 24;
/// Enough for the host to fetch fresh credentials.
const CREDENTIAL_RETRIES: u32 = 3;

/// Makes any text one path segment or one query value.
pub(crate) fn encode(text: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Sends `request` until `decode` accepts a reply, the cloud refuses it, or the retries run out.
///
/// Every request of this crate is safe to resend: it reads, sets an end state, or holds a token.
async fn exchange<T>(
    io: &Io,
    action: &str,
    request: Request,
    decode: &dyn Fn(&Response) -> Option<T>,
) -> Result<T> {
    exchange_with(io, action, request, decode, fault::classify).await
}

/// The same for a service whose errors `classify` can read.
pub(crate) async fn exchange_with<T>(
    io: &Io,
    action: &str,
    request: Request,
    decode: &dyn Fn(&Response) -> Option<T>,
    classify: fn(&str, &Response) -> Error,
) -> Result<T> {
    let [mut faults, mut throttles, mut credentials] =
        [RETRIES, THROTTLED_RETRIES, CREDENTIAL_RETRIES].map(|retries| Pace::backoff(io, retries));
    loop {
        let error = match io.send(request.clone()).await {
            Ok(response) if (200..300).contains(&response.status) => match decode(&response) {
                Some(decoded) => return Ok(decoded),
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
            Code::Unavailable => {
                io.progress(format!("retrying: {}", error.message));
                &mut faults
            }
            Code::Throttled => &mut throttles,
            Code::Credentials => &mut credentials,
            _ => return Err(error),
        };
        if !pace.pause().await {
            return Err(error);
        }
    }
}

/// Turns "not found" into `None`.
pub(crate) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.code == Code::NotFound => Ok(None),
        other => other.map(Some),
    }
}
