//! What EKS would refuse in a cluster.

use ekstep_resource::aws::arn;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::{check_name, check_version};
use ekstep_resource::tags;
use ipnet::{IpNet, Ipv4Net};

use super::auto_mode::ROLE_NEEDS_POOLS;
use super::model::Props;
use super::tuning::{Duration, STANDARD_TIER};
use super::{encryption, group_tags};

pub(super) fn check(props: &Props, problems: &mut Problems) {
    if let Some(name) = &props.name {
        check_name(name, 100, "/name", problems);
    }
    if let Some(version) = &props.version {
        check_version(version, "/version", problems);
    }
    arn::check_role(&props.role_arn, "/roleArn", problems);
    tags::check(&props.tags, problems);
    encryption::check(props, problems);
    tags::check_at(group_tags::PATH, &props.cluster_security_group_tags, problems);
    check_tuning(props, problems);
    check_network(props, problems);
    check_auto_mode(props, problems);
}

fn check_network(props: &Props, problems: &mut Problems) {
    let (vpc, at) =
        (&props.resources_vpc_config, |name: &str| format!("/resourcesVpcConfig/{name}"));
    arn::check_ids(&vpc.subnet_ids, "subnet-", &at("subnetIds"), problems);
    problems.require(
        vpc.subnet_ids.len() >= 2,
        &at("subnetIds"),
        "a cluster needs subnets in at least two zones",
    );
    arn::check_ids(
        vpc.security_group_ids.as_deref().unwrap_or_default(),
        "sg-",
        &at("securityGroupIds"),
        problems,
    );
    let reachable = vpc.endpoint_public_access != Some(false)
        || vpc.endpoint_private_access == Some(true)
        || !problems.can_judge(&at("endpointPrivateAccess"));
    problems.require(
        reachable,
        &at("endpointPublicAccess"),
        "without this, endpointPrivateAccess must be true",
    );
    let none = vpc.public_access_cidrs.as_ref().is_some_and(Vec::is_empty)
        && vpc.endpoint_public_access != Some(false);
    problems.require(
        !none,
        &at("publicAccessCidrs"),
        "EKS would read no range as everyone; set endpointPublicAccess to false",
    );
    for (index, range) in vpc.public_access_cidrs.iter().flatten().enumerate() {
        let is_private = |range| matches!(range, IpNet::V4(range) if range.addr().is_private());
        let is_public = range.parse().is_ok_and(|range| !is_private(range));
        problems.require(
            is_public,
            &at(&format!("publicAccessCidrs/{index}")),
            "expected a public range such as 203.0.113.0/24",
        );
    }
    if let Some(network) = &props.kubernetes_network_config
        && let Some(range) = &network.service_ipv4_cidr
    {
        let path = "/kubernetesNetworkConfig/serviceIpv4Cidr";
        let fits = range.parse().is_ok_and(|range: Ipv4Net| {
            is_internal(range) && (12..=24).contains(&range.prefix_len())
        });
        problems.require(
            fits,
            path,
            "expected a private range from /12 to /24, such as 10.100.0.0/16",
        );
        problems.require(
            network.ip_family.as_deref() != Some("ipv6"),
            path,
            "an IPv6 cluster has no IPv4 range",
        );
    }
}

/// Whether a range is private, or shared by carriers.
fn is_internal(range: Ipv4Net) -> bool {
    range.addr().is_private() || range.addr().octets()[0] == 100
}

fn check_tuning(props: &Props, problems: &mut Problems) {
    if let Some(remote) = &props.remote_network_config {
        let lists = [
            ("remoteNodeNetworks", &remote.remote_node_networks),
            ("remotePodNetworks", &remote.remote_pod_networks),
        ];
        for (list, networks) in lists {
            for (index, range) in networks.iter().flat_map(|network| &network.cidrs).enumerate() {
                let path = format!("/remoteNetworkConfig/{list}/0/cidrs/{index}");
                problems.require(
                    range.parse().is_ok_and(is_internal),
                    &path,
                    "expected a private range such as 10.80.0.0/16",
                );
            }
        }
        let has_entries = props.access_mode() != Some("CONFIG_MAP");
        problems.require(
            has_entries,
            "/accessConfig/authenticationMode",
            "hybrid nodes need access entries",
        );
    }
    let event_ttl = props.kube_api_server_config.as_ref().and_then(|it| it.event_ttl.clone());
    let is_duration = event_ttl.is_none_or(|text| Duration(text).seconds().is_some());
    problems.require(
        is_duration,
        "/kubeApiServerConfig/eventTtl",
        "expected a duration of one unit, such as 30m",
    );
    let tier = props.control_plane_scaling_config.as_ref().and_then(|it| it.tier.as_deref());
    problems.require(
        props.kube_controller_manager_config.is_none()
            || tier.is_some_and(|it| it != STANDARD_TIER),
        "/controlPlaneScalingConfig/tier",
        "kubeControllerManagerConfig needs a provisioned tier, such as tier-xl",
    );
}

fn check_auto_mode(props: &Props, problems: &mut Problems) {
    if !problems.can_judge("/computeConfig") {
        return;
    }
    let compute = props.compute_config.as_ref();
    let enabled = compute.is_some_and(|compute| compute.enabled == Some(true));
    let storage = props.storage_config.as_ref().and_then(|it| it.block_storage.as_ref());
    let balancing =
        props.kubernetes_network_config.as_ref().and_then(|it| it.elastic_load_balancing.as_ref());
    problems.require(
        enabled || balancing.is_none_or(|it| it.gateway_api.is_none()),
        "/kubernetesNetworkConfig/elasticLoadBalancing/gatewayApi",
        "this needs Auto Mode",
    );
    for (switch, path) in [
        (storage.and_then(|it| it.enabled), "/storageConfig/blockStorage"),
        (balancing.and_then(|it| it.enabled), "/kubernetesNetworkConfig/elasticLoadBalancing"),
    ] {
        let agrees = switch.is_none_or(|on| on == enabled);
        problems.require(
            agrees,
            path,
            "this must agree with computeConfig.enabled: Auto Mode is switched as a whole",
        );
    }
    let Some(compute) = compute else { return };
    let has_pools = compute.node_pools.as_ref().is_some_and(|pools| !pools.is_empty());
    problems.require(
        enabled || !has_pools,
        "/computeConfig/nodePools",
        "node pools need `enabled: true`",
    );
    match &compute.node_role_arn {
        Some(_) if enabled && compute.node_pools.as_ref().is_some_and(Vec::is_empty) => {
            problems.add("/computeConfig/nodeRoleArn", ROLE_NEEDS_POOLS);
        }
        Some(role) => arn::check_role(role, "/computeConfig/nodeRoleArn", problems),
        None => problems.require(!has_pools, "/computeConfig/nodeRoleArn", "node pools need this"),
    }
    problems.require(
        !enabled || props.access_mode() != Some("CONFIG_MAP"),
        "/accessConfig/authenticationMode",
        "Auto Mode needs access entries",
    );
    let bootstraps = props.bootstrap_self_managed_addons == Some(true);
    problems.require(
        !enabled || !bootstraps,
        "/bootstrapSelfManagedAddons",
        "Auto Mode brings its own",
    );
}
