//! Bringing a profile to its props. Only its tags can change in place.

use ekstep_resource::context::Context;
use ekstep_resource::error::Result;
use serde_json::json;

use super::FargateProfile;
use crate::object::Object;
use crate::target::Target;

pub(super) async fn reconcile(
    cx: &Context<'_, FargateProfile>,
    seen: Option<Object<FargateProfile>>,
) -> Result<Object<FargateProfile>> {
    let props = &cx.input.props;
    let target = Target::new(cx);
    let request = json!({
        "podExecutionRoleArn": props.pod_execution_role_arn,
        "selectors": props.selectors,
        "subnets": props.subnets,
    });
    let profile = target.ensure(seen, &request, &props.tags).await?;
    target.require_alive(&profile)?;
    target.take_over(profile, &props.tags).await
}
