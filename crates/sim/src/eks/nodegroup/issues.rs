//! The ways in which a node group fails, as EKS reports them.

use super::Nodegroup;
use crate::eks::shapes::Issue;
use crate::ids;

/// Keeps an issue short however large the group is.
const INSTANCES_MAX: u32 = 10;

pub(super) fn nodes_never_joined(group: &Nodegroup) -> Issue {
    let count = group.config.scaling.desired.clamp(1, INSTANCES_MAX);
    let instance = |index| ids::ec2("i", group.seed << 8 | u64::from(index));
    let message = "Instances failed to join the kubernetes cluster";
    Issue::new("NodeCreationFailure", message, (0..count).map(instance).collect())
}

/// Unlike the other issues, this one names a Kubernetes node and not an instance.
pub(super) fn pods_not_evicted(group: &Nodegroup) -> Issue {
    let node = format!("ip-10-0-{}-{}.ec2.internal", group.seed / 200 % 256, group.seed % 200 + 10);
    let message = format!(
        "Reached max retries while trying to evict pods from nodes in node group {}",
        group.name
    );
    Issue::new("PodEvictionFailure", &message, vec![node])
}

pub(super) fn undeletable(group: &Nodegroup) -> Issue {
    let message = "DependencyViolation - resource has a dependent object";
    Issue::new("Ec2SecurityGroupDeletionFailure", message, vec![group.security_group()])
}

pub(super) fn degraded(group: &Nodegroup, code: &str) -> Issue {
    let message = match code {
        "AsgInstanceLaunchFailures" => "The Auto Scaling group could not launch instances.",
        "InsufficientFreeAddresses" => "A subnet has too few free addresses for new nodes.",
        "AccessDenied" => "The nodes are not authorized to reach the cluster.",
        _ => "The node group needs attention.",
    };
    Issue::new(code, message, vec![group.auto_scaling_group()])
}
