//! Add-ons: what one holds, the software behind it, and how it moves between statuses.

mod catalogue;
mod change;
mod schemas;
mod validate;
mod values;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::values::Values;
use super::call::{Call, Route};
use super::cluster::Cluster;
use super::shapes::{Issue, timestamp, without_nulls};
use super::tags::{self, Tags};
use super::updates::Updates;
use super::{Due, Eks, paging};
use crate::error::{Refusal, Result};
use crate::replica::{member, millis, text};
use crate::world::World;

pub(super) const ROUTES: &[Route] = &[
    Route::new("DescribeAddon", "GET", "/clusters/*/addons/*", describe),
    Route::new("ListAddons", "GET", "/clusters/*/addons", list).query(paging::QUERY),
    Route::new("CreateAddon", "POST", "/clusters/*/addons", change::create).with_token(),
    Route::new("UpdateAddon", "POST", "/clusters/*/addons/*/update", change::update).with_token(),
    Route::new("DeleteAddon", "DELETE", "/clusters/*/addons/*", delete).query(&["preserve"]),
    Route::new("DescribeAddonVersions", "GET", "/addons/supported-versions", catalogue::versions)
        .query(catalogue::QUERY),
    Route::new(
        "DescribeAddonConfiguration",
        "GET",
        "/addons/configuration-schemas",
        catalogue::configuration,
    )
    .query(&["addonName", "addonVersion"]),
];

const BUILT_IN: [&str; 3] = ["vpc-cni", "coredns", "kube-proxy"];
const COREDNS_LABELS: &[(&str, &str)] =
    &[("k8s-app", "kube-dns"), ("eks.amazonaws.com/component", "coredns")];

/// The add-ons of one cluster.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Addons {
    /// What is installed in Kubernetes, with or without EKS, and the fields edited by hand.
    pub software: BTreeMap<String, BTreeSet<String>>,
    managed: BTreeMap<String, Addon>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Addon {
    pub arn: String,
    pub tags: Tags,
    pub(super) updates: Updates,
    name: String,
    namespace: String,
    created_at: u64,
    modified_at: u64,
    spec: Spec,
    phase: Phase,
}

