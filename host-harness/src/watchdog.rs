//! Stops a component that computes for too long in one step.
//!
//! A thread advances the engine's epoch at a steady beat, and compiled code looks at the epoch in
//! every loop and call. That costs far less than counting each instruction.

use std::thread;
use std::time::Duration;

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

/// How many more beats a step may compute through.
#[derive(Clone, Copy)]
pub(crate) struct Budget(u64);

impl Budget {
    /// A unit of fuel is a nanosecond, in which any server runs an instruction or more.
    pub fn of(fuel: u64) -> Self {
        Budget(fuel.div_ceil(BEAT.as_nanos() as u64))
    }

    /// For each time that the step notices a new epoch. It notices once, however many beats pass
    /// while its thread is not running, so a busy or a suspended machine does not use the budget up.
    pub fn spend(&mut self) -> wasmtime::Result<UpdateDeadline> {
        self.0 = self.0.checked_sub(1).ok_or(Trap::Interrupt)?;
        Ok(UpdateDeadline::Continue(1))
    }
}
