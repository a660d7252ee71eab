//! What EKS would refuse in a pod identity association.

use ekstep_resource::aws::arn;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::{check_name, check_namespace, is_dns_label};
use ekstep_resource::tags;

use super::model::Props;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    check_name(&props.cluster_name, 100, "/clusterName", problems);
    check_namespace(&props.namespace, "/namespace", problems);
    let is_name =
        props.service_account.len() <= 253 && props.service_account.split('.').all(is_dns_label);
    problems.require(
        is_name,
        "/serviceAccount",
        "a name takes lower-case letters, digits, and inner `-` and `.`",
    );
    arn::check_role(&props.role_arn, "/roleArn", problems);
    if let Some(role) = &props.target_role_arn {
        arn::check_role(role, "/targetRoleArn", problems);
    }
    tags::check(&props.tags, problems);
}
