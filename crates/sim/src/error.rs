//! Refusals, with the codes and statuses that AWS gives them.

use serde_json::json;

use crate::message::Response;

pub(crate) type Result<T> = std::result::Result<T, Refusal>;

/// Why a request was not carried out. A refused request changes nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    pub status: u16,
    pub code: &'static str,
    pub message: String,
}

impl Refusal {
    pub fn new(status: u16, code: &'static str, message: impl Into<String>) -> Refusal {
        Refusal { status, code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Refusal {
        Refusal::new(400, "InvalidParameterException", message)
    }

    pub fn invalid_request(message: impl Into<String>) -> Refusal {
        Refusal::new(400, "InvalidRequestException", message)
    }

    pub fn over_quota(message: impl Into<String>) -> Refusal {
        Refusal::new(400, "ResourceLimitExceededException", message)
    }

    pub fn denied(message: impl Into<String>) -> Refusal {
        Refusal::new(403, "AccessDeniedException", message)
    }

    pub fn not_found(message: impl Into<String>) -> Refusal {
        Refusal::new(404, "ResourceNotFoundException", message)
    }

    pub fn in_use(message: impl Into<String>) -> Refusal {
        Refusal::new(409, "ResourceInUseException", message)
    }

    /// The REST-JSON form, where the code travels in a header alone.
    pub fn into_json(self, request_id: &str) -> Response {
        let body = json!({ "message": self.message }).to_string();
        let mut response = Response::new(self.status, "application/json", request_id, body);
        response.headers.push(("x-amzn-errortype".into(), self.code.into()));
        response
    }
}

/// Returns an `InvalidParameterException` with the formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Refusal::invalid(format!($($message)+)));
        }
    }};
}
pub(crate) use require;
