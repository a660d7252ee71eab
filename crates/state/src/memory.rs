//! A store that keeps nothing beyond its process, for tests and benchmarks.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::{Mutex, MutexGuard};

use crate::{Edit, Error, Lease, Run, Snapshot, Store};

/// A store that keeps nothing beyond its process.
#[derive(Default)]
pub struct Memory {
    snapshot: Mutex<Snapshot>,
    holder: Mutex<Option<Run>>,
}

impl Memory {
    /// The latest snapshot.
    pub fn snapshot(&self) -> MutexGuard<'_, Snapshot> {
        self.snapshot.lock()
    }

    fn require_free(&self, holder: &Option<Run>) -> Result<(), Error> {
        match holder {
            Some(run) => Err(Error::Locked { location: self.location(), holder: run.to_string() }),
            None => Ok(()),
        }
    }
}

impl Store for Memory {
    fn location(&self) -> String {
        "memory".into()
    }

    fn load(&self) -> BoxFuture<'_, Result<Snapshot, Error>> {
        Box::pin(async { Ok(self.snapshot().clone()) })
    }

    fn lease(self: Arc<Self>, run: &Run) -> BoxFuture<'_, Result<Box<dyn Lease>, Error>> {
        Box::pin(async move {
            let mut holder = self.holder.lock();
            self.require_free(&holder)?;
            *holder = Some(run.clone());
            Ok(Box::new(MemoryLease(self.clone())) as Box<dyn Lease>)
        })
    }

    fn unlock(&self) -> BoxFuture<'_, Result<Option<Run>, Error>> {
        Box::pin(async { self.require_free(&self.holder.lock()).map(|()| None) })
    }
}

struct MemoryLease(Arc<Memory>);

impl Lease for MemoryLease {
    fn commit<'a>(&'a self, serial: u64, edits: &'a [Edit]) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let mut snapshot = self.0.snapshot();
            if snapshot.version.serial != serial {
                return Err(Error::Overtaken { location: self.0.location() });
            }
            snapshot.advance(edits.to_vec());
            Ok(())
        })
    }
}

impl Drop for MemoryLease {
    fn drop(&mut self) {
        *self.0.holder.lock() = None;
    }
}
