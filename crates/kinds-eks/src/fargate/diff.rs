//! A profile's own differences, all of which take a new profile.

use ekstep_resource::diff::{Diff, same_set};
use ekstep_resource::input::Input;

use super::model::Attributes;
use super::{FargateProfile, check};

pub(super) fn diff(input: &Input<FargateProfile>, diff: &mut Diff) {
    let props = &input.props;
    let has_selectors = |profile: &Attributes| same_set(&profile.selectors, &props.selectors);
    if !input.attributes.as_ref().is_some_and(has_selectors)
        && let Some(excess) = check::over_quota(&props.selectors)
    {
        diff.warn(excess);
    }
    let Some(observed) = &input.attributes else { return };
    diff.replace(
        "/podExecutionRoleArn",
        &observed.pod_execution_role_arn,
        &props.pod_execution_role_arn,
    );
    if !has_selectors(observed) {
        diff.replace("/selectors", &observed.selectors, &props.selectors);
    }
    // Omitted subnets read back as the cluster's, so they differ only if they were once declared.
    let declared = !props.subnets.is_empty()
        || input.previous_props.as_ref().is_some_and(|old| !old.subnets.is_empty());
    if declared && !same_set(&observed.subnets, &props.subnets) {
        diff.replace("/subnets", &observed.subnets, &props.subnets);
    }
}
