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
    /// A fixed name. Leave it out for a generated one.
    pub name: Option<String>,
    /// The ARN of the control plane's IAM role.
    pub role_arn: String,
    /// The Kubernetes version, such as 1.35. An upgrade goes one minor at a time. Default: EKS's
    /// at creation, then unchanged.
    pub version: Option<String>,
    /// Refuses an upgrade while one of EKS's upgrade insights is ERROR or UNKNOWN, or while they
    /// cannot be read. Default: false, which only warns.
    pub require_passing_insights: Option<bool>,
    /// Has EKS upgrade or roll back although its own insights would block that. Default: false.
    pub force_update: Option<bool>,
    /// The network of the control plane, and who can reach its endpoint.
    pub resources_vpc_config: VpcConfig,
    /// The addresses of pods and services.
    pub kubernetes_network_config: Option<NetworkConfig>,
    /// The control plane's logs. A type that is not enabled here is off.
    pub logging: Option<Logging>,
    /// Encryption of secrets with your own key. It can be added in place, but not changed.
    #[serde(default)]
    #[schemars(length(max = 1))]
    pub encryption_config: Vec<Encryption>,
    /// How IAM principals get access.
    pub access_config: Option<AccessConfig>,
    /// Auto Mode. Its block storage and load balancing are switched with it.
    pub compute_config: Option<ComputeConfig>,
    /// Auto Mode's storage. If given, it must agree with `computeConfig`.
    pub storage_config: Option<StorageConfig>,
    /// What happens when standard support for the version ends.
    pub upgrade_policy: Option<UpgradePolicy>,
    /// Lets Application Recovery Controller shift traffic away from an impaired zone. Default: off.
    pub zonal_shift_config: Option<Switch>,
    /// The networks of hybrid nodes, which need access entries.
    pub remote_network_config: Option<RemoteNetworkConfig>,
    /// The capacity of the control plane.
    pub control_plane_scaling_config: Option<ScalingConfig>,
    /// Settings of the API server.
    pub kube_api_server_config: Option<ApiServerConfig>,
    /// Settings of the scheduler.
    pub kube_scheduler_config: Option<SchedulerConfig>,
    /// Settings of the controller manager, which need a provisioned tier.
    pub kube_controller_manager_config: Option<ControllerManagerConfig>,
    /// Tags for the security group that EKS makes for the cluster, such as the one by which Karpenter
    /// finds it. Its other tags stay.
    #[serde(default)]
    pub cluster_security_group_tags: Tags,
    /// Makes EKS refuse to delete the cluster. Default: false.
    pub deletion_protection: Option<bool>,
    /// Whether a new cluster comes with unmanaged vpc-cni, coredns and kube-proxy. Default: true,
    /// or false in Auto Mode. It counts only at creation.
    pub bootstrap_self_managed_addons: Option<bool>,
    /// Consent to a change that replaces the cluster, and so loses everything in it. Default: false.
    pub allow_replacement: Option<bool>,
    /// AWS tags. Any other tag is removed, except `aws:` tags and ignored ones.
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
    /// Subnets in at least two zones.
    #[serde(default)]
    #[schemars(length(max = 1000))]
    pub subnet_ids: Vec<String>,
    /// Further security groups for the control plane's network interfaces.
    #[schemars(length(max = 5))]
    pub security_group_ids: Option<Vec<String>>,
    /// Whether the endpoint is on the internet. Default: true.
    pub endpoint_public_access: Option<bool>,
    /// Whether the endpoint is in the VPC. Default: false.
    pub endpoint_private_access: Option<bool>,
    /// Who can reach the public endpoint. Default: everyone.
    #[schemars(length(max = 1000))]
    pub public_access_cidrs: Option<Vec<String>>,
    /// Whether the control plane's own traffic leaves through your VPC. It cannot go back to
    /// AWS_MANAGED, which is the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("examples" = [MANAGED_EGRESS, "CUSTOMER_ROUTED", "CUSTOMER_ISOLATED"]))]
    pub control_plane_egress_mode: Option<String>,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NetworkConfig {
    /// Default: ipv4.
    #[schemars(extend("enum" = ["ipv4", "ipv6"]))]
    pub ip_family: Option<String>,
    /// The range of service addresses: private, and from /12 to /24.
    pub service_ipv4_cidr: Option<String>,
    /// Auto Mode's load balancing. If given, it must agree with `computeConfig`.
    pub elastic_load_balancing: Option<Balancing>,
}

