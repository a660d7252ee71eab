//! What Karpenter's nodes need of AWS.

use crate::access;
use crate::config::Field;
use crate::roles::Role;
use crate::stack::{CLUSTER_NAME, Stack, props};

pub(crate) fn declare(stack: &mut Stack, root: &Field) {
    let karpenter = root.get("karpenter");
    if !karpenter.is_given() {
        return;
    }
    let reason =
        "ekstep installs no Helm chart, and the controller's policy depends on its version";
    karpenter.get("version").omit(reason);
    karpenter.get("createServiceAccount").omit_if_on(reason);

    let mut role = Role::preset("node");
    role.policies.push(stack.aws_policy("AmazonSSMManagedInstanceCore"));
    let role_arn = role.declare(stack, "KarpenterNode");
    let props =
        props! { "clusterName": CLUSTER_NAME, "principalArn": role_arn, "type": "EC2_LINUX" };
    stack.declare("KarpenterNodeAccess", access::ENTRY, props);
    if karpenter.get("withSpotInterruptionQueue").is_on() {
        let props = props! { "name": stack.cluster_name };
        stack.declare("Interruptions", "AWS.EKS.InterruptionQueue", props);
    }
}
