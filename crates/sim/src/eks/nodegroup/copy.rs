//! A copy of a real node group.

use serde_json::Value;

use super::config::{Config, Scaling, UpdateConfig};
use super::image::Image;
use super::{Nodegroup, Phase};
use crate::eks::shapes::Issue;
use crate::eks::updates::Updates;
use crate::replica::{member, millis, text};
use crate::world::World;

impl Nodegroup {
    pub(in crate::eks) fn copy(world: &mut World, shown: &Value) -> Nodegroup {
        let issue = &shown["health"]["issues"][0];
        let issue = Issue::new(
            &text(&issue["code"]),
            &text(&issue["message"]),
            member(&issue["resourceIds"]),
        );
        Nodegroup {
            arn: text(&shown["nodegroupArn"]),
            tags: member(&shown["tags"]),
            updates: Updates::default(),
            name: text(&shown["nodegroupName"]),
            cluster: text(&shown["clusterName"]),
            seed: world.seed(),
            created_at: millis(&shown["createdAt"]),
            modified_at: millis(&shown["modifiedAt"]),
            role: text(&shown["nodeRole"]),
            subnets: member(&shown["subnets"]),
            instance_types: member(&shown["instanceTypes"]),
            capacity_type: text(&shown["capacityType"]),
            disk_size: member(&shown["diskSize"]),
            remote_access: member(&shown["remoteAccess"]),
            image: Image {
                ami_type: text(&shown["amiType"]),
                version: text(&shown["version"]),
                release: text(&shown["releaseVersion"]),
                template: member(&shown["launchTemplate"]),
            },
            config: config(shown),
            degraded: (shown["status"] == "DEGRADED").then(|| issue.clone()),
            phase: match shown["status"].as_str() {
                Some("CREATE_FAILED") => Phase::CreateFailed(issue),
                Some("DELETE_FAILED") => Phase::DeleteFailed(issue),
                _ => Phase::Active,
            },
            rolled: 0,
            original_scaling_group: member(&shown["resources"]["autoScalingGroups"][0]["name"]),
        }
    }
}

fn config(shown: &Value) -> Config {
    let [min, max, desired] =
        ["minSize", "maxSize", "desiredSize"].map(|name| member(&shown["scalingConfig"][name]));
    let update = shown.get("updateConfig").map(|update| UpdateConfig {
        max_unavailable: member(&update["maxUnavailable"]),
        max_unavailable_percentage: member(&update["maxUnavailablePercentage"]),
        update_strategy: member(&update["updateStrategy"]),
    });
    Config {
        scaling: Scaling { min, max, desired },
        labels: member(&shown["labels"]),
        taints: member(&shown["taints"]),
        update: update.unwrap_or(Config::default().update),
        repair: member(&shown["nodeRepairConfig"]),
        warm_pool: member(&shown["warmPoolConfig"]),
    }
}
