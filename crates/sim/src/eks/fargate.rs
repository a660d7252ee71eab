//! Fargate profiles. Nothing but their tags can change, and siblings take turns.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::call::{Call, Route};
use super::shapes::{Issue, check_length, check_name, timestamp, without_nulls};
use super::tags::{self, Tags};
use super::{Due, Eks, access, paging};
use crate::ec2::tenants;
use crate::error::{Refusal, Result, require};
use crate::settings::Quotas;
use crate::world::{Doom, World};
use crate::{iam, ids};

pub(super) const ROUTES: &[Route] = &[
    Route::new("DescribeFargateProfile", "GET", "/clusters/*/fargate-profiles/*", describe),
    Route::new("ListFargateProfiles", "GET", "/clusters/*/fargate-profiles", list)
        .query(paging::QUERY),
    Route::new("CreateFargateProfile", "POST", "/clusters/*/fargate-profiles", create).with_token(),
    Route::new("DeleteFargateProfile", "DELETE", "/clusters/*/fargate-profiles/*", delete),
];

const ROLE_TOO_NEW: &str = "Misconfigured PodExecutionRole Trust Policy; Please add the \
                            eks-fargate-pods.amazonaws.com Service Principal";

/// The profiles of one cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Profiles {
    by_name: BTreeMap<String, Profile>,
    creating: Option<Work>,
    deleting: Option<Work>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Work {
    name: String,
    until: u64,
    fails: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Profile {
    pub arn: String,
    pub tags: Tags,
    name: String,
    cluster: String,
    created_at: u64,
    role: String,
    subnets: Vec<String>,
    selectors: Vec<Selector>,
    status: Status,
    /// Reads still give `ACTIVE` before this time, though the delete has begun.
    active_until: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Status {
    Creating,
    Active,
    Deleting,
    CreateFailed,
    DeleteFailed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Selector {
    namespace: String,
    labels: Option<BTreeMap<String, String>>,
}

impl Profiles {
    pub fn iter(&self) -> impl Iterator<Item = &Profile> {
        self.by_name.values()
    }

    pub fn get(&mut self, name: &str) -> Result<&mut Profile> {
        let missing = || Refusal::not_found(format!("No Fargate Profile found with name: {name}."));
        self.by_name.get_mut(name).ok_or_else(missing)
    }

    /// Whether an `ACTIVE` profile selects a pod in this namespace with these labels.
    pub fn select(&self, namespace: &str, labels: &[(&str, &str)]) -> bool {
        let has_label = |(key, value): (&String, &String)| {
            labels.iter().any(|label| fits(key, label.0) && fits(value, label.1))
        };
        let active = self.iter().filter(|profile| profile.status == Status::Active);
        active.flat_map(|profile| &profile.selectors).any(|selector| {
            fits(&selector.namespace, namespace) && selector.labels.iter().flatten().all(has_label)
        })
    }

    pub fn finish(&mut self, name: &str, at: u64) {
        let is_due = |work: &mut Work| work.name == name && work.until <= at;
        let Some(profile) = self.by_name.get_mut(name) else { return };
        if let Some(work) = self.creating.take_if(is_due) {
            profile.status = if work.fails { Status::CreateFailed } else { Status::Active };
        } else if let Some(work) = self.deleting.take_if(is_due) {
            if work.fails {
                (profile.status, profile.active_until) = (Status::DeleteFailed, 0);
            } else {
                self.by_name.remove(name);
            }
        }
    }
}

impl Profile {
    pub fn describe(&self, now: u64) -> Value {
        let has_failed = matches!(self.status, Status::CreateFailed | Status::DeleteFailed);
        let issues = Vec::from_iter(has_failed.then(|| Issue::cluster_unreachable(&self.arn)));
        without_nulls(json!({
            "fargateProfileName": self.name,
            "fargateProfileArn": self.arn,
            "clusterName": self.cluster,
            "createdAt": timestamp(self.created_at),
            "podExecutionRoleArn": self.role,
            "subnets": self.subnets,
            "selectors": self.selectors,
            "status": if now < self.active_until { Status::Active } else { self.status },
            "tags": tags::shown(&self.tags),
            "health": { "issues": issues },
        }))
    }
}

fn describe(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let profile = eks.cluster(call.label(0))?.profiles.get(call.label(1))?;
    Ok(json!({ "fargateProfile": profile.describe(world.now) }))
}

fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    paging::page(world, call, "fargateProfileNames", &eks.cluster(call.label(0))?.profiles.by_name)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CreateInput {
    fargate_profile_name: String,
    pod_execution_role_arn: String,
    subnets: Option<Vec<String>>,
    selectors: Option<Vec<Selector>>,
    tags: Option<Tags>,
}

fn create(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let input: CreateInput = call.input()?;
    let name = input.fargate_profile_name;
    check_name("Fargate profile name", &name, 63)?;
    require!(!name.starts_with("eks-"), "The Fargate profile name prefix 'eks-' is reserved.");
    let tags = tags::initial(input.tags)?;
    let selectors = selectors(input.selectors.unwrap_or_default(), &world.settings.quotas)?;
    let cluster = eks.cluster(call.label(0))?;
    cluster.check_active()?;
    let subnets = input.subnets.filter(|subnets| !subnets.is_empty());
    let subnets = subnets.unwrap_or_else(|| cluster.subnets().into());
    for subnet in tenants::subnets(world, &subnets)? {
        require!(
            !subnet.is_public,
            "Subnet {} provided in Fargate Profile is not a private subnet",
            subnet.id
        );
    }
    iam::pass_role(world, &input.pod_execution_role_arn, &iam::Use::FARGATE, ROLE_TOO_NEW)?;

    let (cluster, profiles) = (&cluster.name, &mut cluster.profiles);
    if profiles.by_name.contains_key(&name) {
        let message = "A Fargate Profile already exists with this name in this cluster.";
        return Err(Refusal::in_use(message));
    }
    let action = format!("create Fargate Profile {name}");
    check_idle(&action, cluster, profiles.creating.as_ref(), "CREATING")?;
    check_idle(&action, cluster, profiles.deleting.as_ref(), "DELETING")?;
    let quota = world.settings.quotas.profiles_per_cluster;
    if profiles.by_name.len() >= quota {
        let message = format!("Cluster {cluster} has its limit of {quota} Fargate profiles.");
        return Err(Refusal::over_quota(message));
    }

    let millis = world.settings.durations.profile_create;
    profiles.creating = Some(begin(world, cluster, &name, millis, Doom::ProfileCreate));
    let id = ids::uuid(world.seed());
    let profile = Profile {
        arn: world.settings.eks_arn(&format!("fargateprofile/{cluster}/{name}/{id}")),
        tags,
        name: name.clone(),
        cluster: cluster.clone(),
        created_at: world.now,
        role: input.pod_execution_role_arn.clone(),
        subnets,
        selectors,
        status: Status::Creating,
        active_until: 0,
    };
    let shown = profiles.by_name.entry(name).or_insert(profile).describe(world.now);
    access::admit(
        world,
        eks.cluster(call.label(0))?,
        &input.pod_execution_role_arn,
        access::Kind::FargateLinux,
    );
    Ok(json!({ "fargateProfile": shown }))
}

fn delete(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let (cluster, name) = (eks.cluster(call.label(0))?, call.label(1));
    cluster.profiles.get(name)?;
    let action = format!("delete Fargate Profile {name}");
    cluster.check_not_updating(world.now, &action)?;
    let (cluster, profiles) = (&cluster.name, &mut cluster.profiles);
    check_idle(&action, cluster, profiles.deleting.as_ref(), "DELETING")?;
    // A sibling that is being created holds up other creates only.
    let own_create = profiles.creating.as_ref().filter(|work| work.name == name);
    check_idle(&action, cluster, own_create, "CREATING")?;

    let millis = world.settings.durations.profile_delete;
    profiles.deleting = Some(begin(world, cluster, name, millis, Doom::ProfileDelete));
    let profile = profiles.get(name)?;
    let was_active = std::mem::replace(&mut profile.status, Status::Deleting) == Status::Active;
    let response = json!({ "fargateProfile": profile.describe(world.now) });
    if was_active {
        let lag = world.settings.durations.profile_delete_lag;
        profile.active_until = world.now.saturating_add(lag);
    }
    Ok(response)
}

fn begin(world: &mut World, cluster: &str, name: &str, millis: u64, doom: Doom) -> Work {
    let until = world.after(millis, Due::Profile { cluster: cluster.into(), name: name.into() });
    Work { name: name.into(), until, fails: world.take_doom(doom) }
}

/// The API model lists no 409 for the Fargate operations, but the service gives this one.
fn check_idle(action: &str, cluster: &str, work: Option<&Work>, status: &str) -> Result<()> {
    let Some(Work { name, .. }) = work else { return Ok(()) };
    Err(Refusal::in_use(format!(
        "Cannot {action} because cluster {cluster} currently has Fargate profile {name} in status \
         {status}"
    )))
}

/// Matches a selector's pattern, where `*` stands for any run of characters and `?` for one.
fn fits(pattern: &str, text: &str) -> bool {
    let text: Vec<char> = text.chars().collect();
    // The lengths of the prefixes of the text that the pattern so far matches, ascending.
    let mut ends = vec![0];
    for symbol in pattern.chars() {
        let Some(&shortest) = ends.first() else { return false };
        ends = if symbol == '*' {
            (shortest..=text.len()).collect()
        } else {
            let goes_on =
                |end: &usize| text.get(*end).is_some_and(|&c| symbol == '?' || symbol == c);
            ends.into_iter().filter(goes_on).map(|end| end + 1).collect()
        };
    }
    ends.contains(&text.len())
}

/// Checks selectors, and drops empty label maps as the service does.
fn selectors(mut selectors: Vec<Selector>, quotas: &Quotas) -> Result<Vec<Selector>> {
    require!(
        (1..=quotas.selectors).contains(&selectors.len()),
        "A Fargate profile must have between 1 and {} selectors.",
        quotas.selectors
    );
    for selector in &mut selectors {
        let namespace = &selector.namespace;
        check_length("namespace", namespace, 1..=63)?;
        require!(
            namespace.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '*' | '?')),
            "The namespace '{namespace}' is neither a Kubernetes name nor a pattern for one."
        );
        selector.labels.take_if(|labels| labels.is_empty());
        let Some(labels) = &selector.labels else { continue };
        require!(
            labels.len() <= quotas.selector_labels,
            "A selector can have at most {} labels.",
            quotas.selector_labels
        );
        for (key, value) in labels {
            check_length("selector label key", key, 1..=127)?;
            check_length("selector label value", value, 0..=255)?;
        }
    }
    Ok(selectors)
}
