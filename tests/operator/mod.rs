//! `ekstep-operator` against a real API server and the simulator, under the chart's service account.

mod approvals;
mod chart;
mod dependencies;
mod failures;
mod fairness;
pub mod lab;
mod lifecycle;
mod replicas;
mod states;
mod tenants;
