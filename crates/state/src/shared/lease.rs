//! Holding the lease on a shared state: committing, renewing, and noticing its loss.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::Mutex;

use super::head::Head;
use super::objects::{Stored, Swap};
use super::{LEASE_MS, MOST_RACES, Shared};
use crate::run::nonce;
use crate::timer::Moment;
use crate::{Edit, Error, Lease, Run, Store};

/// A cloud write may follow a write of the head this soon without another.
pub(super) const FRESH_MS: u64 = 1_000;
/// How often an idle holder writes the head, which leaves time for several tries.
const RENEWAL_MS: u64 = LEASE_MS / 5;
/// A renewal that took longer than this may have lapsed again by the time that its reply came.
const SLOWEST_RENEWAL_MS: u64 = LEASE_MS / 2;
/// A head larger than this gives its edits to a part before it is written again.
const LARGEST_HEAD_BYTES: usize = 256 << 10;

pub(super) struct SharedLease {
    store: Arc<Shared>,
    run: Run,
    /// What the names of this lease's parts start with.
    series: String,
    /// The error is why nothing more may be written.
    held: Mutex<Result<Held, Error>>,
}

struct Held {
    stored: Stored,
    /// A moment before the head was written. No other run can have seen it for longer.
    written: Moment,
}

impl SharedLease {
    /// Gives nothing if another run has written since `stored` was read.
    pub async fn take(
        store: Arc<Shared>,
        run: &Run,
        stored: Option<Stored>,
    ) -> Result<Option<Self>, Error> {
        let (series, written) = (nonce(), Moment::now(&*store.objects.timer));
        let mut head = match &stored {
            Some(stored) => successor(&store, stored, &series).await?,
            None => Head::default(),
        };
        head.holder = Some(run.clone());
        let Swap::Done(stored) =
            store.objects.swap(stored.as_ref().map(|it| &*it.version), head).await?
        else {
            return Ok(None);
        };
        let held = Mutex::new(Ok(Held { stored, written }));
        Ok(Some(SharedLease { store, run: run.clone(), series, held }))
    }

    /// Writes the head again, with `edits` as one more commit if there are any.
    async fn write(&self, held: &mut Held, edits: Option<&[Edit]>) -> Result<(), Error> {
        let objects = &self.store.objects;
        for _ in 0..MOST_RACES {
            let mut head = successor(&self.store, &held.stored, &self.series).await?;
            if let Some(edits) = edits {
                head.serial += 1;
                head.edits.extend_from_slice(edits);
            }
            let written = Moment::now(&*objects.timer);
            match objects.swap(Some(&held.stored.version), head).await? {
                Swap::Done(stored) => {
                    *held = Held { stored, written };
                    return Ok(());
                }
                // A renewal that seemed to fail has arrived after all.
                Swap::Outrun(Some(stored))
                    if stored.head.is_held_by(&self.run)
                        && stored.head.serial == held.stored.head.serial =>
                {
                    held.stored = stored;
                }
                Swap::Outrun(_) => break,
            }
        }
        Err(Error::LeaseLost { location: self.store.location() })
    }

    /// Renews the lease, unless the head was written a moment ago.
    async fn renew(&self) -> Result<(), Error> {
        let timer = &*self.store.objects.timer;
        let mut slot = self.held.lock().await;
        let held = slot.as_mut().map_err(|error| error.clone())?;
        if held.written.longest_age_ms(timer) < FRESH_MS {
            return Ok(());
        }
        for _ in 0..MOST_RACES {
            match self.write(held, None).await {
                Ok(()) if held.written.longest_age_ms(timer) < SLOWEST_RENEWAL_MS => return Ok(()),
                Ok(()) => {}
                Err(lost @ Error::LeaseLost { .. }) => {
                    *slot = Err(lost.clone());
                    return Err(lost);
                }
                Err(error) => return Err(error),
            }
        }
        Err(self.store.objects.unusable("its server is too slow to hold a lease on".into()))
    }
}

/// The head that follows `stored`, with its edits moved into a part if they have grown large.
async fn successor(store: &Shared, stored: &Stored, series: &str) -> Result<Head, Error> {
    let mut head = stored.head.clone();
    if stored.bytes > LARGEST_HEAD_BYTES {
        let name = head.add_part(series);
        store.objects.put(&name, &std::mem::take(&mut head.edits)).await?;
    }
    Ok(head)
}

impl Lease for SharedLease {
    fn commit<'a>(&'a self, serial: u64, edits: &'a [Edit]) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let mut slot = self.held.lock().await;
            if slot.as_ref().map_err(Error::clone)?.stored.head.serial != serial {
                return Err(Error::Overtaken { location: self.store.location() });
            }
            // If this fails or is dropped, the server may or may not hold the edits. The run then
            // no longer knows its own state, and must write nothing more.
            let interrupted = self.store.objects.unusable("a write was interrupted".into());
            let mut held = std::mem::replace(&mut *slot, Err(interrupted))?;
            let result = self.write(&mut held, Some(edits)).await;
            *slot = result.clone().map(|()| held);
            result
        })
    }

    fn confirm(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(self.renew())
    }

    fn keep_alive(&self) -> BoxFuture<'_, Error> {
        Box::pin(async {
            loop {
                self.store.objects.timer.sleep(RENEWAL_MS).await;
                // An outage does not end a long wait for the cloud. `confirm` guards each write.
                if self.renew().await.is_err()
                    && let Err(lasting) = &*self.held.lock().await
                {
                    return lasting.clone();
                }
            }
        })
    }

    fn release(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async {
            *self.held.lock().await =
                Err(self.store.objects.unusable("the run is stopping".into()));
            self.store.free(|head| head.is_held_by(&self.run)).await.map(drop)
        })
    }
}
