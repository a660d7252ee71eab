//! The Auto Scaling groups behind node groups: their tags, and their instances.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::eks::Eks;
use crate::error::{Refusal, Result};
use crate::ids;
use crate::params::Params;
use crate::query::Dialect;
use crate::replica::{items, text};
use crate::service::{Action, Protocol, Service};
use crate::world::World;

pub(crate) const SERVICE: Service = Service {
    name: "autoscaling",
    protocol: Protocol::Query {
        dialect: Dialect::Usual,
        version: "2011-01-01",
        namespace: "http://autoscaling.amazonaws.com/doc/2011-01-01/",
    },
    actions: &[&[
        Action::new("DescribeTags", &["Filters"], describe),
        Action::new("CreateOrUpdateTags", &["Tags"], tag),
        Action::new("DeleteTags", &["Tags"], untag),
        Action::about_eks("DescribeAutoScalingGroups", &["AutoScalingGroupNames"], describe_groups),
    ]],
    authorize,
};

/// By group and key: the value, and whether it goes on to new instances.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct GroupTags(BTreeMap<String, BTreeMap<String, (String, bool)>>);

impl GroupTags {
    pub fn add_group(&mut self, name: String) {
        self.0.entry(name).or_default();
    }

    /// Takes over what a reply to `DescribeTags` lists.
    pub fn copy(&mut self, tags: &Value) {
        for tag in items(tags) {
            let own = self.0.entry(text(&tag["ResourceId"])).or_default();
            own.insert(
                text(&tag["Key"]),
                (text(&tag["Value"]), tag["PropagateAtLaunch"] == "true"),
            );
        }
    }

    pub fn remove_group(&mut self, name: &str) {
        self.0.remove(name);
    }
}

fn authorize(world: &World, action: &str, params: &Params) -> Result<()> {
    if !params.has("Tags") {
        return world.authorize(action, "*");
    }
    params.children("Tags").iter().try_for_each(|tag| {
        let group = tag.text("ResourceId").unwrap_or_default();
        let resource = format!("autoScalingGroup:id:autoScalingGroupName/{group}");
        world.authorize(action, &world.settings.arn("autoscaling", &resource))
    })
}

/// The groups of EKS show only when they are named, and no other can be made.
fn describe_groups(world: &World, eks: &Eks, params: &Params) -> Result<Value> {
    let describe = |name: &str| {
        let fleet = eks.behind_auto_scaling_group(name)?.fleet(world);
        // EKS keeps a launch template of its own for each group, and adds a version for each roll.
        let template = |version: &str| json!({ "LaunchTemplateId": ids::ec2("lt", ids::hash(&[name.as_bytes()])), "Version": version });
        let instance = |number: u32| {
            json!({
                "InstanceId": ids::ec2("i", ids::hash(&[name.as_bytes(), &number.to_le_bytes()])),
                "LifecycleState": "InService",
                "LaunchTemplate": template(if number < fleet.outdated { "1" } else { "2" }),
            })
        };
        Some(json!({
            "AutoScalingGroupName": name,
            "MixedInstancesPolicy": { "LaunchTemplate": { "LaunchTemplateSpecification": template("2") } },
            "Instances": (0..fleet.ready.max(fleet.outdated)).map(instance).collect::<Value>(),
        }))
    };
    let groups: Value =
        params.texts("AutoScalingGroupNames").into_iter().filter_map(describe).collect();
    Ok(json!({ "AutoScalingGroups": groups }))
}

fn describe(world: &mut World, params: &Params) -> Result<Value> {
    let filters = params.children("Filters");
    let groups = match &filters[..] {
        [filter] if filter.text("Name") == Some("auto-scaling-group") => filter.texts("Values"),
        _ => return Err(invalid("The simulator needs one filter, auto-scaling-group.")),
    };
    let mut shown = Vec::new();
    for (group, tags) in groups.iter().filter_map(|it| world.group_tags.0.get_key_value(*it)) {
        shown.extend(tags.iter().map(|(key, (value, propagates))| {
            json!({
                "ResourceId": group,
                "ResourceType": "auto-scaling-group",
                "Key": key,
                "Value": value,
                "PropagateAtLaunch": propagates,
            })
        }));
    }
    Ok(json!({ "Tags": shown }))
}

fn tag(world: &mut World, params: &Params) -> Result<Value> {
    let mut changes = Vec::new();
    for tag in params.children("Tags") {
        let propagates = tag.flag("PropagateAtLaunch")?.ok_or_else(incomplete)?;
        let value = tag.text("Value").unwrap_or_default().to_owned();
        changes.push((place(world, &tag)?, (value, propagates)));
    }
    for ((group, key), tag) in changes {
        world.group_tags.0.entry(group).or_default().insert(key, tag);
    }
    Ok(json!({}))
}

fn untag(world: &mut World, params: &Params) -> Result<Value> {
    let places = params.children("Tags").into_iter().map(|tag| place(world, &tag));
    for (group, key) in places.collect::<Result<Vec<_>>>()? {
        world.group_tags.0.entry(group).or_default().remove(&key);
    }
    Ok(json!({}))
}

/// The group and the key that a tag is about.
fn place(world: &World, tag: &Params) -> Result<(String, String)> {
    let (Some("auto-scaling-group"), Some(group), Some(key)) =
        (tag.text("ResourceType"), tag.text("ResourceId"), tag.text("Key"))
    else {
        return Err(incomplete());
    };
    if !world.group_tags.0.contains_key(group) {
        return Err(invalid(&format!("AutoScalingGroup '{group}' not found")));
    }
    Ok((group.into(), key.into()))
}

fn incomplete() -> Refusal {
    invalid("Incomplete tags information.")
}

fn invalid(message: &str) -> Refusal {
    Refusal::new(400, "ValidationError", message)
}
