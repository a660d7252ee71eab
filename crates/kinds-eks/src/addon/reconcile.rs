//! Bringing an add-on to its props.

use ekstep_resource::aws::rest::compact;
use ekstep_resource::context::Context;
use ekstep_resource::error::Result;
use ekstep_resource::syntax::numbers;
use serde_json::{Value, json};

use super::Addon;
use super::diff::AddonDelta;
use super::model::{Attributes, Props};
use super::versions::Offer;
use crate::MINUTE_MS;
use crate::object::{Object, Status};
use crate::parent::Parent;
use crate::target::{LAG_MS, Seen, Target};
use crate::update::UpdateCall;

const UPDATE: UpdateCall =
    UpdateCall { action: "UpdateAddon", segment: "update", doing: "updating" };
/// Long enough for nodes that are being created at the same time to join.
const RECOVERY_MS: u64 = 10 * MINUTE_MS;

pub(super) async fn reconcile(
    cx: &Context<'_, Addon>,
    seen: Option<Object<Addon>>,
) -> Result<Object<Addon>> {
    let (props, previous_props) = (&cx.input.props, cx.input.previous_props.as_ref());
    let target = Target::new(cx);
    let addon = target.ensure(seen, &create_request(props), &props.tags).await?;
    if target.created.get() || *addon.status() == Status::DeleteFailed {
        target.require_alive(&addon)?;
    }
    let mut addon = target.take_over(addon, &props.tags).await?;

    // A failed create is cured by an update. Deleting instead could take a running CNI with it.
    let mode = if cx.call.options.creating || *addon.status() == Status::CreateFailed {
        &props.resolve_conflicts_on_create
    } else {
        &props.resolve_conflicts_on_update
    };
    let order = |addon: &Attributes, version: Option<&str>| {
        addon.addon_version.as_deref().map(numbers).cmp(&version.map(numbers))
    };
    let direction = order(&addon.attributes, props.addon_version.as_deref());
    for version in waypoints(cx, &addon.attributes).await? {
        let hop = |addon: &Attributes, _| {
            let body = json!({
                "addonVersion": version,
                "serviceAccountRoleArn": addon.service_account_role_arn,
                "resolveConflicts": mode,
            });
            (order(addon, Some(&version)) == direction).then(|| compact(body))
        };
        addon = target.converge(addon, &UPDATE, &hop).await?;
    }
    let update = |addon: &Attributes, _| {
        let delta = AddonDelta::new(props, previous_props, addon);
        (!delta.is_empty() || addon.status.has_failed()).then(|| delta.request(mode.as_ref()))
    };
    addon = target.converge(addon, &UPDATE, &update).await?;

    let accepts_degraded = props.accept_degraded == Some(true);
    if *addon.status() == Status::Degraded && !accepts_degraded {
        addon = await_recovery(&target, addon).await?;
    }
    target.require_healthy(&addon, accepts_degraded)?;
    Ok(addon)
}

async fn await_recovery(target: &Target<'_, Addon>, addon: Object<Addon>) -> Result<Object<Addon>> {
    target.progress("waiting for a recovery of the DEGRADED");
    let pace = target.cx.call.wait_at_most(RECOVERY_MS);
    match target.watch(addon, pace, LAG_MS, &|now| *now.status() == Status::Active).await? {
        Seen::Reached(addon) | Seen::OutOfTime(addon) => target.rest(addon).await,
        Seen::Gone => Err(target.vanished()),
    }
}

fn create_request(props: &Props) -> Value {
    json!({
        "addonVersion": props.addon_version,
        "configurationValues": props.configuration().map(|values| values.to_string()),
        "serviceAccountRoleArn": props.service_account_role_arn,
        "podIdentityAssociations": props.pod_identity_associations,
        "namespaceConfig": props.namespace_config,
        "resolveConflicts": props.resolve_conflicts_on_create,
    })
}

/// vpc-cni must go through each of its own minors, up or down. These are the newest builds of those
/// between, in the order that it passes them.
async fn waypoints(cx: &Context<'_, Addon>, addon: &Attributes) -> Result<Vec<String>> {
    let input = cx.input;
    let minor = |version: &str| numbers(version).get(1).copied();
    let from = addon.addon_version.as_deref().and_then(minor);
    let (Some(from), Some(to)) = (from, input.props.addon_version.as_deref().and_then(minor))
    else {
        return Ok(Vec::new());
    };
    if input.props.addon_name != "vpc-cni" || to.abs_diff(from) < 2 {
        return Ok(Vec::new());
    }
    let Some(cluster) = Parent::find(cx.call, &input.json).await?.version else {
        return Ok(Vec::new());
    };
    let mut between = Offer::fetch(cx.io, "vpc-cni", cluster)
        .await?
        .map(|offer| offer.versions)
        .unwrap_or_default();
    between
        .retain(|version| minor(version).is_some_and(|it| from.min(to) < it && it < from.max(to)));
    between.reverse();
    between.dedup_by_key(|version| minor(version));
    if from < to {
        between.reverse();
    }
    Ok(between)
}
