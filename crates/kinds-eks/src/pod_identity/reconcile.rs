//! Bringing an association to its props.

use ekstep_resource::aws::policy;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::context::Context;
use ekstep_resource::error::Result;
use serde_json::json;

use super::{PodIdentityAssociation, diff};
use crate::object::Object;
use crate::target::Target;

pub(super) async fn reconcile(
    cx: &Context<'_, PodIdentityAssociation>,
    seen: Option<Object<PodIdentityAssociation>>,
) -> Result<Object<PodIdentityAssociation>> {
    let props = &cx.input.props;
    let target = Target::new(cx);
    let request = json!({
        "roleArn": props.role_arn,
        "targetRoleArn": props.target_role_arn,
        "disableSessionTags": props.disable_session_tags,
        "policy": props.policy.as_ref().map(policy::text),
        "workloadIdentityConfig": props.workload_identity_config.as_ref().and_then(diff::if_enabled),
    });
    let association = target.ensure(seen, &request, &props.tags).await?;
    let association = target.take_over(association, &props.tags).await?;
    let needed = |association: &Object<PodIdentityAssociation>| {
        let update = Rest::eks("UpdatePodIdentityAssociation", "POST", association.path());
        let body = diff::request(cx.input, &association.attributes);
        Vec::from_iter(body.map(|body| update.body(&body)))
    };
    target.converge_at_once(association, "updating", &needed).await
}
