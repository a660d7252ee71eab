//! Time, real or simulated.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use crate::BoxFuture;

/// What a host tells the component about time. Signatures always use the system's.
pub trait Clock: Send + Sync {
    /// Milliseconds since the Unix epoch.
    fn now_ms(&self) -> u64;
    /// Ends once `duration_ms` have passed on this clock.
    fn sleep(&self, duration_ms: u64) -> BoxFuture<'_, ()>;
    /// Times a request, as a network gets no faster with the clock. By default it never ends, which
    /// suits a transport that answers in process or that has a timeout of its own.
    fn sleep_in_real_time(&self, _duration_ms: u64) -> BoxFuture<'_, ()> {
        Box::pin(std::future::pending())
    }
}

/// The passing of real time, perhaps sped up. Sleeping needs a Tokio runtime.
#[derive(Debug, Clone)]
pub struct RealClock {
    start_ms: u64,
    started: Instant,
    scale: f64,
}

impl RealClock {
    /// A clock that shows `start_ms` now and runs `scale` times faster than real time.
    pub fn scaled(start_ms: u64, scale: f64) -> Self {
        RealClock { start_ms, started: Instant::now(), scale }
    }
}

impl Default for RealClock {
    fn default() -> Self {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or(Duration::ZERO);
        RealClock::scaled(since_epoch.as_millis() as u64, 1.0)
    }
}

impl Clock for RealClock {
    fn now_ms(&self) -> u64 {
        self.start_ms
            .saturating_add((self.started.elapsed().as_secs_f64() * 1e3 * self.scale) as u64)
    }

    fn sleep(&self, duration_ms: u64) -> BoxFuture<'_, ()> {
        let real = Duration::try_from_secs_f64(duration_ms as f64 / 1e3 / self.scale);
        Box::pin(tokio::time::sleep(real.unwrap_or(Duration::MAX)))
    }

    fn sleep_in_real_time(&self, duration_ms: u64) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(Duration::from_millis(duration_ms)))
    }
}

/// Time that jumps to the next wake-up whenever everything is asleep. It moves only inside
/// [`VirtualClock::run`], and suits transports that answer in process.
#[derive(Clone)]
pub struct VirtualClock(Arc<Mutex<Timeline>>);

struct Timeline {
    now_ms: u64,
    /// By deadline, then by order of arrival, so that runs repeat exactly.
    sleepers: BTreeMap<(u64, u64), Waker>,
    arrivals: u64,
}

impl VirtualClock {
    /// A clock that shows `start_ms`.
    pub fn new(start_ms: u64) -> Self {
        let timeline = Timeline { now_ms: start_ms, sleepers: BTreeMap::new(), arrivals: 0 };
        VirtualClock(Arc::new(Mutex::new(timeline)))
    }

    /// Runs `work`, which must hold every sleeper of this clock, moving time as it needs.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|outer| {
            let flag =
                Arc::new(Flag { woken: AtomicBool::new(false), outer: outer.waker().clone() });
            let poll = work.as_mut().poll(&mut Context::from_waker(&flag.clone().into()));
            if poll.is_pending() && !flag.woken.load(Ordering::SeqCst) && self.wake_next() {
                // The sleeper may belong to work that is paused, and then its waking goes no further.
                outer.waker().wake_by_ref();
            }
            poll
        })
        .await
    }

    /// Returns whether there was a sleeper.
    fn wake_next(&self) -> bool {
        let mut timeline = self.0.lock();
        let Some(((deadline_ms, _), waker)) = timeline.sleepers.pop_first() else { return false };
        timeline.now_ms = timeline.now_ms.max(deadline_ms);
        drop(timeline);
        waker.wake();
        true
    }
}

impl Clock for VirtualClock {
    fn now_ms(&self) -> u64 {
        self.0.lock().now_ms
    }

    fn sleep(&self, duration_ms: u64) -> BoxFuture<'_, ()> {
        let mut timeline = self.0.lock();
        timeline.arrivals += 1;
        let key = (timeline.now_ms.saturating_add(duration_ms), timeline.arrivals);
        let sleeper = Sleeper { clock: self, key };
        Box::pin(poll_fn(move |context| sleeper.poll(context)))
    }
}

struct Sleeper<'a> {
    clock: &'a VirtualClock,
    key: (u64, u64),
}

impl Sleeper<'_> {
    fn poll(&self, context: &Context) -> Poll<()> {
        let mut timeline = self.clock.0.lock();
        if timeline.now_ms >= self.key.0 {
            return Poll::Ready(());
        }
        timeline.sleepers.insert(self.key, context.waker().clone());
        Poll::Pending
    }
}

impl Drop for Sleeper<'_> {
    fn drop(&mut self) {
        self.clock.0.lock().sleepers.remove(&self.key);
    }
}

/// Tells whether a poll left work that is ready to go on.
struct Flag {
    woken: AtomicBool,
    outer: Waker,
}

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.woken.store(true, Ordering::SeqCst);
        self.outer.wake_by_ref();
    }
}
