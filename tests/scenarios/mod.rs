//! A test named `w07_…` covers fault 7 in `docs/behaviour.md`, and one named `case_12_…` covers
//! reported situation 12 there.

mod access;
mod addons;
mod api_model;
mod check;
mod clusters;
mod command;
mod component;
mod dependencies;
mod examples;
mod fargate;
mod guards;
mod iam_policy;
mod journals;
mod listing;
mod ministack;
mod moto;
mod names;
mod no_change;
mod ownership;
mod plans;
mod python;
mod reference;
mod registry;
mod replacement;
mod replay;
mod retries;
mod sandbox;
mod scaling;
mod stack_file;
mod state_file;
mod statuses;
mod templates;
mod updates;
mod upgrades;
