//! What `/metrics` shows. `docs/operator-admin.md` lists the same.

use std::time::SystemTime;

use prometheus::core::Collector;
use prometheus::{
    GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
    TextEncoder, exponential_buckets,
};

use crate::api::{Reason, Truth};
use crate::roster::Key;

const OF_A_STACK: [&str; 2] = ["namespace", "name"];

pub struct Metrics {
    registry: Registry,
    pub leader: IntGauge,
    pub ready: IntGauge,
    pub queued: IntGaugeVec,
    pub passes: IntCounterVec,
    pub pass_seconds: HistogramVec,
    pub requests: IntCounterVec,
    conditions: IntGaugeVec,
    awaiting_approval: IntGaugeVec,
    last_pass: GaugeVec,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        fn add<C: Collector + Clone + 'static>(to: &Registry, it: C) -> prometheus::Result<C> {
            to.register(Box::new(it.clone())).map(|()| it)
        }
        let registry = Registry::new_custom(Some("ekstep".into()), None)?;
        let gauge = |name, help| add(&registry, IntGauge::new(name, help)?);
        let gauges =
            |name, help, labels| add(&registry, IntGaugeVec::new(Opts::new(name, help), labels)?);
        let counters =
            |name, help, labels| add(&registry, IntCounterVec::new(Opts::new(name, help), labels)?);
        let durations = HistogramOpts::new("pass_duration_seconds", "How long passes took.")
            .buckets(exponential_buckets(0.01, 4.0, 11)?);
        let last_pass =
            Opts::new("stack_last_pass_timestamp_seconds", "When the stack's last pass ended.");
        Ok(Metrics {
            leader: gauge("leader", "Whether this replica leads its shard.")?,
            ready: gauge(
                "ready",
                "Whether this replica can use its Lease, and finds the definitions.",
            )?,
            queued: gauges("queued_stacks", "Stacks that wait for a slot.", &["lane"])?,
            passes: counters("passes_total", "Passes, by how they left their stack.", &["reason"])?,
            pass_seconds: add(&registry, HistogramVec::new(durations, &["lane"])?)?,
            requests: counters(
                "cloud_requests_total",
                "Requests that stacks have sent.",
                &["service", "access"],
            )?,
            conditions: gauges(
                "stack_condition",
                "Whether a condition of the stack is True.",
                &["namespace", "name", "type"],
            )?,
            awaiting_approval: gauges(
                "stack_awaiting_approval",
                "Whether the stack has a pending plan.",
                &OF_A_STACK,
            )?,
            last_pass: add(&registry, GaugeVec::new(last_pass, &OF_A_STACK)?)?,
            registry,
        })
    }

    pub fn text(&self) -> prometheus::Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }

    pub fn note_standing(&self, Key { namespace, name }: &Key, reason: Reason) {
        for (condition, truth) in reason.conditions() {
            let gauge = self.conditions.with_label_values(&[namespace, name, condition]);
            gauge.set((truth == Truth::True).into());
        }
        let is_pending = matches!(reason, Reason::AwaitingApproval | Reason::Drifted);
        self.awaiting_approval.with_label_values(&[namespace, name]).set(is_pending.into());
    }

    pub fn note_pass(&self, Key { namespace, name }: &Key, reason: Reason) {
        self.passes.with_label_values(&[reason.name()]).inc();
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0.0, |since| since.as_secs_f64());
        self.last_pass.with_label_values(&[namespace, name]).set(now);
    }

    /// Removing a series fails only if it was never there.
    pub fn forget(&self, Key { namespace, name }: &Key) {
        for (condition, _) in Reason::Reconciled.conditions() {
            let _ = self.conditions.remove_label_values(&[namespace, name, condition]);
        }
        let _ = self.awaiting_approval.remove_label_values(&[namespace, name]);
        let _ = self.last_pass.remove_label_values(&[namespace, name]);
    }
}
