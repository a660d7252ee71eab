//! Reading a launch template and its newest version.

use ekstep_machine::Io;
use ekstep_resource::aws::api::EC2;
use ekstep_resource::error::Result;
use ekstep_resource::operation::Verb;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::data::Settings;
use super::model::Attributes;
use super::{LaunchTemplate, rollout_hash, usage};
use crate::ec2::filtered;
use crate::ec2::images::{RootDevice, root_device};
use crate::planned::{Context, earlier};
use crate::reply::{Read, TagList, decode_reply};
use crate::values::{Set, set};

const DEFAULT_KEPT_VERSIONS: usize = 5;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Seen {
    pub id: Option<String>,
    pub tags: Option<Tags>,
    /// The number of the newest version, which `settings` and `rollout_hash` are of.
    pub latest: Option<String>,
    pub settings: Settings,
    pub rollout_hash: Option<String>,
    /// That of the declared AMI.
    #[serde(skip)]
    pub root: Option<RootDevice>,
    /// The versions to prune.
    #[serde(skip)]
    pub unused: Vec<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Template {
    launch_template_id: String,
    launch_template_name: String,
    default_version_number: Option<i64>,
    tag_set: TagList,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    version_number: i64,
    launch_template_data: Value,
}

async fn templates(io: &Io, parameters: Value) -> Result<Vec<Template>> {
    EC2.request("DescribeLaunchTemplates", parameters).read_all(io, "launchTemplates").await
}

pub(super) async fn names(io: &Io) -> Result<Set> {
    Ok(set(templates(io, json!({})).await?.into_iter().map(|it| it.launch_template_name)))
}

pub(super) async fn observe(cx: &Context<'_, LaunchTemplate>) -> Result<Seen> {
    let (io, name, machine) = (cx.io, &cx.place.name, &cx.input.props.machine);
    let is_writing = cx.call.verb == Verb::Reconcile;
    let mut seen = Seen::default();
    if let Some(image) = &machine.image_id
        && is_writing
        && machine.root_volume.is_some()
    {
        seen.root = root_device(io, image).await?;
    }
    let found = templates(io, json!({ "LaunchTemplateName": [name] })).await?;
    let Some(template) = found.into_iter().find(|it| it.launch_template_name == *name) else {
        return Ok(seen);
    };
    let id = &template.launch_template_id;
    let action = "DescribeLaunchTemplateVersions";
    let request = EC2.request(action, json!({ "LaunchTemplateId": id }));
    let mut versions: Vec<Version> = request.read_all(io, "launchTemplateVersionSet").await?;
    versions.sort_by_key(|version| version.version_number);
    // moto shows later changes only here.
    let request = filtered("DescribeTags", &[("resource-id", &[id])]);
    let TagList(tags) = decode_reply(request.action, &request.pages(io, "tagSet").await?)?;
    seen.id = Some(id.clone());
    seen.tags = Some(if tags.is_empty() { template.tag_set.0 } else { tags });
    if let Some(Version { version_number, launch_template_data: data }) = versions.last() {
        seen.latest = Some(version_number.to_string());
        let further = set(cx.input.props.volumes.iter().map(|disk| &disk.device_name));
        seen.settings = Settings::observed(decode_reply(action, data)?, &further);
        seen.rollout_hash = Some(rollout_hash(data));
    }
    // Only a call that has added a version prunes, so that a second apply writes nothing.
    let latest_before = earlier(cx.input).and_then(|seen| seen.latest.as_ref());
    if is_writing && latest_before.is_some() && latest_before != seen.latest.as_ref() {
        let kept = cx.input.props.keep_versions.and_then(|count| usize::try_from(count).ok());
        versions.truncate(versions.len().saturating_sub(kept.unwrap_or(DEFAULT_KEPT_VERSIONS)));
        let old = versions.iter().map(|version| version.version_number);
        let old = old.filter(|number| template.default_version_number != Some(*number));
        seen.unused = usage::unused(cx, id, old.collect()).await;
    }
    Ok(seen)
}

pub(super) fn attributes(seen: &Seen) -> Attributes {
    Attributes {
        launch_template_id: seen.id.clone(),
        latest_version: seen.latest.clone(),
        image_id: seen.settings.image_id.clone(),
        rollout_hash: seen.rollout_hash.clone(),
    }
}
