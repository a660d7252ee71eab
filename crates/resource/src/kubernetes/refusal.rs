//! What it means when a Kubernetes API server refuses a request.

use ekstep_machine::Response;
use serde_json::Value;

use crate::error::{Code, Error};
use crate::json::{items, text};

/// The server can quote a whole object in a message.
const LONGEST_MESSAGE: usize = 2000;
const LONGEST_CAUSE: usize = 300;
const MOST_CAUSES: usize = 20;

/// How the server says that a manifest does not fit the schema of its kind, with the status 500.
const MISFITS: [&str; 2] = ["failed to create typed patch object", "strict decoding error"];
/// How the server's own kinds, and the usual rules of custom ones, say that a field cannot change.
const IMMUTABLE: [&str; 6] = [
    "immutable",
    "may not change",
    "cannot change",
    "may not be changed",
    "updates to statefulset spec for fields other than",
    "updates to parameters are forbidden",
];
/// How admission control says no, with whatever status its author chose.
const POLICIES: [&str; 4] =
    ["admission webhook", "ValidatingAdmissionPolicy", "violates PodSecurity", "exceeded quota"];

/// Why a write was refused, where the error's code does not tell. The server has only words for it.
#[derive(PartialEq)]
pub enum Refusal {
    /// Another field manager owns some of the fields.
    Conflict,
    /// All that is wrong is that some fields of the object cannot change.
    Immutable,
    /// The manifest breaks the schema or the rules of its kind.
    Invalid,
    /// Admission control does not allow it.
    Policy,
    /// A webhook that must be asked did not answer.
    WebhookDown,
    /// None of those.
    Other,
}

impl Refusal {
    /// Reads an error that a [`super::Server`] gave.
    pub fn of(error: &Error) -> Self {
        let message = error.message.as_str();
        let causes = || causes(message);
        if message.contains("Apply failed with") {
            Refusal::Conflict
        } else if message.contains("failed calling webhook") {
            Refusal::WebhookDown
        } else if says(message, &POLICIES) {
            Refusal::Policy
        } else if error.code != Code::Rejected {
            Refusal::Other
        } else if causes().next().is_some() && causes().all(|(_, why)| is_about_immutability(why)) {
            Refusal::Immutable
        } else if says(message, &MISFITS) || message.contains(" is invalid") {
            Refusal::Invalid
        } else {
            Refusal::Other
        }
    }
}

/// The fields that an error says cannot change, such as `spec.template`.
pub fn immutable_fields(error: &Error) -> Vec<&str> {
    let is_invalid = matches!(Refusal::of(error), Refusal::Immutable | Refusal::Invalid);
    let causes = causes(&error.message).filter(|(_, why)| is_invalid && is_about_immutability(why));
    causes.map(|(field, _)| field).collect()
}

/// Whether an error has `words` in what it says is wrong with a field.
pub fn says_of_a_field(error: &Error, words: &str) -> bool {
    causes(&error.message).any(|(_, why)| why.contains(words))
}

/// Whether other objects have the address, the port or the quota that a write asked for.
pub fn is_taken(error: &Error) -> bool {
    says(&error.message, &["already allocated", "exceeded quota"])
}

/// Each field that a message calls invalid, with the reason.
fn causes(message: &str) -> impl Iterator<Item = (&str, &str)> {
    let (_, list) = message.split_once(" is invalid:").unwrap_or_default();
    // A host drops the details of a Secret's refusal, which leaves the server's one-line summary.
    let separator = if list.starts_with('\n') { "\n" } else { ", " };
    let causes = list.split(separator).filter_map(|cause| cause.split_once(": "));
    causes.map(|(field, why)| (field.trim_start_matches([' ', '[']), why))
}

/// A cause quotes the user's value, whose words must never be taken for the server's.
fn is_about_immutability(cause: &str) -> bool {
    let rule = match cause.split_once(": ") {
        Some(("Forbidden", rest)) => rest.split(['"', ':']).next(),
        Some(("Invalid value", rest)) => rest.rsplit(['"', ':']).next(),
        _ => None,
    };
    rule.is_some_and(|rule| says(rule, &IMMUTABLE))
}

fn says(message: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| message.contains(phrase))
}

pub(super) fn classify(action: &str, response: &Response) -> Error {
    let status: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let message = describe(&status);
    // The server gives these two refusals of an eviction the statuses of a throttle and of a fault.
    if let Some(cause) =
        items(&status["details"]["causes"]).find(|it| it["reason"] == "DisruptionBudget")
    {
        return Error::new(Code::Conflict, shorten(text(&cause["message"]), LONGEST_MESSAGE));
    }
    if message.contains("more than one PodDisruptionBudget") {
        return Error::new(Code::Conflict, message);
    }
    // For a group that it lacks, the API server itself answers in plain text.
    let is_server = status["kind"] == "Status" || response.body.starts_with(b"404 page not found");
    let rejected = (Code::Rejected, "correct what the cluster names and run again");
    let (code, hint) = match response.status {
        429 => (Code::Throttled, "run again later"),
        401 => (Code::Credentials, "renew the credentials of this cluster"),
        403 if is_server && says(&message, &POLICIES) => {
            (Code::AccessDenied, "change the object, or the policy that the cluster names")
        }
        403 if is_server => {
            (Code::AccessDenied, "allow this in the cluster's RBAC or access entries")
        }
        404 if is_server => (Code::NotFound, "check the name and the namespace"),
        409 if is_server => (Code::Busy, "run again"),
        400..500 if is_server => rejected,
        500 if is_server && says(&message, &MISFITS) => rejected,
        _ => (Code::Unavailable, "check the cluster and any proxy in between, then run again"),
    };
    Error::new(code, format!("{action} got HTTP {}: {message}", response.status))
        .hint(hint)
        .with(|details| details.request_id = response.header("audit-id").map(String::from))
}

/// The message of a `Status`. For an invalid object, each field that is wrong gets a line.
fn describe(status: &Value) -> String {
    let (message, causes) = (text(&status["message"]), items(&status["details"]["causes"]));
    let (Some((object, _)), 1..) = (message.split_once(" is invalid: "), causes.len()) else {
        return shorten(message, LONGEST_MESSAGE);
    };
    let mut described = format!("{object} is invalid:");
    for cause in causes.take(MOST_CAUSES) {
        let why = shorten(text(&cause["message"]), LONGEST_CAUSE).replace('\n', " ");
        described += &format!("\n  {}: {why}", text(&cause["field"]));
    }
    described
}

/// Cuts from the middle, because the server puts a value first and what is wrong with it last.
fn shorten(message: &str, longest: usize) -> String {
    if message.len() <= longest {
        return message.into();
    }
    let start = &message[..message.floor_char_boundary(longest / 2)];
    format!("{start}…{}", &message[message.ceil_char_boundary(message.len() - longest / 2)..])
}
