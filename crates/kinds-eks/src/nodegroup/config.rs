//! What UpdateNodegroupConfig changes: worked out once, for both the plan and the request.

use std::collections::BTreeMap;

use ekstep_protocol::pointer;
use ekstep_resource::aws::rest::{compact, is_empty};
use ekstep_resource::diff::Diff;
use ekstep_resource::sizing::Scaling;
use serde_json::{Value, json};

use super::model::{Attributes, Props, nodes};
use super::scaling;
use super::settings::{NodeRepairConfig, Taint, UpdateConfig, WarmPoolConfig};
use crate::object::Status;

/// A value as it is and as it should be.
struct Shift<T> {
    from: T,
    to: T,
}

impl<T: PartialEq> Shift<T> {
    /// A setting that was never declared is left alone. One that no longer is goes back to its default.
    fn of(observed: T, declared: Option<T>, was_declared: bool, default: T) -> Option<Self> {
        let to = declared.or(was_declared.then_some(default))?;
        (observed != to).then_some(Shift { from: observed, to })
    }
}

pub(super) struct ConfigDelta<'a> {
    props: &'a Props,
    observed: &'a Attributes,
    scaling: Shift<Scaling>,
    update: Option<Shift<UpdateConfig>>,
    repair: Option<Shift<NodeRepairConfig>>,
    pool: Option<Shift<WarmPoolConfig>>,
}

impl<'a> ConfigDelta<'a> {
    /// `afresh` compares with what a new group would get, where nothing undeclared is kept.
    pub fn new(
        props: &'a Props,
        previous_props: Option<&Props>,
        afresh: bool,
        observed: &'a Attributes,
        imposed: Option<i64>,
    ) -> Self {
        let from = observed.scaling_config.unwrap_or_default();
        // A roll raises the size and the maximum while it runs, so they mean nothing until it ends.
        let to = if observed.status == Status::Updating {
            from
        } else {
            scaling::wanted(props, imposed, from)
        };
        let was = |declared: fn(&Props) -> bool| afresh || previous_props.is_some_and(declared);
        let pool = plain_pool(observed.warm_pool_config.as_ref(), None);
        let old_limit = previous_props.and_then(|previous_props| {
            previous_props.warm_pool_config.as_ref()?.max_group_prepared_capacity
        });
        let kept_limit =
            pool.max_group_prepared_capacity.filter(|_| old_limit.is_none() && !afresh);
        let declared_pool =
            props.warm_pool_config.as_ref().map(|pool| plain_pool(Some(pool), kept_limit));
        ConfigDelta {
            props,
            observed,
            scaling: Shift { from, to },
            update: Shift::of(
                plain_update(observed.update_config.as_ref()),
                props.update_config.as_ref().map(|config| plain_update(Some(config))),
                was(|previous_props| previous_props.update_config.is_some()),
                plain_update(None),
            ),
            repair: Shift::of(
                plain_repair(observed.node_repair_config.as_ref()),
                props.node_repair_config.as_ref().map(|config| plain_repair(Some(config))),
                was(|previous_props| previous_props.node_repair_config.is_some()),
                plain_repair(None),
            ),
            pool: Shift::of(
                pool,
                declared_pool,
                was(|previous_props| previous_props.warm_pool_config.is_some()),
                plain_pool(None, None),
            ),
        }
    }

    fn labels_to_set(&self) -> BTreeMap<&'a String, &'a String> {
        self.props
            .labels
            .iter()
            .filter(|(key, value)| self.observed.labels.get(*key) != Some(value))
            .collect()
    }

