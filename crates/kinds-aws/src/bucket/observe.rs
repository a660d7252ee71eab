//! Reading a bucket.
//!
//! Not every S3 takes tags with the create, so a bucket of ours may be bare for a moment. A bare
//! bucket counts as ours only on evidence that we made it: its name is generated from our instance
//! id, this call has created it, or an earlier call reserved the name while it was free.

use ekstep_machine::Io;
use ekstep_resource::aws::api::S3;
use ekstep_resource::aws::arn::partition;
use ekstep_resource::error::Result;
use ekstep_resource::operation::Verb;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Bucket;
use super::model::Attributes;
use crate::ec2::region;
use crate::plan::Progress;
use crate::planned::{Context, earlier, stored};
use crate::reply::{Read, TagList};
use crate::values::{Set, set};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub region: String,
    /// Nothing if there is no bucket.
    pub tags: Option<Tags>,
    /// A policy is an open-ended document.
    pub policy: Option<Value>,
    /// Whether a bare bucket of this name is one that we made.
    pub unmarked: bool,
    #[serde(skip)]
    pub reservation: Option<Reservation>,
}

/// The host's record that a fixed name was free when we were about to take it. It outlasts only a
/// kill: a call that fails with nothing written leaves a record without it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reservation {
    Needed,
    Stored,
}

impl Seen {
    pub fn arn(&self, name: &str) -> String {
        format!("arn:{}:s3:::{name}", partition(&self.region))
    }
}

/// Only the caller's own account is listed, so another's bucket of the same name is never found.
pub(super) async fn names(io: &Io, prefix: Option<&str>) -> Result<Set> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        buckets: Vec<Listed>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Listed {
        name: String,
    }
    let request = S3.request("ListBuckets", json!({ "Query": { "prefix": prefix } }));
    Ok(set(request.read::<Reply>(io).await?.buckets.into_iter().map(|bucket| bucket.name)))
}

pub(super) async fn observe(cx: &Context<'_, Bucket>, progress: &Progress) -> Result<Seen> {
    let (io, name) = (cx.io, &cx.place.name);
    let region = region(io, stored(cx.input).map(|it| it.region.as_str())).await?;
    let was_unmarked = earlier(cx.input).is_some_and(|seen| seen.unmarked);
    let is_name_fixed = cx.input.props.named.name.is_some();
    let Some(tags) = tags(io, name).await? else {
        let reserves = is_name_fixed && can_reserve(cx);
        let reservation = reserves.then_some(if was_unmarked {
            Reservation::Stored
        } else {
            Reservation::Needed
        });
        let unmarked = reservation == Some(Reservation::Needed) || progress.has_written();
        return Ok(Seen { region, unmarked, reservation, ..Seen::default() });
    };
    let policy: Option<Value> =
        S3.request("GetBucketPolicy", json!({ "Bucket": name })).read_optional(io).await?;
    let is_generated =
        !is_name_fixed && cx.input.attributes.is_none() && cx.call.verb != Verb::List;
    let is_bare = tags.is_empty() && policy.is_none();
    let unmarked = is_bare && (is_generated || was_unmarked || progress.has_written());
    Ok(Seen { region, tags: Some(tags), policy, unmarked, reservation: None })
}

/// Only a host that records a create before it begins can be asked to record more about it. Any
/// other might call again without the reservation, for ever.
fn can_reserve(cx: &Context<'_, Bucket>) -> bool {
    let is_recorded = cx.call.options.creating && cx.input.previous_props.is_some();
    cx.call.verb == Verb::Reconcile && cx.call.options.checkpoints && is_recorded
}

/// Gives nothing if there is no such bucket.
async fn tags(io: &Io, name: &str) -> Result<Option<Tags>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        tag_set: TagList,
    }
    if !names(io, Some(name)).await?.contains(name) {
        return Ok(None);
    }
    match S3.request("GetBucketTagging", json!({ "Bucket": name })).read::<Reply>(io).await {
        Err(error) if error.cloud_code() == "NoSuchTagSet" => Ok(Some(Tags::new())),
        // The list lags, and holds the buckets of every region.
        Err(error) if matches!(error.cloud_code(), "NoSuchBucket" | "PermanentRedirect") => {
            Ok(None)
        }
        reply => Ok(Some(reply?.tag_set.0)),
    }
}

pub(super) fn attributes(cx: &Context<'_, Bucket>, seen: &Seen) -> Attributes {
    let arn = seen.tags.is_some().then(|| seen.arn(&cx.place.name));
    Attributes { arn, region: seen.region.clone() }
}
