//! A Kubernetes cluster: its API, and the objects that it holds.

pub mod access;
mod api;
pub mod body;
mod connect;
mod discovery;
mod endpoint;
mod live;
mod readiness;
mod reference;
mod strategy;

pub use api::Api;
pub use connect::{connect, no_cluster};
pub use discovery::{Discovery, not_served};
pub use endpoint::{Endpoint, Terms};
pub use live::{APPLIED, Live, MODE};
pub use readiness::Unready;
pub use reference::{Reference, WellKnown, qualified_kind};

/// The same for every write and every version of ekstep, so that it never conflicts with itself.
const MANAGER: &str = "ekstep";

/// A cluster that has been reached.
#[derive(Clone)]
pub struct Cluster {
    /// How it was reached: `eks:NAME` or `context:NAME`.
    pub connection: String,
    /// The UID of its kube-system namespace, which is the same over every connection.
    pub id: String,
    /// The namespace that a kubeconfig's context names.
    pub namespace: Option<String>,
}

/// The name of the EKS cluster that a connection leads to, unless it goes through a kubeconfig.
pub fn eks_name(connection: &str) -> Option<&str> {
    connection.strip_prefix("eks:")
}
