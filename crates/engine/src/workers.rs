//! Runs many futures at once, on the caller's thread or on all the threads of a runtime.

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::runtime::Handle;
use tokio::task::JoinSet;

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
            Workers::Spawned(running, _) => running.join_next().await.map(|ended| {
                ended.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
            }),
        }
    }
}
