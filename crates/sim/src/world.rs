//! What surrounds the EKS resources: time, identifiers, other services and planned failures.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::autoscaling::GroupTags;
use crate::ec2::{Ec2, Templates};
use crate::eks::{Due, Offers};
use crate::events::Rules;
use crate::iam::{Iam, Roles};
use crate::kms::Kms;
use crate::logs::LogGroups;
use crate::settings::Settings;
use crate::sqs::Queues;

/// A kind of work whose next occurrence is accepted and later fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doom {
    /// The nodes never join: `CREATE_FAILED` with `NodeCreationFailure`.
    NodegroupCreate,
    /// `DELETE_FAILED` with `Ec2SecurityGroupDeletionFailure`.
    NodegroupDelete,
    /// The update ends `Failed` with `ClusterUnreachable` and changes nothing.
    ConfigUpdate,
    /// The update ends `Failed` with `PodEvictionFailure` and changes nothing. A call with `force`
    /// waits out the drain, succeeds, and leaves this doom in place.
    VersionUpdate,
    /// `CREATE_FAILED` with `ClusterUnreachable`.
    ProfileCreate,
    /// `DELETE_FAILED` with `ClusterUnreachable`.
    ProfileDelete,
    /// `FAILED` with `InternalFailure`. The cluster can only be deleted.
    ClusterCreate,
    /// A cluster's version, config or encryption update ends `Failed` with `ClusterUnreachable` and
    /// changes nothing.
    ClusterUpdate,
    /// The update ends `Failed` with `InsufficientNumberOfReplicas`, yet its version and settings
    /// stay. The add-on reads `DEGRADED` for as long again as the update took, then `ACTIVE`.
    AddonUpdate,
    /// `CREATE_FAILED` with `ClusterUnreachable`.
    CapabilityCreate,
    /// The cluster goes, but leaves in its VPC an interface of the CNI, its own security group, and
    /// GuardDuty's endpoint and group.
    ClusterCleanup,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct World {
    pub settings: Settings,
    /// The latest time seen, in epoch milliseconds.
    pub now: u64,
    pub roles: Roles,
    pub templates: Templates,
    pub dooms: Vec<Doom>,
    /// The Kubernetes versions that have a fourth Amazon Linux release.
    #[serde(default)]
    pub published: BTreeSet<String>,
    #[serde(default)]
    pub group_tags: GroupTags,
    /// The Kubernetes versions whose recommended Amazon Linux release is not the newest.
    #[serde(default)]
    pub withdrawn: BTreeSet<String>,
    #[serde(default)]
    pub ec2: Ec2,
    #[serde(default)]
    pub iam: Iam,
    #[serde(default)]
    pub kms: Kms,
    #[serde(default)]
    pub log_groups: LogGroups,
    #[serde(default)]
    pub queues: Queues,
    #[serde(default)]
    pub rules: Rules,
    /// Set while the writes that 0.1.0 logged are replayed. It accepted some that are refused now,
    /// and they must still have the effect that they had.
    #[serde(skip)]
    pub replays_first_release: bool,
    /// In a copy of a real account: what EKS offers there, in place of what is made up here.
    #[serde(skip)]
    pub real_offers: Option<Offers>,
    seeds: u64,
    #[serde(default)]
    own_seeds: u64,
    /// Work ends by timer, so that no request has to sweep the resources.
    timers: BTreeMap<u64, Vec<Due>>,
}

impl World {
    /// A seed that no other resource has. Only a write that is certain to succeed may take one.
    pub fn seed(&mut self) -> u64 {
        self.seeds = self.seeds.wrapping_add(1);
        self.seeds
    }

    /// The same for an object of any other service than EKS. They count apart, so that the writes
    /// which 0.1.0 logged give EKS's objects the ARNs that they had.
    pub fn own_seed(&mut self) -> u64 {
        self.own_seeds = self.own_seeds.wrapping_add(1);
        !self.own_seeds
    }

    /// When an object that is created now starts to show.
    pub fn visible_at(&self) -> u64 {
        self.now.saturating_add(self.settings.durations.read_lag)
    }

    /// Uses up one such doom, if there is one.
    pub fn take_doom(&mut self, what: Doom) -> bool {
        let found = self.dooms.iter().position(|doom| *doom == what);
        found.map(|index| self.dooms.remove(index)).is_some()
    }

    /// Sets a timer and returns the time it rings. Timers are never cancelled: a resource keeps
    /// that time, and ignores a timer that rings before it.
    pub fn after(&mut self, millis: u64, due: Due) -> u64 {
        let at = self.now.saturating_add(millis);
        self.timers.entry(at).or_default().push(due);
        at
    }

    /// Takes the earliest timers whose time has come.
    pub fn ring(&mut self) -> Option<(u64, Vec<Due>)> {
        let first = self.timers.first_entry()?;
        (*first.key() <= self.now).then(|| first.remove_entry())
    }

    pub fn timer_count(&self) -> usize {
        self.timers.len()
    }
}
