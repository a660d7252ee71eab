//! The kinds of the EKS API.
//!
//! They converge in one way: an object has a status, and changes through long updates that have ids.
//! [`target::Target`] has those steps, and each kind's `reconcile.rs` puts them in order.

mod access_entry;
mod addon;
mod capability;
mod cluster;
mod collection;
mod create;
mod delete;
mod fargate;
mod find;
mod foundations;
mod identity_provider;
mod issues;
mod nodegroup;
mod object;
mod parent;
mod pod_identity;
mod target;
mod uncarried;
mod update;

use ekstep_resource::call::MINUTE_MS;
use ekstep_resource::kind::{Declared, resource};

use self::collection::{Collection, EksKind};

/// The kinds of this family.
pub const KINDS: &[Declared] = &[
    resource::<access_entry::AccessEntry>(),
    resource::<addon::Addon>(),
    resource::<capability::Capability>(),
    resource::<cluster::Cluster>(),
    resource::<fargate::FargateProfile>(),
    resource::<identity_provider::IdentityProviderConfig>(),
    resource::<nodegroup::Nodegroup>(),
    resource::<pod_identity::PodIdentityAssociation>(),
];

/// What a cluster holds.
const CONTENTS: [Collection; 7] = [
    access_entry::AccessEntry::COLLECTION,
    addon::Addon::COLLECTION,
    capability::Capability::COLLECTION,
    fargate::FargateProfile::COLLECTION,
    identity_provider::IdentityProviderConfig::COLLECTION,
    nodegroup::Nodegroup::COLLECTION,
    pod_identity::PodIdentityAssociation::COLLECTION,
];
