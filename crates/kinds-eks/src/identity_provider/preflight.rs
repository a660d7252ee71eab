//! What only the cloud can tell about a config: whether its cluster can take it.

use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;

use super::IdentityProviderConfig;
use crate::parent::Parent;

pub(super) async fn preflight(call: &Call, input: &Input<IdentityProviderConfig>) -> Result<()> {
    Parent::find(call, &input.json).await.map(drop)
}
