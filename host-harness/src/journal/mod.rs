//! Recording every call into a component, and running them again. `docs/replay.md` has the format.

mod compare;
mod format;
mod replay;
mod timeline;

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

pub use compare::Difference;
pub(crate) use format::{begin, ending, step};
pub use replay::{Divergence, Replay};
use serde_json::{Value, json};
pub use timeline::Span;

use crate::clock::lock;
use crate::{Component, Error};

const FORMAT: u64 = 1;

/// A journal being written. Give it to [`Host::with_journal`](crate::Host::with_journal).
pub struct Journal {
    out: Mutex<Box<dyn Write + Send>>,
    calls: AtomicU64,
}

impl Journal {
    /// Starts a journal of `component` in a file that only its owner can read.
    pub fn create(path: &Path, component: &Component) -> Result<Self, Error> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.write(true).create(true).truncate(true).open(path);
        Self::new(
            file.map_err(|error| unwritable(format!("{}: {error}", path.display())))?,
            component,
        )
    }

    /// Starts a journal of `component`. Each line is written and flushed as it happens.
    pub fn new(out: impl Write + Send + 'static, component: &Component) -> Result<Self, Error> {
        let journal = Journal { out: Mutex::new(Box::new(out)), calls: AtomicU64::new(0) };
        journal.write(&json!({ "journal": FORMAT, "component": component.digest() }))?;
        Ok(journal)
    }

    pub(crate) fn next_number(&self) -> u64 {
        self.calls.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(crate) fn write(&self, entry: &Value) -> Result<(), Error> {
        let mut out = lock(&self.out);
        out.write_all(format::line(entry).as_bytes()).and_then(|()| out.flush()).map_err(unwritable)
    }
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::new("io", format!("the journal cannot be written: {cause}"))
}
