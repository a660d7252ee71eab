//! A Kubernetes cluster: its API, and the objects that it holds.

mod api;
pub mod body;
mod live;
mod reference;

pub use api::{Api, Endpoint, not_served};
pub use live::{APPLIED, Live, MODE};
pub use reference::{Reference, WellKnown, qualified_kind};

/// A cluster that has been reached.
#[derive(Clone)]
pub struct Cluster {
    /// How it was reached: `eks:NAME` or `context:NAME`.
    pub connection: String,
    /// The UID of its kube-system namespace, which is the same over every connection.
    pub id: String,
}

/// The name of the EKS cluster that a connection leads to, unless it goes through a kubeconfig.
pub fn eks_name(connection: &str) -> Option<&str> {
    connection.strip_prefix("eks:")
}
