//! Capabilities: controllers that EKS runs outside the cluster. A cluster has one of each type.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::call::{Call, Route};
use super::cluster::Cluster;
use super::shapes::{check_enum, check_name, timestamp, without_nulls};
use super::tags::{self, Tags};
use super::updates::{Params, Updates};
use super::{Due, Eks, access, paging};
use crate::error::{Refusal, Result, require};
use crate::iam::{self, Use};
use crate::ids;
use crate::world::{Doom, World};

const ALL: &str = "/clusters/*/capabilities";
const ONE: &str = "/clusters/*/capabilities/*";

pub(super) const ROUTES: &[Route] = &[
    Route::new("DescribeCapability", "GET", ONE, describe),
    Route::new("ListCapabilities", "GET", ALL, list).query(paging::QUERY),
    Route::new("CreateCapability", "POST", ALL, create).with_token(),
    Route::new("UpdateCapability", "POST", ONE, update).with_token(),
    Route::new("DeleteCapability", "DELETE", ONE, delete),
];

const ROLE_UNFIT: &str = "The trust policy for the provided role is invalid. The policy must \
                          include sts:AssumeRole and sts:TagSession for capabilities.eks.amazonaws.com.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Capability {
    pub arn: String,
    pub tags: Tags,
    pub(super) updates: Updates,
    name: String,
    cluster: String,
    sort: String,
    settings: Settings,
    created_at: u64,
    phase: Phase,
}

