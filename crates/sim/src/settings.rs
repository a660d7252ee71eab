//! What can be tuned: identity, quotas, paging, tokens and durations.

use serde::{Deserialize, Serialize};

use crate::policy::Policy;

const SECOND: u64 = 1_000;
const MINUTE: u64 = 60 * SECOND;

/// How a [`Cloud`](crate::Cloud) behaves. The defaults are those of a new AWS account.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The twelve-digit account that owns everything.
    pub account: String,
    /// The region in new ARNs. It also decides their partition.
    pub region: String,
    /// The number in the id of each zone, from zone `a` on. AWS shuffles these for each account.
    pub zone_numbers: Vec<u8>,
    /// What the caller may do. Without one it may do everything.
    pub caller_policy: Option<Policy>,
    /// How much the account may hold.
    pub quotas: Quotas,
    /// The largest page a list call returns, whatever `maxResults` asks for.
    pub page_size: usize,
    /// What a known request token with another body gets.
    pub token_reuse: TokenReuse,
    /// How long things take.
    pub durations: Durations,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            account: "123456789012".into(),
            region: "us-east-1".into(),
            zone_numbers: vec![1, 2, 4, 6, 3, 5],
            caller_policy: None,
            quotas: Quotas::default(),
            page_size: 100,
            token_reuse: TokenReuse::default(),
            durations: Durations::default(),
        }
    }
}

impl Settings {
    pub(crate) fn partition(&self) -> &'static str {
        match &self.region {
            region if region.starts_with("cn-") => "aws-cn",
            region if region.starts_with("us-gov-") => "aws-us-gov",
            _ => "aws",
        }
    }

    pub(crate) fn arn(&self, service: &str, resource: &str) -> String {
        format!("arn:{}:{service}:{}:{}:{resource}", self.partition(), self.region, self.account)
    }

    pub(crate) fn eks_arn(&self, resource: &str) -> String {
        self.arn("eks", resource)
    }

    /// Every caller is the same IAM user.
    pub(crate) fn caller_arn(&self) -> String {
        self.iam_arn("user/simulated")
    }

    pub(crate) fn iam_arn(&self, resource: &str) -> String {
        format!("arn:{}:iam::{}:{resource}", self.partition(), self.account)
    }
}

/// The answer to a known request token with another body. AWS documents neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TokenReuse {
    /// Return the first result and silently do nothing.
    #[default]
    Replay,
    /// Refuse with `InvalidParameterException`.
    Reject,
}

/// The account's service quotas.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Quotas {
    /// Clusters in the region.
    pub clusters: usize,
    /// Node groups in one cluster.
    pub nodegroups_per_cluster: usize,
    /// The highest `maxSize` of a node group.
    pub nodes_per_group: usize,
    /// Fargate profiles in one cluster.
    pub profiles_per_cluster: usize,
    /// Selectors in one Fargate profile.
    pub selectors: usize,
    /// Labels in one selector.
    pub selector_labels: usize,
    /// VPCs in the region.
    pub vpcs: usize,
    /// Elastic addresses in the region.
    pub addresses: usize,
}

impl Default for Quotas {
    fn default() -> Quotas {
        Quotas {
            clusters: 100,
            nodegroups_per_cluster: 30,
            nodes_per_group: 450,
            profiles_per_cluster: 10,
            selectors: 5,
            selector_labels: 5,
            vpcs: 5,
            addresses: 5,
        }
    }
}

impl Quotas {
    /// Quotas that nothing reaches.
    pub fn unlimited() -> Quotas {
        let all = usize::MAX;
        Quotas {
            clusters: all,
            nodegroups_per_cluster: all,
            nodes_per_group: all,
            profiles_per_cluster: all,
            selectors: all,
            selector_labels: all,
            vpcs: all,
            addresses: all,
        }
    }

    /// Sets a quota by its field name, written with hyphens.
    pub fn set(&mut self, name: &str, value: usize) -> Result<(), UnknownQuota> {
        let mut quotas = [
            ("clusters", &mut self.clusters),
            ("nodegroups-per-cluster", &mut self.nodegroups_per_cluster),
            ("nodes-per-group", &mut self.nodes_per_group),
            ("profiles-per-cluster", &mut self.profiles_per_cluster),
            ("selectors", &mut self.selectors),
            ("selector-labels", &mut self.selector_labels),
            ("vpcs", &mut self.vpcs),
            ("addresses", &mut self.addresses),
        ];
        let Some((_, quota)) = quotas.iter_mut().find(|(known, _)| *known == name) else {
            let known = quotas.map(|(known, _)| known).join(", ");
            return Err(UnknownQuota { name: name.into(), known });
        };
        **quota = value;
        Ok(())
    }
}

