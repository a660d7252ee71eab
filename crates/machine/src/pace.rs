//! Bounded waiting: every loop that polls or retries takes its pauses from a [`Pace`].

use crate::Io;

/// With jitter, a change is noticed within 14 seconds.
const LONGEST_POLL_MS: u64 = 12_000;
const LONGEST_BACKOFF_MS: u64 = 20_000;

/// The pauses of one loop, and the budget that ends it.
pub struct Pace {
    io: Io,
    limit: Limit,
    started_ms: Option<u64>,
    pauses: u32,
}

enum Limit {
    Time { budget_ms: u64 },
    Tries { retries: u32 },
}

impl Pace {
    /// For waiting until something happens: eager at first, then steady. The budget starts with
    /// the first pause, and the last pause ends exactly when it does, for one final look.
    pub fn polling(io: &Io, budget_ms: u64) -> Self {
        Pace { io: io.clone(), limit: Limit::Time { budget_ms }, started_ms: None, pauses: 0 }
    }

    /// For trying again after a fault: pauses double from about half a second.
    pub fn backoff(io: &Io, retries: u32) -> Self {
        Pace { io: io.clone(), limit: Limit::Tries { retries }, started_ms: None, pauses: 0 }
    }

    /// Sleeps and returns true, or returns false at once if the budget is spent.
    #[must_use]
    pub async fn pause(&mut self) -> bool {
        self.pause_at_most(u64::MAX).await
    }

    /// The same within a further budget, of which `left_ms` are left.
    #[must_use]
    pub async fn pause_at_most(&mut self, left_ms: u64) -> bool {
        if left_ms == 0 {
            return false;
        }
        let now_ms = self.io.elapsed_ms();
        let waited_ms = now_ms - *self.started_ms.get_or_insert(now_ms);
        let duration_ms = match self.limit {
            // The second test ends the loop once even the host's clock has nowhere left to go.
            Limit::Time { budget_ms } if waited_ms < budget_ms && now_ms < u64::MAX => {
                let base = (waited_ms / 3).clamp(1_000, LONGEST_POLL_MS);
                (base + self.io.jitter(base / 6)).min(budget_ms - waited_ms)
            }
            Limit::Tries { retries } if self.pauses < retries => {
                let base = (500 << self.pauses.min(8)).min(LONGEST_BACKOFF_MS);
                base / 2 + self.io.jitter(base / 2)
            }
            _ => return false,
        };
        self.pauses = self.pauses.saturating_add(1);
        self.io.sleep(duration_ms.min(left_ms)).await;
        true
    }
}
