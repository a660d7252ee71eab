//! The kinds under a cluster. Most are several AWS objects under one name.
//!
//! Each kind observes, and then says in a pure function which steps lead from there to its props,
//! or to nothing. `diff` shows those steps, and `reconcile` and `delete` take them and look again
//! until none is left. So a plan and an apply cannot disagree, and a crash loses nothing.
//!
//! Every kind's folder has these files, and further ones for its larger topics:
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | What is fixed for the kind, its facts and its permissions |
//! | `model.rs` | Its props and attributes |
//! | `check.rs` | The rules of its props that the schema cannot express |
//! | `observe.rs` | One look at the cloud, and the attributes that follow from it |
//! | `converge.rs` | Its planner |

mod bootstrap;
mod bucket;
mod drive;
mod ec2;
mod iam;
mod instance;
mod interruption_queue;
mod key;
mod launch_template;
mod load_balancer;
mod log_group;
mod managed_policy;
mod model;
mod network;
mod oidc_provider;
mod permissions;
mod plan;
mod planned;
mod reply;
mod role;
mod scaling_group;
mod security_groups;
mod tagging;
mod values;
mod writes;

use ekstep_resource::kind::{Declared, resource};

use self::planned::ByPlan;

/// The kinds of this family.
pub const KINDS: &[Declared] = &[
    resource::<ByPlan<bootstrap::BootstrapData>>(),
    resource::<ByPlan<bucket::Bucket>>(),
    resource::<ByPlan<instance::Instance>>(),
    resource::<ByPlan<interruption_queue::InterruptionQueue>>(),
    resource::<ByPlan<key::Key>>(),
    resource::<ByPlan<launch_template::LaunchTemplate>>(),
    resource::<ByPlan<load_balancer::LoadBalancer>>(),
    resource::<ByPlan<log_group::LogGroup>>(),
    resource::<ByPlan<managed_policy::ManagedPolicy>>(),
    resource::<ByPlan<network::Network>>(),
    resource::<ByPlan<oidc_provider::OidcProvider>>(),
    resource::<ByPlan<role::Role>>(),
    resource::<ByPlan<scaling_group::ScalingGroup>>(),
    resource::<ByPlan<security_groups::SecurityGroups>>(),
];
