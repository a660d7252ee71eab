//! A group as Auto Scaling describes it.

use ekstep_machine::Io;
use ekstep_resource::aws::api::AUTO_SCALING;
use ekstep_resource::error::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::reply::{Read, TagList};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Group {
    pub auto_scaling_group_name: String,
    #[serde(rename = "AutoScalingGroupARN")]
    pub arn: String,
    pub tags: TagList,
    /// Empty unless the group is being deleted.
    pub status: String,
    pub deletion_protection: Option<String>,
    pub launch_template: Reference,
    pub mixed_instances_policy: MixedPolicy,
    /// The ids of its subnets, joined with commas.
    #[serde(rename = "VPCZoneIdentifier")]
    pub subnets: String,
    pub min_size: Option<i64>,
    pub max_size: Option<i64>,
    pub desired_capacity: Option<i64>,
    pub capacity_rebalance: bool,
    pub suspended_processes: Vec<Process>,
    #[serde(rename = "TargetGroupARNs")]
    pub target_group_arns: Vec<String>,
    pub load_balancer_names: Vec<String>,
    pub instances: Vec<Member>,
}

/// To one version of a launch template.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Reference {
    pub launch_template_id: String,
    pub launch_template_name: String,
    pub version: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct MixedPolicy {
    /// Nothing if the group has no such policy.
    pub launch_template: Option<MixedTemplate>,
    pub instances_distribution: Distribution,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct MixedTemplate {
    pub launch_template_specification: Option<Reference>,
    pub overrides: Vec<Override>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Override {
    pub instance_type: String,
    launch_template_specification: Option<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Distribution {
    pub on_demand_base_capacity: Option<i64>,
    pub on_demand_percentage_above_base_capacity: Option<i64>,
    pub spot_allocation_strategy: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Process {
    pub process_name: String,
}

/// One of a group's instances.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Member {
    lifecycle_state: String,
    health_status: String,
    /// How much of the desired size it counts for, if not one.
    weighted_capacity: Option<i64>,
    launch_template: Reference,
}

impl Group {
    /// The version that it launches from.
    pub fn template(&self) -> &Reference {
        let mixed = self.mixed_instances_policy.launch_template.as_ref();
        mixed
            .and_then(|it| it.launch_template_specification.as_ref())
            .unwrap_or(&self.launch_template)
    }

    /// Every version that it launches from, or that one of its instances runs.
    pub fn templates(&self) -> impl Iterator<Item = &Reference> {
        let overrides =
            self.mixed_instances_policy.launch_template.iter().flat_map(|it| &it.overrides);
        let overrides = overrides.filter_map(|it| it.launch_template_specification.as_ref());
        let running = self.instances.iter().map(|instance| &instance.launch_template);
        [self.template()].into_iter().chain(overrides).chain(running)
    }

    /// How much of its desired size is in service and healthy.
    pub fn healthy_capacity(&self) -> i64 {
        let is_healthy = |it: &&Member| {
            it.lifecycle_state == "InService" && it.health_status.eq_ignore_ascii_case("healthy")
        };
        let weights =
            self.instances.iter().filter(is_healthy).map(|it| it.weighted_capacity.unwrap_or(1));
        weights.fold(0, i64::saturating_add)
    }
}

async fn describe(io: &Io, parameters: Value) -> Result<Vec<Group>> {
    let request = AUTO_SCALING.request("DescribeAutoScalingGroups", parameters);
    request.read_all(io, "AutoScalingGroups").await
}

pub(crate) async fn all_groups(io: &Io) -> Result<Vec<Group>> {
    describe(io, json!({})).await
}

pub(super) async fn find_group(io: &Io, name: &str) -> Result<Option<Group>> {
    let found = describe(io, json!({ "AutoScalingGroupNames": [name] })).await?;
    Ok(found.into_iter().find(|group| group.auto_scaling_group_name == name))
}
