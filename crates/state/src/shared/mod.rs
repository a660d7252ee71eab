//! A state on a server, which many machines share. It needs nothing but conditional writes.

mod head;
mod lease;
mod objects;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use self::head::Head;
use self::lease::{FRESH_MS, SharedLease};
use self::objects::{Objects, Stored, Swap};
use crate::shelf::{HEAD, Shelf};
use crate::{Edit, Error, Lease, Run, Snapshot, Store, Timer};

/// A lease lapses once another run has seen it go unrenewed for this long.
pub const LEASE_MS: u64 = 30_000;

/// How often an action starts over because another run has written meanwhile.
const MOST_RACES: usize = 20;
/// How many parts are read or deleted at once.
const WIDTH: usize = 16;

/// A state in a folder of a bucket, or in a Kubernetes namespace.
pub(crate) struct Shared {
    objects: Objects,
    probed: OnceCell<()>,
    watched: Mutex<Option<Watched>>,
    last_holder: Mutex<Option<Run>>,
}

/// Another run's head, and when this one first saw it. No two machines' clocks are ever compared.
struct Watched {
    nonce: String,
    since_ms: u64,
}

impl Shared {
    pub(crate) fn new(
        shelf: impl Shelf + 'static,
        location: String,
        timer: Arc<dyn Timer>,
    ) -> Self {
        let objects = Objects { shelf: Box::new(shelf), location, timer };
        Shared {
            objects,
            probed: OnceCell::new(),
            watched: Mutex::default(),
            last_holder: Mutex::default(),
        }
    }

    /// The latest head, with the snapshot that it stands for in place of its edits.
    async fn read(&self) -> Result<Option<(Stored, Snapshot)>, Error> {
        let mut lacking_a_part = None;
        for _ in 0..MOST_RACES {
            let Some(mut stored) = self.objects.head().await? else { return Ok(None) };
            // A run that ends deletes its parts, but only after it has written another head.
            if lacking_a_part.as_ref() == Some(&stored.head.nonce) {
                return Err(self.objects.damaged(format!("a part that {HEAD} names is missing")));
            }
            match self.assemble(&mut stored.head).await? {
                Some(snapshot) => return Ok(Some((stored, snapshot))),
                None => lacking_a_part = Some(stored.head.nonce),
            }
        }
        Err(Error::Overtaken { location: self.location() })
    }

    /// Gives nothing if a part is missing.
    async fn assemble(&self, head: &mut Head) -> Result<Option<Snapshot>, Error> {
        let read = |name: String| async move { self.objects.part::<Vec<Edit>>(&name).await };
        let mut parts = stream::iter(head.part_names()).map(read).buffered(WIDTH);
        let mut snapshot = Snapshot::default();
        while let Some(part) = parts.try_next().await? {
            let Some(edits) = part else { return Ok(None) };
            snapshot.edit(edits);
        }
        snapshot.edit(std::mem::take(&mut head.edits));
        snapshot.version.serial = head.serial;
        Ok(Some(snapshot))
    }

    /// Fails unless the head has no holder, one that `run` succeeds, or one whose lease has lapsed.
    fn require_free(&self, head: &Head, run: &Run) -> Result<(), Error> {
        let Some(holder) = head.holder.as_ref().filter(|holder| !run.succeeds(holder)) else {
            return Ok(());
        };
        let now_ms = self.objects.timer.steady_ms();
        let mut watched = self.watched.lock();
        watched.take_if(|it| it.nonce != head.nonce);
        let first_seen = || Watched { nonce: head.nonce.clone(), since_ms: now_ms };
        if now_ms - watched.get_or_insert_with(first_seen).since_ms >= LEASE_MS {
            return Ok(());
        }
        Err(Error::Locked { location: self.location(), holder: holder.to_string() })
    }

    async fn acquire(self: Arc<Self>, run: &Run) -> Result<Box<dyn Lease>, Error> {
        for _ in 0..MOST_RACES {
            let stored = self.objects.head().await?;
            if let Some(stored) = &stored {
                self.require_free(&stored.head, run)?;
            }
            self.probed.get_or_try_init(|| self.objects.require_conditions()).await?;
            if let Some(lease) = SharedLease::take(self.clone(), run, stored).await? {
                return Ok(Box::new(lease));
            }
        }
        Err(Error::Overtaken { location: self.location() })
    }

    /// Ends the lease of a holder that `is_meant`, makes the state one object again, and returns
    /// that holder. It goes by the server alone, so it works whatever became of the last commit.
    async fn free(&self, is_meant: impl Fn(&Head) -> bool) -> Result<Option<Run>, Error> {
        for _ in 0..MOST_RACES {
            let read = self.read().await?;
            let Some((Stored { head, version, .. }, snapshot)) =
                read.filter(|it| is_meant(&it.0.head))
            else {
                return Ok(None);
            };
            let at_rest =
                Head { serial: head.serial, edits: snapshot.into_edits(), ..Head::default() };
            // This is listed before the write, so it holds nothing that a later run has made.
            let litter = self.objects.litter(&head).await?;
            if let Swap::Done(_) = self.objects.swap(Some(&version), at_rest).await? {
                self.objects.discard(litter).await;
                return Ok(head.holder);
            }
        }
        Err(Error::Overtaken { location: self.location() })
    }
}

impl Store for Shared {
    fn location(&self) -> String {
        self.objects.location.clone()
    }

    fn load(&self) -> BoxFuture<'_, Result<Snapshot, Error>> {
        Box::pin(async {
            let (stored, snapshot) = self.read().await?.unzip();
            *self.last_holder.lock() = stored.and_then(|stored| stored.head.holder);
            Ok(snapshot.unwrap_or_default())
        })
    }

    fn last_holder(&self) -> Option<Run> {
        self.last_holder.lock().clone()
    }

    fn lease(self: Arc<Self>, run: &Run) -> BoxFuture<'_, Result<Box<dyn Lease>, Error>> {
        Box::pin(self.acquire(run))
    }

    fn unlock(&self) -> BoxFuture<'_, Result<Option<Run>, Error>> {
        Box::pin(async {
            let holder = self.free(|head| head.holder.is_some()).await?;
            if holder.is_some() {
                // For this long, a holder that is alive trusts its last renewal.
                self.objects.timer.sleep(FRESH_MS).await;
            }
            Ok(holder)
        })
    }

    fn remove_if_empty(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async {
            let Some((stored, snapshot)) = self.read().await? else { return Ok(()) };
            let is_empty = snapshot.resources.is_empty() && snapshot.released.is_empty();
            if is_empty && stored.head.holder.is_none() {
                self.objects.remove(&stored.version).await?;
            }
            Ok(())
        })
    }
}
