//! When a request to a shared store is sent again.

use crate::Timer;
use crate::shelf::Fault;

/// The pauses between the tries of one request.
const PAUSES_MS: &[u64] = &[100, 300, 1_000, 2_000, 4_000, 8_000];

/// The tries that one request has left.
pub(crate) struct Tries<'a> {
    timer: &'a dyn Timer,
    pauses_ms: std::slice::Iter<'static, u64>,
}

impl<'a> Tries<'a> {
    pub fn new(timer: &'a dyn Timer) -> Self {
        Tries { timer, pauses_ms: PAUSES_MS.iter() }
    }

    /// Waits before the next try, or gives the fault back if there is to be none.
    pub async fn pause_after(&mut self, fault: Fault) -> Result<(), Fault> {
        match (&fault, self.pauses_ms.next()) {
            (Fault::Passing(_), Some(&pause_ms)) => {
                self.timer.sleep(pause_ms).await;
                Ok(())
            }
            _ => Err(fault),
        }
    }
}

/// Sends a request that does no harm when it is sent twice, until it is answered.
pub(crate) async fn persist<T, F>(timer: &dyn Timer, request: impl Fn() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    let mut tries = Tries::new(timer);
    loop {
        match request().await {
            Ok(reply) => return Ok(reply),
            Err(fault) => tries.pause_after(fault).await?,
        }
    }
}
