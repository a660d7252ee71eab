//! `AWS.EC2.LaunchTemplate`: what a machine is launched with.

mod data;
mod model;
mod usage;

use ekstep_machine::Io;
use serde_json::{Value, json};

pub(super) use self::data::rollout_hash;
use super::bootstrap::{EXPIRING, SINGLE_USE};
use super::drive::TOKEN;
use super::ec2::parts::tag_specification;
use super::ec2::{filtered, lookup, machine};
use super::plan::Plan;
use super::site::Site;
use super::tagging::{mapping, tags};
use super::{Resolved, Rules, kind};
use ekstep_protocol::unknown;
use ekstep_resource::aws::api::EC2;
use ekstep_resource::error::Result;
use ekstep_resource::json::{items, members, set_of, text, typed};
use ekstep_resource::kind::{Actions, Declared};
use ekstep_resource::props::Problems;

pub(super) const NAME: &str = "AWS.EC2.LaunchTemplate";
pub(crate) const KIND: Declared = kind::<model::Props, model::Attributes>(
    NAME,
    &RULES,
    [&["/name"], &["name", "launchTemplateId"]],
    5,
);

const RULES: Rules = Rules {
    noun: "launch template",
    longest_name: 128,
    lower_case: false,
    anchor: "launchTemplateId",
    actions: Actions {
        read: &[
            "ec2:DescribeImages",
            "ec2:DescribeInstanceTypes",
            "ec2:DescribeLaunchTemplateVersions",
            "ec2:DescribeLaunchTemplates",
            "ec2:DescribeSecurityGroups",
            "ec2:DescribeTags",
            "ssm:GetParameter",
        ],
        write: &[
            "autoscaling:DescribeAutoScalingGroups",
            "ec2:CreateLaunchTemplate",
            "ec2:CreateLaunchTemplateVersion",
            "ec2:CreateTags",
            "ec2:DeleteLaunchTemplate",
            "ec2:DeleteLaunchTemplateVersions",
            "ec2:DeleteTags",
            "ec2:DescribeInstances",
            "eks:DescribeNodegroup",
            "eks:ListClusters",
            "eks:ListNodegroups",
        ],
        list: &[],
    },
    arns: &[("ssm:", lookup::PARAMETER_ARN)],
    indirect: &[],
    check,
    resolve: |site| Box::pin(resolve(site)),
    observe: |site| Box::pin(observe(site)),
    describe,
    converge,
    remove,
    loss: "whatever still refers to it can launch no more instances",
    names: Some(|io| Box::pin(names(io))),
};

fn check(props: &Value, problems: &mut Problems) {
    machine::check(props, problems);
    problems.require(
        props["name"].as_str().is_none_or(|name| name.len() >= 3),
        "/name",
        "a name takes at least 3 characters",
    );
    let is_reusable = !text(&props["userData"]).contains(SINGLE_USE);
    problems.require(
        is_reusable,
        "/userData",
        "this bootstrap data works only once; give it `deleteAfterBoot: false`",
    );
    problems.require(
        !text(&props["userData"]).contains(EXPIRING),
        "/userData",
        "a presigned URL expires, and later machines could not boot; leave out `presignSeconds`",
    );
    let is_legal = |(key, value): (&String, &Value)| {
        (1..=128).contains(&key.chars().count())
            && !key.starts_with("aws:")
            && text(value).chars().count() <= 256
    };
    let tags = || members(&props["instanceTags"]);
    let rule = "AWS takes 50 tags, with keys of 1 to 128 characters outside `aws:`, and values of up to 256";
    problems.require(tags().all(is_legal) && tags().count() <= 50, "/instanceTags", rule);
}

async fn resolve(site: &Site<'_>) -> Result<Resolved> {
    let (mut resolved, props) = (lookup::filters(site).await?, site.props());
    if let Some(alias) = props["imageId"].as_str().filter(|image| image.contains(':')) {
        let image = match site.input.unknown.touches("/instanceType") {
            true => unknown(),
            false => lookup::image(site.io, alias, &props["instanceType"]).await?.into(),
        };
        resolved.insert("/imageId".into(), image);
    }
    Ok(resolved)
}

async fn names(io: &Io) -> Result<Value> {
    let all =
        EC2.request("DescribeLaunchTemplates", json!({})).pages(io, "launchTemplates").await?;
    Ok(set_of(&all, "launchTemplateName").into())
}

