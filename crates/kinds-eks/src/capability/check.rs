//! What EKS would refuse in a capability.

use ekstep_resource::aws::arn;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::{check_name, check_namespace};
use ekstep_resource::tags;

use super::model::{ARGO_CD, Props, argo_cd};

pub(super) fn check(props: &Props, problems: &mut Problems) {
    check_name(&props.cluster_name, 100, "/clusterName", problems);
    check_name(&props.capability_name, 100, "/capabilityName", problems);
    arn::check_role(&props.role_arn, "/roleArn", problems);
    tags::check(&props.tags, problems);
    let settings = argo_cd(&props.configuration);
    if problems.can_judge("/type") {
        let is_argo_cd = props.capability_type == ARGO_CD;
        let message = if is_argo_cd { "ARGOCD needs this" } else { "only ARGOCD takes this" };
        problems.require(settings.is_some() == is_argo_cd, "/configuration/argoCd", message);
    }
    let Some(settings) = settings else { return };
    if let Some(namespace) = &settings.namespace {
        check_namespace(namespace, "/configuration/argoCd/namespace", problems);
    }
    if let Some(access) = &settings.network_access {
        arn::check_ids(
            &access.vpce_ids,
            "vpce-",
            "/configuration/argoCd/networkAccess/vpceIds",
            problems,
        );
    }
}
