//! What every kind of resource shares: its lifecycle, props, diffs, and the codecs of AWS.
//!
//! [`Provider`] has the functions of `wit/provider.wit`. Nothing in this crate does I/O: operations
//! are [`Operation`]s that a host drives.

pub mod aws;
pub mod call;
pub mod context;
pub mod diff;
pub mod digest;
pub mod document;
pub mod error;
pub mod facts;
pub mod input;
pub mod json;
pub mod kind;
pub mod kubernetes;
pub mod lifecycle;
pub mod naming;
pub mod operation;
pub mod permissions;
pub mod place;
pub mod props;
pub mod provider;
pub mod resource;
pub mod roll;
pub mod sizing;
pub mod syntax;
pub mod tags;

pub use call::Subject;
pub use error::Failure;
pub use operation::{Operation, Verb};
pub use provider::Provider;

/// The kind that the manual walks through must compile.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/development.md")]
struct Manual;
