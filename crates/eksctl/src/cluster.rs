//! The control plane, with its role, its log group and its OIDC provider.

use serde_json::{Value, json};

use crate::config::Field;
use crate::network::Network;
use crate::roles::Role;
use crate::stack::{CLUSTER, Id, Stack, props, unless_empty};

pub(crate) const OIDC_PROVIDER_ARN: &str = "${OidcProvider.arn}";

/// EKS has retired every version before this. Only a plan can tell whether it offers a later one.
const OLDEST_MINOR: u32 = 28;
const LOG_TYPES: [&str; 5] = ["api", "audit", "authenticator", "controllerManager", "scheduler"];
const BUILT_IN_POOLS: [&str; 2] = ["general-purpose", "system"];

pub(crate) fn declare(stack: &mut Stack, root: &Field, network: &Network) {
    let (access, addresses) = (root.get("accessConfig"), root.get("kubernetesNetworkConfig"));
    let (logging, remote) =
        (root.get("cloudWatch").get("clusterLogging"), root.get("remoteNetworkConfig"));
    let auto_mode = stack.has_auto_mode.then_some(true);
    let key = root.get("secretsEncryption").get("keyARN").text();
    let api_server = root.get("kubeAPIServerConfig");
    let props = props! {
        "name": stack.cluster_name,
        "version": version(&root.get("metadata").get("version")),
        "roleArn": role(stack, &root.get("iam")),
        "resourcesVpcConfig": vpc_config(stack, &root.get("vpc"), network),
        "kubernetesNetworkConfig": json!({
            "ipFamily": stack.has_ipv6.then_some("ipv6"),
            "serviceIpv4Cidr": addresses.get("serviceIPv4CIDR").text(),
            "elasticLoadBalancing": { "enabled": auto_mode },
        }),
        "accessConfig": json!({
            "authenticationMode": access.get("authenticationMode").text().unwrap_or("API_AND_CONFIG_MAP".into()),
            "bootstrapClusterCreatorAdminPermissions": access.get("bootstrapClusterCreatorAdminPermissions").flag(),
        }),
        "bootstrapSelfManagedAddons": false,
        "computeConfig": stack.has_auto_mode.then(|| compute(stack, &root.get("autoModeConfig"))),
        "storageConfig": json!({ "blockStorage": { "enabled": auto_mode } }),
        "encryptionConfig": key.map(|arn| json!([{ "provider": { "keyArn": arn } }])),
        "logging": log_types(&logging.get("enableTypes")),
        "upgradePolicy": root.get("upgradePolicy").whole(),
        "zonalShiftConfig": root.get("zonalShiftConfig").whole(),
        "controlPlaneScalingConfig": root.get("controlPlaneScalingConfig").whole(),
        "kubeApiServerConfig": json!({
            "eventTtl": api_server.get("eventTTL").text(),
            "serviceNodePortRange": api_server.get("serviceNodePortRange").whole(),
        }),
        "kubeControllerManagerConfig": root.get("kubeControllerManagerConfig").whole(),
        "kubeSchedulerConfig": root.get("kubeSchedulerConfig").whole(),
        "remoteNetworkConfig": json!({
            "remoteNodeNetworks": remote.get("remoteNodeNetworks").whole(),
            "remotePodNetworks": remote.get("remotePodNetworks").whole(),
        }),
    };
    let log_group = log_group(stack, &logging);
    stack.declare_after(CLUSTER, "AWS.EKS.Cluster", log_group.as_slice(), props);
    if stack.has_oidc {
        let props = props! { "url": "${Cluster.oidcIssuer}" };
        stack.declare("OidcProvider", "AWS.IAM.OpenIDConnectProvider", props);
    }
    root.get("outpost").omit("ekstep makes no cluster on an Outpost; this one is in the region");
}

fn version(field: &Field) -> Option<String> {
    let version = field.text().filter(|it| it != "default")?;
    match version.strip_prefix("1.").and_then(|minor| minor.parse::<u32>().ok()) {
        Some(OLDEST_MINOR..) => return Some(version),
        Some(_) => {
            field.omit(&format!("EKS has retired {version}; the cluster gets the default version"))
        }
        None => field.omit("give a version such as 1.35; the cluster gets the default version"),
    }
    None
}

fn role(stack: &mut Stack, iam: &Field) -> String {
    if let Some(arn) = iam.get("serviceRoleARN").text() {
        return arn;
    }
    let mut role = Role::preset(if stack.has_auto_mode { "autoModeCluster" } else { "cluster" });
    role.boundary = iam.get("serviceRolePermissionsBoundary").text();
    if iam.get("vpcResourceControllerPolicy").flag() != Some(false) {
        role.policies.push(stack.aws_policy("AmazonEKSVPCResourceController"));
    }
    role.declare(stack, "Cluster")
}

fn vpc_config(stack: &Stack, vpc: &Field, network: &Network) -> Value {
    // A private cluster has only its private endpoint, whatever these fields say.
    let access = |key, if_private: bool| {
        let field = vpc.get("clusterEndpoints").get(key);
        if !stack.is_private {
            return field.flag();
        }
        if field.flag() == Some(!if_private) {
            field.note("as under eksctl, `privateCluster` overrides this");
        }
        Some(if_private)
    };
    let only_private = vpc.get("controlPlaneOnPrivateSubnets").is_on();
    let subnets = unless_empty(vpc.get("controlPlaneSubnetIDs").texts());
    let groups = vpc
        .get("controlPlaneSecurityGroupIDs")
        .texts()
        .into_iter()
        .chain(vpc.get("securityGroup").text());
    json!({
        "subnetIds": subnets.map_or_else(|| network.of_control_plane(only_private), Value::from),
        "securityGroupIds": unless_empty(groups),
        "endpointPublicAccess": access("publicAccess", false),
        "endpointPrivateAccess": access("privateAccess", true),
        "publicAccessCidrs": unless_empty(vpc.get("publicAccessCIDRs").texts()),
        "controlPlaneEgressMode": vpc.get("controlPlaneEgressMode").text(),
    })
}

fn compute(stack: &mut Stack, auto_mode: &Field) -> Value {
    let pools =
        auto_mode.get("nodePools").list().unwrap_or(BUILT_IN_POOLS.map(String::from).into());
    // EKS takes a node role only together with a pool.
    let node_role = (!pools.is_empty()).then(|| {
        auto_mode.get("nodeRoleARN").text().unwrap_or_else(|| {
            let boundary = auto_mode.get("permissionsBoundaryARN").text();
            Role { boundary, ..Role::preset("autoModeNode") }.declare(stack, "AutoModeNode")
        })
    });
    json!({ "enabled": true, "nodePools": pools, "nodeRoleArn": node_role })
}

fn log_types(field: &Field) -> Option<Value> {
    let mut types = unless_empty(field.texts())?;
    if types.iter().any(|it| it == "*" || it == "all") {
        types = LOG_TYPES.map(String::from).into();
    }
    Some(json!({ "clusterLogging": [{ "types": types, "enabled": true }] }))
}

fn log_group(stack: &mut Stack, logging: &Field) -> Option<Id> {
    let days = logging.get("logRetentionInDays").integer().filter(|days| *days != 0)?;
    let name = format!("/aws/eks/{}/cluster", stack.cluster_name);
    Some(stack.declare(
        "Logs",
        "AWS.Logs.LogGroup",
        props! { "name": name, "retentionInDays": days },
    ))
}
