//! What only the cloud can tell about an access entry: whether its cluster takes entries at all.

use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::props::Problems;

use super::AccessEntry;
use crate::parent::Parent;

pub(super) async fn preflight(call: &Call, input: &Input<AccessEntry>) -> Result<()> {
    let mut problems = Problems::ignoring(input.json.unknown.clone());
    let cluster = Parent::find(call, &input.json).await?;
    if cluster.authentication_mode.as_deref() == Some("CONFIG_MAP") {
        let message = "this cluster's authenticationMode is CONFIG_MAP; \
                       access entries need API_AND_CONFIG_MAP or API";
        problems.add("/clusterName", message);
    }
    problems.finish().map(drop)
}
