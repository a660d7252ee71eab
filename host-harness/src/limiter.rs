//! One rate limit per service, shared by every operation. It does nothing until the service throttles.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::trace::traced;
use crate::{Clock, Reply, Request, Response, Transport};

/// What remains of the rate after a throttle.
const CUT: f64 = 0.7;
/// How the rate grows back in a second.
const GROWTH: f64 = 1.05;
/// Requests a second: the least that a first throttle leaves, and the least that any does.
const FIRST_RATE: f64 = 5.0;
const LOWEST_RATE: f64 = 0.5;
/// This long after the last throttle, the limit is lifted.
const CALM_MS: u64 = 120_000;

#[derive(Default)]
pub(crate) struct Limiters(Mutex<HashMap<String, Arc<Limiter>>>);

#[derive(Default)]
struct Limiter {
    /// When the last request left. Requests queue on this lock, first come first served.
    gate: tokio::sync::Mutex<f64>,
    history: Mutex<History>,
}

#[derive(Default)]
struct History {
    /// When the rate was last cut, and to what.
    cut: Option<(u64, f64)>,
    /// When the requests of the last second were accepted.
    accepted_ms: VecDeque<u64>,
}

impl Limiters {
    pub async fn send(
        &self,
        request: &Request,
        transport: &dyn Transport,
        clock: &dyn Clock,
    ) -> Reply {
        // Each Kubernetes cluster is a service of its own.
        let cluster = request.scope.as_ref().filter(|_| request.service == "kubernetes");
        let service = cluster.unwrap_or(&request.service);
        let limiter = self.0.lock().entry(service.clone()).or_default().clone();
        limiter.take_turn(clock).await;
        let sent_ms = clock.now_ms();
        let reply = traced(|| request.title(), transport.send(request)).await;
        if let Ok(response) = &reply {
            limiter.history.lock().learn(sent_ms, clock.now_ms(), is_throttle(response));
        }
        reply
    }
}

impl Limiter {
    async fn take_turn(&self, clock: &dyn Clock) {
        if self.history.lock().rate(clock.now_ms()).is_none() {
            return;
        }
        let mut last_ms = self.gate.lock().await;
        let now_ms = clock.now_ms();
        let gap_ms = self.history.lock().rate(now_ms).map_or(0.0, |rate| 1000.0 / rate);
        // The bound keeps a clock that jumped back from stalling the queue.
        let wait_ms = (*last_ms + gap_ms - now_ms as f64).clamp(0.0, gap_ms + 1.0);
        if wait_ms >= 1.0 {
            clock.sleep(wait_ms as u64).await;
        }
        *last_ms = now_ms as f64 + wait_ms;
    }
}

impl History {
    fn rate(&self, now_ms: u64) -> Option<f64> {
        let (cut_ms, rate) = self.cut?;
        let since_ms = now_ms.abs_diff(cut_ms);
        (since_ms < CALM_MS).then(|| rate * GROWTH.powf(since_ms as f64 / 1000.0))
    }

    fn learn(&mut self, sent_ms: u64, now_ms: u64, throttled: bool) {
        while self.accepted_ms.front().is_some_and(|at_ms| now_ms.abs_diff(*at_ms) > 1000) {
            self.accepted_ms.pop_front();
        }
        if !throttled {
            return self.accepted_ms.push_back(now_ms);
        }
        // Requests that left before the last cut say nothing about the rate since.
        if self.cut.is_some_and(|(cut_ms, _)| sent_ms <= cut_ms && cut_ms <= now_ms) {
            return;
        }
        let proven = (self.accepted_ms.len() as f64).max(FIRST_RATE / CUT);
        let rate = self.rate(now_ms).map_or(proven, |rate| rate.min(proven));
        self.cut = Some((now_ms, (rate * CUT).max(LOWEST_RATE)));
    }
}

fn is_throttle(response: &Response) -> bool {
    // Kubernetes gives a disruption budget's refusal the same status, although it has no lack of time.
    (response.status == 429 && !response.is_error_named(&["DisruptionBudget"]))
        || response.is_error_named(&[
            "Throttl",
            "TooManyRequests",
            "RequestLimitExceeded",
            "SlowDown",
        ])
}
