//! What a team needs besides a shared state: a cloud that outranks a stale one, plans that bind,
//! environments, and the commands of every day.

mod approvals;
mod environments;
mod expansion;
mod markdown;
mod moves;
mod roles;
mod saved_plans;
mod stale_states;
mod status;
mod strays;
mod targets;
mod usability;
mod workflow;
