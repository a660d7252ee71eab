//! Opening a stack's state, and giving its lease back.

use std::sync::Arc;

use ekstep_state::{Error, LEASE_MS, RealTimer, Run, State, Store, Waiting};
use tracing::{info, warn};

use super::Pass;
use super::standing::Halt;

/// This is long enough for the lease of a dead run to lapse. A live one is not waited out.
const LEASE_WAIT_MS: u64 = LEASE_MS * 3 / 2;

impl Pass<'_> {
    fn as_a_run(&self) -> Run {
        let by = format!("{} for {}", self.leader.operator.name, self.key);
        Run { term: Some(self.leader.leadership.term.clone()), ..Run::new("operator", &by) }
    }

    /// Also ends the lease of an earlier leader, which may have died with no work left to do.
    pub(super) async fn read(&self, store: Arc<dyn Store>) -> Result<Arc<State>, Halt> {
        let (state, run) = (State::read(store.clone()).await?, self.as_a_run());
        if store.last_holder().is_some_and(|holder| run.succeeds(&holder)) {
            store.lease(&run).await?.release().await?;
        }
        Ok(Arc::new(state))
    }

    pub(super) async fn lease(&mut self, store: Arc<dyn Store>) -> Result<Arc<State>, Halt> {
        let on_holder = |locked: &Error| info!(%locked, "waiting for the state");
        let timer = &RealTimer::default();
        let waiting = Waiting { timeout_ms: LEASE_WAIT_MS, timer, on_holder: &on_holder };
        let state = Arc::new(State::await_lease(store, &self.as_a_run(), waiting).await?);
        Ok(self.leased.insert(state).clone())
    }

    pub(super) async fn release(&mut self) {
        let Some(state) = self.leased.take() else { return };
        // All the work is in the state already, and the next pass ends a lease that is left.
        if let Err(error) = state.close(&self.result).await {
            warn!(%error, "the state's lease was not released");
        }
    }
}
