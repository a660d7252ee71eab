//! A store that refuses every write once its process is no longer the leader.
//!
//! The engine has the lease confirmed before each write to the cloud, so this stops those too.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ekstep_host::BoxFuture;
use ekstep_state::{Edit, Error, Lease, Run, Snapshot, Store};

use crate::election::Leadership;

pub struct FencedStore {
    store: Arc<dyn Store>,
    leadership: Arc<Leadership>,
    has_failed_a_write: AtomicBool,
}

struct FencedLease {
    lease: Box<dyn Lease>,
    fence: Arc<FencedStore>,
}

impl FencedStore {
    pub fn new(store: Arc<dyn Store>, leadership: Arc<Leadership>) -> Arc<Self> {
        Arc::new(FencedStore { store, leadership, has_failed_a_write: AtomicBool::new(false) })
    }

    /// Whether a write has been refused or has failed. An apply then fails through no fault of its
    /// stack, whatever the component has made of that.
    pub fn has_failed_a_write(&self) -> bool {
        self.has_failed_a_write.load(Ordering::Relaxed)
    }

    fn require_the_lead(&self) -> Result<(), Error> {
        self.leadership.lasts().then_some(()).ok_or(Error::LeaseLost { location: self.location() })
    }

    /// A write may take long, so the term is checked both before it and after it.
    async fn write<T>(&self, write: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let fenced = async {
            self.require_the_lead()?;
            let written = write.await?;
            self.require_the_lead().map(|()| written)
        };
        fenced.await.inspect_err(|_| self.has_failed_a_write.store(true, Ordering::Relaxed))
    }
}

impl Store for FencedStore {
    fn location(&self) -> String {
        self.store.location()
    }

    fn load(&self) -> BoxFuture<'_, Result<Snapshot, Error>> {
        self.store.load()
    }

    fn last_holder(&self) -> Option<Run> {
        self.store.last_holder()
    }

    fn lease(self: Arc<Self>, run: &Run) -> BoxFuture<'_, Result<Box<dyn Lease>, Error>> {
        Box::pin(async move {
            self.require_the_lead()?;
            let lease = self.store.clone().lease(run).await?;
            Ok(Box::new(FencedLease { lease, fence: self }) as Box<dyn Lease>)
        })
    }

    fn unlock(&self) -> BoxFuture<'_, Result<Option<Run>, Error>> {
        Box::pin(self.write(self.store.unlock()))
    }

    fn remove_if_empty(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.write(self.store.remove_if_empty()))
    }
}

impl Lease for FencedLease {
    fn commit<'a>(&'a self, serial: u64, edits: &'a [Edit]) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(self.fence.write(self.lease.commit(serial, edits)))
    }

    fn confirm(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.fence.write(self.lease.confirm()))
    }

    fn keep_alive(&self) -> BoxFuture<'_, Error> {
        let mut renewing = self.lease.keep_alive();
        Box::pin(std::future::poll_fn(move |context| match self.fence.require_the_lead() {
            Ok(()) => renewing.as_mut().poll(context),
            Err(deposed) => deposed.into(),
        }))
    }

    fn release(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.fence.write(self.lease.release()))
    }
}
