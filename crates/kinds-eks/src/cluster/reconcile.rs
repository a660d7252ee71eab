//! Bringing a cluster to its props.

use ekstep_resource::aws::rest::compact;
use ekstep_resource::context::Context;
use ekstep_resource::error::Result;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;
use serde_json::{Value, json};

use super::model::{Attributes, DEFAULT_ACCESS_MODE, Props};
use super::settings::{SettingsDelta, logging_request};
use super::{Cluster, group_tags, preflight};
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
            cluster = upgrade(&target, cluster, Minor(minor + 1)).await?;
        }
    }
    cluster.attributes.cluster_security_group_tags = group_tags;
    Ok(cluster)
}

/// Moves the control plane on by one minor, unless that would leave a node group too far behind.
async fn upgrade(
    target: &Target<'_, Cluster>,
    cluster: Object<Cluster>,
    next: Minor,
) -> Result<Object<Cluster>> {
    let mut problems = Problems::default();
    let name = &cluster.attributes.name;
    preflight::check_skew(target.cx.io, name, next, &|_| false, &mut problems).await?;
    problems.finish()?;
    let how = UpdateCall {
        action: "UpdateClusterVersion",
        segment: "updates",
        doing: &format!("upgrading to {next} the"),
    };
    let hop = |cluster: &Attributes, _| {
        (cluster.minor() < Some(next)).then(|| json!({ "version": next.to_string() }))
    };
    target.converge(cluster, &how, &hop).await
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
