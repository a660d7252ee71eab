//! What only the cloud can tell about an access entry: whether its cluster can take it.

use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::props::Problems;

use super::AccessEntry;
use crate::parent::Parent;

pub(super) async fn preflight(call: &Call, input: &Input<AccessEntry>) -> Result<()> {
    let mut problems = Problems::ignoring(input.json.unknown.clone());
    let cluster = Parent::find(call, &input.json).await?;
    cluster.require_access_entries("access entries need", &mut problems);
    if input.props.entry_type() != "STANDARD" {
        cluster.check_role(&input.props.principal_arn, "/principalArn", &mut problems);
    }
    problems.finish().map(drop)
}
