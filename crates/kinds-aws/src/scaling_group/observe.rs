//! Reading a scaling group.

use ekstep_machine::Io;
use ekstep_resource::error::Result;
use ekstep_resource::facts::Health;
use ekstep_resource::sizing::Scaling;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};

use super::ScalingGroup;
use super::capacity::{self, Shortfall};
use super::described::{Group, all_groups, find_group};
use super::model::{Attributes, Mixed, Template};
use super::rollout::{self, InstanceRefresh};
use crate::plan::Progress;
use crate::planned::Context;
use crate::values::{Set, set};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Seen {
    pub arn: Option<String>,
    pub tags: Option<Tags>,
    /// Whether it is being deleted.
    pub leaving: bool,
    pub deletion_protection: Option<String>,
    pub launch_template: Template,
    pub subnets: Set,
    pub scaling_config: Scaling,
    /// Whether it should have instances, and has no healthy one.
    pub is_down: bool,
    pub mixed_instances: Option<Mixed>,
    pub capacity_rebalance: bool,
    pub suspended_processes: Set,
    pub target_group_arns: Set,
    pub load_balancer_names: Set,
    /// That of the declared version of the template.
    pub rollout_hash: Option<String>,
    /// Whether the plan is about to change what `$Latest` stands for.
    pub template_changes: bool,
    /// The newest, if one is owed.
    pub refresh: Option<InstanceRefresh>,
    #[serde(skip)]
    pub shortfall: Option<Shortfall>,
}

impl Seen {
    pub fn health(&self) -> Health {
        if self.leaving {
            Health::Deleting
        } else if self.is_down {
            Health::Degraded
        } else {
            Health::Healthy
        }
    }

    fn of(group: Group) -> Self {
        let (template, policy) = (group.template(), &group.mixed_instances_policy);
        let shares = &policy.instances_distribution;
        let mixed_instances = policy.launch_template.as_ref().map(|mixed| Mixed {
            instance_types: mixed.overrides.iter().map(|it| it.instance_type.clone()).collect(),
            on_demand_base_capacity: shares.on_demand_base_capacity,
            on_demand_percentage_above_base_capacity: shares
                .on_demand_percentage_above_base_capacity,
            spot_allocation_strategy: shares.spot_allocation_strategy.clone(),
        });
        Seen {
            leaving: group.status.to_ascii_lowercase().contains("delete"),
            launch_template: Template {
                id: template.launch_template_id.clone(),
                version: template.version.clone(),
            },
            subnets: set(group.subnets.split(',').map(str::trim)),
            scaling_config: Scaling {
                min_size: group.min_size,
                max_size: group.max_size,
                desired_size: group.desired_capacity,
            },
            is_down: group.desired_capacity > Some(0) && group.healthy_capacity() == 0,
            mixed_instances,
            capacity_rebalance: group.capacity_rebalance,
            suspended_processes: set(group
                .suspended_processes
                .into_iter()
                .map(|it| it.process_name)),
            target_group_arns: set(group.target_group_arns),
            load_balancer_names: set(group.load_balancer_names),
            deletion_protection: group.deletion_protection,
            arn: Some(group.arn),
            tags: Some(group.tags.0),
            ..Seen::default()
        }
    }
}

pub(super) async fn names(io: &Io) -> Result<Set> {
    Ok(set(all_groups(io).await?.into_iter().map(|group| group.auto_scaling_group_name)))
}

pub(super) async fn observe(cx: &Context<'_, ScalingGroup>, progress: &Progress) -> Result<Seen> {
    let mut seen = match find_group(cx.io, &cx.place.name).await? {
        Some(group) => {
            Seen { shortfall: capacity::observe(cx, progress, &group).await?, ..Seen::of(group) }
        }
        None => Seen::default(),
    };
    rollout::observe(cx, &mut seen).await?;
    Ok(seen)
}

pub(super) fn attributes(seen: &Seen) -> Attributes {
    Attributes {
        arn: seen.arn.clone(),
        scaling_config: seen.scaling_config,
        subnets: Vec::from_iter(seen.subnets.clone()),
    }
}