/// What an update can change, apart from the pod identity associations.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Spec {
    version: String,
    role: Option<String>,
    values: Option<Values>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Phase {
    /// `ACTIVE` from `healthy_at` on, whenever its pods have somewhere to run.
    Installed {
        healthy_at: u64,
    },
    /// The outcome is settled when the work begins, and shows at `until`.
    Busy {
        work: Box<Work>,
        until: u64,
    },
    CreateFailed(Issue),
    UpdateFailed(Issue),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Work {
    Create {
        conflict: Option<Issue>,
    },
    Update {
        update: String,
        spec: Spec,
        outcome: Outcome,
    },
    /// Reads still give `ACTIVE` before `active_until`.
    Delete {
        preserve: bool,
        active_until: u64,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Outcome {
    Success,
    /// Nothing is applied.
    Conflict(Issue),
    /// Everything is applied, but the pods take this much longer than EKS waits for them.
    Late {
        millis: u64,
    },
}

/// A new cluster runs the built-in software, self-managed.
impl Default for Addons {
    fn default() -> Addons {
        let software = BUILT_IN.map(|name| (name.into(), BTreeSet::new())).into();
        Addons { software, managed: BTreeMap::new() }
    }
}

impl Addons {
    pub fn iter(&self) -> impl Iterator<Item = &Addon> {
        self.managed.values()
    }

    pub fn get(&self, name: &str) -> Result<&Addon> {
        self.managed.get(name).ok_or_else(|| missing(name))
    }

    pub fn get_mut(&mut self, name: &str) -> Result<&mut Addon> {
        self.managed.get_mut(name).ok_or_else(|| missing(name))
    }

    /// Takes over an add-on of a real cluster.
    pub(super) fn copy(&mut self, shown: &Value) {
        let values: Option<String> = member(&shown["configurationValues"]);
        let namespace: Option<String> = member(&shown["namespaceConfig"]["namespace"]);
        let addon = Addon {
            arn: text(&shown["addonArn"]),
            tags: member(&shown["tags"]),
            updates: Updates::default(),
            name: text(&shown["addonName"]),
            namespace: namespace.unwrap_or(catalogue::DEFAULT_NAMESPACE.into()),
            created_at: millis(&shown["createdAt"]),
            modified_at: millis(&shown["modifiedAt"]),
            spec: Spec {
                version: text(&shown["addonVersion"]),
                role: member(&shown["serviceAccountRoleArn"]),
                values: values.map(|text| Values { text: text.into(), wants_fargate: false }),
            },
            phase: Phase::Installed { healthy_at: 0 },
        };
        self.software.entry(addon.name.clone()).or_default();
        self.managed.insert(addon.name.clone(), addon);
    }

    /// Whether a node that starts now will find this software once the work under way has ended.
    pub fn provides(&self, name: &str) -> bool {
        match self.managed.get(name).and_then(Addon::work) {
            Some(Work::Create { .. }) => true,
            Some(Work::Delete { preserve: false, .. }) => false,
            _ => self.software.contains_key(name),
        }
    }
}

impl Addon {
    pub fn describe(&self, cluster: &Cluster, now: u64) -> Value {
        let (status, issue) = self.health(cluster, now);
        let associations = cluster.associations.owned_by(&self.arn);
        without_nulls(json!({
            "addonName": self.name,
            "addonArn": self.arn,
            "clusterName": cluster.name,
            "status": status,
            "addonVersion": self.spec.version,
            "serviceAccountRoleArn": self.spec.role,
            "configurationValues": self.spec.values.as_ref().map(|values| &values.text),
            "podIdentityAssociations": (!associations.is_empty()).then_some(associations),
            "namespaceConfig": { "namespace": self.namespace },
            "createdAt": timestamp(self.created_at),
            "modifiedAt": timestamp(self.modified_at),
            "health": { "issues": Vec::from_iter(issue) },
            "tags": tags::shown(&self.tags),
        }))
    }

    /// Whether its version is offered for a Kubernetes version.
    pub(super) fn runs_on(&self, world: &World, kubernetes: &str) -> bool {
        catalogue::choose(world, &self.name, kubernetes, Some(&self.spec.version)).is_ok()
    }

    /// Worked out on each read, so that it follows the cluster's compute without being told.
    fn health(&self, cluster: &Cluster, now: u64) -> (&'static str, Option<Issue>) {
        match &self.phase {
            Phase::Installed { healthy_at } if now < *healthy_at => {
                ("DEGRADED", Some(too_few_replicas(NOT_READY)))
            }
            Phase::Installed { .. } if !self.can_run(cluster) => {
                ("DEGRADED", Some(too_few_replicas("no nodes are available to schedule its pods")))
            }
            Phase::Installed { .. } => ("ACTIVE", None),
            Phase::Busy { work, .. } => match **work {
                Work::Create { .. } => ("CREATING", None),
                Work::Update { .. } => ("UPDATING", None),
                Work::Delete { active_until, .. } if now < active_until => ("ACTIVE", None),
                Work::Delete { .. } => ("DELETING", None),
            },
            Phase::CreateFailed(issue) => ("CREATE_FAILED", Some(issue.clone())),
            Phase::UpdateFailed(issue) => ("UPDATE_FAILED", Some(issue.clone())),
        }
    }

    fn can_run(&self, cluster: &Cluster) -> bool {
        let on_fargate = self.spec.values.as_ref().is_some_and(|values| values.wants_fargate);
        catalogue::find(&self.name).is_none_or(|product| !product.has_deployment)
            || cluster.has_nodes()
            || (on_fargate && cluster.profiles.select(&self.namespace, COREDNS_LABELS))
    }

    fn work(&self) -> Option<&Work> {
        match &self.phase {
            Phase::Busy { work, .. } => Some(work),
            _ => None,
        }
    }

    fn begin(&mut self, world: &mut World, cluster: &str, work: Work, millis: u64) {
        let due = Due::Addon { cluster: cluster.into(), name: self.name.clone() };
        self.phase = Phase::Busy { work: Box::new(work), until: world.after(millis, due) };
        self.modified_at = world.now;
    }
}

const NOT_READY: &str = "its new pods are not ready";

fn too_few_replicas(cause: &str) -> Issue {
    let message = format!("The add-on doesn't have the desired number of replicas: {cause}.");
    Issue::new("InsufficientNumberOfReplicas", &message, Vec::new())
}

fn missing(name: &str) -> Refusal {
    Refusal::not_found(format!("No addon: {name} found in cluster."))
}

fn response(cluster: &Cluster, name: &str, now: u64) -> Result<Value> {
    Ok(json!({ "addon": cluster.addons.get(name)?.describe(cluster, now) }))
}

fn describe(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let cluster = eks.cluster(call.label(0))?;
    // EKS looks at the add-on's associations with the caller's rights.
    let arn = cluster.addons.get(call.label(1))?.arn.clone();
    for association in cluster.associations.owned_by(&arn) {
        world.authorize("eks:DescribePodIdentityAssociation", association)?;
    }
    response(cluster, call.label(1), world.now)
}

fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    paging::page(world, call, "addons", &eks.cluster(call.label(0))?.addons.managed)
}

/// The API model gives this operation no 409, so it supersedes a create or an update.
fn delete(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let preserve = call.flag("preserve")?;
    let (cluster, name) = (eks.cluster(call.label(0))?, call.label(1));
    let addon = cluster.addons.get(name)?;
    if !matches!(addon.work(), Some(Work::Delete { .. })) {
        let was_active = addon.health(cluster, world.now).0 == "ACTIVE";
        let durations = &world.settings.durations;
        let lag = if was_active { durations.addon_delete_lag } else { 0 };
        let work = Work::Delete { preserve, active_until: world.now.saturating_add(lag) };
        let millis = durations.addon_delete;
        cluster.addons.get_mut(name)?.begin(world, &cluster.name, work, millis);
    }
    // Only reads lag: the reply itself says `DELETING`.
    response(cluster, name, u64::MAX)
}

pub(super) fn finish(cluster: &mut Cluster, name: &str, at: u64) {
    let Addons { software, managed } = &mut cluster.addons;
    let Some(addon) = managed.get_mut(name) else { return };
    let work = match std::mem::replace(&mut addon.phase, Phase::Installed { healthy_at: at }) {
        Phase::Busy { work, until } if until <= at => *work,
        not_due => {
            addon.phase = not_due;
            return;
        }
    };
    addon.modified_at = at;
    software.entry(name.into()).or_default();
    match work {
        Work::Create { conflict: None } => {}
        Work::Create { conflict: Some(issue) } => addon.phase = Phase::CreateFailed(issue),
        Work::Update { update, spec, outcome: Outcome::Success } => {
            addon.spec = spec;
            addon.updates.end(&update, None);
        }
        Work::Update { update, outcome: Outcome::Conflict(issue), .. } => {
            addon.phase = Phase::UpdateFailed(issue.clone());
            addon.updates.end(&update, Some(issue));
        }
        Work::Update { update, spec, outcome: Outcome::Late { millis } } => {
            addon.spec = spec;
            addon.phase = Phase::Installed { healthy_at: at.saturating_add(millis) };
            addon.updates.end(&update, Some(too_few_replicas(NOT_READY)));
        }
        // Software that stays still needs its credentials.
        Work::Delete { preserve: true, .. } => {
            cluster.associations.disown(&addon.arn);
            managed.remove(name);
        }
        Work::Delete { preserve: false, .. } => {
            cluster.associations.keep_owned(&addon.arn, |_| false);
            managed.remove(name);
            software.remove(name);
        }
    }
}
