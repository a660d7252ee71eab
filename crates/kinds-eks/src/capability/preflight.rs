//! What only the cloud can tell about a capability: whether its cluster has room for it.

use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::input::Input;
use ekstep_resource::props::Problems;

use super::Capability;
use crate::find;
use crate::object::Status;
use crate::parent::Parent;

pub(super) async fn preflight(call: &Call, input: &Input<Capability>) -> Result<()> {
    let props = &input.props;
    let mut problems = Problems::ignoring(input.json.unknown.clone());
    let cluster = Parent::find(call, &input.json).await?;
    cluster.check_role(&props.role_arn, "/roleArn", &mut problems);
    cluster.require_access_entries("a capability needs", &mut problems);
    problems.finish()?;
    let Some(name) = cluster.lasting_name.filter(|_| input.attributes.is_none()) else {
        return Ok(());
    };
    let predecessor = input.replaces.as_ref().map(|old| &old.attributes.arn);
    let all = find::members::<Capability>(&call.io, &name).await?;
    let rival = all.iter().find(|other| {
        other.capability_type == props.capability_type
            && other.capability_name != props.capability_name
            && other.status != Status::Deleting
            && Some(&other.arn) != predecessor
    });
    let Some(rival) = rival else { return Ok(()) };
    let message = format!(
        "cluster {name} has the capability {} of type {} already, and takes one of each type",
        rival.capability_name, rival.capability_type
    );
    Err(Error::new(Code::Conflict, message)
        .hint("delete it in an earlier apply, or give its name and adopt it"))
}
