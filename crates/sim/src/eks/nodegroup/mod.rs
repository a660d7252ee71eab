//! Managed node groups: what one holds, and how it moves between statuses.

mod config;
mod copy;
mod create;
mod fleet;
mod image;
mod issues;
mod kubernetes;
mod reconfigure;
mod roll;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::config::Config;
use self::create::RemoteAccess;
pub use self::fleet::Fleet;
use self::image::Image;
use super::call::{Call, Route};
use super::cluster::Cluster;
use super::shapes::{Issue, timestamp, without_nulls};
use super::tags::{self, Tags};
use super::updates::Updates;
use super::{Due, Eks, paging};
use crate::ec2::tenants;
use crate::error::{Refusal, Result};
use crate::ids;
use crate::world::{Doom, World};

pub(super) const ROUTES: &[Route] = &[
    Route::new("DescribeNodegroup", "GET", "/clusters/*/node-groups/*", describe),
    Route::new("ListNodegroups", "GET", "/clusters/*/node-groups", list).query(paging::QUERY),
    Route::new("CreateNodegroup", "POST", "/clusters/*/node-groups", create::run).with_token(),
    Route::new(
        "UpdateNodegroupConfig",
        "POST",
        "/clusters/*/node-groups/*/update-config",
        reconfigure::run,
    )
    .with_token(),
    Route::new(
        "UpdateNodegroupVersion",
        "POST",
        "/clusters/*/node-groups/*/update-version",
        roll::run,
    )
    .with_token(),
    Route::new("DeleteNodegroup", "DELETE", "/clusters/*/node-groups/*", delete),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Nodegroup {
    pub arn: String,
    pub tags: Tags,
    pub(super) updates: Updates,
    name: String,
    cluster: String,
    seed: u64,
    created_at: u64,
    modified_at: u64,
    role: String,
    subnets: Vec<String>,
    instance_types: Option<Vec<String>>,
    capacity_type: String,
    disk_size: Option<u32>,
    remote_access: Option<RemoteAccess>,
    image: Image,
    config: Config,
    phase: Phase,
    degraded: Option<Issue>,
    /// How many nodes the rolls that have ended replaced.
    #[serde(default)]
    rolled: u32,
    /// The Auto Scaling group of the real group that it is a copy of.
    #[serde(skip)]
    original_scaling_group: Option<String>,
}

/// There is no `UPDATE_FAILED`: a failed update leaves the group `Active` and unchanged.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Phase {
    Active,
    /// The outcome is settled when the work begins, and shows at `until`.
    Busy {
        work: Box<Work>,
        until: u64,
        failure: Option<Issue>,
    },
    CreateFailed(Issue),
    DeleteFailed(Issue),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Work {
    Create,
    Reconfigure {
        update: String,
        config: Config,
        sets_desired: bool,
    },
    Roll {
        update: String,
        image: Image,
        surge: u32,
        /// How many nodes it replaces.
        #[serde(default)]
        nodes: u32,
    },
    Delete,
}

impl Nodegroup {
    pub fn describe(&self) -> Value {
        let (surge, has_resources) = match self.work() {
            Some(Work::Roll { surge, .. }) => (*surge, true),
            work => (0, !matches!(work, Some(Work::Create))),
        };
        let resources = json!({
            "autoScalingGroups": [{ "name": self.auto_scaling_group() }],
            "remoteAccessSecurityGroup": self.remote_access.as_ref().map(|_| self.security_group()),
        });
        let issue = match &self.phase {
            Phase::CreateFailed(issue) | Phase::DeleteFailed(issue) => Some(issue),
            _ => self.degraded.as_ref(),
        };
        let (config, image) = (&self.config, &self.image);
        without_nulls(json!({
            "nodegroupName": self.name,
            "nodegroupArn": self.arn,
            "clusterName": self.cluster,
            "createdAt": timestamp(self.created_at),
            "modifiedAt": timestamp(self.modified_at),
            "status": self.status(),
            "nodeRole": self.role,
            "subnets": self.subnets,
            "instanceTypes": self.instance_types,
            "capacityType": self.capacity_type,
            "diskSize": self.disk_size,
            "remoteAccess": self.remote_access,
            "amiType": image.ami_type,
            "version": image.version,
            "releaseVersion": image.release,
            "launchTemplate": image.template,
            "scalingConfig": {
                "minSize": config.scaling.min,
                "maxSize": config.scaling.max.saturating_add(surge),
                "desiredSize": config.scaling.desired.saturating_add(surge),
            },
            "labels": config.labels,
            "taints": (!config.taints.is_empty()).then_some(&config.taints),
            "updateConfig": config.update,
            "nodeRepairConfig": config.repair,
            "warmPoolConfig": config.warm_pool,
            "resources": has_resources.then_some(resources),
            "health": { "issues": Vec::from_iter(issue) },
            "tags": tags::shown(&self.tags),
        }))
    }

    pub fn version(&self) -> &str {
        &self.image.version
    }

    /// Whether pods can run here.
    pub fn has_nodes(&self) -> bool {
        let is_up = matches!(self.phase, Phase::Active)
            || matches!(self.work(), Some(Work::Reconfigure { .. } | Work::Roll { .. }));
        is_up && self.config.scaling.desired > 0
    }

    pub fn autoscale(&mut self, desired: u32) {
        self.config.scaling.set_desired(desired);
    }

    pub fn degrade(&mut self, code: Option<&str>) {
        self.degraded = code.map(|code| issues::degraded(self, code));
    }

    fn status(&self) -> &'static str {
        match &self.phase {
            Phase::Active if self.degraded.is_some() => "DEGRADED",
            Phase::Active => "ACTIVE",
            Phase::Busy { work, .. } => match **work {
                Work::Create => "CREATING",
                Work::Reconfigure { .. } | Work::Roll { .. } => "UPDATING",
                Work::Delete => "DELETING",
            },
            Phase::CreateFailed(_) => "CREATE_FAILED",
            Phase::DeleteFailed(_) => "DELETE_FAILED",
        }
    }

    fn work(&self) -> Option<&Work> {
        match &self.phase {
            Phase::Busy { work, .. } => Some(work),
            _ => None,
        }
    }

    pub fn auto_scaling_group(&self) -> String {
        let original = self.original_scaling_group.clone();
        original.unwrap_or_else(|| format!("eks-{}-{}", self.name, ids::uuid(self.seed)))
    }

    /// Takes what it has in the other services away.
    pub fn vacate(&self, world: &mut World) {
        tenants::vacate(world, &self.arn);
        world.group_tags.remove_group(&self.auto_scaling_group());
    }

    fn security_group(&self) -> String {
        ids::ec2("sg", self.seed)
    }

    fn check_updatable(&self) -> Result<()> {
        if matches!(self.phase, Phase::Active) {
            return Ok(());
        }
        Err(Refusal::in_use("Nodegroup cannot be updated as it is currently not in Active State"))
    }

    fn begin(&mut self, world: &mut World, work: Work, millis: u64, failure: Option<Issue>) {
        let due = Due::Nodegroup { cluster: self.cluster.clone(), name: self.name.clone() };
        self.phase = Phase::Busy { work: Box::new(work), until: world.after(millis, due), failure };
        self.modified_at = world.now;
    }
}

