//! Bringing a capability to its props.

use ekstep_resource::context::Context;
use ekstep_resource::error::Result;
use serde_json::json;

use super::model::RETAIN;
use super::{Capability, diff};
use crate::object::{Object, Status};
use crate::target::Target;
use crate::update::UpdateCall;

const UPDATE: UpdateCall =
    UpdateCall { action: "UpdateCapability", segment: "", doing: "updating" };

pub(super) async fn reconcile(
    cx: &Context<'_, Capability>,
    seen: Option<Object<Capability>>,
) -> Result<Object<Capability>> {
    let props = &cx.input.props;
    let target = Target::new(cx);
    let request = json!({
        "type": props.capability_type,
        "roleArn": props.role_arn,
        "configuration": props.configuration,
        "deletePropagationPolicy": props.delete_propagation_policy.as_deref().unwrap_or(RETAIN),
    });
    let capability = target.ensure(seen, &request, &props.tags).await?;
    target.require_alive(&capability)?;
    // An old complaint must not block the change that may cure it.
    let was_degraded = !target.created.get() && *capability.status() == Status::Degraded;
    let capability = target.take_over(capability, &props.tags).await?;
    let capability =
        target.converge(capability, &UPDATE, &|now, _| diff::request(cx.input, now)).await?;
    target.require_healthy(&capability, was_degraded)?;
    Ok(capability)
}
