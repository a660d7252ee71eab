//! The JSON of every call in `wit/provider.wit`, as one Rust type that both sides use.
//!
//! Three rules keep the components and hosts of different releases working together:
//!
//! - A released member keeps its name and its meaning.
//! - A reader ignores members that it does not know, and a new member has a default.
//! - What decides whether something is deleted has no default. A result that lacks its `action` or
//!   its `state`, or that gives one unknown here, is an error.
//!
//! Props and attributes stay [`serde_json::Value`]s here, because their shape depends on the kind.
//! The manifest holds their schemas.
//!
//! The JSON is a stable interface. Of the Rust names, only [`Code`] is.

mod diff;
mod facts;
mod failure;
mod input;
pub mod kubectl;
mod manifest;
pub mod pointer;
pub mod presigned;
mod reading;
mod value;
pub mod yaml;

pub use diff::{Action, Change, Diff, Forecast, Parent, Permission};
pub use facts::{Claim, Facts, Health, ObjectId, Owner};
pub use failure::{Code, Details, Problem};
pub use input::{Input, Options, Predecessor, StackStage, Upstream};
pub use manifest::{Actions, FailureInfo, Feature, Kind, Manifest, schemas};
pub use reading::{Export, Presence, Reading};
pub use value::{Members, SEALED, has_unknown, is_unknown, pattern_of, unknown, unknown_like};
