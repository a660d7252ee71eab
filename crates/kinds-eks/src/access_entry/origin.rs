//! The entries that EKS makes by itself: for a cluster's creator, and for each role that it uses.
//! They have no tags, and EKS does not remove them again.

use ekstep_machine::Io;
use ekstep_resource::Verb;
use ekstep_resource::aws::unless_forbidden;
use ekstep_resource::context::Context;
use ekstep_resource::error::Result;
use ekstep_resource::tags::Tags;

use super::AccessEntry;
use super::model::Attributes;
use crate::fargate::FargateProfile;
use crate::nodegroup::Nodegroup;
use crate::{capability, cluster, find};

/// EKS makes the creator's entry while it makes the cluster, which takes no longer than this.
const CREATION_SECONDS: f64 = 15.0 * 60.0;

/// Something for whose role EKS makes an entry.
pub(super) struct User {
    title: String,
    tags: Tags,
}

/// Adds to an entry who uses it, and whether EKS has made it for this stack.
pub(super) async fn observe(cx: &Context<'_, AccessEntry>, entry: &mut Attributes) -> Result<()> {
    let is_unclaimed = entry.tags.is_empty() && cx.call.may_take_over();
    let is_for_nodes = entry.entry_type() != "STANDARD" && cx.call.verb == Verb::Read;
    if !is_unclaimed && !is_for_nodes {
        return Ok(());
    }
    let Some(cluster) = cluster::describe(cx.io, &entry.cluster_name).await? else { return Ok(()) };
    let users = unless_forbidden(users(cx.io, &cluster, entry).await)?.unwrap_or_default();
    let is_of_this_stack = |tags: &Tags| cx.call.owner().sibling(tags).is_some();
    entry.is_made_for_us = is_unclaimed
        && if users.is_empty() {
            is_of_this_stack(&cluster.tags) && is_the_creators(entry, &cluster)
        } else {
            users.iter().all(|user| is_of_this_stack(&user.tags))
        };
    entry.users = users.into_iter().map(|user| user.title).collect();
    Ok(())
}

fn is_the_creators(entry: &Attributes, cluster: &cluster::Attributes) -> bool {
    let age = entry.created_at.zip(cluster.created_at).map(|(entry, cluster)| entry - cluster);
    let mut policies = entry.access_policies.iter();
    age.is_some_and(|seconds| seconds < CREATION_SECONDS)
        && policies.any(|policy| policy.policy_arn.ends_with("/AmazonEKSClusterAdminPolicy"))
}

pub(super) async fn users(
    io: &Io,
    cluster: &cluster::Attributes,
    entry: &Attributes,
) -> Result<Vec<User>> {
    let (name, role) = (&cluster.name, &entry.principal_arn);
    let mut users = Vec::new();
    let mut add = |its_role: &String, title: String, tags: Tags| {
        users.extend((its_role == role).then_some(User { title, tags }));
    };
    match entry.entry_type() {
        "STANDARD" if !role.contains(":role/") => {}
        "STANDARD" => {
            for it in capability::all_in(io, name).await? {
                add(&it.role_arn, format!("the capability {}", it.capability_name), it.tags);
            }
        }
        "FARGATE_LINUX" => {
            for it in find::members::<FargateProfile>(io, name).await? {
                let title = format!("the Fargate profile {}", it.fargate_profile_name);
                add(&it.pod_execution_role_arn, title, it.tags);
            }
        }
        _ => {
            for it in find::members::<Nodegroup>(io, name).await? {
                add(&it.node_role, format!("the node group {}", it.nodegroup_name), it.tags);
            }
            if let Some(auto_mode_role) = cluster.auto_mode_role() {
                add(auto_mode_role, "Auto Mode".into(), cluster.tags.clone());
            }
        }
    }
    Ok(users)
}
