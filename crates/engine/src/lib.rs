//! Plans and applies stack files. It learns resource kinds from the component's manifest alone.
//!
//! A front end loads a [`Stack`], opens it with its state and its cloud as a [`Workspace`], and asks
//! that for a [`Plan`], which is plain data. It shows the plan, and hands it back to be applied.
//!
//! This crate serves ekstep's own front ends and is not a stable interface; `ekstep-host` is.

mod apply;
mod guards;
mod import;
mod kinds;
mod plan;
mod schedule;
mod stack;
mod workspace;

pub use apply::{Outcome, Report};
pub use import::import;
pub use kinds::{find_kind, is_kubernetes};
pub use plan::{
    Action, Change, Decision, Edge, Goal, Graph, Move, Operation, Plan, Reason, Refusal, Removal,
    Task, Wave, When,
};
pub use stack::{Problem, Stack, is_secret, seal, stack_schema, suggest};
pub use workspace::{Cloud, Event, Observer, RunOptions, Workspace, state_error};
