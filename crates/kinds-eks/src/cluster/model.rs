//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::syntax::Minor;
use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tuning::{
    ApiServerConfig, ControllerManagerConfig, RemoteNetworkConfig, ScalingConfig, SchedulerConfig,
};
use crate::object::Status;

/// An EKS cluster: the Kubernetes control plane.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    /// The cluster's name. Default: a generated name.
    pub name: Option<String>,
    /// The ARN of the control plane's IAM role.
    pub role_arn: String,
    /// The Kubernetes version, such as 1.35. An upgrade goes one minor at a time. Default: EKS's
    /// at creation, then unchanged.
    pub version: Option<String>,
    /// Refuses an upgrade while one of EKS's upgrade insights is ERROR or UNKNOWN, or while the
    /// insights cannot be read. Default: false, which only warns.
    pub require_passing_insights: Option<bool>,
    /// Makes EKS upgrade or roll back even if its insights would block that. Default: false.
    pub force_update: Option<bool>,
    /// The control plane's network, and who can reach the API server.
    pub resources_vpc_config: VpcConfig,
    /// The IP addresses of pods and Services.
    pub kubernetes_network_config: Option<NetworkConfig>,
    /// The control plane's logs. A log type that you do not enable here is off.
    pub logging: Option<Logging>,
    /// Encrypts Secrets with your own KMS key. You can add a key to an existing cluster, but not
    /// change the key.
    #[serde(default)]
    #[schemars(length(max = 1))]
    pub encryption_config: Vec<Encryption>,
    /// How IAM principals get access to the cluster.
    pub access_config: Option<AccessConfig>,
    /// Settings of EKS Auto Mode. ekstep turns Auto Mode's block storage and load balancing on and
    /// off with it.
    pub compute_config: Option<ComputeConfig>,
    /// Auto Mode's storage. If given, it must agree with `computeConfig`.
    pub storage_config: Option<StorageConfig>,
    /// What happens when standard support for the Kubernetes version ends.
    pub upgrade_policy: Option<UpgradePolicy>,
    /// Lets Application Recovery Controller shift traffic away from an impaired zone. Default: off.
    pub zonal_shift_config: Option<Switch>,
    /// The networks of hybrid nodes. The authentication mode must allow access entries.
    pub remote_network_config: Option<RemoteNetworkConfig>,
    /// The capacity of the control plane.
    pub control_plane_scaling_config: Option<ScalingConfig>,
    /// Settings of the API server.
    pub kube_api_server_config: Option<ApiServerConfig>,
    /// Settings of the scheduler.
    pub kube_scheduler_config: Option<SchedulerConfig>,
    /// Settings of the controller manager. They need a provisioned
    /// `controlPlaneScalingConfig.tier`.
    pub kube_controller_manager_config: Option<ControllerManagerConfig>,
    /// Tags for the security group that EKS creates for the cluster, such as the tag by which
    /// Karpenter finds it. The group's other tags stay.
    #[serde(default)]
    pub cluster_security_group_tags: Tags,
    /// Makes EKS refuse to delete the cluster. Default: false.
    pub deletion_protection: Option<bool>,
    /// Whether a new cluster comes with self-managed vpc-cni, coredns and kube-proxy. It is used
    /// only at creation. Default: true, or false in Auto Mode.
    pub bootstrap_self_managed_addons: Option<bool>,
    /// Allows a change that replaces the cluster, which loses everything in the cluster. Default:
    /// false.
    pub allow_replacement: Option<bool>,
    /// AWS tags. ekstep removes any other tag, except `aws:` tags and those under `ignoreTags`.
    #[serde(default)]
    pub tags: Tags,
}

impl Props {
    pub fn minor(&self) -> Option<Minor> {
        Minor::parse(self.version.as_deref()?)
    }

