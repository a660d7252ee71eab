//! What EKS would refuse in an identity provider config.

use ekstep_resource::props::Problems;
use ekstep_resource::syntax::{check_issuer, check_name};
use ekstep_resource::tags;

use super::model::Props;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    let oidc = &props.oidc;
    check_name(&props.cluster_name, 100, "/clusterName", problems);
    check_name(&oidc.identity_provider_config_name, 100, "/identityProviderConfigName", problems);
    check_issuer(&oidc.issuer_url, "/issuerUrl", problems);
    for (path, prefix) in
        [("/usernamePrefix", &oidc.username_prefix), ("/groupsPrefix", &oidc.groups_prefix)]
    {
        problems.require(
            prefix.as_deref() != Some("system:"),
            path,
            "Kubernetes reserves this prefix",
        );
    }
    tags::check(&props.tags, problems);
}
