//! `CreateAddon` and `UpdateAddon`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::catalogue::{self, DEFAULT_NAMESPACE, Product};
use super::values::Values;
use super::{Addon, Outcome, Phase, Spec, Work, missing, response};
use crate::eks::Eks;
use crate::eks::call::Call;
use crate::eks::cluster::Cluster;
use crate::eks::pod_identity::{ROLE_TOO_NEW, Subject};
use crate::eks::shapes::{Issue, check_dns_label, check_enum, check_length};
use crate::eks::tags::{self, Tags};
use crate::eks::updates::{Params, Updates};
use crate::error::{Refusal, Result, require};
use crate::world::{Doom, World};
use crate::{iam, ids};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CreateInput {
    addon_name: String,
    addon_version: Option<String>,
    service_account_role_arn: Option<String>,
    resolve_conflicts: Option<String>,
    configuration_values: Option<String>,
    pod_identity_associations: Option<Vec<Binding>>,
    namespace_config: Option<NamespaceConfig>,
    tags: Option<Tags>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct UpdateInput {
    addon_version: Option<String>,
    service_account_role_arn: Option<String>,
    resolve_conflicts: Option<String>,
    configuration_values: Option<String>,
    pod_identity_associations: Option<Vec<Binding>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NamespaceConfig {
    namespace: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Binding {
    service_account: String,
    role_arn: String,
}

pub(super) fn create(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let input: CreateInput = call.input()?;
    let (name, mode) = (input.addon_name, mode(input.resolve_conflicts.as_deref())?);
    let tags = tags::initial(input.tags)?;
    let namespace = input.namespace_config.and_then(|config| config.namespace);
    let namespace = namespace.unwrap_or(DEFAULT_NAMESPACE.into());
    check_dns_label("namespace", &namespace)?;
    let cluster = eks.cluster(call.label(0))?;
    cluster.check_active()?;
    let product = catalogue::rules(world, &name).ok_or_else(|| {
        let version = &cluster.version;
        Refusal::invalid(format!("Addon {name} is not supported in {version} kubernetes version"))
    })?;
    let spec = Spec {
        version: catalogue::choose(world, &name, &cluster.version, input.addon_version.as_deref())?,
        role: role(world, input.service_account_role_arn)?,
        values: Values::merge(product, None, input.configuration_values.as_deref())?,
    };
    if cluster.addons.managed.contains_key(&name) {
        return Err(Refusal::in_use("Addon already exists."));
    }
    let bindings = input.pod_identity_associations.unwrap_or_default();
    check_bindings(world, cluster, product, &namespace, None, &bindings)?;

    let resource = format!("addon/{}/{name}/{}", cluster.name, ids::uuid(world.seed()));
    let mut addon = Addon {
        arn: world.settings.eks_arn(&resource),
        tags,
        updates: Updates::default(),
        name: name.clone(),
        namespace,
        created_at: world.now,
        modified_at: world.now,
        spec,
        phase: Phase::Installed { healthy_at: 0 },
    };
    bind(world, cluster, &addon.arn, &addon.namespace, &bindings);
    // On a create, `PRESERVE` does no more than `NONE`.
    let conflict = resolve(cluster.addons.software.get_mut(&name), mode);
    let millis = world.settings.durations.addon_create;
    addon.begin(world, &cluster.name, Work::Create { conflict }, millis);
    cluster.addons.managed.insert(name.clone(), addon);
    response(cluster, &name, world.now)
}

pub(super) fn update(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let input: UpdateInput = call.input()?;
    let (params, mode) = (input.params(), mode(input.resolve_conflicts.as_deref())?);
    let (cluster, name) = (eks.cluster(call.label(0))?, call.label(1));
    let addon = cluster.addons.get(name)?;
    let product = catalogue::rules(world, name).ok_or_else(|| missing(name))?;
    cluster.check_active()?;
    if addon.work().is_some() {
        let (status, _) = addon.health(cluster, u64::MAX);
        let message =
            format!("Addon {name} cannot be updated as it is currently in {status} state");
        return Err(Refusal::in_use(message));
    }
    let version = match input.addon_version.as_deref() {
        Some(asked) => catalogue::choose(world, name, &cluster.version, Some(asked))?,
        None => addon.spec.version.clone(),
    };
    catalogue::check_step(name, &addon.spec.version, &version)?;
    let old_values = addon.spec.values.as_ref();
    let spec = Spec {
        version,
        // Alone among the members, the role is dropped when it is left out.
        role: role(world, input.service_account_role_arn)?,
        values: Values::merge(product, old_values, input.configuration_values.as_deref())?,
    };
    let (arn, namespace) = (addon.arn.clone(), addon.namespace.clone());
    let bindings = input.pod_identity_associations.as_deref();
    check_bindings(world, cluster, product, &namespace, Some(&arn), bindings.unwrap_or_default())?;

    let millis = world.settings.durations.addon_update;
    let edits = cluster.addons.software.get_mut(name).filter(|_| mode != "PRESERVE");
    let outcome = match resolve(edits, mode) {
        Some(issue) => Outcome::Conflict(issue),
        None if world.take_doom(Doom::AddonUpdate) => Outcome::Late { millis },
        None => Outcome::Success,
    };
    if let Some(bindings) = bindings.filter(|_| !matches!(outcome, Outcome::Conflict(_))) {
        bind(world, cluster, &arn, &namespace, bindings);
    }
    let addon = cluster.addons.get_mut(name)?;
    let update = addon.updates.begin(world, "AddonUpdate", params);
    let work = Work::Update { update: update.clone(), spec, outcome };
    addon.begin(world, &cluster.name, work, millis);
    addon.updates.response(&update)
}

impl UpdateInput {
    fn params(&self) -> Params {
        let mut params = Params::default();
        params.add("AddonVersion", self.addon_version.as_ref());
        params.add("ServiceAccountRoleArn", self.service_account_role_arn.as_ref());
        params.add("ResolveConflicts", self.resolve_conflicts.as_ref());
        params.add("ConfigurationValues", self.configuration_values.as_ref());
        let bindings = self.pod_identity_associations.as_ref();
        params.add("PodIdentityAssociations", bindings.map(|it| json!(it)));
        params
    }
}

fn mode(given: Option<&str>) -> Result<&str> {
    check_enum("resolveConflicts", given, &["OVERWRITE", "NONE", "PRESERVE"])?;
    Ok(given.unwrap_or("NONE"))
}

fn role(world: &World, given: Option<String>) -> Result<Option<String>> {
    let Some(arn) = &given else { return Ok(None) };
    // The service finds no account in an empty ARN, and blames that.
    if arn.is_empty() {
        return Err(iam::cross_account());
    }
    check_length("serviceAccountRoleArn", arn, 1..=255)?;
    iam::pass_role(world, arn, &iam::Use::SERVICE_ACCOUNT, ROLE_TOO_NEW)?;
    Ok(given)
}

/// Overwrites the fields that were edited by hand, or reports them as a conflict.
fn resolve(edits: Option<&mut BTreeSet<String>>, mode: &str) -> Option<Issue> {
    let edits = edits.filter(|edits| !edits.is_empty())?;
    if mode == "OVERWRITE" {
        edits.clear();
        return None;
    }
    let paths = Vec::from_iter(edits.iter().map(String::as_str)).join("\n");
    let message = format!(
        "Conflicts found when trying to apply. Will not continue due to resolve conflicts mode. \
         Conflicts:\n{paths}"
    );
    Some(Issue::new("ConfigurationConflict", &message, Vec::new()))
}

fn check_bindings(
    world: &World,
    cluster: &Cluster,
    product: &Product,
    namespace: &str,
    owner: Option<&str>,
    bindings: &[Binding],
) -> Result<()> {
    for Binding { service_account: name, role_arn } in bindings {
        require!(
            world.real_offers.is_some()
                || product.identity.is_some_and(|(account, _)| account == name),
            "Addon {} does not support pod identity for service account {name}.",
            product.name
        );
        iam::pass_role(world, role_arn, &iam::Use::POD_IDENTITY, ROLE_TOO_NEW)?;
        // An add-on can't take over an association that it didn't make.
        let subject = Subject { cluster: &cluster.name, namespace, name };
        cluster.associations.check_free(subject, owner)?;
    }
    let accounts: BTreeSet<_> = bindings.iter().map(|it| &it.service_account).collect();
    require!(accounts.len() == bindings.len(), "A service account can have only one association.");
    Ok(())
}

/// Makes the add-on's associations these.
fn bind(world: &mut World, cluster: &mut Cluster, owner: &str, namespace: &str, to: &[Binding]) {
    cluster.associations.keep_owned(owner, |name| to.iter().any(|it| it.service_account == name));
    for Binding { service_account: name, role_arn } in to {
        let subject = Subject { cluster: &cluster.name, namespace, name };
        cluster.associations.bind(world, owner, subject, role_arn);
    }
}
