//! What only the cloud can tell about a profile's props.

use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::props::Problems;

use super::FargateProfile;
use super::check::over_quota;
use crate::parent::Parent;

pub(super) async fn preflight(call: &Call, input: &Input<FargateProfile>) -> Result<()> {
    let mut problems = Problems::ignoring(input.json.unknown.clone());
    let cluster = Parent::find(call, &input.json).await?;
    cluster.check_role(&input.props.pod_execution_role_arn, "/podExecutionRoleArn", &mut problems);
    // A quota may have been raised, but deleting the only profile is no way to find out.
    let is_raised =
        input.replaces.as_ref().is_some_and(|old| over_quota(&old.attributes.selectors).is_some());
    if call.options.delete_first
        && !is_raised
        && let Some(excess) = over_quota(&input.props.selectors)
    {
        problems.add("/selectors", format!("{excess}; try it under another name first"));
    }
    problems.finish().map(drop)
}