/// [`Quotas::set`] was given a name that it doesn't know.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown quota `{name}`; the quotas are {known}")]
pub struct UnknownQuota {
    name: String,
    known: String,
}

/// How long things take, in milliseconds. A change applies to work that starts after it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Durations {
    /// From `CreateCluster` to `ACTIVE`.
    pub cluster_create: u64,
    /// From `DeleteCluster` until the cluster is gone.
    pub cluster_delete: u64,
    /// A whole `UpdateClusterConfig` or `AssociateEncryptionConfig`.
    pub cluster_config_update: u64,
    /// A whole `UpdateClusterVersion`.
    pub cluster_version_update: u64,
    /// From `CreateNodegroup` to `ACTIVE`.
    pub nodegroup_create: u64,
    /// How long EKS waits for nodes that never join before it fails a create or a roll.
    pub node_join_failure: u64,
    /// From `DeleteNodegroup` until the group is gone or `DELETE_FAILED`.
    pub nodegroup_delete: u64,
    /// A whole `UpdateNodegroupConfig`.
    pub config_update: u64,
    /// The part of an `UpdateNodegroupVersion` that doesn't depend on the number of nodes.
    pub roll_base: u64,
    /// Replacing one node, or one batch of `maxUnavailable` nodes.
    pub roll_per_node: u64,
    /// How long a node may resist draining before `PodEvictionFailure`, or before `force` ends it.
    pub drain_timeout: u64,
    /// From `CreateFargateProfile` to `ACTIVE` or `CREATE_FAILED`.
    pub profile_create: u64,
    /// From `DeleteFargateProfile` until the profile is gone or `DELETE_FAILED`.
    pub profile_delete: u64,
    /// How long a profile still reads `ACTIVE` after its delete call.
    pub profile_delete_lag: u64,
    /// From `CreateAddon` to `ACTIVE`, `DEGRADED` or `CREATE_FAILED`.
    pub addon_create: u64,
    /// A whole `UpdateAddon`.
    pub addon_update: u64,
    /// From `DeleteAddon` until the add-on is gone.
    pub addon_delete: u64,
    /// How long an add-on still reads `ACTIVE` after its delete call.
    pub addon_delete_lag: u64,
    /// Creating, updating or deleting a capability.
    pub capability: u64,
    /// How long a new object of any service but EKS takes to show.
    pub read_lag: u64,
    /// How long a new role takes to reach the other services.
    pub iam_propagation: u64,
    /// From `CreateNatGateway` to `available` or `failed`.
    pub nat_gateway_create: u64,
    /// From `DeleteNatGateway` to `deleted`.
    pub nat_gateway_delete: u64,
    /// Creating or deleting an interface endpoint.
    pub interface_endpoint: u64,
    /// How long a request token is remembered.
    pub token_life: u64,
}

impl Default for Durations {
    fn default() -> Durations {
        Durations {
            cluster_create: 9 * MINUTE,
            cluster_delete: 3 * MINUTE,
            cluster_config_update: 3 * MINUTE,
            cluster_version_update: 10 * MINUTE,
            nodegroup_create: 2 * MINUTE,
            node_join_failure: 22 * MINUTE,
            nodegroup_delete: 4 * MINUTE,
            config_update: 30 * SECOND,
            roll_base: MINUTE,
            roll_per_node: 5 * MINUTE,
            drain_timeout: 15 * MINUTE,
            profile_create: 2 * MINUTE,
            profile_delete: 4 * MINUTE,
            profile_delete_lag: 3 * SECOND,
            addon_create: 45 * SECOND,
            addon_update: MINUTE,
            addon_delete: 30 * SECOND,
            addon_delete_lag: 3 * SECOND,
            capability: 2 * MINUTE,
            read_lag: 1_500,
            iam_propagation: 8 * SECOND,
            nat_gateway_create: 100 * SECOND,
            nat_gateway_delete: MINUTE,
            interface_endpoint: 90 * SECOND,
            token_life: 24 * 60 * MINUTE,
        }
    }
}
