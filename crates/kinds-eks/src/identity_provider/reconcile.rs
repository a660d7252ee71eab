//! Bringing a config to its props. Only its tags can change in place.

use ekstep_resource::context::Context;
use ekstep_resource::error::Result;
use serde_json::json;

use super::IdentityProviderConfig;
use crate::object::Object;
use crate::target::Target;

pub(super) async fn reconcile(
    cx: &Context<'_, IdentityProviderConfig>,
    seen: Option<Object<IdentityProviderConfig>>,
) -> Result<Object<IdentityProviderConfig>> {
    let props = &cx.input.props;
    let target = Target::new(cx);
    let config = target.ensure(seen, &json!({ "oidc": props.oidc }), &props.tags).await?;
    target.take_over(config, &props.tags).await
}
