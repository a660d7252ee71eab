//! An access entry's differences, and the calls that mend them.

use ekstep_resource::aws::encode;
use ekstep_resource::aws::rest::{Rest, drop_nulls};
use ekstep_resource::diff::{Diff, same_set};
use serde_json::json;

use super::model::{Attributes, Policy, Props};

/// EKS gives the entries of nodes their groups itself.
fn groups_differ(props: &Props, observed: &Attributes) -> bool {
    props.entry_type() == "STANDARD"
        && !same_set(&observed.kubernetes_groups, &props.kubernetes_groups)
}

pub(super) fn diff(props: &Props, observed: &Attributes, diff: &mut Diff) {
    diff.replace("/type", observed.entry_type.as_deref().unwrap_or("STANDARD"), props.entry_type());
    if groups_differ(props, observed) {
        diff.update("/kubernetesGroups", &observed.kubernetes_groups, &props.kubernetes_groups);
    }
    if props.username.is_some() {
        diff.update("/username", &observed.username, &props.username);
    }
    if !same_set(&observed.access_policies, &props.access_policies) {
        diff.update("/accessPolicies", &observed.access_policies, &props.access_policies);
    }
    let is_kept =
        |old: &&Policy| props.access_policies.iter().any(|it| it.policy_arn == old.policy_arn);
    for policy in observed.access_policies.iter().filter(|old| !is_kept(old)) {
        diff.disrupt(format!(
            "the principal loses {}",
            policy.policy_arn.rsplit('/').next().unwrap_or_default()
        ));
    }
    diff.removal = Some("the principal loses its access to the cluster".into());
}

/// New access is given before old is taken, so that a change never locks anyone out midway.
pub(super) fn requests(props: &Props, observed: &Attributes, path: &str) -> Vec<Rest> {
    let policies = format!("{path}/access-policies");
    let mut requests = Vec::new();
    for policy in props.access_policies.iter().filter(|it| !observed.access_policies.contains(it)) {
        requests.push(
            Rest::eks("AssociateAccessPolicy", "POST", policies.clone()).body(&json!(policy)),
        );
    }
    if groups_differ(props, observed)
        || (props.username.is_some() && props.username != observed.username)
    {
        // Left out, the name may go back to its default.
        let username = props.username.as_ref().or(observed.username.as_ref());
        let mut body = json!({ "kubernetesGroups": props.kubernetes_groups, "username": username });
        drop_nulls(&mut body);
        requests.push(Rest::eks("UpdateAccessEntry", "POST", path.into()).body(&body));
    }
    for policy in observed
        .access_policies
        .iter()
        .filter(|old| !props.access_policies.iter().any(|it| it.policy_arn == old.policy_arn))
    {
        requests.push(Rest::eks(
            "DisassociateAccessPolicy",
            "DELETE",
            format!("{policies}/{}", encode(&policy.policy_arn)),
        ));
    }
    requests
}
