//! What every place that keeps a state can do.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::{Edit, Error, Run, Snapshot};

/// A place that keeps one stack's state. `tests/state/stores.rs` holds every store to these rules.
pub trait Store: Send + Sync {
    /// Where the state is, in words for the user.
    fn location(&self) -> String;

    /// Its folder, if it is on this machine.
    fn folder(&self) -> Option<&Path> {
        None
    }

    /// The latest snapshot, which is empty if nothing was ever committed. It needs no right to
    /// write, and waits for no lease.
    fn load(&self) -> BoxFuture<'_, Result<Snapshot, Error>>;

    /// Who held the lease at the last [`Store::load`], if that is a lease which can outlive its run.
    fn last_holder(&self) -> Option<Run> {
        None
    }

    /// Keeps other writers out, or fails at once with [`Error::Locked`]. Asking again and again
    /// succeeds in the end if the holder has died.
    fn lease(self: Arc<Self>, run: &Run) -> BoxFuture<'_, Result<Box<dyn Lease>, Error>>;

    /// Ends another run's lease, and returns that run. A lease that cannot outlive its process
    /// cannot be ended like this, which is [`Error::Locked`].
    fn unlock(&self) -> BoxFuture<'_, Result<Option<Run>, Error>>;

    /// Deletes the state itself, if nobody holds it and it records nothing that is in the cloud.
    /// A store that cannot do that in one step keeps it.
    fn remove_if_empty(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async { Ok(()) })
    }

    /// Waits for a commit that must not be cut short, and refuses any more. Any thread may call
    /// this before it ends the process.
    fn stop(&self) {}
}

/// The right to write a state. The defaults suit a lease that lasts until it is dropped.
pub trait Lease: Send + Sync {
    /// Makes all of the edits or none, and raises the serial by one. Fails with
    /// [`Error::Overtaken`] unless the stored serial is `serial`.
    fn commit<'a>(&'a self, serial: u64, edits: &'a [Edit]) -> BoxFuture<'a, Result<(), Error>>;

    /// Succeeds only if no other run can have the lease for some seconds to come.
    fn confirm(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async { Ok(()) })
    }

    /// Renews the lease for as long as it is polled, and ends only if the lease is lost.
    fn keep_alive(&self) -> BoxFuture<'_, Error> {
        Box::pin(std::future::pending())
    }

    /// Lets the next run in without a wait, once this lease has been dropped too.
    fn release(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async { Ok(()) })
    }
}
