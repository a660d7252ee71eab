//! The props that describe an existing cluster, without what EKS would choose anyway.

use ekstep_resource::resource::Declaration;
use serde_json::{Value, json};

use super::control_plane::ControlPlaneDelta;
use super::model::{Attributes, DEFAULT_ACCESS_MODE, Logging, MANAGED_EGRESS, VpcConfig};
use super::settings::{DEFAULT_SUPPORT, EVERYONE};
use super::shift::Sources;

/// EKS picks one of these by itself.
const DEFAULT_SERVICE_RANGES: [&str; 2] = ["10.100.0.0/16", "172.20.0.0/16"];

pub(super) fn export(cluster: &Attributes) -> Declaration {
    let mode = cluster.access_mode();
    let log_types = cluster.logging.as_ref().map(Logging::enabled).filter(|it| !it.is_empty());
    let support = cluster.upgrade_policy.as_ref().and_then(|it| it.support_type.as_deref());
    let mut props = json!({
        "roleArn": cluster.role_arn,
        "version": cluster.version,
        "resourcesVpcConfig": cluster.resources_vpc_config.as_ref().map(vpc),
        "kubernetesNetworkConfig": cluster.kubernetes_network_config.as_ref().map(|network| json!({
            "ipFamily": network.ip_family.as_deref().filter(|family| *family != "ipv4"),
            "serviceIpv4Cidr": network.service_ipv4_cidr.as_deref()
                .filter(|range| !DEFAULT_SERVICE_RANGES.contains(range)),
            "elasticLoadBalancing": network.gateway_api().map(|it| json!({ "gatewayApi": it })),
        })),
        "logging": log_types.map(|types| json!({ "clusterLogging": [{ "types": types }] })),
        "encryptionConfig": cluster.encryption_config,
        "accessConfig": {
            "authenticationMode": mode.filter(|mode| *mode != DEFAULT_ACCESS_MODE),
            // The creator's entry is exported like any other, so a cluster that is built from these
            // props must not add it.
            "bootstrapClusterCreatorAdminPermissions": (mode != Some("CONFIG_MAP")).then_some(false),
        },
        "computeConfig": cluster.compute_config.as_ref().map(|compute| json!({
            "enabled": compute.enabled.filter(|enabled| *enabled),
            "nodePools": compute.node_pools.as_ref().filter(|pools| !pools.is_empty()),
            "nodeRoleArn": compute.node_role_arn.as_ref().filter(|_| compute.node_pools.iter().any(|it| !it.is_empty())),
        })),
        "upgradePolicy": { "supportType": support.filter(|it| *it != DEFAULT_SUPPORT) },
        "deletionProtection": cluster.deletion_protection.filter(|enabled| *enabled),
    });
    for (name, block) in
        ControlPlaneDelta::new(&Sources::from_defaults_to(cluster)).differing_blocks()
    {
        props[name] = block;
    }
    Declaration { title: "Cluster".into(), props }
}

fn vpc(config: &VpcConfig) -> Value {
    let is_public = config.endpoint_public_access != Some(false);
    let ranges = config.public_access_cidrs.as_ref();
    json!({
        "subnetIds": config.subnet_ids,
        "securityGroupIds": config.security_group_ids.as_ref().filter(|ids| !ids.is_empty()),
        "endpointPublicAccess": (!is_public).then_some(false),
        "endpointPrivateAccess": config.endpoint_private_access.filter(|enabled| *enabled),
        "publicAccessCidrs": ranges.filter(|it| is_public && !it.is_empty() && **it != [EVERYONE]),
        "controlPlaneEgressMode": config.control_plane_egress_mode.as_ref().filter(|it| *it != MANAGED_EGRESS),
    })
}
