//! Clusters: what one holds, and how it moves between statuses.

mod auto_mode;
mod config;
mod copy;
mod create;
mod extras;
mod network;
mod surroundings;
pub(super) mod update;
mod upgrade;
mod versions;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::config::{AuthenticationMode, Config};
use self::network::Network;
pub(crate) use self::surroundings::remove;
use self::update::Work;
use super::access::Entry;
use super::addon::Addons;
use super::call::{Call, Route};
use super::capability::Capability;
use super::fargate::Profiles;
use super::identity_provider::IdentityProvider;
use super::insights::Observed;
use super::nodegroup::Nodegroup;
use super::pod_identity::Associations;
use super::shapes::{Issue, timestamp, without_nulls};
use super::tags::{self, Tags};
use super::updates::Updates;
use super::{Due, Eks, paging};
use crate::error::{Refusal, Result};
use crate::ids;
use crate::world::World;

pub(super) const ROUTES: &[Route] = &[
    Route::new("ListClusters", "GET", "/clusters", list).query(&[
        "maxResults",
        "nextToken",
        "include",
    ]),
    Route::new("CreateCluster", "POST", "/clusters", create::run).with_token(),
    Route::new("DescribeCluster", "GET", "/clusters/*", describe),
    Route::new("DeleteCluster", "DELETE", "/clusters/*", delete),
    Route::new("UpdateClusterConfig", "POST", "/clusters/*/update-config", update::reconfigure)
        .with_token(),
    Route::new("UpdateClusterVersion", "POST", "/clusters/*/updates", upgrade::run).with_token(),
    Route::new(
        "AssociateEncryptionConfig",
        "POST",
        "/clusters/*/encryption-config/associate",
        update::encrypt,
    )
    .with_token(),
    Route::new("DescribeClusterVersions", "GET", "/cluster-versions", versions::describe)
        .query(versions::QUERY),
];

const PLATFORM_VERSION: &str = "eks.1";

