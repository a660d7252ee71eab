//! Runs an ekstep component: the component decides, and this library signs, sends and keeps time.
//!
//! Load a [`Component`], give it a [`Transport`] and a [`Clock`] in a [`Host`], and call that.
//! `examples/embed.rs` is a whole engine in twenty lines. Nothing here knows any resource kind.

mod action;
mod aws;
mod cache;
mod call;
mod clock;
mod component;
mod error;
mod fence;
mod grants;
mod guests;
mod host;
mod instance;
mod journal;
mod kubernetes;
mod limiter;
mod pool;
mod runtime;
mod shared_reads;
mod silence;
mod trace;
mod transport;
#[doc(hidden)]
pub mod typed;
mod vault;
mod wasm;
mod watchdog;

pub use aws::Aws;
pub use call::Verb;
pub use clock::{Clock, RealClock, VirtualClock};
pub use component::{Component, Limits};
pub use ekstep_protocol::Code;
pub use error::Error;
pub use futures_util::future::BoxFuture;
pub use grants::Grants;
pub use host::Host;
pub use instance::wit::{Level, Note, Request, Response, Subject, TransportError};
pub use journal::{Difference, Divergence, Journal, Replay, Replayer, Scrubbed, Span};
pub use kubernetes::Kubernetes;
pub use transport::{Reply, Transport};
