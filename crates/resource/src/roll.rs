//! Replacing the nodes of a group in turn: how long that takes, and how long it may.

use ekstep_protocol::Forecast;

use crate::call::MINUTE_MS;

/// A host ends an operation after seven days.
const LONGEST_TIMEOUT_MS: u64 = 6 * 24 * 60 * MINUTE_MS;
/// A batch that goes badly may take this many times as long as usual. For a managed group that
/// covers the 15 minutes that EKS gives a node to drain.
const SLOWEST_BATCH: u64 = 4;

/// The replacement of all the nodes of a group.
#[derive(Clone, Copy)]
pub struct Roll {
    /// How many nodes there are.
    pub nodes: u64,
    /// How many of them are replaced at a time.
    pub at_once: u64,
    /// How long one such batch usually takes.
    pub batch_ms: u64,
}

impl Roll {
    fn batches(self) -> u64 {
        self.nodes.div_ceil(self.at_once.max(1))
    }

    /// What it usually takes.
    pub fn forecast(self) -> Forecast {
        let duration_ms = self.batches().saturating_mul(self.batch_ms).saturating_add(MINUTE_MS);
        Forecast { duration_ms, nodes: self.nodes }
    }

    /// How long it may take before we give up waiting. One batch more is allowed for, because new
    /// nodes are started before the first old one goes.
    pub fn timeout_ms(self) -> u64 {
        let slowest_ms = self.batch_ms.saturating_mul(SLOWEST_BATCH);
        slowest_ms.saturating_mul(self.batches().saturating_add(1)).min(LONGEST_TIMEOUT_MS)
    }
}
