//! The EKS kinds, and the lifecycle that they share.

mod access_entry;
mod addon;
mod cluster;
mod collection;
mod create;
mod delete;
mod fargate;
mod find;
mod nodegroup;
mod object;
mod parent;
mod pod_identity;
mod target;
mod update;

use ekstep_resource::kind::{Declared, typed};

/// The kinds of this family.
pub const KINDS: &[Declared] = &[
    typed::<access_entry::AccessEntry>(),
    typed::<addon::Addon>(),
    typed::<cluster::Cluster>(),
    typed::<fargate::FargateProfile>(),
    typed::<nodegroup::Nodegroup>(),
    typed::<pod_identity::PodIdentityAssociation>(),
];

const MINUTE_MS: u64 = 60_000;
