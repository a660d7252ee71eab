//! The settings that change in place, with the rules that hold on create and update alike.

use serde::{Deserialize, Serialize};

use super::kubernetes::{Labels, Taint};
use crate::eks::releases::is_bottlerocket;
use crate::eks::shapes::{check_enum, check_range};
use crate::error::{Result, require};
use crate::settings::Quotas;

/// Integers in the API are signed and 32 bits wide.
pub(super) const INTEGER_MAX: u32 = i32::MAX as u32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Config {
    pub scaling: Scaling,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub update: UpdateConfig,
    pub repair: Option<RepairConfig>,
    pub warm_pool: Option<WarmPool>,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            scaling: Scaling { min: 1, max: 2, desired: 2 },
            labels: Labels::new(),
            taints: Vec::new(),
            update: UpdateConfig { max_unavailable: Some(1), ..UpdateConfig::default() },
            repair: None,
            warm_pool: None,
        }
    }
}

impl Config {
    /// Takes in the members that were given. The result is checked as a whole, so a new minimum is
    /// refused if the desired size that is already there lies below it.
    pub fn merge(&mut self, given: &Given, ami_type: &str, quotas: &Quotas) -> Result<()> {
        if let Some(scaling) = given.scaling {
            self.scaling.merge(scaling, quotas)?;
        }
        if let Some(update) = given.update {
            update.check()?;
            let kept = self.update.update_strategy.take();
            self.update = update.clone();
            self.update.update_strategy = update.update_strategy.clone().or(kept);
        }
        if let Some(repair) = given.repair {
            repair.check()?;
            self.repair = Some(repair.clone());
        }
        if let Some(warm_pool) = given.warm_pool {
            self.warm_pool = warm_pool.over(self.warm_pool.take().unwrap_or_default(), ami_type)?;
        }
        let (unavailable, max) = (self.update.max_unavailable.unwrap_or(0), self.scaling.max);
        require!(
            unavailable <= max,
            "maxUnavailable {unavailable} can't be greater than max size {max}"
        );
        Ok(())
    }
}

/// The members that the create and config calls have in common.
pub(super) struct Given<'a> {
    pub scaling: Option<&'a ScalingConfig>,
    pub update: Option<&'a UpdateConfig>,
    pub repair: Option<&'a RepairConfig>,
    pub warm_pool: Option<&'a WarmPool>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Scaling {
    pub min: u32,
    pub max: u32,
    pub desired: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct ScalingConfig {
    pub min_size: Option<u32>,
    pub max_size: Option<u32>,
    pub desired_size: Option<u32>,
}

impl Scaling {
    pub fn set_desired(&mut self, desired: u32) {
        self.desired = desired.max(self.min).min(self.max);
    }

