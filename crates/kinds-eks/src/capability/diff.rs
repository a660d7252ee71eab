//! A capability's differences, and the call that mends them.

use ekstep_resource::aws::rest::{compact, is_empty};
use ekstep_resource::diff::{Diff, same_set};
use ekstep_resource::input::Input;
use serde_json::{Value, json};

use super::Capability;
use super::model::{ArgoCd, Attributes, RETAIN, RoleMapping, argo_cd};

pub(super) fn diff(input: &Input<Capability>, diff: &mut Diff) {
    let (props, Some(observed)) = (&input.props, &input.attributes) else {
        // The cluster may have one of this type already, under another name.
        diff.may_conflict = true;
        return;
    };
    diff.replace("/type", &observed.capability_type, &props.capability_type);
    // For the same reason a successor cannot start beside it, whatever its name.
    diff.same_name |= observed.capability_type == props.capability_type
        && observed.cluster_name == props.cluster_name;
    diff.update("/roleArn", &observed.role_arn, &props.role_arn);
    if let Some(policy) = new_delete_policy(input, observed) {
        diff.update(
            "/deletePropagationPolicy",
            &observed.delete_propagation_policy.as_deref(),
            &Some(policy),
        );
    }
    let Some((from, to)) = argo_cd(&observed.configuration).zip(argo_cd(&props.configuration))
    else {
        return;
    };
    let at = |name: &str| format!("/configuration/argoCd/{name}");
    diff.replace(
        &at("awsIdc/idcInstanceArn"),
        &from.aws_idc.idc_instance_arn,
        &to.aws_idc.idc_instance_arn,
    );
    // What is left out of these is EKS's choice, which stays.
    for (name, from, to) in [
        ("awsIdc/idcRegion", &from.aws_idc.idc_region, &to.aws_idc.idc_region),
        ("endpointPrefix", &from.endpoint_prefix, &to.endpoint_prefix),
        ("namespace", &from.namespace, &to.namespace),
    ] {
        diff.replace(&at(name), &from.as_ref(), &to.as_ref().or(from.as_ref()));
    }
    if !except(from, to).is_empty() || !except(to, from).is_empty() {
        diff.update(&at("rbacRoleMappings"), &from.rbac_role_mappings, &to.rbac_role_mappings);
    }
    if let Some(endpoints) = new_endpoints(input, from, to) {
        diff.update(&at("networkAccess/vpceIds"), endpoints_of(from), endpoints);
        if endpoints.is_empty() {
            diff.warn("Argo CD's server will be open to the internet");
        }
    }
}

fn new_delete_policy<'a>(input: &'a Input<Capability>, observed: &Attributes) -> Option<&'a str> {
    let declared = input.props.delete_propagation_policy.as_deref();
    declared
        .filter(|policy| *policy != observed.delete_propagation_policy.as_deref().unwrap_or(RETAIN))
}

/// The identities that have a role in `all` and not in `others`.
fn except(all: &ArgoCd, others: &ArgoCd) -> Vec<RoleMapping> {
    let mut rest = all.rbac_role_mappings.clone();
    for mapping in &mut rest {
        let same_role = others.rbac_role_mappings.iter().filter(|it| it.role == mapping.role);
        let theirs: Vec<_> = same_role.flat_map(|it| &it.identities).collect();
        mapping.identities.retain(|identity| !theirs.contains(&identity));
    }
    rest.retain(|mapping| !mapping.identities.is_empty());
    rest
}

fn endpoints_of(settings: &ArgoCd) -> &[String] {
    settings.network_access.as_ref().map_or(&[], |access| &access.vpce_ids)
}

/// Endpoints that were never declared stay, because without any the server is public.
fn new_endpoints<'a>(
    input: &Input<Capability>,
    from: &ArgoCd,
    to: &'a ArgoCd,
) -> Option<&'a [String]> {
    let previous = input.previous_props.as_ref().and_then(|props| argo_cd(&props.configuration));
    let is_managed = previous.into_iter().chain([to]).any(|it| it.network_access.is_some());
    Some(endpoints_of(to)).filter(|wanted| is_managed && !same_set(endpoints_of(from), wanted))
}

/// The body of the call, if one is needed.
pub(super) fn request(input: &Input<Capability>, observed: &Attributes) -> Option<Value> {
    let props = &input.props;
    let both = argo_cd(&observed.configuration).zip(argo_cd(&props.configuration));
    let changes = both.map(|(from, to)| {
        compact(json!({
            "rbacRoleMappings": compact(json!({
                "addOrUpdateRoleMappings": except(to, from),
                "removeRoleMappings": except(from, to),
            })),
            "networkAccess": new_endpoints(input, from, to).map(|ids| json!({ "vpceIds": ids })),
        }))
    });
    let body = compact(json!({
        "roleArn": (observed.role_arn != props.role_arn).then_some(&props.role_arn),
        "configuration": compact(json!({ "argoCd": changes })),
        "deletePropagationPolicy": new_delete_policy(input, observed),
    }));
    (!is_empty(&body)).then_some(body)
}
