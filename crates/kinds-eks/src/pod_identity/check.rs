//! What EKS would refuse in a pod identity association.

use ekstep_resource::aws::arn;
use ekstep_resource::aws::policy::{self, Holder};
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
    if let Some(document) = &props.policy {
        policy::check(document, Holder::Identity, "/policy", problems);
        let has_no_tags = props.disable_session_tags == Some(true);
        problems.require(has_no_tags, "/disableSessionTags", "a `policy` needs this to be true");
    }
    if let Some(identity) = props.workload_identity_config.as_ref().filter(|it| it.is_enabled()) {
        let path = "/workloadIdentityConfig";
        let is_complete = identity.template_arn.is_some() && identity.provider_arn.is_some();
        problems.require(is_complete, path, "give templateArn and providerArn");
        problems.require(props.target_role_arn.is_none(), path, "this rules out targetRoleArn");
    }
    tags::check(&props.tags, problems);
}
