//! A state that one run has opened.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Edit, Error, Lease, Snapshot, Store};

/// A store, with the snapshot that this run has loaded from it and kept up to date since.
pub struct State {
    store: Arc<dyn Store>,
    snapshot: Mutex<Snapshot>,
    lease: Option<Box<dyn Lease>>,
    /// Each commit builds on the serial of the one before it, so they take turns.
    turn: futures_util::lock::Mutex<()>,
}

impl State {
    /// Opens a state only for reading.
    pub async fn read(store: Arc<dyn Store>) -> Result<Self, Error> {
        Self::load(store, None).await
    }

    /// Opens a state for writing, and keeps other writers out until it is dropped.
    pub async fn lease(store: Arc<dyn Store>) -> Result<Self, Error> {
        let lease = store.lease().await?;
        Self::load(store, Some(lease)).await
    }

    async fn load(store: Arc<dyn Store>, lease: Option<Box<dyn Lease>>) -> Result<Self, Error> {
        let snapshot = Mutex::new(store.load().await?);
        Ok(State { store, snapshot, lease, turn: futures_util::lock::Mutex::new(()) })
    }

    /// Where the state is, in words for the user.
    pub fn location(&self) -> String {
        self.store.location()
    }

    /// The snapshot as of the last commit. No commit can end while the result is held.
    pub fn snapshot(&self) -> MutexGuard<'_, Snapshot> {
        self.snapshot.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes all of the edits or none. When it returns, they are in the store.
    pub async fn commit(&self, edits: Vec<Edit>) -> Result<(), Error> {
        if edits.is_empty() {
            return Ok(());
        }
        if self.lease.is_none() {
            return Err(Error::NotLeased { location: self.location() });
        }
        let _turn = self.turn.lock().await;
        let serial = self.snapshot().version.serial;
        self.store.commit(serial, &edits).await?;
        self.snapshot().advance(edits);
        Ok(())
    }
}
