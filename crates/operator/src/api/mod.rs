//! The objects of `ekstep.dev/v1alpha1`. Their doc comments are what `kubectl explain` shows.

#![expect(clippy::duplicated_attributes, reason = "several printer columns have the same type")]

mod account;
mod stack;
mod status;

use kube::CustomResourceExt;

pub use self::account::{Account, AccountSpec, ExistingStack};
pub use self::stack::{
    ApprovalPolicy, DeletionPolicy, DriftPolicy, Stack, StackSpec, ValuesKind, ValuesSource,
};
pub use self::status::{
    ApprovedRun, Attempt, FailedAttempt, LastApply, PendingPlan, Reason, StackStatus,
    StateReference, Truth,
};

/// This label says which deployment serves a stack.
pub const SHARD: &str = "ekstep.dev/shard";
/// Each new value of this annotation has the stack planned at once.
pub const REQUEST: &str = "ekstep.dev/request";
/// This keeps the object until its resources have been deleted.
pub const FINALIZER: &str = "ekstep.dev/destroy";

/// The definitions, as YAML.
pub fn definitions() -> Result<String, crate::Fatal> {
    let document = |definition| Ok(format!("---\n{}", serde_saphyr::to_string(&definition)?));
    [Account::crd(), Stack::crd()].into_iter().map(document).collect()
}
