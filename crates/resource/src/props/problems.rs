//! What is wrong with some props, and which parts of them cannot be judged.

use ekstep_protocol::Problem;
use ekstep_protocol::pointer::overlaps;

use crate::error::{Code, Error, Result};

/// Pointers to values that are not there to be looked at.
#[derive(Clone, Default)]
pub struct UnknownPaths(Vec<String>);

impl UnknownPaths {
    /// Whether the value at `path` is one of these, lies within one, or holds one.
    pub fn touches(&self, path: &str) -> bool {
        self.iter().any(|unknown_path| overlaps(unknown_path, path))
    }

    pub(crate) fn add(&mut self, path: &str) {
        self.0.push(path.to_owned());
    }

    /// Whether every value is there.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The JSON Pointers.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// Past this many, more would only cost time: each new one is compared with those before it.
const MOST_PROBLEMS: usize = 200;

/// Collects every problem with some props, so that the user sees them all at once.
#[derive(Default)]
pub struct Problems {
    found: Vec<(String, String)>,
    /// Values not yet known, and values of the wrong shape. Rules about either would mislead.
    unknown_paths: UnknownPaths,
}

impl Problems {
    /// Starts a collection that takes no problems about these paths.
    pub fn ignoring(unknown_paths: UnknownPaths) -> Self {
        Problems { found: Vec::new(), unknown_paths }
    }

    /// Reports a broken rule, unless the value at `path` could not be judged.
    pub fn add(&mut self, path: &str, message: impl Into<String>) {
        if !self.is_full() && self.can_judge(path) {
            self.found.push((path.to_owned(), message.into()));
        }
    }

    /// Reports a broken rule unless it `holds`.
    pub fn require(&mut self, holds: bool, path: &str, message: &str) {
        if !holds {
            self.add(path, message);
        }
    }

    /// Whether the value at `path` is known and well-formed, with all that it holds.
    pub fn can_judge(&self, path: &str) -> bool {
        !self.unknown_paths.touches(path)
    }

    pub(super) fn is_full(&self) -> bool {
        self.found.len() >= MOST_PROBLEMS
    }

    pub(super) fn unknown(&mut self, path: &str) {
        self.unknown_paths.0.push(path.to_owned());
    }

    /// Reports a value that does not fit the schema, and keeps the rules off it.
    pub(super) fn malformed(&mut self, path: &str, message: String) {
        if !self.is_full() {
            self.found.push((path.to_owned(), message));
            self.unknown(path);
        }
    }

    /// Drops the problems, and keeps where the props cannot be used.
    pub fn into_unknown_paths(self) -> UnknownPaths {
        self.unknown_paths
    }

    /// Fails with every problem, or returns where the props are not yet known.
    pub fn finish(self) -> Result<UnknownPaths> {
        if self.found.is_empty() {
            return Ok(self.unknown_paths);
        }
        let line = |(path, message): &(String, String)| {
            format!("{}: {message}", path.strip_prefix('/').unwrap_or("props"))
        };
        let message = self.found.iter().map(line).collect::<Vec<_>>().join("\n");
        let entry = |(path, message)| Problem { path, message };
        let problems = self.found.into_iter().map(entry).collect();
        Err(Error::new(Code::InvalidProps, message).with(|details| details.problems = problems))
    }
}
