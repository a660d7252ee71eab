//! `AWS.EC2.Instance`: one machine.

mod converge;
mod model;
mod registration;

use serde_json::{Value, json};

pub(super) use self::registration::check as check_registrations;
use super::ec2::firewall::GROUPS;
use super::ec2::parts::{self, Class};
use super::ec2::{cidr, filtered, lookup, machine};
use super::site::Site;
use super::{Rules, bootstrap, kind};
use ekstep_resource::aws::api::parameter;
use ekstep_resource::error::Result;
use ekstep_resource::json::{or, text};
use ekstep_resource::kind::{Actions, Declared};
use ekstep_resource::props::Problems;

pub(crate) const KIND: Declared = kind::<model::Props, model::Attributes>(
    "AWS.EC2.Instance",
    &RULES,
    [
        &[
            "/associatePublicIpAddress",
            "/iamInstanceProfile",
            "/imageId",
            "/instanceType",
            "/keyName",
            "/name",
            "/rootVolume",
            "/spot",
            "/subnetId",
            "/userData",
        ],
        &["name", "instanceId"],
    ],
    15,
);

pub(super) const INSTANCES: Class = Class {
    things: "instance",
    tagged_as: "instance",
    describe: "DescribeInstances",
    list: "reservationSet",
    id: "instanceId",
    create: "RunInstances",
    delete: "TerminateInstances",
    shows: &["instanceId", "state", "privateIpAddress", "privateDnsName", "publicIpAddress"],
};

/// Apart from the groups of a set, which may have the same name.
const OWN_GROUP: Class = Class { things: "bastionGroup", shows: &[], ..GROUPS };

const BASTION_TYPE: &str = "t3.micro";
const BASTION_IMAGE: &str = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default";

const RULES: Rules = Rules {
    noun: "instance",
    longest_name: 128,
    lower_case: false,
    anchor: "instanceId",
    actions: Actions {
        read: &[
            "ec2:DescribeInstances",
            "ec2:DescribeSecurityGroups",
            "ec2:DescribeSubnets",
            "elasticloadbalancing:DescribeLoadBalancers",
            "elasticloadbalancing:DescribeTargetHealth",
        ],
        write: &[
            "ec2:AuthorizeSecurityGroupIngress",
            "ec2:CreateSecurityGroup",
            "ec2:CreateTags",
            "ec2:DeleteSecurityGroup",
            "ec2:DeleteTags",
            "ec2:DescribeImages",
            "ec2:DescribeInstanceTypes",
            "ec2:ModifyInstanceMetadataOptions",
            "ec2:ModifyNetworkInterfaceAttribute",
            "ec2:RevokeSecurityGroupEgress",
            "ec2:RevokeSecurityGroupIngress",
            "ec2:RunInstances",
            "ec2:TerminateInstances",
            "elasticloadbalancing:DeregisterInstancesFromLoadBalancer",
            "elasticloadbalancing:DeregisterTargets",
            "elasticloadbalancing:RegisterInstancesWithLoadBalancer",
            "elasticloadbalancing:RegisterTargets",
            "secretsmanager:DescribeSecret",
            "ssm:GetParameter",
            "ssm:ListTagsForResource",
        ],
        list: &[],
    },
    arns: &[
        ("secretsmanager:", "arn:*:secretsmanager:${Region}:*:secret:ekstep/*"),
        ("ssm:List", "arn:*:ssm:${Region}:*:parameter/ekstep/*"),
        ("ssm:", lookup::PARAMETER_ARN),
    ],
    indirect: &[],
    check,
    resolve: |site| Box::pin(lookup::filters(site)),
    observe: |site| Box::pin(observe(site)),
    describe,
    converge: converge::converge,
    remove: converge::remove,
    loss: "the machine is ended, and its disk is lost",
    names: Some(|io| Box::pin(INSTANCES.names(io, INSTANCES.things))),
};

fn check(props: &Value, problems: &mut Problems) {
    machine::check(props, problems);
    registration::check(props, problems);
    problems.require(
        text(&props["subnetId"]).starts_with("subnet-"),
        "/subnetId",
        "expected an id such as subnet-0a1b2c",
    );
    cidr::check_all(&props["bastion"]["allowedCidrs"], "/bastion/allowedCidrs", problems);
    for key in ["imageId", "instanceType"] {
        let is_given = !props[key].is_null()
            || props["bastion"].is_object()
            || !problems.can_judge("/bastion");
        problems.require(is_given, &format!("/{key}"), "this is required, except for a bastion");
    }
}

async fn observe(site: &Site<'_>) -> Result<Value> {
    let (io, props, mut seen) =
        (site.io, site.props(), parts::observe(site, &[&INSTANCES, &OWN_GROUP]).await?);
    let id = INSTANCES.get(&seen, "")["id"].clone();
    if id.is_string() {
        seen["registered"] = registration::observe(site, &id).await?;
    }
    if site.writing && props["bastion"].is_object() && OWN_GROUP.get(&seen, "").is_null() {
        let subnets = filtered("DescribeSubnets", &[("subnet-id", &[text(&props["subnetId"])])]);
        seen["vpcId"] = subnets.pages(io, "subnetSet").await?[0]["vpcId"].clone();
    }
    if site.writing && id.is_null() && !site.has_written.get() {
        bootstrap::require_unused(io, text(&props["userData"])).await?;
    }
    // An AMI is looked up once. A newer one is no reason to end the machine.
    if site.writing && id.is_null() {
        let kind = or(&props["instanceType"], BASTION_TYPE);
        let image = match props["imageId"].as_str() {
            Some(image) => lookup::image(io, image, &kind).await?,
            None if lookup::is_arm(io, &kind).await? => {
                parameter(io, &format!("{BASTION_IMAGE}-arm64")).await?
            }
            None => parameter(io, &format!("{BASTION_IMAGE}-x86_64")).await?,
        };
        if props["rootVolume"].is_object() {
            seen["root"] = lookup::root_device(io, &image).await?;
        }
        seen["image"] = image.into();
    }
    Ok(seen)
}

fn describe(_: &Site, seen: &Value) -> Value {
    let instance = INSTANCES.get(seen, "");
    let mut attributes = json!({
        "zone": instance["placement"]["availabilityZone"],
        "publicIpAddress": instance["ipAddress"].as_str().filter(|address| !address.is_empty()),
    });
    for key in [
        "instanceId",
        "state",
        "imageId",
        "instanceType",
        "subnetId",
        "privateIpAddress",
        "privateDnsName",
    ] {
        attributes[key] = instance[key].clone();
    }
    for key in registration::PROPS {
        attributes[key] = or(&seen["registered"][key], json!([]));
    }
    attributes
}