    fn merge(&mut self, given: &ScalingConfig, quotas: &Quotas) -> Result<()> {
        let quota = u32::try_from(quotas.nodes_per_group).unwrap_or(u32::MAX).min(INTEGER_MAX);
        check_range("maxSize", given.max_size, 1..=quota)?;
        let min = given.min_size.unwrap_or(self.min);
        let max = given.max_size.unwrap_or(self.max);
        let desired = given.desired_size.unwrap_or(self.desired);
        require!(min <= max, "Minimum capacity {min} can't be greater than max size {max}");
        require!(
            min <= desired,
            "Minimum capacity {min} can't be greater than desired size {desired}"
        );
        require!(desired <= max, "Desired capacity {desired} can't be greater than max size {max}");
        *self = Scaling { min, max, desired };
        Ok(())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct UpdateConfig {
    pub max_unavailable: Option<u32>,
    pub max_unavailable_percentage: Option<u32>,
    pub update_strategy: Option<String>,
}

impl UpdateConfig {
    /// How many of this many nodes a roll replaces at once.
    pub fn batch(&self, nodes: u32) -> u32 {
        let share = nodes.saturating_mul(self.max_unavailable_percentage.unwrap_or(0)) / 100;
        self.max_unavailable.unwrap_or(share).clamp(1, 100)
    }

    fn check(&self) -> Result<()> {
        require!(
            self.max_unavailable.is_some() != self.max_unavailable_percentage.is_some(),
            "Specify exactly one of maxUnavailable and maxUnavailablePercentage."
        );
        check_range("maxUnavailable", self.max_unavailable, 1..=100)?;
        check_range("maxUnavailablePercentage", self.max_unavailable_percentage, 1..=100)?;
        check_enum("updateStrategy", self.update_strategy.as_deref(), &["DEFAULT", "MINIMAL"])
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct RepairConfig {
    pub enabled: Option<bool>,
    max_unhealthy_node_threshold_count: Option<u32>,
    max_unhealthy_node_threshold_percentage: Option<u32>,
    max_parallel_nodes_repaired_count: Option<u32>,
    max_parallel_nodes_repaired_percentage: Option<u32>,
    node_repair_config_overrides: Option<Vec<RepairOverride>>,
}

/// An override needs all of its members.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RepairOverride {
    node_monitoring_condition: String,
    node_unhealthy_reason: String,
    min_repair_wait_time_mins: u32,
    repair_action: String,
}

impl RepairConfig {
    fn check(&self) -> Result<()> {
        check_count_or_percentage(
            "maxUnhealthyNodeThreshold",
            self.max_unhealthy_node_threshold_count,
            self.max_unhealthy_node_threshold_percentage,
        )?;
        check_count_or_percentage(
            "maxParallelNodesRepaired",
            self.max_parallel_nodes_repaired_count,
            self.max_parallel_nodes_repaired_percentage,
        )?;
        for rule in self.node_repair_config_overrides.iter().flatten() {
            let wait = Some(rule.min_repair_wait_time_mins);
            check_range("minRepairWaitTimeMins", wait, 1..=INTEGER_MAX)?;
            let actions = ["Replace", "Reboot", "NoAction"];
            check_enum("repairAction", Some(&rule.repair_action), &actions)?;
        }
        Ok(())
    }
}

fn check_count_or_percentage(
    stem: &str,
    count: Option<u32>,
    percentage: Option<u32>,
) -> Result<()> {
    require!(
        count.is_none() || percentage.is_none(),
        "{stem}Count and {stem}Percentage can't both be set."
    );
    check_range(&format!("{stem}Count"), count, 1..=INTEGER_MAX)?;
    check_range(&format!("{stem}Percentage"), percentage, 1..=100)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct WarmPool {
    pub enabled: Option<bool>,
    pub min_size: Option<u32>,
    /// Signed, since Auto Scaling takes -1 for "no limit of its own".
    pub max_group_prepared_capacity: Option<i32>,
    pub pool_state: Option<String>,
    pub reuse_on_scale_in: Option<bool>,
}

impl WarmPool {
    /// The pool that results from laying these members over `old`. A disabled pool is removed.
    fn over(&self, old: WarmPool, ami_type: &str) -> Result<Option<WarmPool>> {
        check_range("The warm pool's minSize", self.min_size, 0..=INTEGER_MAX)?;
        let states = ["STOPPED", "RUNNING", "HIBERNATED"];
        check_enum("poolState", self.pool_state.as_deref(), &states)?;
        if self.enabled.or(old.enabled) != Some(true) {
            return Ok(None);
        }
        let state = self.pool_state.clone().or(old.pool_state).unwrap_or("STOPPED".into());
        let reuse = self.reuse_on_scale_in.or(old.reuse_on_scale_in).unwrap_or(false);
        require!(
            !is_bottlerocket(ami_type) || (state != "HIBERNATED" && !reuse),
            "Bottlerocket warm pools support neither HIBERNATED nor reuseOnScaleIn."
        );
        let capacity = self.max_group_prepared_capacity.or(old.max_group_prepared_capacity);
        Ok(Some(WarmPool {
            enabled: Some(true),
            min_size: self.min_size.or(old.min_size).or(Some(0)),
            max_group_prepared_capacity: capacity,
            pool_state: Some(state),
            reuse_on_scale_in: Some(reuse),
        }))
    }
}
