//! Bringing an add-on to its props.

use ekstep_machine::Pace;
use ekstep_resource::call::Call;
use ekstep_resource::document;
use ekstep_resource::error::Result;
use ekstep_resource::kind::Input;
use serde_json::{Value, json};

use super::diff::AddonDelta;
use super::versions::{self, Offer, numbers};
use super::{ADDONS, Addon};
use crate::MINUTE_MS;
use crate::object::Object;
use crate::parent::Parent;
use crate::target::{LAG_MS, Seen, Target};
use crate::update::UpdateCall;

const UPDATE: UpdateCall =
    UpdateCall { action: "UpdateAddon", segment: "update", doing: "updating" };
/// Long enough for nodes that are being created at the same time to join.
const RECOVERY_MS: u64 = 10 * MINUTE_MS;

pub(super) async fn reconcile(call: &Call, mut input: Input<Addon>) -> Result<Value> {
    let target = Target::in_place(&ADDONS, call, &input.json)?;
    if input.props.addon_version.as_deref().is_some_and(versions::is_alias) {
        let installed = target.describe().await?.map(|addon| addon.attributes).unwrap_or_default();
        let version = versions::resolve(call, &input, installed["addonVersion"].as_str()).await?;
        input.props.addon_version = version.and_then(|it| it.as_str().map(String::from));
    }

    let addon = target.ensure(&create_request(&input), &input.props.tags).await?;
    if target.created.get() || addon.status == "DELETE_FAILED" {
        target.require_alive(&addon)?;
    }
    let mut addon = target.take_over(addon, &mut input).await?;

    // A failed create is cured by an update. Deleting instead could take a running CNI with it.
    let (props, previous_props) = (&input.props, input.previous_props.as_ref());
    let mode = if call.options.creating || addon.status == "CREATE_FAILED" {
        &props.resolve_conflicts_on_create
    } else {
        &props.resolve_conflicts_on_update
    };
    for version in waypoints(call, &input, &addon).await? {
        let hop = |addon: &Object, _| {
            let behind = addon.attributes["addonVersion"]
                .as_str()
                .is_some_and(|it| numbers(it) < numbers(&version));
            let role = &addon.attributes["serviceAccountRoleArn"];
            let body = json!({ "addonVersion": version, "serviceAccountRoleArn": role, "resolveConflicts": mode });
            Ok(behind.then(|| ekstep_resource::aws::rest::compact(body)))
        };
        addon = target.converge(addon, &UPDATE, &hop).await?;
    }
    let update = |addon: &Object, _| {
        let observed = addon.typed()?;
        let delta = AddonDelta::new(props, previous_props, &observed);
        Ok((!delta.is_empty() || addon.has_failed()).then(|| delta.request(mode.as_ref())))
    };
    addon = target.converge(addon, &UPDATE, &update).await?;

    let accepted = props.accept_degraded == Some(true);
    if addon.status == "DEGRADED" && !accepted {
        target.progress("waiting for a recovery of the DEGRADED");
        let (pace, recovered) =
            (Pace::polling(&call.io, RECOVERY_MS.min(call.timeout_ms)), |it: &Object| {
                it.status == "ACTIVE"
            });
        addon = match target.watch(addon, pace, LAG_MS, &recovered).await? {
            Seen::Reached(addon) | Seen::OutOfTime(addon) => target.rest(addon).await?,
            Seen::Gone => return Err(target.vanished()),
        };
    }
    target.require_healthy(&addon, accepted)?;
    Ok(addon.attributes)
}

fn create_request(input: &Input<Addon>) -> Value {
    let props = &input.props;
    let values =
        props.configuration_values.as_ref().and_then(|values| document::parse(values).ok());
    json!({
        "addonVersion": props.addon_version,
        "configurationValues": values.map(|values| values.to_string()),
        "serviceAccountRoleArn": props.service_account_role_arn,
        "podIdentityAssociations": props.pod_identity_associations,
        "namespaceConfig": props.namespace_config,
        "resolveConflicts": props.resolve_conflicts_on_create,
    })
}

/// vpc-cni must go through each of its own minors. These are the newest builds of those between.
async fn waypoints(call: &Call, input: &Input<Addon>, addon: &Object) -> Result<Vec<String>> {
    let minor = |version: &str| numbers(version).get(1).copied();
    let from = addon.attributes["addonVersion"].as_str().and_then(minor);
    let (Some(from), Some(to)) = (from, input.props.addon_version.as_deref().and_then(minor))
    else {
        return Ok(Vec::new());
    };
    if input.props.addon_name != "vpc-cni" || to.saturating_sub(from) < 2 {
        return Ok(Vec::new());
    }
    let Some(cluster) = Parent::find(call, &input.json).await?.version() else {
        return Ok(Vec::new());
    };
    let mut between = Offer::fetch(call, "vpc-cni", cluster)
        .await?
        .map(|offer| offer.versions)
        .unwrap_or_default();
    between.retain(|version| minor(version).is_some_and(|it| from < it && it < to));
    between.reverse();
    between.dedup_by_key(|version| minor(version));
    between.reverse();
    Ok(between)
}
