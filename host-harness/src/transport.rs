//! Where requests go.

use serde_json::Value;

use crate::{BoxFuture, Request, Response, TransportError};

/// The outcome of one request.
pub type Reply = Result<Response, TransportError>;

/// Carries requests to a cloud, real or not.
pub trait Transport: Send + Sync {
    /// Sends `request` once. Retrying is the component's decision, so that it replays.
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply>;
}

/// A body for looking up members in. One that is not JSON, such as a proxy's page, has none.
pub(crate) fn json_or_null(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or(Value::Null)
}

impl Response {
    /// Whether this is an error that names one of `codes`, in AWS's header or in its body.
    pub(crate) fn is_error_named(&self, codes: &[&str]) -> bool {
        if self.status < 400 {
            return false;
        }
        let header =
            self.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("x-amzn-errortype"));
        let start = String::from_utf8_lossy(&self.body[..self.body.len().min(1024)]);
        let text = header.map_or(&*start, |(_, value)| value);
        codes.iter().any(|code| text.contains(code))
    }
}

impl TransportError {
    pub(crate) fn why(&self) -> &str {
        let (Self::NotSent(why) | Self::NoReply(why) | Self::Refused(why)) = self;
        why
    }
}
