//! What a stack has made, and the stores that keep that record. `docs/state.md` describes both.
//!
//! A [`Snapshot`] is the record at one moment. A [`Store`] loads it, and gives one [`Run`] at a time
//! the [`Lease`] to commit [`Edit`]s to it. A [`State`] joins the three for one run. A [`Location`]
//! is what a user names, and its [`Storage`] has a store for each stack and stage.
//!
//! This crate serves ekstep's own front ends and is not a stable interface.

mod attributes;
mod error;
mod kubernetes;
mod location;
mod memory;
mod retry;
mod run;
mod s3;
mod shared;
mod shelf;
mod snapshot;
mod sqlite;
mod state;
mod storage;
mod store;
mod timer;

pub use attributes::Attributes;
pub use error::Error;
pub use kubernetes::SECRET_TYPE;
pub use location::{Bucket, Location, Namespace};
pub use memory::Memory;
pub use run::{PastRun, Run, Term};
pub use shared::LEASE_MS;
pub use snapshot::{
    Edit, Identity, Instance, Move, Phase, Released, Settings, Snapshot, Upgrade, Version,
};
pub use sqlite::{Durability, Sqlite};
pub use state::{State, Waiting};
pub use storage::{Layout, StateName, Storage};
pub use store::{Lease, Store};
pub use timer::{RealTimer, Timer};
