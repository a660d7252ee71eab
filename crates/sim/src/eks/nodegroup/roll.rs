//! `UpdateNodegroupVersion`, which replaces the nodes batch by batch.

use serde::Deserialize;
use serde_json::Value;

use super::image::{Image, TemplateSpec, Wanted};
use super::{Nodegroup, Work, issues, kubernetes};
use crate::eks::Eks;
use crate::eks::call::Call;
use crate::eks::releases::{CUSTOM, minor, published};
use crate::eks::shapes::Issue;
use crate::eks::updates::Params;
use crate::error::{Result, require};
use crate::world::{Doom, World};

/// Each subnet counts as a zone, up to the number in the largest region.
const ZONES_MAX: usize = 6;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Input {
    version: Option<String>,
    release_version: Option<String>,
    launch_template: Option<TemplateSpec>,
    force: Option<bool>,
}

pub(super) fn run(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let input: Input = call.input()?;
    let cluster = eks.cluster(call.label(0))?;
    let cluster_version = cluster.version.clone();
    // Nodes go back ahead of their cluster while that may follow, or after one that was forced back.
    let way_back = cluster.way_back(world).or_else(|_| minor(&cluster_version))?;
    let group = cluster.nodegroup(call.label(1))?;
    group.check_updatable()?;
    let image = target(world, group, &input, &cluster_version)?;
    check_way_back(world, &group.image, &image, way_back)?;

    let mut params = Params::default();
    params.add("Version", Some(&image.version));
    params.add("ReleaseVersion", Some(&image.release));
    params.add("LaunchTemplateName", image.template.as_ref().map(|template| &template.name));
    params.add("LaunchTemplateVersion", image.template.as_ref().map(|template| &template.version));
    let update = group.updates.begin(world, "VersionUpdate", params);
    let nodes = if image == group.image { 0 } else { group.config.scaling.desired };
    let (millis, failure) = fate(world, group, nodes, input.force == Some(true));
    let work = Work::Roll { update: update.clone(), image, surge: surge(group, nodes), nodes };
    group.begin(world, work, millis, failure);
    group.updates.response(&update)
}

fn target(world: &World, group: &Nodegroup, input: &Input, cluster_version: &str) -> Result<Image> {
    let old = &group.image;
    let is_custom = old.ami_type == CUSTOM;
    require!(
        !is_custom || input.launch_template.is_some(),
        "Launch template details can't be null for Custom ami type node group"
    );
    let template = input.launch_template.as_ref();
    let template = template.map(|spec| spec.resolve(world, group.instance_types.is_some()));
    let template = template.transpose()?;
    if let Some(new) = &template {
        require!(
            old.template.as_ref().is_some_and(|old| old.id == new.pinned.id),
            "A node group can only be updated with the launch template that it was created with."
        );
    }
    // Passing the old AMI type refuses a template version that gains or loses a custom AMI.
    let wanted = Wanted {
        ami_type: Some(&old.ami_type),
        version: input.version.as_deref(),
        release: input.release_version.as_deref(),
        template,
    };
    if is_custom {
        return wanted.settle(world, &old.version);
    }
    // The API model says both that an omitted version stays and that it becomes the cluster's. The
    // second is the one that hurts.
    let mut new = wanted.settle(world, cluster_version)?;
    new.template = new.template.or_else(|| old.template.clone());
    require!(
        minor(&new.version)? <= minor(cluster_version)?,
        "Nodegroup Kubernetes version {} can't be newer than the cluster's, {cluster_version}.",
        new.version
    );
    Ok(new)
}

/// `way_back` is the one minor that nodes may go back to.
fn check_way_back(world: &World, old: &Image, new: &Image, way_back: u32) -> Result<()> {
    let (from, to) = (minor(&old.version)?, minor(&new.version)?);
    require!(
        to >= from || (to == way_back && to + 1 == from),
        "Nodegroup Kubernetes version can't go back from {} to {}.",
        old.version,
        new.version
    );
    let known = published(world, &new.ami_type, &new.version);
    let age = |image: &Image| known.iter().position(|release| *release == image.release);
    require!(
        new.version != old.version || age(new).is_none() || age(new) >= age(old),
        "Nodegroup release version can't go back from {} to {}.",
        old.release,
        new.release
    );
    Ok(())
}

/// How long the roll takes, and why it fails if it does.
fn fate(world: &mut World, group: &Nodegroup, nodes: u32, force: bool) -> (u64, Option<Issue>) {
    let durations = world.settings.durations.clone();
    // A label that was added in place does no harm until a new node has to start with it.
    if nodes > 0 && kubernetes::stops_kubelet(&group.config.labels) {
        return (durations.node_join_failure, Some(issues::nodes_never_joined(group)));
    }
    if !force && world.take_doom(Doom::VersionUpdate) {
        let millis = durations.roll_base.saturating_add(durations.drain_timeout);
        return (millis, Some(issues::pods_not_evicted(group)));
    }
    let drain =
        if world.dooms.contains(&Doom::VersionUpdate) { durations.drain_timeout } else { 0 };
    let batches = nodes.div_ceil(group.config.update.batch(nodes));
    let replacing = durations.roll_per_node.saturating_mul(batches.into());
    (durations.roll_base.saturating_add(replacing).saturating_add(drain), None)
}

/// How far the maximum and desired sizes are raised while the roll runs.
fn surge(group: &Nodegroup, nodes: u32) -> u32 {
    // The minimal strategy ends old nodes before it starts new ones.
    if nodes == 0 || group.config.update.update_strategy.as_deref() == Some("MINIMAL") {
        return 0;
    }
    let zones = group.subnets.len().min(ZONES_MAX) as u32;
    group.config.update.batch(nodes).max(2 * zones)
}
