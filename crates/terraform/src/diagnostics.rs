//! Errors and warnings, pointing at the attribute that they are about.

use ekstep_host::{Error, typed};
use ekstep_protocol::{Details, Problem, pointer};

use crate::kind::Kind;
use crate::plugin::messages::{Diagnostic, Severity};

/// A diagnostic for each of the error's problems, or else one for the whole.
pub fn errors(error: &Error, kind: Option<&Kind>) -> Vec<Diagnostic> {
    let details = match typed::details(error) {
        Ok(details) => details,
        Err(unreadable) => {
            return [error, &unreadable].map(|it| whole(it, &Details::default(), kind)).into();
        }
    };
    match kind {
        Some(kind) if !details.problems.is_empty() => {
            details.problems.iter().map(|it| problem(it, kind)).collect()
        }
        _ => vec![whole(error, &details, kind)],
    }
}

/// The first line of `text` is the summary.
pub fn warning(text: &str) -> Diagnostic {
    let (summary, detail) = text.split_once('\n').unwrap_or((text, ""));
    diagnostic(Severity::Warning, summary, detail)
}

fn problem(Problem { path, message }: &Problem, kind: &Kind) -> Diagnostic {
    let field = if path.is_empty() { "resource".into() } else { pointer::field_name(path) };
    let summary = kind.respell(&format!("Invalid {}", field.replace('$', "")));
    // Terraform finds the line of an argument, but not of a value within one.
    let argument = pointer::segments(path).next();
    Diagnostic {
        attribute: argument.and_then(|key| kind.path(&pointer::child("", &key))),
        ..diagnostic(Severity::Error, &summary, &kind.respell(message))
    }
}

fn whole(error: &Error, details: &Details, kind: Option<&Kind>) -> Diagnostic {
    let (summary, rest) = error.message.split_once('\n').unwrap_or((&error.message, ""));
    let mut paragraphs = Vec::new();
    if !rest.is_empty() {
        paragraphs.push(rest.to_owned());
    }
    if let Some(hint) = &details.hint {
        paragraphs.push(kind.map_or_else(|| hint.clone(), |kind| kind.respell(hint)));
    }
    paragraphs.push(match &details.request_id {
        Some(id) => format!("Code {}, AWS request {id}.", error.code),
        None => format!("Code {}.", error.code),
    });
    diagnostic(Severity::Error, summary, &paragraphs.join("\n\n"))
}

fn diagnostic(severity: Severity, summary: &str, detail: &str) -> Diagnostic {
    Diagnostic {
        severity: severity.into(),
        summary: printable(summary),
        detail: printable(detail),
        attribute: None,
    }
}

/// The text may quote the cloud, and Terraform writes it to a terminal as it is.
fn printable(text: &str) -> String {
    text.chars().map(|it| if it.is_control() && it != '\n' { '\u{FFFD}' } else { it }).collect()
}
