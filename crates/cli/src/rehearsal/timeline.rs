//! What happened when in a rehearsal. Every time is in milliseconds from its start.

use std::collections::HashMap;

use ekstep_engine::{Action, Outcome, Outline};
use ekstep_sim::Fleet;

#[derive(Default)]
pub struct Timeline {
    /// One after the other, with no gap.
    pub spans: Vec<Span>,
    /// In the order that they ended.
    pub work: Vec<Work>,
    /// How many nodes are ready, from each time on.
    pub capacity: Vec<(u64, u64)>,
    /// When the nodes were last counted.
    pub duration_ms: u64,
    /// By address, the groups as they were then.
    fleets: HashMap<String, Fleet>,
}

/// A stretch of a rehearsal.
pub struct Span {
    pub part: Part,
    pub start_ms: u64,
    pub end_ms: u64,
    /// The fewest nodes that were ready at any moment.
    pub least_capacity: u64,
    rolled: u64,
    /// The nodes of the groups that have come.
    added: u64,
    /// The nodes of the groups that have gone.
    removed: u64,
}

/// What a span is.
pub enum Part {
    /// The whole of an apply that has no waves.
    Apply,
    Wave(Outline),
    /// The apply waits.
    Pause,
    /// The apply ends, and the next one carries on.
    Stop,
}

/// One piece of work on a resource.
pub struct Work {
    pub id: String,
    pub action: Action,
    pub start_ms: u64,
    pub end_ms: u64,
    pub has_failed: bool,
}

impl Span {
    /// The nodes that were rolled, and those whose group gave way to a new one.
    pub fn replaced(&self) -> u64 {
        self.rolled + self.added.min(self.removed)
    }
}

impl Timeline {
    /// Begins a span at the latest count of the nodes.
    pub(super) fn begin(&mut self, part: Part) {
        let least_capacity = self.capacity.last().map_or(0, |(_, ready)| *ready);
        let (start_ms, end_ms) = (self.duration_ms, self.duration_ms);
        self.spans.push(Span {
            part,
            start_ms,
            end_ms,
            least_capacity,
            rolled: 0,
            added: 0,
            removed: 0,
        });
    }

    pub(super) fn add_work(&mut self, end_ms: u64, outcome: &Outcome) {
        if !outcome.was_skipped() {
            let (id, start_ms) = (outcome.id.clone(), end_ms.saturating_sub(outcome.elapsed_ms));
            self.work.push(Work {
                id,
                action: outcome.action,
                start_ms,
                end_ms,
                has_failed: outcome.has_failed(),
            });
        }
    }

    pub(super) fn count(&mut self, at_ms: u64, fleets: Vec<(String, Fleet)>) {
        let ready = fleets.iter().map(|(_, fleet)| u64::from(fleet.ready)).sum();
        if self.capacity.last().is_none_or(|(_, before)| *before != ready) {
            self.capacity.push((at_ms, ready));
        }
        self.duration_ms = at_ms;
        let mut before = std::mem::replace(&mut self.fleets, fleets.into_iter().collect());
        let Some(span) = self.spans.last_mut() else { return };
        (span.end_ms, span.least_capacity) = (at_ms, span.least_capacity.min(ready));
        for (address, now) in &self.fleets {
            match before.remove(address) {
                // A group that is deleted first and made again under its name starts its count anew.
                Some(then) => span.rolled += u64::from(now.rolled.saturating_sub(then.rolled)),
                None => span.added += u64::from(now.size),
            }
        }
        span.removed += before.values().map(|gone| u64::from(gone.size)).sum::<u64>();
    }

    /// How many nodes were ready at the start.
    pub fn initial_capacity(&self) -> u64 {
        self.capacity.first().map_or(0, |(_, ready)| *ready)
    }

    pub fn least_capacity(&self) -> u64 {
        self.capacity.iter().map(|(_, ready)| *ready).min().unwrap_or(0)
    }

    pub fn replaced(&self) -> u64 {
        self.spans.iter().map(Span::replaced).sum()
    }
}
