//! A state that one run has opened.

use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};

use crate::{Edit, Error, Lease, PastRun, Run, Snapshot, Store, Timer};

/// How often a waiting run asks for the lease.
const POLL_MS: u64 = 2_000;

/// A store, with the snapshot that this run has loaded from it and kept up to date since.
pub struct State {
    store: Arc<dyn Store>,
    snapshot: Mutex<Snapshot>,
    writer: Option<Writer>,
    /// The edits that the snapshot shows already, and that go with the next commit.
    staged: Mutex<Vec<Edit>>,
}

struct Writer {
    lease: Box<dyn Lease>,
    /// The run as the history will hold it, once it has changed anything.
    record: PastRun,
    /// The edits that wait for the commit in progress to end.
    next: Mutex<Batch>,
    /// Each commit builds on the serial of the one before it, so they take turns.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Batch {
    edits: Vec<Edit>,
    result: Arc<OnceLock<Result<(), Error>>>,
}

/// How a run waits for a lease that another holds.
pub struct Waiting<'a> {
    /// How long it waits at most.
    pub timeout_ms: u64,
    /// The time that it goes by.
    pub timer: &'a dyn Timer,
    /// Hears of each holder that it waits for.
    pub on_holder: &'a (dyn Fn(&Error) + Sync),
}

impl State {
    /// Opens a state only for reading.
    pub async fn read(store: Arc<dyn Store>) -> Result<Self, Error> {
        let snapshot = Mutex::new(store.load().await?);
        Ok(State { store, snapshot, writer: None, staged: Mutex::default() })
    }

    /// Opens a state for writing, unless another run holds it. End with [`State::close`].
    pub async fn lease(store: Arc<dyn Store>, run: &Run) -> Result<Self, Error> {
        let lease = store.clone().lease(run).await?;
        let state = match Self::read(store).await {
            Ok(state) => state,
            Err(error) => {
                // A lease that cannot be released lapses, so only the first error matters.
                let _ = lease.release().await;
                return Err(error);
            }
        };
        let serial = state.snapshot().version.serial;
        let record = PastRun { run: run.clone(), serial, result: None };
        let writer = Writer { lease, record, next: Mutex::default(), turn: Default::default() };
        Ok(State { writer: Some(writer), ..state })
    }

    /// Like [`State::lease`], but waits for the holder to end, or for its lease to lapse.
    pub async fn await_lease(
        store: Arc<dyn Store>,
        run: &Run,
        Waiting { timeout_ms, timer, on_holder }: Waiting<'_>,
    ) -> Result<Self, Error> {
        let deadline_ms = timer.steady_ms().saturating_add(timeout_ms);
        let mut told = None;
        loop {
            let locked = match Self::lease(store.clone(), run).await {
                Err(locked @ Error::Locked { .. }) => locked,
                other => return other,
            };
            let left_ms = deadline_ms.saturating_sub(timer.steady_ms());
            if left_ms == 0 {
                return Err(locked);
            }
            if told.as_ref() != Some(&locked) {
                on_holder(told.insert(locked));
            }
            timer.sleep(POLL_MS.min(left_ms)).await;
        }
    }

    /// Where the state is, in words for the user.
    pub fn location(&self) -> String {
        self.store.location()
    }

    /// The snapshot as of the last commit. No commit can end while the result is held.
    pub fn snapshot(&self) -> MutexGuard<'_, Snapshot> {
        self.snapshot.lock()
    }

    /// Makes edits that only this run sees, until its next commit stores them too.
    pub fn stage(&self, edits: Vec<Edit>) {
        self.staged.lock().extend(edits.iter().cloned());
        self.snapshot().edit(edits);
    }

    /// Makes all of the edits or none. When it returns, they are in the store.
    ///
    /// Edits that come while a commit is under way go together in the next. So a slow store costs
    /// each resource a few round trips, and not the whole run a few for each resource.
    pub async fn commit(&self, edits: Vec<Edit>) -> Result<(), Error> {
        if edits.is_empty() && self.staged.lock().is_empty() {
            return Ok(());
        }
        let writer = self.writer()?;
        let result = {
            let mut next = writer.next.lock();
            next.edits.extend(edits);
            next.result.clone()
        };
        let _turn = writer.turn.lock().await;
        if let Some(result) = result.get() {
            return result.clone();
        }
        let batch = std::mem::take(&mut *writer.next.lock());
        // The caller that took these edits was dropped half-way, so what became of them is not known.
        if !Arc::ptr_eq(&batch.result, &result) {
            let cause = "a write was interrupted".into();
            *writer.next.lock() = batch;
            return Err(Error::Unusable { location: self.location(), cause });
        }
        let written = self.write(writer, batch.edits).await;
        result.get_or_init(|| written).clone()
    }

    async fn write(&self, writer: &Writer, edits: Vec<Edit>) -> Result<(), Error> {
        let serial = self.snapshot().version.serial;
        let mut all = self.staged.lock().clone();
        all.extend(edits);
        if serial == writer.record.serial {
            all.push(Edit::Run(writer.record.clone()));
        }
        writer.lease.commit(serial, &all).await?;
        let staged = std::mem::take(&mut *self.staged.lock());
        self.snapshot().advance(all.split_off(staged.len()));
        Ok(())
    }

    /// Succeeds only if this run may write to the cloud now. Ask before each write.
    pub async fn confirm(&self) -> Result<(), Error> {
        self.writer()?.lease.confirm().await
    }

    /// Runs `work` while the lease is renewed, and gives it up as soon as the lease is lost.
    pub async fn while_leased<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let lease = &self.writer()?.lease;
        tokio::select! {
            biased;
            result = work => Ok(result),
            lost = lease.keep_alive() => Err(lost),
        }
    }

    /// Notes in the history what the run did, if it changed the state, and releases the lease.
    pub async fn close(&self, result: &str) -> Result<(), Error> {
        let writer = self.writer()?;
        let mut noted = Ok(());
        if self.snapshot().version.serial != writer.record.serial {
            let record = PastRun { result: Some(result.into()), ..writer.record.clone() };
            noted = self.commit(vec![Edit::Run(record)]).await;
        }
        noted.and(writer.lease.release().await)
    }

    /// Stops all writing, and releases the lease. Any thread may call this before it ends the process.
    pub async fn abandon(&self) -> Result<(), Error> {
        self.store.stop();
        self.writer()?.lease.release().await
    }

    fn writer(&self) -> Result<&Writer, Error> {
        self.writer.as_ref().ok_or_else(|| Error::NotLeased { location: self.location() })
    }
}
