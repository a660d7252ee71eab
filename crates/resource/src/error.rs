//! Failures: a stable code, the cause, and what to do next.

use std::fmt::Display;

pub use ekstep_machine::Failure;
pub use ekstep_protocol::Code;
use ekstep_protocol::Details;
use serde::Serialize;
use serde_json::Value;

/// The result of anything in the provider.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The host gets it as a [`Failure`].
#[derive(Debug, Clone, PartialEq)]
pub struct Error {
    /// What kind of failure it is, which decides whether trying again can help.
    pub code: Code,
    /// The cause, in one or more lines.
    pub message: String,
    /// What else it tells. This is boxed, because every `Result` is as large as its error.
    pub details: Box<Details>,
}

impl Error {
    /// An error without details.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Error { code, message: message.into(), details: Box::default() }
    }

    /// The host, not the user, sent something wrong.
    pub fn input(cause: impl Display) -> Self {
        Error::new(Code::InvalidInput, format!("the host's input is not valid: {cause}"))
    }

    /// What the user should do next.
    pub fn hint(mut self, text: impl Into<String>) -> Self {
        self.details.hint = Some(text.into());
        self
    }

    /// Adds the details that `set` fills in.
    pub fn with(mut self, set: impl FnOnce(&mut Details)) -> Self {
        set(&mut self.details);
        self
    }

    /// Keeps the cause and its details, under another code and an opening that explains it.
    pub fn within(self, code: Code, context: &str) -> Self {
        Error { code, message: format!("{context}: {}", self.message), ..self }
    }

    /// The cloud's own name for it, if it has one.
    pub fn cloud_code(&self) -> &str {
        self.details.cloud_code.as_deref().unwrap_or_default()
    }

    /// Whether the same call may well succeed a little later.
    pub fn is_passing(&self) -> bool {
        matches!(self.code, Code::Throttled | Code::Unavailable)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure {
            code: error.code.as_str().into(),
            message: error.message,
            details: to_text(&to_json(&error.details)),
        }
    }
}

/// Writes JSON text. This is faster than `to_string`, which goes through a formatter piece by piece.
pub fn to_text(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// Serialises one of this crate's own types, none of which can fail to.
pub fn to_json<T: Serialize + ?Sized>(value: &T) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}
