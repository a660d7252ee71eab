//! Does many pieces of work at once, on the caller's thread or on several.

use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::thread;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::Handle;
use tokio::task::JoinSet;

/// Each thread adds memory, and with more than this a plan only waits for the cloud.
const MOST_THREADS: usize = 8;
/// With fewer items than this to compute, a further thread costs more than it saves.
const SMALLEST_SHARE: usize = 16;

/// How many threads a run should compute on.
pub fn useful_threads() -> usize {
    static COUNT: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS));
    *COUNT
}

/// What `compute` gives for each item, in the order of the items. A few items start no thread.
pub(crate) fn map_on_threads<T: Sync, R: Send>(
    items: &[T],
    compute: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let compute_all = |share: &[T]| share.iter().map(&compute).collect::<Vec<_>>();
    let mut shares = items.chunks(items.len().div_ceil(useful_threads()).max(SMALLEST_SHARE));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| compute_all(share))).collect();
        let mut results = compute_all(own);
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        results
    })
}

/// Where the resources of a plan are read and compared.
#[derive(Clone, Default)]
pub enum Threads {
    /// On the caller's thread, always in the same order. A virtual clock needs this, because it moves
    /// on as soon as that thread has nothing to do.
    #[default]
    Own,
    /// On the threads of this runtime.
    Of(Handle),
}

/// The work that is under way. Dropping it cancels that.
pub(crate) enum Workers<T> {
    Own(FuturesUnordered<BoxFuture<'static, T>>),
    Spawned(JoinSet<T>, Handle),
}

impl<T: Send + 'static> Workers<T> {
    pub fn on(threads: &Threads) -> Self {
        match threads {
            Threads::Own => Workers::Own(FuturesUnordered::new()),
            Threads::Of(runtime) => Workers::Spawned(JoinSet::new(), runtime.clone()),
        }
    }

    pub fn start(&mut self, work: impl Future<Output = T> + Send + 'static) {
        match self {
            Workers::Own(running) => running.push(work.boxed()),
            Workers::Spawned(running, runtime) => drop(running.spawn_on(work, runtime)),
        }
    }

    /// The result of the next piece of work to end. Gives nothing once none is left.
    pub async fn next(&mut self) -> Option<T> {
        match self {
            Workers::Own(running) => running.next().await,
            // Nothing aborts a single task, so one that fails has panicked.
            Workers::Spawned(running, _) => running
                .join_next()
                .await
                .map(|ended| ended.unwrap_or_else(|failure| resume_unwind(failure.into_panic()))),
        }
    }
}