/// Base64 of "simulated, not a certificate".
const CERTIFICATE: &str = "c2ltdWxhdGVkLCBub3QgYSBjZXJ0aWZpY2F0ZQ==";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cluster {
    pub name: String,
    pub arn: String,
    pub version: String,
    pub tags: Tags,
    pub nodegroups: BTreeMap<String, Nodegroup>,
    pub profiles: Profiles,
    #[serde(default)]
    pub addons: Addons,
    /// By principal ARN.
    #[serde(default)]
    pub entries: BTreeMap<String, Entry>,
    #[serde(default)]
    pub associations: Associations,
    #[serde(default)]
    pub capabilities: BTreeMap<String, Capability>,
    #[serde(default)]
    pub identity_providers: BTreeMap<String, IdentityProvider>,
    #[serde(default)]
    pub insights: Vec<Observed>,
    /// When the update that a test pretends is running ends.
    pub updating_until: u64,
    pub(super) updates: Updates,
    seed: u64,
    created_at: u64,
    role: String,
    network: Network,
    #[serde(default)]
    config: Config,
    phase: Phase,
    work: Option<Box<Work>>,
    /// The real cluster that it is a copy of, as `DescribeCluster` showed that.
    #[serde(skip)]
    original: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Phase {
    Creating {
        until: u64,
        #[serde(default)]
        fails: bool,
    },
    Active,
    Failed,
    Deleting {
        until: u64,
    },
}

impl Cluster {
    /// An `ACTIVE` cluster in the default network.
    pub fn new(world: &mut World, name: &str, version: &str) -> Cluster {
        let subnet_ids = ["subnet-0a", "subnet-0b", "subnet-0c"].map(String::from).into();
        Cluster {
            name: name.into(),
            arn: world.settings.eks_arn(&format!("cluster/{name}")),
            version: version.into(),
            tags: Tags::new(),
            nodegroups: BTreeMap::new(),
            profiles: Profiles::default(),
            addons: Addons::default(),
            entries: BTreeMap::new(),
            associations: Associations::default(),
            capabilities: BTreeMap::new(),
            identity_providers: BTreeMap::new(),
            insights: Vec::new(),
            updating_until: 0,
            updates: Updates::default(),
            seed: world.seed(),
            created_at: world.now,
            role: world.settings.iam_arn("role/cluster"),
            network: Network { subnet_ids, ..Network::default() },
            config: Config::default(),
            phase: Phase::Active,
            work: None,
            original: None,
        }
    }

    pub(super) fn subnets(&self) -> &[String] {
        &self.network.subnet_ids
    }

    pub fn has_access_api(&self) -> bool {
        self.config.authentication != AuthenticationMode::ConfigMap
    }

    /// Whether there are EC2 nodes for pods to run on, or Auto Mode to start some.
    pub(super) fn has_nodes(&self) -> bool {
        self.needs_nothing() || self.nodegroups.values().any(Nodegroup::has_nodes)
    }

    /// Without a network plugin a node never becomes ready.
    pub(super) fn has_cni(&self) -> bool {
        self.needs_nothing() || self.addons.provides("vpc-cni")
    }

    /// Auto Mode brings its own nodes and network, and a real cluster may have some that EKS does
    /// not report.
    fn needs_nothing(&self) -> bool {
        self.config.is_auto() || self.original.is_some()
    }

    pub(super) fn nodegroup(&mut self, name: &str) -> Result<&mut Nodegroup> {
        let group = self.nodegroups.get_mut(name);
        group.ok_or_else(|| Refusal::not_found(format!("No node group found for name: {name}.")))
    }

    /// Nothing can be created in a cluster that has failed, or is being created or deleted.
    pub(super) fn check_active(&self) -> Result<()> {
        if self.phase == Phase::Active { Ok(()) } else { Err(self.not_active()) }
    }

    /// A node group cannot be created while the cluster's network or endpoint changes either.
    pub(super) fn check_ready_for_nodes(&self, world: &World) -> Result<()> {
        if self.work.as_ref().is_some_and(|work| work.changes_network())
            && !world.replays_first_release
        {
            return Err(self.not_active());
        }
        self.check_active()
    }

    fn not_active(&self) -> Refusal {
        Refusal::invalid_request(format!("Cluster '{}' is not in ACTIVE status", self.name))
    }

    /// Refuses the action, a phrase such as "delete cluster", while a cluster update runs.
    pub(super) fn check_not_updating(&self, now: u64, action: &str) -> Result<()> {
        if !self.is_updating(now) {
            return Ok(());
        }
        Err(Refusal::in_use(format!(
            "Cannot {action} because cluster {} currently has an update in progress",
            self.name
        )))
    }

    fn is_updating(&self, now: u64) -> bool {
        self.work.is_some() || now < self.updating_until
    }

    pub fn describe(&self, world: &World) -> Value {
        let status = match self.phase {
            Phase::Creating { .. } => "CREATING",
            Phase::Active if self.is_updating(world.now) => "UPDATING",
            Phase::Active => "ACTIVE",
            Phase::Failed => "FAILED",
            Phase::Deleting { .. } => "DELETING",
        };
        // `.invalid` never resolves, so no client can reach a real host by following these.
        let (id, region) = (ids::hex32(self.seed).to_uppercase(), &world.settings.region);
        let endpoint = format!("https://{id}.{region}.eks.invalid");
        let issuer = format!("https://oidc.{region}.eks.invalid/id/{id}");
        let is_up = matches!(self.phase, Phase::Active | Phase::Deleting { .. });
        let issue = (self.phase == Phase::Failed).then(|| {
            let message = "The control plane could not be created.";
            Issue::new("InternalFailure", message, vec![self.arn.clone()])
        });
        let (network, config) = (&self.network, &self.config);
        let (is_ipv6, auto) = (config.service_ipv4_cidr.is_none(), config.auto_mode.as_ref());
        let ranges = if network.is_public() { network.public_cidrs(is_ipv6) } else { Vec::new() };
        let mut shown = json!({
            "name": self.name,
            "arn": self.arn,
            "createdAt": timestamp(self.created_at),
            "version": self.version,
            "platformVersion": PLATFORM_VERSION,
            "status": status,
            "roleArn": self.role,
            "endpoint": is_up.then_some(endpoint),
            "certificateAuthority": { "data": is_up.then_some(CERTIFICATE) },
            "identity": is_up.then(|| json!({ "oidc": { "issuer": issuer } })),
            "resourcesVpcConfig": {
                "subnetIds": network.subnet_ids,
                "securityGroupIds": network.security_group_ids,
                "clusterSecurityGroupId": is_up.then(|| self.security_group()),
                "vpcId": self.vpc(world),
                "endpointPublicAccess": network.is_public(),
                "endpointPrivateAccess": network.is_private(),
                "publicAccessCidrs": ranges,
                "controlPlaneEgressMode": network.control_plane_egress_mode,
            },
            "kubernetesNetworkConfig": {
                "ipFamily": if is_ipv6 { "ipv6" } else { "ipv4" },
                "serviceIpv4Cidr": config.service_ipv4_cidr,
                "serviceIpv6Cidr": is_ipv6.then_some("fd4b:91c2:7e05::/108"),
                "elasticLoadBalancing": { "enabled": config.is_auto(), "gatewayApi": config.gateway_api },
            },
            "logging": config.logging(),
            "encryptionConfig": config.encryption(),
            "accessConfig": { "authenticationMode": config.authentication },
            "upgradePolicy": { "supportType": config.support },
            "computeConfig": auto,
            "storageConfig": auto.map(|auto| json!({ "blockStorage": { "enabled": auto.enabled } })),
            "deletionProtection": config.deletion_protection,
            "health": { "issues": Vec::from_iter(issue) },
            "tags": tags::shown(&self.tags),
        });
        config.extras.show_in(&mut shown);
        self.show_original_in(&mut shown);
        without_nulls(shown)
    }
}

fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    paging::page(world, call, "clusters", &eks.clusters)
}

