//! Something wrong with a stack file, and the words for it.

use std::fmt;

use ekstep_protocol::pointer::field_name;
use serde::Serialize;

use super::advice::Adviser;
use super::excerpt::Excerpt;
use super::node::{Entry, Place};
use super::size::Limits;

/// One thing to correct in a stack file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    /// The file, as the user named it.
    pub file: String,
    /// From 1, or 0 for the file as a whole.
    pub line: usize,
    /// From 1, or 0 for the line as a whole.
    pub column: usize,
    /// Such as `resources.Workers.props.subnets[0]`. Empty if no field is at fault.
    pub field: String,
    /// What is wrong.
    pub message: String,
    /// Its line in the file, unless that may hold a secret.
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
}

impl Problem {
    /// `pointer` starts at the top of the file.
    pub(super) fn new(file: &str, pointer: &str, place: Place, message: String) -> Self {
        Problem {
            file: file.into(),
            line: place.line as usize,
            column: place.column as usize,
            field: field_name(pointer),
            message,
            excerpt: None,
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.file)?;
        for number in [self.line, self.column].into_iter().filter(|&number| number > 0) {
            write!(out, ":{number}")?;
        }
        if !self.field.is_empty() {
            write!(out, ": {}", self.field)?;
        }
        write!(out, ": {}", self.message)
    }
}

/// What the checks of one file have found so far.
pub(super) struct Findings {
    pub file: String,
    pub limits: Limits,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub adviser: Adviser,
}

impl Findings {
    pub fn new(file: &str, limits: Limits) -> Self {
        Findings {
            file: file.into(),
            limits,
            problems: Vec::new(),
            warnings: Vec::new(),
            adviser: Adviser::default(),
        }
    }

    /// Notes something that makes the file invalid.
    pub fn refuse(&mut self, pointer: &str, place: Place, message: impl Into<String>) {
        self.problems.push(Problem::new(&self.file, pointer, place, message.into()));
    }

    /// Notes something that is valid, but may not mean what its author thinks.
    pub fn warn(&mut self, pointer: &str, place: Place, message: impl Into<String>) {
        self.warnings.push(Problem::new(&self.file, pointer, place, message.into()));
    }
}

/// Explains a [bare](Entry::is_bare) key without quoting it, as it may hold a part of a secret.
pub(super) fn bare_key(entry: &Entry) -> &'static str {
    if entry.key.contains(':') {
        "this is read as a key with an empty value; a space is missing after its colon"
    } else {
        "this is read as a key with an empty value; a key needs a colon and a space after it, \
        and a value with a comma needs quotes"
    }
}