    pub fn access_mode(&self) -> Option<&str> {
        self.access_config.as_ref()?.authentication_mode.as_deref()
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct VpcConfig {
    /// The ids of the control plane's subnets, in at least two zones.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub subnet_ids: Vec<String>,
    /// More security groups for the control plane's network interfaces.
    #[schemars(length(max = 5))]
    pub security_group_ids: Option<Vec<String>>,
    /// Whether the API server can be reached from the internet. Default: true.
    pub endpoint_public_access: Option<bool>,
    /// Whether the API server has a private endpoint in the VPC. Default: false.
    pub endpoint_private_access: Option<bool>,
    /// The CIDR ranges that can reach the public endpoint. Default: everyone.
    #[schemars(length(max = 1000))]
    pub public_access_cidrs: Option<Vec<String>>,
    /// Whether the control plane's own traffic leaves through your VPC, as with CUSTOMER_ROUTED.
    /// Default: AWS_MANAGED, to which a cluster cannot go back.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("examples" = [MANAGED_EGRESS, "CUSTOMER_ROUTED", "CUSTOMER_ISOLATED"]))]
    pub control_plane_egress_mode: Option<String>,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NetworkConfig {
    /// The IP family of pods and Services. Default: ipv4.
    #[schemars(extend("enum" = ["ipv4", "ipv6"]))]
    pub ip_family: Option<String>,
    /// The CIDR range of Services: a private range, from /12 to /24.
    pub service_ipv4_cidr: Option<String>,
    /// Auto Mode's load balancing. If given, it must agree with `computeConfig`.
    pub elastic_load_balancing: Option<Balancing>,
}

pub(super) const MANAGED_EGRESS: &str = "AWS_MANAGED";

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Balancing {
    /// Whether Auto Mode's load balancing is on.
    pub enabled: Option<bool>,
    /// Auto Mode's support for the Gateway API.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway_api: Option<GatewayApi>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct GatewayApi {
    /// The Gateway API's custom resource definitions.
    pub crds: Option<Definitions>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Definitions {
    /// Whether EKS installs and upgrades the Gateway API's definitions.
    pub managed: Option<bool>,
}

impl NetworkConfig {
    pub fn gateway_api(&self) -> Option<&GatewayApi> {
        self.elastic_load_balancing.as_ref()?.gateway_api.as_ref()
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Switch {
    /// Whether this feature is on.
    pub enabled: Option<bool>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Logging {
    /// Groups of log types, each turned on or off.
    #[serde(default)]
    pub cluster_logging: Vec<LogSetup>,
}

impl Logging {
    /// The types that are on, in the order of [`LOG_TYPES`].
    pub fn enabled(&self) -> Vec<&'static str> {
        let setups = self.cluster_logging.iter().filter(|setup| setup.enabled != Some(false));
        let types: Vec<_> = setups.flat_map(|setup| &setup.types).map(String::as_str).collect();
        LOG_TYPES.into_iter().filter(|name| types.contains(name)).collect()
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct LogSetup {
    /// The control plane's log types.
    #[serde(default)]
    #[schemars(extend("items" = { "type": "string", "enum": LOG_TYPES }))]
    pub types: Vec<String>,
    /// Whether EKS sends these log types to CloudWatch. Default: true.
    pub enabled: Option<bool>,
}

pub(super) const LOG_TYPES: [&str; 5] =
    ["api", "audit", "authenticator", "controllerManager", "scheduler"];

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Encryption {
    /// What is encrypted. Default, and the only choice: secrets.
    #[serde(default)]
    #[schemars(extend("items" = { "type": "string", "enum": ["secrets"] }))]
    pub resources: Vec<String>,
    /// The KMS key that encrypts Secrets.
    pub provider: KeyProvider,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct KeyProvider {
    /// The ARN of a KMS key in the cluster's region, or an alias of one.
    pub key_arn: String,
}

/// The key of some `encryptionConfig`.
pub(super) fn key(encryption: &[Encryption]) -> Option<&String> {
    Some(&encryption.first()?.provider.key_arn)
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AccessConfig {
    /// Whether access comes from access entries (API), aws-auth (CONFIG_MAP) or both. The mode can
    /// only move towards API. Default: API_AND_CONFIG_MAP.
    #[schemars(extend("enum" = ACCESS_MODES))]
    pub authentication_mode: Option<String>,
    /// Whether the cluster's creator becomes an administrator. It is used only at creation.
    /// Default: true.
    pub bootstrap_cluster_creator_admin_permissions: Option<bool>,
}

/// In the order that a cluster can go through them.
pub(super) const ACCESS_MODES: [&str; 3] = ["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"];
/// The API's own default is CONFIG_MAP, which AWS has deprecated and which allows no access entry.
pub(super) const DEFAULT_ACCESS_MODE: &str = "API_AND_CONFIG_MAP";

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ComputeConfig {
    /// Whether Auto Mode is on, so that EKS runs the nodes. Default: false.
    pub enabled: Option<bool>,
    /// The built-in node pools to use: general-purpose, system.
    pub node_pools: Option<Vec<String>>,
    /// The IAM role of the built-in pools' nodes. Give both this and `nodePools`, or neither. The
    /// role cannot change while the pools are in use.
    pub node_role_arn: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StorageConfig {
    /// Auto Mode's block storage on EBS.
    pub block_storage: Option<Switch>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct UpgradePolicy {
    /// With EXTENDED, the default, the cluster stays on its version at a higher price. With
    /// STANDARD, EKS upgrades the cluster.
    #[schemars(extend("enum" = ["STANDARD", "EXTENDED"]))]
    pub support_type: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The cluster's name.
    pub name: String,
    /// The cluster's ARN.
    pub arn: String,
    /// The cluster's status, such as ACTIVE.
    #[schemars(with = "String")]
    pub status: Status,
    /// The cluster's Kubernetes version.
    pub version: Option<String>,
    /// The cluster's EKS platform version.
    pub platform_version: Option<String>,
    /// The URL of the API server.
    pub endpoint: Option<String>,
    /// The API server's certificate authority, as base64 of PEM.
    pub certificate_authority_data: Option<String>,
    /// The URL of the cluster's OpenID Connect issuer.
    pub oidc_issuer: Option<String>,
    /// The id of the cluster's VPC.
    pub vpc_id: Option<String>,
    /// The id of the security group that EKS created for the cluster.
    pub cluster_security_group_id: Option<String>,
    /// The ARN of the control plane's IAM role.
    pub role_arn: Option<String>,
    /// The cluster's subnets, security groups and endpoint access.
    pub resources_vpc_config: Option<VpcConfig>,
    /// The IP addresses of pods and Services.
    pub kubernetes_network_config: Option<NetworkConfig>,
    /// Which of the control plane's logs are on.
    pub logging: Option<Logging>,
    /// How the cluster encrypts Secrets.
    #[serde(default)]
    pub encryption_config: Vec<Encryption>,
    /// The cluster's authentication mode.
    pub access_config: Option<AccessConfig>,
    /// The settings of Auto Mode.
    pub compute_config: Option<ComputeConfig>,
    /// The cluster's support type.
    pub upgrade_policy: Option<UpgradePolicy>,
    /// The setting of zonal shift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zonal_shift_config: Option<Switch>,
    /// The networks of hybrid nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_network_config: Option<RemoteNetworkConfig>,
    /// The capacity of the control plane.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_plane_scaling_config: Option<ScalingConfig>,
    /// The settings of the API server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_api_server_config: Option<ApiServerConfig>,
    /// The settings of the scheduler.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_scheduler_config: Option<SchedulerConfig>,
    /// The settings of the controller manager.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_controller_manager_config: Option<ControllerManagerConfig>,
    /// All tags of the cluster's own security group, if you set the prop
    /// `clusterSecurityGroupTags`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_security_group_tags: Option<Tags>,
    /// When it was made, in epoch seconds. Only a description has it.
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    pub created_at: Option<f64>,
    /// Whether EKS refuses to delete the cluster.
    pub deletion_protection: Option<bool>,
    /// All AWS tags, ownership tags included.
    #[serde(default)]
    pub tags: Tags,
}

impl Attributes {
    pub fn has_auto_mode(&self) -> bool {
        self.compute_config.as_ref().is_some_and(|compute| compute.enabled == Some(true))
    }

    pub fn auto_mode_role(&self) -> Option<&String> {
        self.compute_config.as_ref()?.node_role_arn.as_ref()
    }

    pub fn minor(&self) -> Option<Minor> {
        Minor::parse(self.version.as_deref()?)
    }

    pub fn access_mode(&self) -> Option<&str> {
        self.access_config.as_ref()?.authentication_mode.as_deref()
    }
}
