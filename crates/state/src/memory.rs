//! A store that keeps nothing beyond its process, for tests and benchmarks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::BoxFuture;

use crate::{Edit, Error, Lease, Snapshot, Store};

/// A store that keeps nothing beyond its process.
#[derive(Default)]
pub struct Memory {
    snapshot: Mutex<Snapshot>,
    is_leased: Arc<AtomicBool>,
}

impl Memory {
    /// The latest snapshot.
    pub fn snapshot(&self) -> MutexGuard<'_, Snapshot> {
        self.snapshot.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store for Memory {
    fn location(&self) -> String {
        "memory".into()
    }

    fn load(&self) -> BoxFuture<'_, Result<Snapshot, Error>> {
        Box::pin(async { Ok(self.snapshot().clone()) })
    }

    fn commit<'a>(&'a self, serial: u64, edits: &'a [Edit]) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let mut snapshot = self.snapshot();
            if snapshot.version.serial != serial {
                return Err(Error::Overtaken { location: self.location() });
            }
            snapshot.advance(edits.to_vec());
            Ok(())
        })
    }

    fn lease(&self) -> BoxFuture<'_, Result<Box<dyn Lease>, Error>> {
        Box::pin(async {
            if self.is_leased.swap(true, Ordering::Acquire) {
                let holder = "another run".into();
                return Err(Error::Locked { location: self.location(), holder });
            }
            Ok(Box::new(Flag(self.is_leased.clone())) as Box<dyn Lease>)
        })
    }
}

struct Flag(Arc<AtomicBool>);

impl Lease for Flag {}

impl Drop for Flag {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Release);
    }
}
