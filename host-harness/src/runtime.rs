//! The one wasmtime engine of a process, and its settings.

use std::sync::OnceLock;

use wasmtime::{Config, Engine};

use crate::component::refuse;
use crate::{Error, watchdog};

pub(crate) fn engine() -> Result<&'static Engine, Error> {
    static ENGINE: OnceLock<Result<Engine, Error>> = OnceLock::new();
    ENGINE.get_or_init(|| start().map_err(refuse)).as_ref().map_err(Clone::clone)
}

fn start() -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true);
    // These make floating point the same on every machine, which replay relies on.
    config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    // Naming the target turns off the use of this processor's extensions, so that machine code from
    // an archive or from a CI cache runs on any other.
    config.target(&target_lexicon::HOST.to_string())?;
    // No error shows a backtrace, and every start would pay for the tables behind one.
    config.generate_address_map(false).native_unwind_info(cfg!(windows));
    if address_space_is_limited() {
        // By default each instance reserves 4 GiB of addresses, which spares it bounds checks.
        config.memory_reservation(0).memory_reservation_for_growth(8 << 20);
        config.memory_guard_size(64 << 10);
    }
    let engine = Engine::new(&config)?;
    watchdog::start(engine.clone())?;
    Ok(engine)
}

/// Whether something like `ulimit -v` is in force.
fn address_space_is_limited() -> bool {
    #[cfg(unix)]
    return rlimit::Resource::AS.get_soft().is_ok_and(|limit| limit != rlimit::INFINITY);
    #[cfg(not(unix))]
    return false;
}
