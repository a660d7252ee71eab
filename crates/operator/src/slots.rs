//! How many stacks are worked on at once, and whose turn it is.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use prometheus::IntGauge;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::args::Settings;
use crate::metrics::Metrics;

/// A kind of work with slots of its own, so that the slow kinds never hold up the quick ones.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lane {
    Plan,
    Apply,
    /// Upgrades, replacements and deletions, which may take hours.
    Disruption,
}

impl Lane {
    /// What the metrics call it.
    pub fn name(self) -> &'static str {
        match self {
            Lane::Plan => "plan",
            Lane::Apply => "apply",
            Lane::Disruption => "disruption",
        }
    }
}

pub struct Lanes {
    plans: Slots,
    applies: Slots,
    disruptions: Slots,
}

/// Half of them go to whoever comes first. Of the other half, each namespace gets one at a time.
/// So no namespace can take them all, and those that wait take turns.
struct Slots {
    common: Arc<Semaphore>,
    reserved: Arc<Semaphore>,
    /// For each namespace that is at work or waits, its right to one reserved slot.
    tickets: Mutex<HashMap<String, Weak<Semaphore>>>,
    waiting: IntGauge,
}

/// The right to work, until it is dropped.
pub struct Slot {
    _permit: OwnedSemaphorePermit,
    _ticket: Option<OwnedSemaphorePermit>,
}

impl Lanes {
    pub fn new(settings: &Settings, metrics: &Metrics) -> Self {
        let slots =
            |count, lane: Lane| Slots::new(count, metrics.queued.with_label_values(&[lane.name()]));
        Lanes {
            plans: slots(settings.plans, Lane::Plan),
            applies: slots(settings.applies, Lane::Apply),
            disruptions: slots(settings.disruptions, Lane::Disruption),
        }
    }

    pub async fn enter(&self, lane: Lane, namespace: &str) -> Slot {
        let slots = match lane {
            Lane::Plan => &self.plans,
            Lane::Apply => &self.applies,
            Lane::Disruption => &self.disruptions,
        };
        slots.take(namespace).await
    }
}

impl Slots {
    fn new(count: u16, waiting: IntGauge) -> Self {
        let semaphore = |permits: u16| Arc::new(Semaphore::new(permits.into()));
        let (common, reserved) = (semaphore(count - count / 2), semaphore(count / 2));
        Slots { common, reserved, tickets: Mutex::default(), waiting }
    }

    async fn take(&self, namespace: &str) -> Slot {
        let _waiting = Waiting::count_in(&self.waiting);
        let reserved = async {
            let ticket = acquire(self.ticket_of(namespace)).await;
            Slot { _permit: acquire(self.reserved.clone()).await, _ticket: Some(ticket) }
        };
        tokio::select! {
            biased;
            permit = acquire(self.common.clone()) => Slot { _permit: permit, _ticket: None },
            slot = reserved => slot,
        }
    }

    fn ticket_of(&self, namespace: &str) -> Arc<Semaphore> {
        let mut tickets = self.tickets.lock();
        tickets.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            let ticket = Arc::new(Semaphore::new(1));
            tickets.retain(|_, ticket| ticket.strong_count() > 0);
            tickets.insert(namespace.into(), Arc::downgrade(&ticket));
            ticket
        })
    }
}

async fn acquire(semaphore: Arc<Semaphore>) -> OwnedSemaphorePermit {
    semaphore.acquire_owned().await.expect("no semaphore is ever closed")
}

/// Counts one waiting stack, also if it gives up.
struct Waiting<'a>(&'a IntGauge);

impl<'a> Waiting<'a> {
    fn count_in(gauge: &'a IntGauge) -> Self {
        gauge.inc();
        Waiting(gauge)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}
