//! Ctrl-C. The state is whole after every commit, so stopping waits only for one that is under way.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use ekstep_state::State;

use crate::view;

/// A lease that is not released in this time is left to lapse.
const LONGEST_RELEASE: Duration = Duration::from_secs(5);

static LEASED: OnceLock<Weak<State>> = OnceLock::new();

/// A thread of its own hears the signal even while the work is busy or waiting for an answer.
pub fn exit_on_interrupt(message: &'static str) {
    std::thread::spawn(move || {
        let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() else {
            return;
        };
        runtime.block_on(async {
            if tokio::signal::ctrl_c().await.is_err() {
                return;
            }
            view::err(format!("\n{message}"));
            if let Some(state) = LEASED.get().and_then(Weak::upgrade) {
                // A lease that cannot be released lapses, so there is nothing to report.
                let _ = tokio::time::timeout(LONGEST_RELEASE, state.abandon()).await;
            }
            std::process::exit(1);
        });
    });
}

/// Has an interrupt release the lease on this state.
pub fn release_on_interrupt(state: &Arc<State>) {
    LEASED.get_or_init(|| Arc::downgrade(state));
}
