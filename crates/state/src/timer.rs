//! The time that leases go by. It is real time, however fast a run's own clock goes.

use std::time::{Duration, Instant, SystemTime};

use futures_util::future::BoxFuture;

/// Tells the time, and waits.
pub trait Timer: Send + Sync {
    /// Milliseconds since any fixed moment. It never jumps, but may stand still while the machine
    /// sleeps.
    fn steady_ms(&self) -> u64;
    /// Milliseconds since the Unix epoch. It goes on while the machine sleeps, but may jump.
    fn wall_ms(&self) -> u64;
    /// Ends once `duration_ms` have passed.
    fn sleep(&self, duration_ms: u64) -> BoxFuture<'_, ()>;
}

/// The system's clocks. Sleeping needs a Tokio runtime.
pub struct RealTimer(Instant);

impl Default for RealTimer {
    fn default() -> Self {
        RealTimer(Instant::now())
    }
}

impl Timer for RealTimer {
    fn steady_ms(&self) -> u64 {
        self.0.elapsed().as_millis() as u64
    }

    fn wall_ms(&self) -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
    }

    fn sleep(&self, duration_ms: u64) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(Duration::from_millis(duration_ms)))
    }
}

/// One moment by both clocks.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    steady_ms: u64,
    wall_ms: u64,
}

impl Moment {
    pub fn now(timer: &dyn Timer) -> Self {
        Moment { steady_ms: timer.steady_ms(), wall_ms: timer.wall_ms() }
    }

    /// The most time that can have passed since, so that a laptop's sleep counts too.
    pub fn longest_age_ms(self, timer: &dyn Timer) -> u64 {
        (timer.steady_ms() - self.steady_ms).max(timer.wall_ms().abs_diff(self.wall_ms))
    }
}
