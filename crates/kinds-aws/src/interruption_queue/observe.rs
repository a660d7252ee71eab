//! Reading the queue and its rules.

use std::collections::BTreeMap;

use ekstep_machine::{Io, try_join_all};
use ekstep_resource::aws::api::{EVENTS, SQS};
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::place::Place;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::model::Attributes;
use super::{InterruptionQueue, rules};
use crate::planned::Context;
use crate::reply::{Read, TagList};
use crate::tagging::PART;

/// The value of the tag [`PART`] that tells such a queue from the account's others.
pub(super) const MARK: &str = "interruption queue";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub queue: Option<Queue>,
    /// By the ending of their names.
    pub rules: BTreeMap<String, Rule>,
    /// The tags that decide ownership: those of a part that is not ours, if there is one.
    pub tags: Option<Tags>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Queue {
    pub url: String,
    pub settings: Settings,
    pub tags: Tags,
}

/// SQS gives every attribute as text.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Settings {
    pub queue_arn: String,
    pub message_retention_period: String,
    pub sqs_managed_sse_enabled: String,
    pub kms_master_key_id: Option<String>,
    pub policy: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Rule {
    pub arn: String,
    pub pattern: Value,
    pub state: String,
    /// The ARN of each, by its id.
    pub targets: BTreeMap<String, String>,
    pub tags: Tags,
}

pub(super) async fn candidates(call: &Call) -> Result<Vec<Place>> {
    let listing = SQS.request("ListQueues", json!({ "MaxResults": 1000 }));
    let urls: Vec<String> = listing.read_all(&call.io, "QueueUrls").await?;
    let place = async |url: &String| -> Result<Option<Place>> {
        let is_wanted = |tags: &Tags| {
            tags.get(PART).is_some_and(|part| part == MARK)
                && !call.owner().is_outside(call.options.owned_by.as_ref(), tags)
        };
        let tags = queue_tags(&call.io, url).await?;
        Ok(tags.filter(is_wanted).and(url.rsplit('/').next()).map(Place::named))
    };
    Ok(try_join_all(urls.iter().map(place)).await?.into_iter().flatten().collect())
}

pub(super) async fn observe(cx: &Context<'_, InterruptionQueue>) -> Result<Seen> {
    let (io, name) = (cx.io, &cx.place.name);
    let queue = queue(io, name).await?;
    let named = async |event: &rules::Event| -> Result<_> {
        Ok(rule(io, &event.rule_name(name)).await?.map(|rule| (event.ending.to_owned(), rule)))
    };
    let rules: BTreeMap<_, _> =
        try_join_all(rules::ALL.iter().map(named)).await?.into_iter().flatten().collect();
    let all_tags =
        || queue.iter().map(|queue| &queue.tags).chain(rules.values().map(|rule| &rule.tags));
    let tags = all_tags().find(|tags| !cx.call.owner().owns(tags)).or(all_tags().next()).cloned();
    Ok(Seen { queue, rules, tags })
}

async fn queue(io: &Io, name: &str) -> Result<Option<Queue>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Located {
        queue_url: String,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Described {
        attributes: Settings,
    }
    let located =
        SQS.request("GetQueueUrl", json!({ "QueueName": name })).read_optional(io).await?;
    let Some(Located { queue_url: url }) = located else { return Ok(None) };
    let request =
        SQS.request("GetQueueAttributes", json!({ "QueueUrl": url, "AttributeNames": ["All"] }));
    let described: Option<Described> = request.read_optional(io).await?;
    let tags = queue_tags(io, &url).await?;
    Ok(described.zip(tags).map(|(described, tags)| Queue {
        url,
        settings: described.attributes,
        tags,
    }))
}

async fn queue_tags(io: &Io, url: &str) -> Result<Option<Tags>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        tags: Tags,
    }
    let reply: Option<Reply> =
        SQS.request("ListQueueTags", json!({ "QueueUrl": url })).read_optional(io).await?;
    Ok(reply.map(|reply| reply.tags))
}

async fn rule(io: &Io, name: &str) -> Result<Option<Rule>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Described {
        arn: String,
        event_pattern: String,
        state: String,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Target {
        id: String,
        arn: String,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Tagged {
        tags: TagList,
    }
    let described =
        EVENTS.request("DescribeRule", json!({ "Name": name })).read_optional(io).await?;
    let Some(Described { arn, event_pattern, state }) = described else { return Ok(None) };
    let targets: Vec<Target> = EVENTS
        .request("ListTargetsByRule", json!({ "Rule": name }))
        .read_all(io, "Targets")
        .await?;
    let tagged: Option<Tagged> = EVENTS
        .request("ListTagsForResource", json!({ "ResourceARN": arn }))
        .read_optional(io)
        .await?;
    Ok(tagged.map(|Tagged { tags }| Rule {
        arn,
        // A rule that runs on a schedule has no pattern.
        pattern: serde_json::from_str(&event_pattern).unwrap_or_default(),
        state,
        targets: targets.into_iter().map(|target| (target.id, target.arn)).collect(),
        tags: tags.0,
    }))
}

pub(super) fn attributes(seen: &Seen) -> Attributes {
    Attributes {
        arn: seen.queue.as_ref().map(|queue| queue.settings.queue_arn.clone()),
        url: seen.queue.as_ref().map(|queue| queue.url.clone()),
        rule_arns: seen.rules.values().map(|rule| rule.arn.clone()).collect(),
    }
}
