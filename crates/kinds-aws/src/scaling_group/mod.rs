//! `AWS.AutoScaling.Group`: self-managed nodes.

mod converge;
mod model;
mod rollout;

use ekstep_machine::Io;
use ekstep_resource::aws::api::{AUTO_SCALING, ApiRequest};
use ekstep_resource::error::Result;
use ekstep_resource::json::{items, set_of, sorted, text, typed};
use ekstep_resource::kind::{Actions, Declared};
use ekstep_resource::props::Problems;
use ekstep_resource::sizing::Scaling;
use serde_json::{Value, json};

use super::ec2::lookup;
use super::plan::Plan;
use super::site::Site;
use super::tagging::mapping;
use super::{Rules, instance, kind};

pub(crate) const KIND: Declared = kind::<model::Props, model::Attributes>(
    "AWS.AutoScaling.Group",
    &RULES,
    [&["/name"], &["name", "arn"]],
    60,
);

const RULES: Rules = Rules {
    noun: "scaling group",
    longest_name: 128,
    lower_case: false,
    anchor: "arn",
    actions: Actions {
        read: &[
            "autoscaling:DescribeAutoScalingGroups",
            "autoscaling:DescribeInstanceRefreshes",
            "ec2:DescribeLaunchTemplateVersions",
            "ec2:DescribeSubnets",
        ],
        write: &[
            "autoscaling:AttachLoadBalancerTargetGroups",
            "autoscaling:AttachLoadBalancers",
            "autoscaling:CreateAutoScalingGroup",
            "autoscaling:CreateOrUpdateTags",
            "autoscaling:DeleteAutoScalingGroup",
            "autoscaling:DeleteTags",
            "autoscaling:DetachLoadBalancerTargetGroups",
            "autoscaling:DetachLoadBalancers",
            "autoscaling:ResumeProcesses",
            "autoscaling:StartInstanceRefresh",
            "autoscaling:SuspendProcesses",
            "autoscaling:UpdateAutoScalingGroup",
        ],
        list: &[],
    },
    arns: &[
        ("autoscaling:Describe", "*"),
        (
            "autoscaling:",
            "arn:*:autoscaling:${Region}:*:autoScalingGroup:*:autoScalingGroupName/NAME",
        ),
    ],
    indirect: &[
        ("ec2:CreateTags", "*"),
        ("ec2:RunInstances", "*"),
        (
            "iam:CreateServiceLinkedRole",
            "arn:*:iam::*:role/aws-service-role/autoscaling.amazonaws.com/*",
        ),
    ],
    check,
    resolve: |site| Box::pin(lookup::filters(site)),
    observe: |site| Box::pin(observe(site)),
    describe,
    converge: converge::converge,
    remove,
    loss: "its instances are ended at once, without being drained",
    names: Some(|io| Box::pin(names(io))),
};

fn check(props: &Value, problems: &mut Problems) {
    let template = &props["launchTemplate"];
    lookup::check(props, problems);
    instance::check_registrations(props, problems);
    sizes(props).check(problems);
    problems.require(
        text(&template["id"]).starts_with("lt-"),
        "/launchTemplate/id",
        "expected an id such as lt-0a1b2c",
    );
    let version = text(&template["version"]);
    let is_version =
        matches!(version, "$Latest" | "$Default") || version.parse::<u32>().is_ok_and(|it| it > 0);
    problems.require(
        is_version,
        "/launchTemplate/version",
        "expected a number, $Latest or $Default",
    );
}

/// From props or attributes.
fn sizes(json: &Value) -> Scaling {
    let [min_size, max_size, desired_size] =
        ["minSize", "maxSize", "desiredSize"].map(|key| json["scalingConfig"][key].as_i64());
    Scaling { min_size, max_size, desired_size }
}

fn request(plan: &Plan, action: &'static str, mut parameters: Value) -> ApiRequest {
    parameters["AutoScalingGroupName"] = plan.name.into();
    AUTO_SCALING.request(action, parameters)
}

async fn names(io: &Io) -> Result<Value> {
    let all = AUTO_SCALING
        .request("DescribeAutoScalingGroups", json!({}))
        .pages(io, "AutoScalingGroups")
        .await?;
    Ok(set_of(&all, "AutoScalingGroupName").into())
}

async fn observe(site: &Site<'_>) -> Result<Value> {
    let request = json!({ "AutoScalingGroupNames": [site.name] });
    let found = AUTO_SCALING.request("DescribeAutoScalingGroups", request).find(site.io).await?;
    let mut seen = json!({});
    if let Some(group) =
        items(&found["AutoScalingGroups"]).find(|it| it["AutoScalingGroupName"] == site.name)
    {
        let mixed = &group["MixedInstancesPolicy"];
        let template = mixed["LaunchTemplate"]
            .get("LaunchTemplateSpecification")
            .unwrap_or(&group["LaunchTemplate"]);
        let shares = &mixed["InstancesDistribution"];
        let types: Value = items(&mixed["LaunchTemplate"]["Overrides"])
            .map(|it| it["InstanceType"].clone())
            .collect();
        let mixed = mixed.get("LaunchTemplate").map(|_| json!({
            "instanceTypes": types,
            "onDemandBaseCapacity": typed(&shares["OnDemandBaseCapacity"]),
            "onDemandPercentageAboveBaseCapacity": typed(&shares["OnDemandPercentageAboveBaseCapacity"]),
            "spotAllocationStrategy": shares["SpotAllocationStrategy"],
        }));
        seen = json!({
            "arn": group["AutoScalingGroupARN"],
            "tags": mapping(&group["Tags"]),
            "leaving": text(&group["Status"]).contains("elete"),
            "launchTemplate": { "id": template["LaunchTemplateId"], "version": template["Version"] },
            "subnets": sorted(text(&group["VPCZoneIdentifier"]).split(',').map(str::trim).collect()),
            "scalingConfig": {
                "minSize": typed(&group["MinSize"]),
                "maxSize": typed(&group["MaxSize"]),
                "desiredSize": typed(&group["DesiredCapacity"]),
            },
            "mixedInstances": mixed,
            "capacityRebalance": group["CapacityRebalance"] == "true",
            "suspendedProcesses": set_of(&group["SuspendedProcesses"], "ProcessName"),
            "targetGroupArns": group["TargetGroupARNs"],
            "loadBalancerNames": group["LoadBalancerNames"],
        });
    }
    rollout::observe(site, &mut seen).await?;
    Ok(seen)
}

fn describe(_: &Site, seen: &Value) -> Value {
    json!({ "arn": seen["arn"], "scalingConfig": seen["scalingConfig"], "subnets": seen["subnets"] })
}

fn remove(plan: &mut Plan) {
    match &plan.seen["leaving"] {
        Value::Null => {}
        Value::Bool(true) => plan.wait("the group", "ending its instances"),
        _ => plan.drop(
            "",
            "group",
            request(plan, "DeleteAutoScalingGroup", json!({ "ForceDelete": true })),
        ),
    }
}
