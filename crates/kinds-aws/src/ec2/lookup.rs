//! What stands for an id in props: a way to find an AMI, or a filter.

use ekstep_machine::Io;
use ekstep_protocol::{has_unknown, unknown};
use ekstep_resource::aws::ami::image_parameter;
use ekstep_resource::aws::api::{EC2, parameter};
use ekstep_resource::aws::arn::check_ids;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::json::{except, items, set, set_of, sorted, text};
use ekstep_resource::props::Problems;
use serde_json::{Value, json};

use super::filtered;
use crate::Resolved;
use crate::site::Site;

/// `PARAMETER` stands for the name of the one that gives the AMI.
pub(crate) const PARAMETER_ARN: &str = "arn:*:ssm:${Region}:*:parameter/PARAMETER";

/// A prop that lists ids, with their prefix, and how EC2 describes, lists and names them.
struct Listed(&'static str, &'static str, &'static str, &'static str, (&'static str, &'static str));

const LISTS: [Listed; 2] = [
    Listed(
        "securityGroupIds",
        "sg-",
        "DescribeSecurityGroups",
        "securityGroupInfo",
        ("groupId", "group-id"),
    ),
    Listed("subnets", "subnet-", "DescribeSubnets", "subnetSet", ("subnetId", "subnet-id")),
];

/// The entries of a prop that is a list of text. A network's subnets are not.
fn entries<'a>(props: &'a Value, list: &Listed) -> Vec<&'a str> {
    set(&props[list.0])
}

pub(crate) fn check(props: &Value, problems: &mut Problems) {
    for Listed(key, prefix, ..) in LISTS {
        // A filter gets an id of its own here, so that the others keep their indexes.
        let id = |(index, it)| {
            if text(it).contains('=') { format!("{prefix}-{index}") } else { text(it).into() }
        };
        let ids: Vec<_> = items(&props[key]).enumerate().map(id).collect();
        check_ids(&ids, prefix, &format!("/{key}"), problems);
    }
    let is_image = props["imageId"].as_str().is_none_or(|image| match image.split_once(':') {
        Some(("ssm", name)) => !name.is_empty(),
        Some(("name", rest)) => rest.contains('/'),
        Some(("eks", rest)) => image_parameter(rest, false).is_some(),
        _ => image.starts_with("ami-"),
    });
    let forms =
        "expected ami-…, ssm:PARAMETER, name:OWNER/PATTERN, or eks:VERSION with perhaps /AMI_TYPE";
    problems.require(is_image, "/imageId", forms);
}

/// Puts the ids that match in place of each `FILTER=VALUE`.
pub(crate) async fn filters(site: &Site<'_>) -> Result<Resolved> {
    let mut resolved = Resolved::new();
    for list @ Listed(key, _, action, member, (id, _)) in &LISTS {
        let entries = entries(site.props(), list);
        if !entries.iter().any(|entry| entry.contains('=')) || has_unknown(&site.props()[key]) {
            continue;
        }
        let mut ids = Vec::new();
        for entry in entries {
            let Some((name, value)) = entry.split_once('=') else {
                ids.push(entry.to_owned());
                continue;
            };
            let found = filtered(action, &[(name, &[value])]).pages(site.io, member).await?;
            match unusable(entry, key, &found) {
                None => ids.extend(set_of(&found, id).into_iter().map(String::from)),
                Some(error) if site.writing => return Err(error),
                // A plan to delete must not depend on what may have gone before it.
                Some(_) => ids.push(entry.to_owned()),
            }
        }
        // What this plan changes first may be among the matches.
        let ids = json!(sorted(ids.iter().map(String::as_str).collect()));
        resolved
            .insert(format!("/{key}"), if site.input.waits_for_others() { unknown() } else { ids });
    }
    Ok(resolved)
}

/// A filter searches the whole region, so a new VPC can widen it without any edit.
fn unusable(filter: &str, key: &str, found: &Value) -> Option<Error> {
    if items(found).len() == 0 {
        return Some(Error::new(Code::NotFound, format!("nothing matches `{filter}` in {key}")));
    }
    let vpcs = set_of(found, "vpcId");
    let message = format!("`{filter}` in {key} matches in several VPCs: {}", vpcs.join(", "));
    (vpcs.len() > 1)
        .then(|| Error::new(Code::Ambiguous, message).hint("use a narrower filter, or ids"))
}

/// Before the old resource is deleted, the ids that the new one names must exist.
pub(crate) async fn require_ids(site: &Site<'_>) -> Result<()> {
    let mut problems = Problems::ignoring(site.input.unknown.clone());
    for list @ Listed(key, _, action, member, (id, filter)) in &LISTS {
        let mut ids = entries(site.props(), list);
        ids.extend(site.props()["subnetId"].as_str().filter(|_| *key == "subnets"));
        if site.call.options.delete_first && !ids.is_empty() {
            let found = filtered(action, &[(filter, &ids)]).pages(site.io, member).await?;
            for missing in except(&ids, &set_of(&found, id)) {
                let key = if site.props()["subnetId"] == missing { "subnetId" } else { key };
                problems.add(&format!("/{key}"), format!("there is no {missing}"));
            }
        }
    }
    problems.finish().map(drop)
}

/// The AMI that `image` stands for now.
pub(crate) async fn image(io: &Io, image: &str, instance_type: &Value) -> Result<String> {
    match image.split_once(':') {
        Some(("ssm", name)) => parameter(io, name).await,
        Some(("eks", rest)) => {
            let name = image_parameter(rest, is_arm(io, instance_type).await?);
            parameter(io, &name.unwrap_or_default()).await
        }
        Some((_, rest)) => {
            let (owner, pattern) = rest.split_once('/').unwrap_or_default();
            let architecture = if is_arm(io, instance_type).await? { "arm64" } else { "x86_64" };
            let filters: [(_, &[_]); 3] = [
                ("name", &[pattern]),
                ("architecture", &[architecture]),
                ("state", &["available"]),
            ];
            let mut request = filtered("DescribeImages", &filters);
            request.parameters["Owner"] = json!([owner]);
            let images = request.pages(io, "imagesSet").await?;
            let newest =
                items(&images).max_by_key(|it| (text(&it["creationDate"]), text(&it["imageId"])));
            let none =
                || Error::new(Code::NotFound, format!("no {architecture} AMI matches `{image}`"));
            Ok(text(&newest.ok_or_else(none)?["imageId"]).into())
        }
        None => Ok(image.into()),
    }
}

pub(crate) async fn is_arm(io: &Io, instance_type: &Value) -> Result<bool> {
    if !instance_type.is_string() {
        return Ok(false);
    }
    let reply = EC2
        .request("DescribeInstanceTypes", json!({ "InstanceType": [instance_type] }))
        .fetch(io)
        .await?;
    Ok(set(&reply["instanceTypeSet"][0]["processorInfo"]["supportedArchitectures"])
        .contains(&"arm64"))
}

/// The `name` of an AMI's root device, and the `size` of its snapshot.
pub(crate) async fn root_device(io: &Io, image: &str) -> Result<Value> {
    let images = EC2.request("DescribeImages", json!({ "ImageId": [image] })).find(io).await?;
    let image = &images["imagesSet"][0];
    let name = image["rootDeviceName"].as_str().unwrap_or("/dev/xvda");
    let root = items(&image["blockDeviceMapping"]).find(|device| device["deviceName"] == name);
    Ok(
        json!({ "name": name, "size": root.map(|root| ekstep_resource::json::typed(&root["ebs"]["volumeSize"])) }),
    )
}
