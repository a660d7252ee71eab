//! `CreateCluster`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::auto_mode::{AutoMode, Storage};
use super::config::{AuthenticationMode, Config, Encryption, Logging, SupportType, UpgradePolicy};
use super::extras::Extras;
use super::network::{Network, ServiceInput, VpcInput};
use super::{Cluster, Phase};
use crate::eks::call::{self, Call};
use crate::eks::shapes::check_name;
use crate::eks::tags::{self, Tags};
use crate::eks::updates::Params;
use crate::eks::{Due, Eks, access, releases};
use crate::error::{Refusal, Result};
use crate::iam::{self, Use};
use crate::world::{Doom, World};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Input {
    name: String,
    version: Option<String>,
    role_arn: String,
    resources_vpc_config: VpcInput,
    kubernetes_network_config: Option<ServiceInput>,
    logging: Option<Logging>,
    encryption_config: Option<Vec<Encryption>>,
    access_config: Option<AccessInput>,
    bootstrap_self_managed_addons: Option<bool>,
    upgrade_policy: Option<UpgradePolicy>,
    compute_config: Option<AutoMode>,
    storage_config: Option<Storage>,
    deletion_protection: Option<bool>,
    tags: Option<Tags>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct AccessInput {
    authentication_mode: Option<AuthenticationMode>,
    bootstrap_cluster_creator_admin_permissions: Option<bool>,
}

pub(super) fn run(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let mut body = call.body.clone();
    let extras = Extras::take(&mut body)?;
    let mut input: Input = call::input(&body)?;
    let mut config = input.take_config(world)?;
    config.set_extras(&extras, &mut Params::default())?;
    let (name, role) = (input.name, input.role_arn);
    check_name("cluster name", &name, 100)?;
    let tags = tags::initial(input.tags)?;
    let default_version =
        if world.replays_first_release { "1.34" } else { releases::NEWEST_VERSION };
    let version = input.version.as_deref().unwrap_or(default_version);
    releases::check_offered(world, version)?;
    let is_ipv6 = config.service_ipv4_cidr.is_none();
    let network = Network::default().with(world, input.resources_vpc_config, is_ipv6)?;
    let too_new = format!(
        "Role with arn: {role}, could not be assumed because it does not exist or the trusted \
         entity is not correct"
    );
    iam::pass_role(world, &role, &Use::CLUSTER, &too_new)?;
    if eks.clusters.contains_key(&name) {
        return Err(Refusal::in_use(format!("Cluster already exists with name: {name}")));
    }
    let quota = world.settings.quotas.clusters;
    if eks.clusters.len() >= quota {
        return Err(Refusal::over_quota(format!("The account has its limit of {quota} clusters.")));
    }

    let due = Due::Cluster { name: name.clone() };
    let until = world.after(world.settings.durations.cluster_create, due);
    let phase = Phase::Creating { until, fails: world.take_doom(Doom::ClusterCreate) };
    let mut cluster =
        Cluster { role, network, config, tags, phase, ..Cluster::new(world, &name, version) };
    if input.bootstrap_self_managed_addons == Some(false) {
        cluster.addons.software.clear();
    }
    // Under `CONFIG_MAP` the creator's entry stays hidden until the mode moves on.
    let access = input.access_config.unwrap_or_default();
    if access.bootstrap_cluster_creator_admin_permissions != Some(false) {
        cluster.entries.extend(access::creator(world, &name, cluster.seed));
    }
    cluster.follow_settings(world);
    Ok(json!({ "cluster": eks.clusters.entry(name).or_insert(cluster).describe(world) }))
}

impl Input {
    fn take_config(&mut self, world: &World) -> Result<Config> {
        let services = self.kubernetes_network_config.take().unwrap_or_default();
        let mode = self.access_config.and_then(|access| access.authentication_mode);
        let support = self.upgrade_policy.take().and_then(|policy| policy.support_type);
        let mut config = Config {
            service_ipv4_cidr: services.ipv4_cidr()?,
            authentication: mode.unwrap_or(AuthenticationMode::ConfigMap),
            support: support.unwrap_or(SupportType::Extended),
            deletion_protection: self.deletion_protection.unwrap_or(false),
            ..Config::default()
        };
        if let Some(logging) = &self.logging {
            config.set_logging(logging)?;
        }
        config.set_encryption(world, self.encryption_config.as_deref().unwrap_or_default())?;
        let (compute, storage) = (self.compute_config.take(), self.storage_config.take());
        if let Some(auto) =
            AutoMode::asked(world, compute, storage, services.elastic_load_balancing)?
        {
            config.set_auto_mode(auto)?;
        }
        config.gateway_api = services.elastic_load_balancing.and_then(|it| it.gateway_api);
        Ok(config)
    }
}