fn describe(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    Ok(json!({ "cluster": eks.cluster(call.label(0))?.describe(world) }))
}

fn delete(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let cluster = eks.cluster(call.label(0))?;
    cluster.check_not_updating(world.now, "delete cluster")?;
    if cluster.config.deletion_protection {
        let message = format!("Cluster {} has deletion protection enabled.", cluster.name);
        return Err(Refusal::invalid_request(message));
    }
    if !cluster.nodegroups.is_empty() {
        return Err(Refusal::in_use("Cluster has nodegroups attached"));
    }
    if cluster.profiles.iter().next().is_some() {
        return Err(Refusal::in_use("Cluster has Fargate profiles attached"));
    }
    if !cluster.capabilities.is_empty() {
        return Err(Refusal::in_use("Cluster has capabilities attached"));
    }
    match cluster.phase {
        Phase::Creating { .. } => return Err(Refusal::in_use("Cluster is still being created")),
        Phase::Deleting { .. } => {}
        Phase::Active | Phase::Failed => {
            let due = Due::Cluster { name: cluster.name.clone() };
            let until = world.after(world.settings.durations.cluster_delete, due);
            cluster.phase = Phase::Deleting { until };
            cluster.write_logs(world);
        }
    }
    Ok(json!({ "cluster": cluster.describe(world) }))
}

pub(super) fn finish(eks: &mut Eks, world: &mut World, name: &str, at: u64) {
    let Some(cluster) = eks.clusters.get_mut(name) else { return };
    match cluster.phase {
        Phase::Creating { until, fails: false } if until <= at => cluster.phase = Phase::Active,
        Phase::Creating { until, fails: true } if until <= at => {
            // A failed cluster takes no update, so protection would keep it for ever.
            (cluster.phase, cluster.config.deletion_protection) = (Phase::Failed, false);
        }
        Phase::Deleting { until } if until <= at => remove(eks, world, name),
        _ => update::finish(cluster, world, at),
    }
}
