//! What a test can see and do behind the back of the client under test.

use serde_json::Value;

use crate::cloud::Cloud;
use crate::ec2::TemplateData;
use crate::eks::cluster::Cluster;
use crate::eks::nodegroup::Nodegroup;
use crate::world::Doom;

impl Cloud {
    /// Every node group as `DescribeNodegroup` shows it, ordered by cluster and name.
    pub fn nodegroups(&mut self, now: u64) -> Vec<Value> {
        self.advance(now);
        let groups = self.eks.clusters.values().flat_map(|cluster| cluster.nodegroups.values());
        groups.map(Nodegroup::describe).collect()
    }

    /// Every Fargate profile as `DescribeFargateProfile` shows it, ordered by cluster and name.
    pub fn fargate_profiles(&mut self, now: u64) -> Vec<Value> {
        self.advance(now);
        let profiles = self.eks.clusters.values().flat_map(|cluster| cluster.profiles.iter());
        profiles.map(|profile| profile.describe(self.world.now)).collect()
    }

    /// Adds a cluster that is `ACTIVE` at once, or sets the version of an existing one.
    pub fn add_cluster(&mut self, name: &str, version: &str) {
        let entry = self.eks.clusters.entry(name.into());
        entry.or_insert_with(|| Cluster::new(&mut self.world, name, version)).version =
            version.into();
    }

    /// Removes a cluster at once, with everything in it.
    pub fn remove_cluster(&mut self, name: &str) {
        self.eks.clusters.remove(name);
    }

    /// Runs a cluster update for `millis`. Meanwhile the cluster reads `UPDATING`, and deleting it
    /// or one of its Fargate profiles gets a 409.
    pub fn occupy_cluster(&mut self, now: u64, name: &str, millis: u64) {
        self.advance(now);
        if let Some(cluster) = self.eks.clusters.get_mut(name) {
            cluster.updating_until = self.world.now.saturating_add(millis);
        }
    }

    /// Adds a launch template, or a version to the one with this name, and returns its id and the
    /// new version. The default version stays 1.
    pub fn add_launch_template(&mut self, name: &str, data: TemplateData) -> (String, u32) {
        self.world.templates.add(name, data)
    }

    /// Moves a group's desired size within its bounds as an autoscaler does, leaving no update
    /// record. Returns whether the group exists.
    pub fn autoscale(&mut self, now: u64, cluster: &str, group: &str, desired: u32) -> bool {
        self.nodegroup(now, cluster, group).map(|group| group.autoscale(desired)).is_some()
    }

    /// Sets or removes a tag unchecked, so `aws:` tags can be planted. Returns whether the resource
    /// exists.
    pub fn force_tag(&mut self, arn: &str, key: &str, value: Option<&str>) -> bool {
        let Ok(tags) = self.eks.tags(arn) else { return false };
        match value {
            Some(value) => tags.insert(key.into(), value.into()),
            None => tags.remove(key),
        };
        true
    }

    /// Gives a group a health issue with this code, or with `None` clears it. Until then the group
    /// reads `DEGRADED` where it would read `ACTIVE`, and still takes updates. Returns whether the
    /// group exists.
    pub fn degrade(&mut self, now: u64, cluster: &str, group: &str, issue: Option<&str>) -> bool {
        self.nodegroup(now, cluster, group).map(|group| group.degrade(issue)).is_some()
    }

    /// Marks a role as new: creates that pass it are refused until `usable_at`.
    pub fn new_role(&mut self, arn: &str, usable_at: u64) {
        self.world.roles.delay(arn, usable_at);
    }

    /// Makes the next such work fail. Dooms add up: two calls fail the next two.
    pub fn doom(&mut self, what: Doom) {
        self.world.dooms.push(what);
    }

    /// Forgets the dooms not yet used. Work that has already started keeps its fate.
    pub fn clear_dooms(&mut self) {
        self.world.dooms.clear();
    }

    fn nodegroup(&mut self, now: u64, cluster: &str, group: &str) -> Option<&mut Nodegroup> {
        self.advance(now);
        self.eks.clusters.get_mut(cluster)?.nodegroups.get_mut(group)
    }
}
