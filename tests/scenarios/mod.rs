//! A test named `w07_…` covers fault 7 in `docs/behaviour.md`, and one named `case_12_…` covers
//! reported situation 12 there.

mod check;
mod command;
mod component;
mod dependencies;
mod fargate;
mod listing;
mod moto;
mod names;
mod no_change;
mod ownership;
mod reference;
mod replacement;
mod retries;
mod scaling;
mod stack_file;
mod statuses;
mod templates;
mod updates;
