//! Plans and applies stack files. It learns resource kinds from the component's manifest alone.
//!
//! A front end loads a [`Stack`], opens it with its state and its cloud as a [`Workspace`], and asks
//! that for a [`Plan`], which is plain data. It shows the plan, and hands it back to be applied.
//!
//! This crate serves ekstep's own front ends and is not a stable interface; `ekstep-host` is.

mod apply;
mod bucket;
mod forget;
mod guards;
mod import;
mod kinds;
mod moves;
mod plan;
mod rehearsal;
mod review;
mod saved;
mod schedule;
mod stack;
mod status;
mod workers;
mod workspace;

pub use apply::{Approval, Outcome, Report, Stop};
pub use bucket::connect_bucket;
pub use ekstep_state::{Move, Upgrade};
pub use forget::forget;
pub use import::import;
pub use kinds::{find_kind, is_kubernetes};
pub use plan::{
    Action, Change, Decision, Edge, Goal, Graph, Operation, Outline, Plan, Reason, Refusal,
    Removal, Stray, Task, When,
};
pub use rehearsal::{Fidelity, Rehearsal};
pub use review::{Review, Sanction};
pub use saved::SavedPlan;
pub use stack::{
    Allowance, ComponentRequest, Document, Excerpt, Header, Inputs, Limits, Machine, Pause,
    Problem, Remote, Stack, StackFile, Unreadable, Wants, draft, is_secret, seal, stack_schema,
    suggest,
};
pub use status::{Standing, Status};
pub use workers::{Threads, useful_threads};
pub use workspace::{Cloud, Event, Observer, Request, RunOptions, Workspace, state_error};
