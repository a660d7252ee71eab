//! What only the cloud can tell about an association's props.

use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::props::Problems;

use super::PodIdentityAssociation;
use crate::parent::Parent;

pub(super) async fn preflight(call: &Call, input: &Input<PodIdentityAssociation>) -> Result<()> {
    let mut problems = Problems::ignoring(input.json.unknown.clone());
    let cluster = Parent::find(call, &input.json).await?;
    cluster.check_role(&input.props.role_arn, "/roleArn", &mut problems);
    problems.finish().map(drop)
}
