//! `UpdateNodegroupConfig`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Work;
use super::config::{Given, RepairConfig, ScalingConfig, UpdateConfig, WarmPool};
use super::kubernetes::{self, Labels, Taint};
use crate::eks::Eks;
use crate::eks::call::Call;
use crate::eks::shapes::{Issue, without_nulls};
use crate::eks::updates::Params;
use crate::error::{Result, require};
use crate::world::{Doom, World};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Input {
    labels: Option<LabelChanges>,
    taints: Option<TaintChanges>,
    scaling_config: Option<ScalingConfig>,
    update_config: Option<UpdateConfig>,
    node_repair_config: Option<RepairConfig>,
    warm_pool_config: Option<WarmPool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct LabelChanges {
    add_or_update_labels: Option<Labels>,
    remove_labels: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TaintChanges {
    add_or_update_taints: Option<Vec<Taint>>,
    remove_taints: Option<Vec<Taint>>,
}

pub(super) fn run(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let input: Input = call.input()?;
    let params = input.params();
    require!(!params.is_empty(), "The request has nothing to update.");
    let group = eks.cluster(call.label(0))?.nodegroup(call.label(1))?;
    group.check_updatable()?;

    let mut config = group.config.clone();
    if let Some(changes) = input.labels {
        changes.apply(&mut config.labels)?;
    }
    if let Some(changes) = input.taints {
        config.taints = changes.apply(config.taints)?;
    }
    let given = Given {
        scaling: input.scaling_config.as_ref(),
        update: input.update_config.as_ref(),
        repair: input.node_repair_config.as_ref(),
        warm_pool: input.warm_pool_config.as_ref(),
    };
    config.merge(&given, &group.image.ami_type, &world.settings.quotas)?;
    let sets_desired = given.scaling.is_some_and(|scaling| scaling.desired_size.is_some());

    let update = group.updates.begin(world, "ConfigUpdate", params);
    let fails = world.take_doom(Doom::ConfigUpdate);
    let failure = fails.then(|| Issue::cluster_unreachable(&group.name));
    let work = Work::Reconfigure { update: update.clone(), config, sets_desired };
    group.begin(world, work, world.settings.durations.config_update, failure);
    group.updates.response(&update)
}

impl LabelChanges {
    fn apply(self, labels: &mut Labels) -> Result<()> {
        let added = self.add_or_update_labels.unwrap_or_default();
        let removed = self.remove_labels.unwrap_or_default();
        require!(added.len() + removed.len() > 0, "labels has nothing to add or remove.");
        kubernetes::check_labels(&added)?;
        for key in &removed {
            require!(!added.contains_key(key), "The label '{key}' is both added and removed.");
            labels.remove(key);
        }
        labels.extend(added);
        Ok(())
    }
}

impl TaintChanges {
    fn apply(self, mut taints: Vec<Taint>) -> Result<Vec<Taint>> {
        let added = kubernetes::taints(self.add_or_update_taints.unwrap_or_default())?;
        let removed = kubernetes::taints(self.remove_taints.unwrap_or_default())?;
        require!(added.len() + removed.len() > 0, "taints has nothing to add or remove.");
        // AWS doesn't say whether another effect makes this legal, so a client can't count on it.
        for Taint { key, .. } in &removed {
            require!(
                added.iter().all(|taint| taint.key != *key),
                "The taint key '{key}' is both added and removed."
            );
        }
        let touched: Vec<_> = added.iter().chain(&removed).map(Taint::identity).collect();
        taints.retain(|taint| !touched.contains(&taint.identity()));
        taints.extend(added);
        kubernetes::taints(taints)
    }
}

impl Input {
    /// Every value is a string; those with structure are JSON inside it.
    fn params(&self) -> Params {
        let mut params = Params::default();
        if let Some(labels) = &self.labels {
            params.add("LabelsToAdd", labels.add_or_update_labels.as_ref().map(|it| json!(it)));
            params.add("LabelsToRemove", labels.remove_labels.as_ref().map(|it| json!(it)));
        }
        if let Some(taints) = &self.taints {
            params.add("TaintsToAdd", taints.add_or_update_taints.as_ref().map(|it| json!(it)));
            params.add("TaintsToRemove", taints.remove_taints.as_ref().map(|it| json!(it)));
        }
        if let Some(scaling) = &self.scaling_config {
            params.add("MinSize", scaling.min_size);
            params.add("MaxSize", scaling.max_size);
            params.add("DesiredSize", scaling.desired_size);
        }
        if let Some(update) = &self.update_config {
            params.add("MaxUnavailable", update.max_unavailable);
            params.add("MaxUnavailablePercentage", update.max_unavailable_percentage);
            params.add("UpdateStrategy", update.update_strategy.as_ref());
        }
        if let Some(repair) = &self.node_repair_config {
            params.add("NodeRepairEnabled", repair.enabled);
            params.add("NodeRepairConfig", Some(without_nulls(json!(repair))));
        }
        if let Some(pool) = &self.warm_pool_config {
            params.add("WarmPoolEnabled", pool.enabled);
            params.add("WarmPoolMinSize", pool.min_size);
            params.add("WarmPoolMaxGroupPreparedCapacity", pool.max_group_prepared_capacity);
            params.add("WarmPoolState", pool.pool_state.as_ref());
            params.add("WarmPoolReuseOnScaleIn", pool.reuse_on_scale_in);
        }
        params
    }
}
