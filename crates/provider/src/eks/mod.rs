//! The EKS kinds, and the lifecycle that they share.

mod collection;
mod create;
mod delete;
mod fargate;
mod nodegroup;
mod object;
mod parent;
mod rules;
mod target;
mod update;

pub(crate) use fargate::FargateProfile;
pub(crate) use nodegroup::Nodegroup;

const MINUTE_MS: u64 = 60_000;
