//! The rules of a role's props that the schema cannot express.

use ekstep_protocol::pointer;
use ekstep_resource::aws::arn;
use ekstep_resource::aws::policy::{self, Holder};
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::{check_namespace, is_dns_label};

use super::model::Props;
use crate::iam;
use crate::model::check_plain_tags;

/// All the inline policies of a role count together.
pub(super) const LARGEST_INLINE: usize = 10_240;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    if let Some(name) = &props.name {
        iam::check_name(name, 64, "/name", problems);
    }
    if let Some(path) = &props.path {
        iam::check_path(path, problems);
    }
    check_plain_tags(&props.tags, problems);
    check_trust(props, problems);
    for (index, arn) in props.managed_policy_arns.iter().enumerate() {
        check_policy_arn(arn, &format!("/managedPolicyArns/{index}"), problems);
    }
    if let Some(arn) = &props.permissions_boundary {
        check_policy_arn(arn, "/permissionsBoundary", problems);
    }
    for (name, document) in &props.inline_policies {
        let path = pointer::child("/inlinePolicies", name);
        iam::check_name(name, 128, &path, problems);
        policy::check(document, Holder::Identity, &path, problems);
    }
    let size = props.inline_policies.values().map(policy::size).sum();
    policy::check_size(size, LARGEST_INLINE, "/inlinePolicies", problems);
}

fn check_trust(props: &Props, problems: &mut Problems) {
    let is_open = ["/trustPolicy", "/serviceAccount"].iter().any(|path| !problems.can_judge(path));
    let has_trust =
        props.preset.is_some() || props.trust_policy.is_some() || props.service_account.is_some();
    problems.require(
        has_trust || is_open,
        "/preset",
        "give this, `trustPolicy` or `serviceAccount`",
    );
    if let Some(document) = &props.trust_policy {
        policy::check(document, Holder::Trust, "/trustPolicy", problems);
    }
    let Some(account) = &props.service_account else { return };
    let message = "expected the ARN of an OpenID Connect provider";
    problems.require(account.issuer().is_some(), "/serviceAccount/providerArn", message);
    check_namespace(&account.namespace, "/serviceAccount/namespace", problems);
    let is_name = account.name.replace('*', "x").split('.').all(is_dns_label);
    let message = "a name takes lower-case letters, digits, inner `-` and `.`, and `*`";
    problems.require(is_name, "/serviceAccount/name", message);
}

fn check_policy_arn(text: &str, path: &str, problems: &mut Problems) {
    let is_policy = arn::parse(text)
        .is_some_and(|it| it.service == "iam" && it.resource.starts_with("policy/"));
    problems.require(
        is_policy,
        path,
        "expected an ARN such as arn:aws:iam::aws:policy/ReadOnlyAccess",
    );
}
