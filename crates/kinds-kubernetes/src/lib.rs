//! The kinds inside a cluster.
//!
//! Each kind says which objects it wants, and whether it owns, patches, reads or deletes each.
//! [`apply`] finds those objects, compares them, and converges on them with server-side apply.
//!
//! [`set`] does the same for any number of objects, without holding them all in memory.
//!
//! A kind's folder has `model.rs` for its props and attributes, and `mod.rs` for its rules.

mod apply;
mod attributes;
mod aws_auth;
mod cluster;
mod kube_proxy;
mod manifest;
mod object;
mod props;
mod secret;
mod service;
mod set;
mod vpc_cni;

use ekstep_resource::kind::{Declared, resource};

use self::apply::ServerSideApply;

/// The kinds of this family.
pub const KINDS: &[Declared] = &[
    resource::<ServerSideApply<aws_auth::AwsAuth>>(),
    resource::<ServerSideApply<kube_proxy::KubeProxy>>(),
    resource::<set::Manifests>(),
    resource::<ServerSideApply<object::Object>>(),
    resource::<ServerSideApply<secret::Secret>>(),
    resource::<ServerSideApply<service::Service>>(),
    resource::<ServerSideApply<vpc_cni::VpcCni>>(),
];
