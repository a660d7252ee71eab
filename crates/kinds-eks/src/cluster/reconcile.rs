//! Bringing a cluster to its props.

use ekstep_resource::aws::rest::compact;
use ekstep_resource::context::Context;
use ekstep_resource::error::Result;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;
use serde_json::{Value, json};

use super::model::{Attributes, DEFAULT_ACCESS_MODE, Props};
use super::settings::{SettingsDelta, logging_request};
use super::{Cluster, diff, group_tags, insights, preflight, rollback};
use crate::find;
use crate::nodegroup::Nodegroup;
use crate::object::Object;
use crate::target::Target;
use crate::update::UpdateCall;

const CONFIG: UpdateCall =
    UpdateCall { action: "UpdateClusterConfig", segment: "update-config", doing: "configuring" };
const ENCRYPTION: UpdateCall = UpdateCall {
    action: "AssociateEncryptionConfig",
    segment: "encryption-config/associate",
    doing: "encrypting the secrets of",
};

pub(super) async fn reconcile(
    cx: &Context<'_, Cluster>,
    seen: Option<Object<Cluster>>,
) -> Result<Object<Cluster>> {
    let (props, previous_props) = (&cx.input.props, cx.input.previous_props.as_ref());
    if cx.call.options.rollback && seen.as_ref().is_some_and(|it| it.attributes.has_auto_mode()) {
        cx.call.allow_at_least(rollback::AUTO_MODE_MS);
    }
    let target = Target::new(cx);
    let cluster = target.ensure(seen, &create_request(props), &props.tags).await?;
    target.require_alive(&cluster)?;
    let cluster = target.take_over(cluster, &props.tags).await?;

    let group_tags = group_tags::converge(cx, &cluster.attributes).await?;

    let config =
        |cluster: &Attributes, _| SettingsDelta::new(props, previous_props, cluster).request();
    let cluster = target.converge(cluster, &CONFIG, &config).await?;

    let encryption = |cluster: &Attributes, _| {
        let is_missing =
            !props.encryption_config.is_empty() && cluster.encryption_config.is_empty();
        is_missing.then(|| json!({ "encryptionConfig": encryption_request(props) }))
    };
    let mut cluster = target.converge(cluster, &ENCRYPTION, &encryption).await?;

    if let (Some(from), Some(to)) = (cluster.attributes.minor(), props.minor()) {
        for minor in from.0..to.0 {
            cluster = change_version(&target, cluster, Minor(minor + 1)).await?;
        }
        // `take_over` has refused a rollback that lacks consent.
        if to < from && !diff::is_past_wave(cx.input, &cluster.attributes) {
            cluster = change_version(&target, cluster, to).await?;
        }
    }
    cluster.attributes.cluster_security_group_tags = group_tags;
    Ok(cluster)
}

/// Moves the control plane by one minor, unless a node group could not work with it then.
async fn change_version(
    target: &Target<'_, Cluster>,
    cluster: Object<Cluster>,
    next: Minor,
) -> Result<Object<Cluster>> {
    let (io, props) = (target.cx.io, &target.cx.input.props);
    let mut problems = Problems::default();
    let groups = find::members::<Nodegroup>(io, &cluster.attributes.name).await?;
    preflight::check_skew(groups.iter(), cluster.attributes.minor(), next, &mut problems);
    problems.finish()?;
    insights::require_passing(io, props, &cluster.attributes, next).await?;

    let direction = cluster.attributes.minor().cmp(&Some(next));
    let verb = if direction.is_gt() { "rolling back" } else { "upgrading" };
    let how = UpdateCall {
        action: "UpdateClusterVersion",
        segment: "updates",
        doing: &format!("{verb} to {next} the"),
    };
    let hop = |cluster: &Attributes, _| {
        let force = props.force_update.filter(|force| *force);
        let is_yet_to_move = direction.is_ne() && cluster.minor().cmp(&Some(next)) == direction;
        is_yet_to_move.then(|| compact(json!({ "version": next.to_string(), "force": force })))
    };
    target.converge(cluster, &how, &hop).await.map_err(insights::explain_block)
}

/// The Create request, without name, tags and token.
fn create_request(props: &Props) -> Value {
    let network = props.kubernetes_network_config.clone().unwrap_or_default();
    let creator_is_admin =
        props.access_config.as_ref().and_then(|it| it.bootstrap_cluster_creator_admin_permissions);
    let mut body = json!({
        "roleArn": props.role_arn,
        "version": props.version,
        "resourcesVpcConfig": props.resources_vpc_config,
        "kubernetesNetworkConfig": {
            "ipFamily": network.ip_family,
            "serviceIpv4Cidr": network.service_ipv4_cidr,
        },
        "logging": props.logging.as_ref().map(|logging| logging_request(&logging.enabled())),
        "encryptionConfig": encryption_request(props),
        "accessConfig": {
            "authenticationMode": props.access_mode().unwrap_or(DEFAULT_ACCESS_MODE),
            "bootstrapClusterCreatorAdminPermissions": creator_is_admin,
        },
        "upgradePolicy": props.upgrade_policy,
        "zonalShiftConfig": props.zonal_shift_config,
        "remoteNetworkConfig": props.remote_network_config.as_ref().map(|it| compact(json!(it))),
        "controlPlaneScalingConfig": props.control_plane_scaling_config,
        "kubeApiServerConfig": props.kube_api_server_config,
        "kubeSchedulerConfig": props.kube_scheduler_config,
        "kubeControllerManagerConfig": props.kube_controller_manager_config,
        "deletionProtection": props.deletion_protection,
        "bootstrapSelfManagedAddons": props.bootstrap_self_managed_addons,
    });
    // EKS wants the three switches of Auto Mode together.
    if let Some(compute) = props.compute_config.as_ref().filter(|it| it.enabled == Some(true)) {
        body["computeConfig"] = json!(compute);
        body["storageConfig"] = json!({ "blockStorage": { "enabled": true } });
        body["kubernetesNetworkConfig"]["elasticLoadBalancing"] =
            json!({ "enabled": true, "gatewayApi": network.gateway_api() });
        body["bootstrapSelfManagedAddons"] = json!(false);
    }
    body
}

fn encryption_request(props: &Props) -> Value {
    let configs = props.encryption_config.iter();
    configs.map(|config| json!({ "resources": ["secrets"], "provider": config.provider })).collect()
}
