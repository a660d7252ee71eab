//! The life of one stack under one leader: when it is looked at, and how long it rests in between.

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::watch::Receiver;
use tracing::{Instrument, error, info_span};

use crate::operator::Leader;
use crate::pass::{self, Next};
use crate::roster::{Key, Orders};
use crate::slots::Lane;

const FIRST_BACKOFF: Duration = Duration::from_secs(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(600);
/// No `--time-scale` makes a rest shorter than this, because the API server gets no faster with it.
const SHORTEST_REST: Duration = Duration::from_secs(1);
/// Each rest is up to this much longer or shorter, so that stacks which began together drift apart.
const JITTER: f64 = 0.1;

pub async fn work(leader: Arc<Leader>, key: Key, mut orders: Receiver<Orders>) {
    let mut backoff = FIRST_BACKOFF;
    let mut last_revision = None;
    loop {
        let Orders::Work { revision } = *orders.borrow_and_update() else { break };
        if last_revision.replace(revision) != Some(revision) {
            backoff = FIRST_BACKOFF;
        }
        let mut next = pass_in(Lane::Plan, &leader, &key, &orders, revision).await;
        if let Next::Write(lane) = next {
            next = pass_in(lane, &leader, &key, &orders, revision).await;
        }
        let rest = match next {
            Next::Again | Next::Write(_) => Some(Duration::ZERO),
            Next::After(interval) => {
                backoff = FIRST_BACKOFF;
                Some(interval)
            }
            Next::BackOff { at_most } => {
                let rest = backoff.min(at_most);
                backoff = LONGEST_BACKOFF.min(backoff * 2);
                Some(rest)
            }
            Next::WhenTold => None,
        };
        let scale = leader.operator.settings.time_scale;
        tokio::select! {
            _ = orders.changed() => {}
            () = sleep_about(rest, scale) => {}
        }
    }
    leader.operator.metrics.forget(&key);
}

async fn sleep_about(rest: Option<Duration>, time_scale: f64) {
    let Some(rest) = rest else { return std::future::pending().await };
    let jitter = 1.0 + JITTER * (2.0 * fastrand::f64() - 1.0);
    tokio::time::sleep(rest.div_f64(time_scale).max(SHORTEST_REST).mul_f64(jitter)).await;
}

/// A pass computes for long stretches, so it gets a thread of its own. The system then shares the
/// processors out, and no stack can keep the Lease from being renewed.
async fn pass_in(
    lane: Lane,
    leader: &Arc<Leader>,
    key: &Key,
    orders: &Receiver<Orders>,
    revision: u64,
) -> Next {
    let slot = tokio::select! {
        biased;
        () = outdated(orders.clone(), revision) => return Next::Again,
        slot = leader.operator.lanes.enter(lane, &key.namespace) => slot,
    };
    let span = info_span!("stack", namespace = key.namespace, stack = key.name);
    let (leader, key, stop) = (leader.clone(), key.clone(), outdated(orders.clone(), revision));
    let passing = tokio::task::spawn_blocking(move || {
        let _timer =
            leader.operator.metrics.pass_seconds.with_label_values(&[lane.name()]).start_timer();
        Handle::current().block_on(pass::run(&leader, &key, lane, stop).instrument(span))
    });
    let passed = passing.await;
    drop(slot);
    passed.unwrap_or_else(|panic| {
        error!(%panic, "a pass has crashed");
        Next::BackOff { at_most: LONGEST_BACKOFF }
    })
}

/// Ends once the work that began under `revision` must stop.
async fn outdated(mut orders: Receiver<Orders>, revision: u64) {
    // An error means that the roster has gone, which is as good a reason to stop.
    let _ = orders.wait_for(|orders| *orders != Orders::Work { revision }).await;
}