pub(super) const MANAGED_EGRESS: &str = "AWS_MANAGED";

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Balancing {
    /// Whether it is on.
    pub enabled: Option<bool>,
    /// Its support for the Gateway API.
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
    /// Whether EKS installs and upgrades them.
    pub managed: Option<bool>,
}

impl NetworkConfig {
    pub fn gateway_api(&self) -> Option<&GatewayApi> {
        self.elastic_load_balancing.as_ref()?.gateway_api.as_ref()
    }
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Switch {
    /// Whether it is on.
    pub enabled: Option<bool>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Logging {
    /// Groups of log types.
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
    /// The log types.
    #[serde(default)]
    #[schemars(extend("items" = { "type": "string", "enum": LOG_TYPES }))]
    pub types: Vec<String>,
    /// Whether they are sent to CloudWatch. Default: true.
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
    /// The key.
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
    /// It can only move towards API. Default: API_AND_CONFIG_MAP.
    #[schemars(extend("enum" = ACCESS_MODES))]
    pub authentication_mode: Option<String>,
    /// Whether the creator becomes an administrator. Default: true. It counts only at creation.
    pub bootstrap_cluster_creator_admin_permissions: Option<bool>,
}

/// In the order that a cluster can go through them.
pub(super) const ACCESS_MODES: [&str; 3] = ["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"];
/// The API's own default is CONFIG_MAP, which AWS has deprecated and which allows no access entry.
pub(super) const DEFAULT_ACCESS_MODE: &str = "API_AND_CONFIG_MAP";

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ComputeConfig {
    /// Whether EKS runs the nodes. Default: false.
    pub enabled: Option<bool>,
    /// The built-in node pools to use: general-purpose, system.
    pub node_pools: Option<Vec<String>>,
    /// The IAM role of the built-in pools' nodes. Give it with those pools, and only then. It cannot
    /// change while they are in use.
    pub node_role_arn: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StorageConfig {
    /// Volumes on EBS.
    pub block_storage: Option<Switch>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct UpgradePolicy {
    /// EXTENDED, the default, stays on the version at a higher price. STANDARD is upgraded by EKS.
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
    /// Its status, such as ACTIVE.
    #[schemars(with = "String")]
    pub status: Status,
    /// Its Kubernetes version.
    pub version: Option<String>,
    /// Its EKS platform version.
    pub platform_version: Option<String>,
    /// The URL of its API server.
    pub endpoint: Option<String>,
    /// The API server's certificate authority, as base64 of PEM.
    pub certificate_authority_data: Option<String>,
    /// The URL of its OpenID Connect issuer.
    pub oidc_issuer: Option<String>,
    /// The VPC of its subnets.
    pub vpc_id: Option<String>,
    /// The security group that EKS made for it.
    pub cluster_security_group_id: Option<String>,
    /// The control plane's role.
    pub role_arn: Option<String>,
    /// Its subnets, security groups and endpoint access.
    pub resources_vpc_config: Option<VpcConfig>,
    /// The addresses of its pods and services.
    pub kubernetes_network_config: Option<NetworkConfig>,
    /// Which logs are on.
    pub logging: Option<Logging>,
    /// Its encryption of secrets.
    #[serde(default)]
    pub encryption_config: Vec<Encryption>,
    /// Its authentication mode.
    pub access_config: Option<AccessConfig>,
    /// Its Auto Mode.
    pub compute_config: Option<ComputeConfig>,
    /// Its support type.
    pub upgrade_policy: Option<UpgradePolicy>,
    /// Its zonal shift.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zonal_shift_config: Option<Switch>,
    /// The networks of its hybrid nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote_network_config: Option<RemoteNetworkConfig>,
    /// Its tier.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_plane_scaling_config: Option<ScalingConfig>,
    /// The settings of its API server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_api_server_config: Option<ApiServerConfig>,
    /// The settings of its scheduler.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_scheduler_config: Option<SchedulerConfig>,
    /// The settings of its controller manager.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_controller_manager_config: Option<ControllerManagerConfig>,
    /// With the prop of this name, all the tags of its own security group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_security_group_tags: Option<Tags>,
    /// When it was made, in epoch seconds. Only a description has it.
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    pub created_at: Option<f64>,
    /// Whether EKS refuses to delete it.
    pub deletion_protection: Option<bool>,
    /// All its tags, ownership tags included.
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
