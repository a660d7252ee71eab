//! What EKS would refuse in an add-on, as far as that shows offline.

use ekstep_resource::aws::arn;
use ekstep_resource::document;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::{check_name, check_namespace, numbers};
use ekstep_resource::tags;

use super::model::Props;
use super::versions;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    check_name(&props.cluster_name, 100, "/clusterName", problems);
    check_name(&props.addon_name, 100, "/addonName", problems);
    tags::check(&props.tags, problems);
    let is_version = |text: &String| {
        versions::is_alias(text) || (text.starts_with('v') && numbers(text).len() >= 3)
    };
    let message = "expected `default`, `latest` or a version such as v1.19.0-eksbuild.1";
    problems.require(props.addon_version.as_ref().is_none_or(is_version), "/addonVersion", message);
    if let Some(Err(message)) = props.configuration_values.as_ref().map(document::parse) {
        problems.add("/configurationValues", message);
    }
    if let Some(role) = &props.service_account_role_arn {
        arn::check_role(role, "/serviceAccountRoleArn", problems);
    }
    let associations = props.pod_identity_associations.as_deref().unwrap_or_default();
    for (index, association) in associations.iter().enumerate() {
        let path = format!("/podIdentityAssociations/{index}");
        arn::check_role(&association.role_arn, &format!("{path}/roleArn"), problems);
        let is_repeat = associations[..index]
            .iter()
            .any(|it| it.service_account == association.service_account);
        problems.require(
            !is_repeat,
            &format!("{path}/serviceAccount"),
            "a service account has one role",
        );
    }
    if let Some(namespace) = props.namespace_config.as_ref().and_then(|it| it.namespace.as_ref()) {
        check_namespace(namespace, "/namespaceConfig/namespace", problems);
    }
}
