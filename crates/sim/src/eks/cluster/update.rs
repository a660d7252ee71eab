//! The updates of a cluster. One runs at a time, and changes one thing.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::auto_mode::{AutoMode, Storage};
use super::config::{AuthenticationMode, Config, Encryption, Logging, UpgradePolicy, word};
use super::extras::Extras;
use super::network::{Network, ServiceInput, VpcInput};
use super::{Cluster, Phase};
use crate::eks::call::{self, Call};
use crate::eks::shapes::{Issue, without_nulls};
use crate::eks::updates::Params;
use crate::eks::{Due, Eks, identity_provider};
use crate::error::{Refusal, Result, require};
use crate::world::{Doom, World};

/// An update that is running. Its outcome is settled when it begins, and shows at `until`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Work {
    update: String,
    until: u64,
    fails: bool,
    change: Change,
}

impl Work {
    pub fn changes_network(&self) -> bool {
        matches!(self.change, Change::Network(_))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Change {
    Version(String),
    Network(Network),
    Config(Config),
    /// The one of this name comes or goes.
    IdentityProvider(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ConfigInput {
    resources_vpc_config: Option<VpcInput>,
    logging: Option<Logging>,
    access_config: Option<AccessInput>,
    upgrade_policy: Option<UpgradePolicy>,
    compute_config: Option<AutoMode>,
    storage_config: Option<Storage>,
    kubernetes_network_config: Option<ServiceInput>,
    deletion_protection: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct AccessInput {
    authentication_mode: AuthenticationMode,
}

pub(super) fn reconfigure(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let mut body = call.body.clone();
    let extras = Extras::take(&mut body)?;
    let input: ConfigInput = call::input(&body)?;
    let kind = input.kind(&extras)?;
    let cluster = updatable(eks, world, call)?;
    let mut params = Params::default();
    let change = if matches!(
        kind,
        "EndpointAccessUpdate" | "VpcConfigUpdate" | "ControlPlaneEgressUpdate"
    ) {
        Change::Network(input.network(world, cluster, &mut params)?)
    } else {
        Change::Config(input.config(world, &cluster.config, &extras, &mut params)?)
    };
    begin(world, cluster, kind, params, change)
}

impl ConfigInput {
    /// The type of the update. A member counts even if it repeats what the cluster has.
    fn kind(&self, extras: &Extras) -> Result<&'static str> {
        let no_vpc = VpcInput::default();
        let vpc = self.resources_vpc_config.as_ref().unwrap_or(&no_vpc);
        let endpoint = vpc.endpoint_public_access.or(vpc.endpoint_private_access).is_some()
            || vpc.public_access_cidrs.is_some();
        let auto_mode = self.compute_config.is_some()
            || self.storage_config.is_some()
            || self.kubernetes_network_config.is_some();
        let kinds = [
            (endpoint, "EndpointAccessUpdate"),
            (vpc.subnet_ids.is_some(), "VpcConfigUpdate"),
            (vpc.security_group_ids.is_some(), "VpcConfigUpdate"),
            (vpc.control_plane_egress_mode.is_some(), "ControlPlaneEgressUpdate"),
            (self.logging.is_some(), "LoggingUpdate"),
            (self.access_config.is_some(), "AccessConfigUpdate"),
            (self.upgrade_policy.is_some(), "UpgradePolicyUpdate"),
            (auto_mode, "AutoModeUpdate"),
            (self.deletion_protection.is_some(), "DeletionProtectionUpdate"),
        ];
        let given = kinds.into_iter().filter_map(|(given, kind)| given.then_some(kind));
        let mut given = given.chain(extras.update_types());
        let kind =
            given.next().ok_or_else(|| Refusal::invalid("The request has nothing to update."))?;
        require!(given.next().is_none(), "Only one type of update can be allowed.");
        Ok(kind)
    }

    fn network(self, world: &World, cluster: &Cluster, params: &mut Params) -> Result<Network> {
        let vpc = self.resources_vpc_config.unwrap_or_default();
        params.add("EndpointPublicAccess", vpc.endpoint_public_access);
        params.add("EndpointPrivateAccess", vpc.endpoint_private_access);
        params.add("PublicAccessCidrs", vpc.public_access_cidrs.as_ref().map(|it| json!(it)));
        params.add("Subnets", vpc.subnet_ids.as_ref().map(|it| json!(it)));
        params.add("SecurityGroups", vpc.security_group_ids.as_ref().map(|it| json!(it)));
        params.add("ControlPlaneEgressMode", vpc.control_plane_egress_mode.as_ref());
        let is_ipv6 = cluster.config.service_ipv4_cidr.is_none();
        let network = cluster.network.with(world, vpc, is_ipv6)?;
        require!(
            !network.means(&cluster.network, is_ipv6),
            "Cluster is already at the desired configuration."
        );
        Ok(network)
    }

    fn config(
        self,
        world: &World,
        old: &Config,
        extras: &Extras,
        params: &mut Params,
    ) -> Result<Config> {
        let mut config = old.clone();
        if let Some(logging) = &self.logging {
            config.set_logging(logging)?;
            params.add("ClusterLogging", Some(config.logging()));
        }
        if let Some(access) = self.access_config {
            config.advance_authentication(access.authentication_mode)?;
            params.add("AuthenticationMode", Some(word(config.authentication)));
        }
        if let Some(support) = self.upgrade_policy.and_then(|policy| policy.support_type) {
            config.support = support;
            params.add("UpgradePolicy", Some(json!({ "supportType": support })));
        }
        config.deletion_protection = self.deletion_protection.unwrap_or(old.deletion_protection);
        params.add("DeletionProtection", self.deletion_protection);

        let services = self.kubernetes_network_config.unwrap_or_default();
        require!(
            services.ip_family.is_none() && services.service_ipv4_cidr.is_none(),
            "ipFamily and serviceIpv4Cidr can only be given when a cluster is created."
        );
        let balancing = services.elastic_load_balancing;
        let auto = AutoMode::asked(world, self.compute_config, self.storage_config, balancing)?;
        // Switching off what was never on is no change, although it would read back differently.
        if let Some(auto) = auto.filter(|auto| auto.enabled || old.is_auto()) {
            let switch = json!({ "enabled": auto.enabled });
            params.add("ComputeConfig", Some(without_nulls(json!(auto))));
            params.add("StorageConfig", Some(json!({ "blockStorage": switch })));
            params.add("KubernetesNetworkConfig", Some(json!({ "elasticLoadBalancing": switch })));
            config.set_auto_mode(auto)?;
        }
        config.gateway_api = balancing.and_then(|it| it.gateway_api).or(old.gateway_api);
        config.set_extras(extras, params)?;
        require!(config != *old, "No changes needed for the configuration provided.");
        Ok(config)
    }
}

pub(super) fn encrypt(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Input {
        encryption_config: Vec<Encryption>,
    }
    let Input { encryption_config } = call.input()?;
    require!(!encryption_config.is_empty(), "Encryption can be added, but not removed.");
    let cluster = updatable(eks, world, call)?;
    let mut config = cluster.config.clone();
    config.set_encryption(world, &encryption_config)?;
    let mut params = Params::default();
    params.add("EncryptionConfig", config.encryption());
    begin(world, cluster, "AssociateEncryptionConfig", params, Change::Config(config))
}

pub(in crate::eks) fn updatable<'a>(
    eks: &'a mut Eks,
    world: &World,
    call: &Call,
) -> Result<&'a mut Cluster> {
    let cluster = eks.cluster(call.label(0))?;
    let name = &cluster.name;
    if let Some(work) = &cluster.work {
        let message = format!("Cluster {name} currently has update {} in progress", work.update);
        return Err(Refusal::in_use(message));
    }
    if matches!(cluster.phase, Phase::Creating { .. } | Phase::Deleting { .. }) {
        return Err(Refusal::in_use(format!("Cluster {name} is being created or deleted")));
    }
    cluster.check_active()?;
    cluster.check_not_updating(world.now, "update cluster")?;
    Ok(cluster)
}

/// Begins the update that adds or removes an identity provider config.
pub(in crate::eks) fn change_provider(
    world: &mut World,
    cluster: &mut Cluster,
    kind: &str,
    name: String,
) -> Result<Value> {
    let mut params = Params::default();
    params.add("IdentityProviderConfig", Some(json!([{ "type": "oidc", "name": name }])));
    begin(world, cluster, kind, params, Change::IdentityProvider(name))
}

pub(super) fn begin(
    world: &mut World,
    cluster: &mut Cluster,
    kind: &str,
    params: Params,
    change: Change,
) -> Result<Value> {
    let millis = match change {
        Change::Version(_) => world.settings.durations.cluster_version_update,
        _ => world.settings.durations.cluster_config_update,
    };
    let until = world.after(millis, Due::Cluster { name: cluster.name.clone() });
    let update = cluster.updates.begin(world, kind, params);
    let fails = world.take_doom(Doom::ClusterUpdate);
    cluster.work = Some(Box::new(Work { update: update.clone(), until, fails, change }));
    cluster.updates.response(&update)
}

pub(super) fn finish(cluster: &mut Cluster, world: &mut World, at: u64) {
    let Some(work) = cluster.work.take_if(|work| work.until <= at) else { return };
    let failure = work.fails.then(|| Issue::cluster_unreachable(&cluster.name));
    cluster.updates.end(&work.update, failure);
    match work.change {
        Change::IdentityProvider(name) => identity_provider::finish(cluster, &name, work.fails),
        _ if work.fails => {}
        Change::Version(version) => cluster.version = version,
        Change::Network(network) => cluster.network = network,
        Change::Config(config) => cluster.config = config,
    }
    cluster.follow_settings(world);
}
