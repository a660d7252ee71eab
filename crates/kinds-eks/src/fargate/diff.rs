//! A profile's own differences, all of which take a new profile.

use ekstep_resource::diff::{Diff, same_set};
use ekstep_resource::kind::Input;

use super::{FargateProfile, check};

pub(super) fn diff(input: &Input<FargateProfile>, diff: &mut Diff) {
    let props = &input.props;
    let excess = check::over_quota(&props.selectors);
    let Some(observed) = &input.attributes else {
        return excess.into_iter().for_each(|excess| diff.warn(excess));
    };
    diff.replace(
        "/podExecutionRoleArn",
        &observed.pod_execution_role_arn,
        &props.pod_execution_role_arn,
    );
    if !same_set(&observed.selectors, &props.selectors) {
        diff.replace("/selectors", &observed.selectors, &props.selectors);
        excess.into_iter().for_each(|excess| diff.warn(excess));
    }
    // Omitted subnets read back as the cluster's, so they differ only if they were once declared.
    let declared = !props.subnets.is_empty()
        || input.previous_props.as_ref().is_some_and(|old| !old.subnets.is_empty());
    if declared && !same_set(&observed.subnets, &props.subnets) {
        diff.replace("/subnets", &observed.subnets, &props.subnets);
    }
    let mut namespaces: Vec<_> = observed.selectors.iter().map(|s| s.namespace.as_str()).collect();
    namespaces.dedup();
    diff.removal = Some(format!("its pods in {} are stopped at once", namespaces.join(", ")));
}
