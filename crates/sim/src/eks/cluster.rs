//! Clusters, as far as the resources inside them need.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::call::{Call, Route};
use super::fargate::Profiles;
use super::nodegroup::Nodegroup;
use super::shapes::{check_name, check_security_groups, check_subnets, timestamp};
use super::tags::{self, Tags};
use super::updates::Updates;
use super::{Due, Eks, paging, releases};
use crate::error::{Refusal, Result, require};
use crate::world::World;
use crate::{iam, ids};

pub(super) const ROUTES: &[Route] = &[
    Route::new("GET", "/clusters", list).query(&["maxResults", "nextToken", "include"]),
    Route::new("POST", "/clusters", create).with_token(),
    Route::new("GET", "/clusters/*", describe),
    Route::new("DELETE", "/clusters/*", delete),
];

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
    /// When the cluster update that is running ends.
    pub updating_until: u64,
    pub(super) updates: Updates,
    seed: u64,
    created_at: u64,
    role: String,
    network: Network,
    phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Phase {
    Creating { until: u64 },
    Active,
    Deleting { until: u64 },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Network {
    subnet_ids: Vec<String>,
    security_group_ids: Vec<String>,
    endpoint_public_access: Option<bool>,
    endpoint_private_access: Option<bool>,
    public_access_cidrs: Option<Vec<String>>,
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
            updating_until: 0,
            updates: Updates::default(),
            seed: world.seed(),
            created_at: world.now,
            role: world.settings.iam_arn("role/cluster"),
            network: Network { subnet_ids, ..Network::default() },
            phase: Phase::Active,
        }
    }

    pub(super) fn subnets(&self) -> &[String] {
        &self.network.subnet_ids
    }

    pub(super) fn nodegroup(&mut self, name: &str) -> Result<&mut Nodegroup> {
        let group = self.nodegroups.get_mut(name);
        group.ok_or_else(|| Refusal::not_found(format!("No node group found for name: {name}.")))
    }

    /// Nothing can be created in a cluster that is being created or deleted.
    pub(super) fn check_active(&self) -> Result<()> {
        if self.phase == Phase::Active {
            return Ok(());
        }
        Err(Refusal::invalid_request(format!("Cluster '{}' is not in ACTIVE status", self.name)))
    }

    /// Refuses the action, a phrase such as "delete cluster", while a cluster update runs.
    pub(super) fn check_not_updating(&self, now: u64, action: &str) -> Result<()> {
        if now >= self.updating_until {
            return Ok(());
        }
        Err(Refusal::in_use(format!(
            "Cannot {action} because cluster {} currently has an update in progress",
            self.name
        )))
    }

    fn response(&self, world: &World) -> Value {
        let status = match self.phase {
            Phase::Creating { .. } => "CREATING",
            Phase::Active if world.now < self.updating_until => "UPDATING",
            Phase::Active => "ACTIVE",
            Phase::Deleting { .. } => "DELETING",
        };
        // `.invalid` never resolves, so no client can reach a real host by following these.
        let (id, region) = (ids::hex32(self.seed).to_uppercase(), &world.settings.region);
        let endpoint = format!("https://{id}.{region}.eks.invalid");
        let issuer = format!("https://oidc.{region}.eks.invalid/id/{id}");
        let is_up = !matches!(self.phase, Phase::Creating { .. });
        let network = &self.network;
        let cidrs = network.public_access_cidrs.clone().unwrap_or(vec!["0.0.0.0/0".into()]);
        json!({ "cluster": {
            "name": self.name,
            "arn": self.arn,
            "createdAt": timestamp(self.created_at),
            "version": self.version,
            "platformVersion": "eks.1",
            "status": status,
            "roleArn": self.role,
            "endpoint": is_up.then_some(endpoint),
            "certificateAuthority": { "data": is_up.then_some(CERTIFICATE) },
            "identity": is_up.then(|| json!({ "oidc": { "issuer": issuer } })),
            "resourcesVpcConfig": {
                "subnetIds": network.subnet_ids,
                "securityGroupIds": network.security_group_ids,
                "clusterSecurityGroupId": ids::ec2("sg", self.seed),
                "vpcId": ids::ec2("vpc", 0),
                "endpointPublicAccess": network.endpoint_public_access.unwrap_or(true),
                "endpointPrivateAccess": network.endpoint_private_access.unwrap_or(false),
                "publicAccessCidrs": cidrs,
            },
            "kubernetesNetworkConfig": { "serviceIpv4Cidr": "10.100.0.0/16", "ipFamily": "ipv4" },
            "health": { "issues": [] },
            "tags": self.tags,
        }})
    }
}

fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    paging::page(world, call, "clusters", &eks.clusters)
}

fn describe(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    Ok(eks.cluster(call.label(0))?.response(world))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CreateInput {
    name: String,
    version: Option<String>,
    role_arn: String,
    resources_vpc_config: Network,
    tags: Option<Tags>,
}

fn create(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let CreateInput { name, version, role_arn: role, resources_vpc_config: network, tags } =
        call.input()?;
    check_name("cluster name", &name, 100)?;
    let tags = tags::initial(tags)?;
    let version = version.as_deref().unwrap_or(releases::NEWEST_VERSION);
    releases::minor(version)?;
    check_subnets(&network.subnet_ids)?;
    require!(
        network.subnet_ids.iter().collect::<BTreeSet<_>>().len() >= 2,
        "Subnets specified must be in at least two different AZs"
    );
    check_security_groups(&network.security_group_ids)?;
    let too_new = format!(
        "Role with arn: {role}, could not be assumed because it does not exist or the trusted \
         entity is not correct"
    );
    iam::pass_role(world, &role, &too_new)?;
    if eks.clusters.contains_key(&name) {
        return Err(Refusal::in_use(format!("Cluster already exists with name: {name}")));
    }
    let quota = world.settings.quotas.clusters;
    if eks.clusters.len() >= quota {
        return Err(Refusal::over_quota(format!("The account has its limit of {quota} clusters.")));
    }

    let due = Due::Cluster { name: name.clone() };
    let phase =
        Phase::Creating { until: world.after(world.settings.durations.cluster_create, due) };
    let cluster = Cluster { role, network, tags, phase, ..Cluster::new(world, &name, version) };
    Ok(eks.clusters.entry(name).or_insert(cluster).response(world))
}

fn delete(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let cluster = eks.cluster(call.label(0))?;
    cluster.check_not_updating(world.now, "delete cluster")?;
    if !cluster.nodegroups.is_empty() {
        return Err(Refusal::in_use("Cluster has nodegroups attached"));
    }
    if cluster.profiles.iter().next().is_some() {
        return Err(Refusal::in_use("Cluster has Fargate profiles attached"));
    }
    match cluster.phase {
        Phase::Creating { .. } => return Err(Refusal::in_use("Cluster is still being created")),
        Phase::Deleting { .. } => {}
        Phase::Active => {
            let due = Due::Cluster { name: cluster.name.clone() };
            let until = world.after(world.settings.durations.cluster_delete, due);
            cluster.phase = Phase::Deleting { until };
        }
    }
    Ok(cluster.response(world))
}

pub(super) fn finish(eks: &mut Eks, name: &str, at: u64) {
    let Some(cluster) = eks.clusters.get_mut(name) else { return };
    match cluster.phase {
        Phase::Creating { until } if until <= at => cluster.phase = Phase::Active,
        Phase::Deleting { until } if until <= at => drop(eks.clusters.remove(name)),
        _ => {}
    }
}
