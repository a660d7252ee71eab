//! An access entry's differences, and the calls that mend them.

use ekstep_resource::aws::encode;
use ekstep_resource::aws::rest::{Rest, drop_nulls};
use ekstep_resource::diff::{Diff, same_set};
use ekstep_resource::input::Input;
use serde_json::json;

use super::AccessEntry;
use super::model::{Attributes, Props};
use crate::object::Object;

/// EKS gives the entries of nodes their groups itself.
fn groups_differ(props: &Props, observed: &Attributes) -> bool {
    props.entry_type() == "STANDARD"
        && !same_set(&observed.kubernetes_groups, &props.kubernetes_groups)
}

/// The policies that the entry has and the props do not name.
fn dropped_policies<'a>(props: &Props, observed: &'a Attributes) -> Vec<&'a str> {
    let arns = observed.access_policies.iter().map(|policy| policy.policy_arn.as_str());
    arns.filter(|arn| !props.access_policies.iter().any(|it| it.policy_arn == *arn)).collect()
}

pub(super) fn diff(input: &Input<AccessEntry>, diff: &mut Diff) {
    let (props, Some(observed)) = (&input.props, &input.attributes) else { return };
    diff.replace("/type", observed.entry_type(), props.entry_type());
    if groups_differ(props, observed) {
        diff.update("/kubernetesGroups", &observed.kubernetes_groups, &props.kubernetes_groups);
    }
    if props.username.is_some() {
        diff.update("/username", &observed.username, &props.username);
    }
    if !same_set(&observed.access_policies, &props.access_policies) {
        diff.update("/accessPolicies", &observed.access_policies, &props.access_policies);
    }
    for arn in dropped_policies(props, observed) {
        diff.disrupt(format!("the principal loses {}", arn.rsplit('/').next().unwrap_or_default()));
    }
}

/// New access is given before old is taken, so that a change never locks anyone out midway.
pub(super) fn requests(props: &Props, entry: &Object<AccessEntry>) -> Vec<Rest> {
    let (observed, path) = (&entry.attributes, entry.path());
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
        requests.push(Rest::eks("UpdateAccessEntry", "POST", path).body(&body));
    }
    for arn in dropped_policies(props, observed) {
        let path = format!("{policies}/{}", encode(arn));
        requests.push(Rest::eks("DisassociateAccessPolicy", "DELETE", path));
    }
    requests
}