/// What an update can change.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Settings {
    role: String,
    argo_cd: Option<ArgoCd>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Phase {
    Creating { until: u64, fails: bool },
    Active,
    Failed,
    Updating { until: u64, update: String, settings: Box<Settings> },
    Deleting { until: u64 },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ArgoCd {
    namespace: Option<String>,
    aws_idc: IdentityCenter,
    #[serde(default)]
    rbac_role_mappings: Vec<Mapping>,
    network_access: Option<NetworkAccess>,
    endpoint_prefix: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct IdentityCenter {
    idc_instance_arn: String,
    idc_region: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Mapping {
    role: String,
    identities: BTreeSet<Identity>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Identity {
    id: String,
    r#type: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NetworkAccess {
    #[serde(default)]
    vpce_ids: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Configuration<T> {
    argo_cd: Option<T>,
}

impl Capability {
    pub fn describe(&self) -> Value {
        let issue =
            json!({ "code": "ClusterUnreachable", "message": "The cluster could not be reached." });
        let argo_cd = self.settings.argo_cd.as_ref().map(|argo_cd| {
            let mut shown = json!(argo_cd);
            shown["serverUrl"] = format!("https://{}.{}.invalid", self.name, self.cluster).into();
            shown
        });
        let mut shown = self.summary();
        shown["clusterName"] = json!(self.cluster);
        shown["roleArn"] = json!(self.settings.role);
        shown["configuration"] = json!({ "argoCd": argo_cd });
        shown["deletePropagationPolicy"] = json!("RETAIN");
        shown["health"] = json!({ "issues": Vec::from_iter(matches!(self.phase, Phase::Failed).then_some(issue)) });
        shown["tags"] = json!(tags::shown(&self.tags));
        without_nulls(shown)
    }

    fn summary(&self) -> Value {
        let status = match self.phase {
            Phase::Creating { .. } => "CREATING",
            Phase::Active => "ACTIVE",
            Phase::Failed => "CREATE_FAILED",
            Phase::Updating { .. } => "UPDATING",
            Phase::Deleting { .. } => "DELETING",
        };
        json!({
            "capabilityName": self.name,
            "arn": self.arn,
            "type": self.sort,
            "status": status,
            "version": "1.0.0-eks-1",
            "createdAt": timestamp(self.created_at),
        })
    }

    /// Sets the timer for a piece of work, and returns when it ends.
    fn work(&self, world: &mut World) -> u64 {
        let due = Due::Capability { cluster: self.cluster.clone(), name: self.name.clone() };
        world.after(world.settings.durations.capability, due)
    }
}

impl Cluster {
    pub(super) fn capability(&mut self, name: &str) -> Result<&mut Capability> {
        let found = self.capabilities.get_mut(name);
        found.ok_or_else(|| Refusal::not_found(format!("No capability found for name: {name}.")))
    }
}

fn describe(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    Ok(json!({ "capability": eks.cluster(call.label(0))?.capability(call.label(1))?.describe() }))
}

fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let all = &eks.cluster(call.label(0))?.capabilities;
    paging::page_with(world, call, "capabilities", all, |_, it| Some(it.summary()))
}

fn create(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Input {
        capability_name: String,
        r#type: String,
        role_arn: String,
        configuration: Option<Configuration<ArgoCd>>,
        delete_propagation_policy: String,
        tags: Option<Tags>,
    }
    let input: Input = call.input()?;
    let (name, sort, role) = (input.capability_name, input.r#type, input.role_arn);
    check_name("capability name", &name, 100)?;
    check_enum("type", Some(&sort), &["ACK", "KRO", "ARGOCD"])?;
    check_enum("deletePropagationPolicy", Some(&input.delete_propagation_policy), &["RETAIN"])?;
    let mut argo_cd = input.configuration.and_then(|configuration| configuration.argo_cd);
    require!(
        argo_cd.is_some() == (sort == "ARGOCD"),
        "Only ARGOCD takes a configuration, and needs one."
    );
    if let Some(argo_cd) = &mut argo_cd {
        argo_cd.namespace.get_or_insert("argocd".into());
        argo_cd.aws_idc.idc_region.get_or_insert(world.settings.region.clone());
    }
    let tags = tags::initial(input.tags)?;
    let cluster = eks.cluster(call.label(0))?;
    cluster.check_active()?;
    access::check_api(cluster)?;
    iam::pass_role(world, &role, &Use::CAPABILITY, ROLE_UNFIT)?;
    if let Some(other) = cluster.capabilities.values().find(|it| it.name == name || it.sort == sort)
    {
        let message = format!("Capability {} of type {} already exists", other.name, other.sort);
        return Err(Refusal::in_use(message));
    }
    let seed = world.seed();
    let resource =
        format!("capability/{}/{}/{name}/{}", cluster.name, sort.to_lowercase(), ids::uuid(seed));
    access::admit(world, cluster, &role, access::Kind::Standard);
    let mut capability = Capability {
        arn: world.settings.eks_arn(&resource),
        tags,
        updates: Updates::default(),
        name: name.clone(),
        cluster: cluster.name.clone(),
        sort,
        settings: Settings { role, argo_cd },
        created_at: world.now,
        phase: Phase::Active,
    };
    let fails = world.take_doom(Doom::CapabilityCreate);
    capability.phase = Phase::Creating { until: capability.work(world), fails };
    Ok(json!({ "capability": cluster.capabilities.entry(name).or_insert(capability).describe() }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ArgoCdUpdate {
    rbac_role_mappings: Option<MappingUpdate>,
    network_access: Option<NetworkAccess>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct MappingUpdate {
    add_or_update_role_mappings: Vec<Mapping>,
    remove_role_mappings: Vec<Mapping>,
}

impl ArgoCd {
    /// Identities are added to a role and removed from it one by one.
    fn update(&mut self, ArgoCdUpdate { rbac_role_mappings, network_access }: ArgoCdUpdate) {
        let changes = rbac_role_mappings.unwrap_or_default();
        for added in changes.add_or_update_role_mappings {
            match self.rbac_role_mappings.iter_mut().find(|it| it.role == added.role) {
                Some(mapping) => mapping.identities.extend(added.identities),
                None => self.rbac_role_mappings.push(added),
            }
        }
        for removed in changes.remove_role_mappings {
            for mapping in self.rbac_role_mappings.iter_mut().filter(|it| it.role == removed.role) {
                mapping.identities.retain(|identity| !removed.identities.contains(identity));
            }
        }
        self.rbac_role_mappings.retain(|mapping| !mapping.identities.is_empty());
        self.network_access = network_access.or(self.network_access.take());
    }
}

fn update(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    struct Input {
        role_arn: Option<String>,
        configuration: Option<Configuration<ArgoCdUpdate>>,
        delete_propagation_policy: Option<String>,
    }
    let input: Input = call.input()?;
    check_enum("deletePropagationPolicy", input.delete_propagation_policy.as_deref(), &["RETAIN"])?;
    let capability = eks.cluster(call.label(0))?.capability(call.label(1))?;
    if !matches!(capability.phase, Phase::Active) {
        return Err(Refusal::in_use(format!("Capability {} is not ACTIVE", capability.name)));
    }
    let (mut settings, mut params) = (capability.settings.clone(), Params::default());
    params.add("RoleArn", input.role_arn.as_ref());
    if let Some(role) = input.role_arn {
        iam::pass_role(world, &role, &Use::CAPABILITY, ROLE_UNFIT)?;
        settings.role = role;
    }
    if let Some(changes) = input.configuration.and_then(|configuration| configuration.argo_cd) {
        let no_argo_cd = || Refusal::invalid("Only ARGOCD takes a configuration.");
        settings.argo_cd.as_mut().ok_or_else(no_argo_cd)?.update(changes);
    }
    let update = capability.updates.begin(world, "CapabilityUpdate", params);
    let response = capability.updates.response(&update);
    capability.phase =
        Phase::Updating { until: capability.work(world), update, settings: settings.into() };
    response
}

fn delete(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let capability = eks.cluster(call.label(0))?.capability(call.label(1))?;
    match capability.phase {
        Phase::Creating { .. } | Phase::Updating { .. } => {
            return Err(Refusal::in_use(format!("Capability {} is busy", capability.name)));
        }
        Phase::Deleting { .. } => {}
        Phase::Active | Phase::Failed => {
            capability.phase = Phase::Deleting { until: capability.work(world) }
        }
    }
    Ok(json!({ "capability": capability.describe() }))
}

pub(super) fn finish(cluster: &mut Cluster, name: &str, at: u64) {
    let Some(capability) = cluster.capabilities.get_mut(name) else { return };
    match capability.phase.clone() {
        Phase::Creating { until, fails } if until <= at => {
            capability.phase = if fails { Phase::Failed } else { Phase::Active };
        }
        Phase::Updating { until, update, settings } if until <= at => {
            capability.updates.end(&update, None);
            (capability.settings, capability.phase) = (*settings, Phase::Active);
        }
        Phase::Deleting { until } if until <= at => drop(cluster.capabilities.remove(name)),
        _ => {}
    }
}