async fn observe(site: &Site<'_>) -> Result<Value> {
    let (io, props, mut seen) = (site.io, site.props(), json!({}));
    if site.writing && props["rootVolume"].is_object() && props["imageId"].is_string() {
        seen["root"] = lookup::root_device(io, text(&props["imageId"])).await?;
    }
    let found = EC2
        .request("DescribeLaunchTemplates", json!({ "LaunchTemplateName": [site.name] }))
        .find(io)
        .await?;
    let Some(template) =
        items(&found["launchTemplates"]).find(|it| it["launchTemplateName"] == site.name)
    else {
        return Ok(seen);
    };
    let id = &template["launchTemplateId"];
    let versions = EC2.request("DescribeLaunchTemplateVersions", json!({ "LaunchTemplateId": id }));
    let versions = versions.pages(io, "launchTemplateVersionSet").await?;
    let number = |version: &Value| typed(&version["versionNumber"]).as_i64();
    let latest = items(&versions).max_by_key(|version| number(version)).unwrap_or(&Value::Null);
    // moto shows later changes only here.
    let tags =
        filtered("DescribeTags", &[("resource-id", &[text(id)])]).pages(io, "tagSet").await?;
    (seen["id"], seen["tags"]) =
        (id.clone(), mapping(if tags[0].is_null() { &template["tagSet"] } else { &tags }));
    seen["latest"] = latest["versionNumber"].clone();
    seen["settings"] = data::observed(&latest["launchTemplateData"]);
    seen["rolloutHash"] = rollout_hash(&latest["launchTemplateData"]).into();
    // Only a call that has added a version prunes, so that a second apply writes nothing.
    if site.writing
        && site.earlier()["latest"].is_string()
        && site.earlier()["latest"] != seen["latest"]
    {
        let mut old: Vec<_> = items(&versions).filter_map(number).collect();
        old.sort_unstable();
        old.truncate(
            old.len().saturating_sub(props["keepVersions"].as_u64().unwrap_or(5) as usize),
        );
        old.retain(|number| typed(&template["defaultVersionNumber"]) != *number);
        seen["unused"] = usage::unused(site, template, old).await.into();
    }
    Ok(seen)
}

fn describe(_: &Site, seen: &Value) -> Value {
    json!({
        "launchTemplateId": seen["id"],
        "latestVersion": seen["latest"],
        "imageId": seen["settings"]["imageId"],
        "rolloutHash": seen["rolloutHash"],
    })
}

fn converge(plan: &mut Plan) {
    let (props, seen, wanted_tags) = (plan.props, plan.seen, plan.tags(&[]));
    let mut data = machine::request(plan, &seen["root"]);
    let launched = tags(&props["instanceTags"]);
    if !launched.is_empty() {
        data["TagSpecification"] =
            ["instance", "volume"].map(|it| tag_specification(it, &launched)).into();
    }
    let mut request = json!({ "LaunchTemplateData": data, "ClientToken": TOKEN });
    if seen["id"].is_null() {
        request["LaunchTemplateName"] = plan.name.into();
        request["TagSpecification"] = json!([tag_specification("launch-template", &wanted_tags)]);
        return plan.add("", "template", EC2.request("CreateLaunchTemplate", request));
    }
    plan.retag_ec2(&seen["id"], &seen["tags"], &wanted_tags);
    let mut differs = false;
    for (key, wanted) in members(&data::wanted(props)) {
        if plan.differs(&format!("/{key}"), &seen["settings"][key], wanted) {
            differs = true;
            plan.unsettle(if key == "userData" {
                &["latestVersion"]
            } else {
                &["latestVersion", "rolloutHash"]
            });
        }
    }
    if differs {
        request["LaunchTemplateId"] = seen["id"].clone();
        plan.send("a new version", EC2.request("CreateLaunchTemplateVersion", request));
    }
    // EC2 deletes 200 in a call.
    let unused: Vec<_> = items(&seen["unused"]).take(200).collect();
    if !unused.is_empty()
        && plan.has_sent("CreateLaunchTemplateVersion")
        && !plan.has_sent("DeleteLaunchTemplateVersions")
    {
        let request = json!({ "LaunchTemplateId": seen["id"], "LaunchTemplateVersion": unused });
        plan.send("old versions", EC2.request("DeleteLaunchTemplateVersions", request));
    }
}

fn remove(plan: &mut Plan) {
    if let Some(id) = plan.seen.get("id") {
        plan.drop(
            "",
            "template",
            EC2.request("DeleteLaunchTemplate", json!({ "LaunchTemplateId": id })),
        );
    }
}
