//! Reading a log group.
//!
//! EKS makes a cluster's group by itself as soon as it has something to write, and again if the
//! group is deleted before the cluster. Such a group has no tags, and counts as the stack's if
//! the cluster of its name is the stack's.

use ekstep_machine::Io;
use ekstep_resource::aws::api::LOGS;
use ekstep_resource::aws::eks::describe_cluster;
use ekstep_resource::error::Result;
use ekstep_resource::place::Place;
use ekstep_resource::tags::{Tags, tags_in};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::LogGroup;
use super::model::Attributes;
use crate::plan::Progress;
use crate::planned::Context;
use crate::reply::Read;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Seen {
    pub group: Option<Group>,
    /// Whether EKS has made it for a cluster of this stack, and nobody has claimed it yet.
    pub is_made_for_us: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Group {
    pub arn: String,
    /// In epoch milliseconds.
    pub created_at: i64,
    pub retention_days: Option<i64>,
    pub key: Option<String>,
    pub tags: Tags,
}

impl Seen {
    pub fn tags(&self) -> Option<&Tags> {
        self.group.as_ref().map(|group| &group.tags)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Described {
    log_group_name: String,
    arn: String,
    creation_time: i64,
    retention_in_days: Option<i64>,
    kms_key_id: Option<String>,
}

async fn describe(io: &Io, parameters: Value) -> Result<Vec<Described>> {
    LOGS.request("DescribeLogGroups", parameters).read_all(io, "logGroups").await
}

pub(super) async fn candidates(io: &Io) -> Result<Vec<Place>> {
    Ok(describe(io, json!({}))
        .await?
        .into_iter()
        .map(|it| Place::named(it.log_group_name))
        .collect())
}

pub(super) async fn observe(cx: &Context<'_, LogGroup>, progress: &Progress) -> Result<Seen> {
    let (io, name) = (cx.io, &cx.place.name);
    let mut found = describe(io, json!({ "logGroupNamePrefix": name })).await?.into_iter();
    let Some(found) = found.find(|it| it.log_group_name == *name) else {
        return Ok(Seen::default());
    };
    let arn = found.arn.trim_end_matches(":*").to_owned();
    let tagging =
        LOGS.request("ListTagsForResource", json!({ "resourceArn": arn })).find(io).await?;
    // It has been deleted since.
    if tagging.is_null() {
        return Ok(Seen::default());
    }
    let tags = tags_in(&tagging);
    // A group that EKS has made again, while its cluster lives on, is not the one to be deleted.
    if tags.is_empty() && progress.has_sent("DeleteLogGroup") {
        return Ok(Seen::default());
    }
    let is_made_for_us = tags.is_empty()
        && cx.call.may_take_over()
        && is_of_our_cluster(cx, found.creation_time).await?;
    let Described {
        creation_time: created_at,
        retention_in_days: retention_days,
        kms_key_id: key,
        ..
    } = found;
    Ok(Seen { group: Some(Group { arn, created_at, retention_days, key, tags }), is_made_for_us })
}

/// A group that is older than its cluster holds the logs of an earlier one, which may be anyone's.
async fn is_of_our_cluster(cx: &Context<'_, LogGroup>, created_at_ms: i64) -> Result<bool> {
    let cluster =
        cx.place.name.strip_prefix("/aws/eks/").and_then(|rest| rest.strip_suffix("/cluster"));
    let Some(name) = cluster.filter(|name| !name.contains('/')) else { return Ok(false) };
    let Some(cluster) = describe_cluster(cx.io, name).await? else { return Ok(false) };
    let is_newer =
        cluster["createdAt"].as_f64().is_some_and(|it| it as i64 <= created_at_ms / 1000);
    Ok(is_newer && cx.call.owner().sibling(&tags_in(&cluster)).is_some())
}

pub(super) fn attributes(seen: &Seen) -> Attributes {
    let group = seen.group.as_ref();
    Attributes {
        arn: group.map(|group| group.arn.clone()),
        retention_in_days: group.and_then(|group| group.retention_days),
        kms_key_id: group.and_then(|group| group.key.clone()),
    }
}
