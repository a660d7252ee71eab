//! What every place that keeps a state can do.

use futures_util::future::BoxFuture;

use crate::{Edit, Error, Snapshot};

/// A place that keeps one stack's state. `tests/stores.rs` holds every store to these rules.
pub trait Store: Send + Sync {
    /// Where the state is, in words for the user.
    fn location(&self) -> String;

    /// The latest snapshot, which is empty if nothing was ever committed. It needs no right to
    /// write, and waits for no lease.
    fn load(&self) -> BoxFuture<'_, Result<Snapshot, Error>>;

    /// Makes all of the edits or none, and raises the serial by one. Fails with
    /// [`Error::Overtaken`] unless the stored serial is `serial`.
    fn commit<'a>(&'a self, serial: u64, edits: &'a [Edit]) -> BoxFuture<'a, Result<(), Error>>;

    /// Keeps other writers out, or fails with [`Error::Locked`].
    fn lease(&self) -> BoxFuture<'_, Result<Box<dyn Lease>, Error>>;
}

/// The right to write a state. It ends when this is dropped, or with its process.
pub trait Lease: Send + Sync {}
