//! Bringing an access entry to its props.

use ekstep_resource::context::Context;
use ekstep_resource::error::Result;
use serde_json::json;

use super::{AccessEntry, diff};
use crate::object::Object;
use crate::target::Target;

pub(super) async fn reconcile(
    cx: &Context<'_, AccessEntry>,
    seen: Option<Object<AccessEntry>>,
) -> Result<Object<AccessEntry>> {
    let props = &cx.input.props;
    let target = Target::new(cx);
    // CreateAccessEntry takes no policies, so they follow as an update.
    let request = json!({
        "type": props.entry_type,
        "kubernetesGroups": props.kubernetes_groups,
        "username": props.username,
    });
    let entry = target.ensure(seen, &request, &props.tags).await?;
    let entry = target.take_over(entry, &props.tags).await?;
    let needed = |entry: &Object<_>| diff::requests(props, entry);
    target.converge_at_once(entry, "updating", &needed).await
}
