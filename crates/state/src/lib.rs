//! What a stack has made, and the stores that keep that record. `docs/state.md` describes both.
//!
//! A [`Snapshot`] is the record at one moment. A [`Store`] loads it, and commits [`Edit`]s to it
//! only if its serial is still the one that the writer saw. A [`State`] joins the two for one run.
//!
//! This crate serves ekstep's own front ends and is not a stable interface.

mod error;
mod memory;
mod snapshot;
mod sqlite;
mod state;
mod store;

pub use error::Error;
pub use memory::Memory;
pub use snapshot::{Edit, Identity, Instance, Phase, Settings, Snapshot, Version};
pub use sqlite::{Durability, Sqlite};
pub use state::State;
pub use store::{Lease, Store};
