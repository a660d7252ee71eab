//! One error type for what the component reports and what the host itself runs into.

use ekstep_protocol::Code;
use serde_json::Value;

/// Why a call failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, serde::Serialize)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// A stable code from `docs/component.md`, such as `timed-out`.
    pub code: String,
    /// The cause, in one or more lines. It may quote the cloud, so escape it for a terminal.
    pub message: String,
    /// An object that may hold `hint`, `requestId`, `problems`, `issues` and `attributes`.
    pub details: Value,
}

impl Error {
    /// An error without details.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Error { code: code.into(), message: message.into(), details: serde_json::json!({}) }
    }

    /// An error with one of the documented codes, and without details.
    pub fn of(code: Code, message: impl Into<String>) -> Self {
        Error::new(code.as_str(), message)
    }

    /// Whether it has this code.
    pub fn is(&self, code: Code) -> bool {
        self.code == code.as_str()
    }

    /// Whether running again can help although nobody has changed anything. A code that this
    /// library does not know counts as one that it cannot.
    pub fn is_transient(&self) -> bool {
        Code::parse(&self.code).is_some_and(Code::is_transient)
    }

    /// Adds what the user should do next.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.details["hint"] = Value::String(hint.into());
        self
    }

    /// What the user should do next, if that is known.
    pub fn hint(&self) -> Option<&str> {
        self.details["hint"].as_str()
    }
}

impl From<crate::instance::wit::Failure> for Error {
    fn from(failure: crate::instance::wit::Failure) -> Self {
        let details = match serde_json::from_str(&failure.details) {
            Ok(members) => Value::Object(members),
            Err(_) if failure.details.is_empty() => serde_json::json!({}),
            // The code and the message still say what went wrong, so the failure stands.
            Err(_) => serde_json::json!({ "unreadable": failure.details }),
        };
        Error { code: failure.code, message: failure.message, details }
    }
}

/// An error with all its causes, which is where libraries put the useful part.
pub(crate) fn chain(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    let mut texts: Vec<_> = causes.map(ToString::to_string).collect();
    texts.dedup();
    texts.join(": ")
}
