//! Recording every call into a component, and running them again. `docs/replay.md` has the format.

mod compare;
mod format;
mod player;
mod reader;
mod replay;
mod scrub;
mod timeline;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

pub use compare::Difference;
pub(crate) use format::{begin, ending, step};
use parking_lot::Mutex;
pub use replay::{Divergence, Replay, Replayer};
pub use scrub::Scrubbed;
use serde_json::{Value, json};
pub use timeline::Span;

use crate::{Code, Component, Error};

const FORMAT: u64 = 1;

/// Far longer than the first line of any journal.
const LONGEST_HEADER: u64 = 4096;

/// A journal being written. Give it to [`Host::with_journal`](crate::Host::with_journal).
pub struct Journal {
    out: Mutex<Box<dyn Write + Send>>,
    calls: AtomicU64,
}

impl Journal {
    /// Starts a journal of `component` in a file that only its owner can read. It replaces an
    /// earlier journal or an empty file, and refuses any other.
    pub fn create(path: &Path, component: &Component) -> Result<Self, Error> {
        let failed = |error| unwritable(format!("{}: {error}", path.display()));
        if holds_something_else(path).map_err(failed)? {
            let cause = format!("{} exists, and is not a journal", path.display());
            return Err(unwritable(cause).with_hint("name another file"));
        }
        Self::new(create_private(path).map_err(failed)?, component)
    }

    /// Starts a journal of `component`. Each line is written and flushed as it happens.
    pub fn new(out: impl Write + Send + 'static, component: &Component) -> Result<Self, Error> {
        let journal = Journal { out: Mutex::new(Box::new(out)), calls: AtomicU64::new(0) };
        journal.write(&header(component)?)?;
        Ok(journal)
    }

    pub(crate) fn next_number(&self) -> u64 {
        self.calls.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(crate) fn write(&self, entry: &Value) -> Result<(), Error> {
        let mut out = self.out.lock();
        out.write_all(format::line(entry).as_bytes()).and_then(|()| out.flush()).map_err(unwritable)
    }
}

fn header(component: &Component) -> Result<Value, Error> {
    let mut header = json!({ "journal": FORMAT, "component": component.digest() });
    if let Some(features) = component.manifest()?.get("features") {
        header["features"] = features.clone();
    }
    Ok(header)
}

/// Whether `path` is a file that writing a journal there would destroy.
fn holds_something_else(path: &Path) -> io::Result<bool> {
    if !path.is_file() {
        return Ok(false);
    }
    let mut first_line = Vec::new();
    BufReader::new(File::open(path)?.take(LONGEST_HEADER)).read_until(b'\n', &mut first_line)?;
    let is_header = |line: Value| line["journal"].is_u64() && line["component"].is_string();
    Ok(!first_line.is_empty() && !format::parse_line(&first_line).is_ok_and(is_header))
}

#[cfg(unix)]
fn create_private(path: &Path) -> io::Result<File> {
    use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
    let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    // That mode holds only for a new file. A device or a pipe is not ours to change.
    let found = file.metadata()?;
    if found.is_file() && found.permissions().mode() & 0o077 != 0 {
        file.set_permissions(PermissionsExt::from_mode(0o600))?;
    }
    Ok(file)
}

#[cfg(not(unix))]
fn create_private(path: &Path) -> io::Result<File> {
    File::create(path)
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::of(Code::Io, format!("the journal cannot be written: {cause}"))
}
