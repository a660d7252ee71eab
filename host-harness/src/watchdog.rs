//! Stops a component that computes for too long in one step.
//!
//! A thread advances the engine's epoch at a steady beat, and compiled code looks at the epoch in
//! every loop and call. That costs far less than counting each instruction.

use std::thread;
use std::time::Duration;

use cpu_time::ThreadTime;
use wasmtime::{Engine, Trap, UpdateDeadline};

const BEAT: Duration = Duration::from_millis(100);

/// Starts the beat, which lasts as long as the process.
pub(crate) fn start(engine: Engine) -> std::io::Result<()> {
    let beat = move || {
        loop {
            thread::sleep(BEAT);
            engine.increment_epoch();
        }
    };
    thread::Builder::new().name("watchdog".into()).stack_size(64 << 10).spawn(beat).map(drop)
}

/// How long a step may compute. It counts the processor time of the step's thread, so a busy or a
/// suspended machine does not use it up.
pub(crate) struct Budget {
    ends_at: Duration,
}

impl Budget {
    /// For a step that starts now, on this thread. A unit of fuel is a nanosecond, in which any
    /// server runs an instruction or more.
    pub fn of(fuel: u64) -> Self {
        Budget { ends_at: ThreadTime::now().as_duration() + Duration::from_nanos(fuel) }
    }

    /// For each time that the step notices a new epoch.
    pub fn check(&self) -> wasmtime::Result<UpdateDeadline> {
        if ThreadTime::now().as_duration() > self.ends_at {
            return Err(Trap::Interrupt.into());
        }
        Ok(UpdateDeadline::Continue(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn computing_uses_a_budget_up_and_waiting_does_not() {
        let (start, budget) = (ThreadTime::now(), Budget::of(BEAT.as_nanos() as u64));
        for _ in 0..3 {
            thread::sleep(BEAT);
            assert!(budget.check().is_ok());
        }
        while start.elapsed() < 2 * BEAT {}
        assert!(budget.check().is_err());
    }
}