    fn labels_to_remove(&self) -> Vec<&'a String> {
        self.observed.labels.keys().filter(|key| !self.props.labels.contains_key(*key)).collect()
    }

    fn taints_to_set(&self) -> Vec<&'a Taint> {
        let present = |taint: &Taint| {
            self.observed.taints.iter().any(|it| it.is(taint) && it.value == taint.value)
        };
        self.props.taints.iter().filter(|taint| !present(taint)).collect()
    }

    fn taints_to_remove(&self) -> Vec<&'a Taint> {
        self.observed
            .taints
            .iter()
            .filter(|taint| !self.props.taints.iter().any(|it| it.is(taint)))
            .collect()
    }

    pub fn describe(&self, diff: &mut Diff) {
        let Shift { from, to } = self.scaling;
        diff.update("/scalingConfig/minSize", &from.min_size, &to.min_size);
        diff.update("/scalingConfig/maxSize", &from.max_size, &to.max_size);
        diff.update("/scalingConfig/desiredSize", &from.desired_size, &to.desired_size);
        if let (Some(from), Some(to)) = (from.desired_size, to.desired_size)
            && to < from
        {
            let ended = nodes(from.saturating_sub(to));
            diff.disrupt(format!("{ended} will be ended, without regard to disruption budgets"));
        }
        for key in self.labels_to_remove().into_iter().chain(self.labels_to_set().into_keys()) {
            diff.update(
                &pointer::child("/labels", key),
                &self.observed.labels.get(key),
                &self.props.labels.get(key),
            );
        }
        let new_taints = self.taints_to_set();
        if !new_taints.is_empty() || !self.taints_to_remove().is_empty() {
            diff.update("/taints", &self.observed.taints, &self.props.taints);
        }
        for taint in new_taints.iter().filter(|taint| taint.effect == "NO_EXECUTE") {
            diff.disrupt(format!(
                "pods that do not tolerate the taint `{}` will be evicted",
                taint.key
            ));
        }
        if let Some(Shift { from, to }) = &self.update {
            diff.update_members("/updateConfig", from, to);
        }
        if let Some(Shift { from, to }) = &self.repair {
            diff.update_members("/nodeRepairConfig", from, to);
        }
        if let Some(Shift { from, to }) = &self.pool {
            diff.update_members("/warmPoolConfig", from, to);
        }
    }

    /// The body of the next call, if one is needed.
    pub fn request(&self) -> Option<Value> {
        let Shift { from, to } = self.scaling;
        let changed = |from, to: Option<i64>| to.filter(|_| from != to);
        let set = self.taints_to_set();
        // EKS may refuse one call that both adds and removes a key. Adding first means that the
        // nodes are never without the taint; the removal follows in the next call.
        let mut remove = self.taints_to_remove();
        remove.retain(|old| !set.iter().any(|new| new.key == old.key));
        let body = compact(json!({
            "scalingConfig": {
                "minSize": changed(from.min_size, to.min_size),
                "maxSize": changed(from.max_size, to.max_size),
                "desiredSize": changed(from.desired_size, to.desired_size),
            },
            "labels": compact(json!({
                "addOrUpdateLabels": self.labels_to_set(),
                "removeLabels": self.labels_to_remove(),
            })),
            "taints": compact(json!({ "addOrUpdateTaints": set, "removeTaints": remove })),
            "updateConfig": self.update.as_ref().map(|it| &it.to),
            "nodeRepairConfig": self.repair.as_ref().map(|it| &it.to),
            "warmPoolConfig": self.pool.as_ref().map(|it| pool_request(&it.from, &it.to)),
        }));
        (!is_empty(&body)).then_some(body)
    }
}

/// With the defaults written out, so that equal meanings are equal values.
pub(super) fn plain_update(config: Option<&UpdateConfig>) -> UpdateConfig {
    let mut config = config.cloned().unwrap_or_default();
    if config.max_unavailable_percentage.is_none() {
        config.max_unavailable.get_or_insert(1);
    }
    config.update_strategy.get_or_insert_with(|| "DEFAULT".into());
    config
}

fn plain_repair(config: Option<&NodeRepairConfig>) -> NodeRepairConfig {
    let mut config =
        config.filter(|config| config.enabled == Some(true)).cloned().unwrap_or_default();
    config.enabled.get_or_insert(false);
    let order = |it: &super::settings::RepairOverride| {
        (it.node_monitoring_condition.clone(), it.node_unhealthy_reason.clone())
    };
    let sorted: BTreeMap<_, _> =
        config.node_repair_config_overrides.drain(..).map(|it| (order(&it), it)).collect();
    config.node_repair_config_overrides.extend(sorted.into_values());
    config
}

/// `kept_limit` stands in for a capacity limit that is not declared. Auto Scaling spells "no
/// limit" as -1.
pub(super) fn plain_pool(
    config: Option<&WarmPoolConfig>,
    kept_limit: Option<i64>,
) -> WarmPoolConfig {
    match config.filter(|config| config.enabled != Some(false)) {
        None => WarmPoolConfig { enabled: Some(false), ..WarmPoolConfig::default() },
        Some(config) => WarmPoolConfig {
            enabled: Some(true),
            min_size: config.min_size.or(Some(0)),
            max_group_prepared_capacity: config
                .max_group_prepared_capacity
                .or(kept_limit)
                .filter(|n| *n >= 0),
            pool_state: config.pool_state.clone().or_else(|| Some("STOPPED".into())),
            reuse_on_scale_in: config.reuse_on_scale_in.or(Some(false)),
        },
    }
}

/// An omitted member keeps its value, so a limit must be lifted in so many words.
fn pool_request(from: &WarmPoolConfig, to: &WarmPoolConfig) -> WarmPoolConfig {
    let lifted =
        (to.enabled == Some(true) && from.max_group_prepared_capacity.is_some()).then_some(-1);
    WarmPoolConfig {
        max_group_prepared_capacity: to.max_group_prepared_capacity.or(lifted),
        ..to.clone()
    }
}