fn describe(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    Ok(json!({ "nodegroup": eks.cluster(call.label(0))?.nodegroup(call.label(1))?.describe() }))
}

fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    paging::page(world, call, "nodegroups", &eks.cluster(call.label(0))?.nodegroups)
}

fn delete(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let group = eks.cluster(call.label(0))?.nodegroup(call.label(1))?;
    match group.work() {
        // An update can't be cancelled, not even by a delete. A create can.
        Some(Work::Reconfigure { update, .. } | Work::Roll { update, .. }) => {
            let name = &group.name;
            let message = format!("Nodegroup {name} currently has update {update} in progress");
            return Err(Refusal::in_use(message));
        }
        Some(Work::Delete) => {}
        Some(Work::Create) | None => {
            let failure =
                world.take_doom(Doom::NodegroupDelete).then(|| issues::undeletable(group));
            group.begin(world, Work::Delete, world.settings.durations.nodegroup_delete, failure);
        }
    }
    Ok(json!({ "nodegroup": group.describe() }))
}

pub(super) fn finish(cluster: &mut Cluster, world: &mut World, name: &str, at: u64) {
    let Some(group) = cluster.nodegroups.get_mut(name) else { return };
    let (work, failure) = match std::mem::replace(&mut group.phase, Phase::Active) {
        Phase::Busy { work, until, failure } if until <= at => (*work, failure),
        not_due => {
            group.phase = not_due;
            return;
        }
    };
    group.modified_at = at;
    match (work, failure) {
        (Work::Create, None) => {}
        (Work::Create, Some(issue)) => group.phase = Phase::CreateFailed(issue),
        (Work::Delete, None) => {
            group.vacate(world);
            cluster.nodegroups.remove(name);
        }
        (Work::Delete, Some(issue)) => group.phase = Phase::DeleteFailed(issue),
        (Work::Reconfigure { update, mut config, sets_desired }, None) => {
            // The autoscaler may have moved the desired size while the update ran.
            if !sets_desired {
                config.scaling.set_desired(group.config.scaling.desired);
            }
            group.config = config;
            group.updates.end(&update, None);
        }
        (Work::Roll { update, image, nodes, .. }, None) => {
            group.rolled = group.rolled.saturating_add(nodes);
            group.image = image;
            group.updates.end(&update, None);
        }
        (Work::Reconfigure { update, .. } | Work::Roll { update, .. }, Some(issue)) => {
            group.updates.end(&update, Some(issue));
        }
    }
}
