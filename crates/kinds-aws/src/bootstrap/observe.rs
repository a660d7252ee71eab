//! Reading which chunks there are, and their tags.

use ekstep_machine::try_join_all;
use ekstep_resource::error::Result;
use ekstep_resource::operation::Verb;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};

use super::model::{Attributes, Service};
use super::store::Store;
use super::{BootstrapData, content, stub};
use crate::ec2::region;
use crate::planned::{Context, earlier, stored};
use crate::tagging::{FINGERPRINT, PART};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub store: Service,
    pub bucket: Option<String>,
    pub folder: Option<String>,
    pub region: String,
    pub tags: Option<Tags>,
    /// The tags of each chunk, or nothing for one that is missing.
    pub chunks: Vec<Option<Tags>>,
    /// Whether all chunks have been there at once.
    pub written: bool,
    /// Whether a machine deletes the chunks once it has them.
    #[serde(rename = "usedUp")]
    pub is_single_use: bool,
    /// The one that it was written with.
    pub fingerprint: Option<String>,
    /// Whether its stub renders a template.
    pub renders: bool,
    /// A presigned URL is made once, because another would change the user data.
    pub url: Option<String>,
}

impl Seen {
    /// Chunks that are gone after a boot have done their job.
    pub fn may_be_gone(&self) -> bool {
        self.written && self.is_single_use
    }

    pub fn lacks_a_chunk(&self) -> bool {
        self.chunks.contains(&None) && !self.may_be_gone()
    }
}

pub(super) async fn observe(cx: &Context<'_, BootstrapData>) -> Result<Seen> {
    let (io, props, earlier) = (cx.io, &cx.input.props, earlier(cx.input));
    let mut seen = match stored(cx.input) {
        Some(it) => Seen {
            store: it.store.unwrap_or_default(),
            bucket: it.bucket.clone(),
            folder: it.folder.clone(),
            ..Seen::default()
        },
        None => Seen {
            store: props.store,
            bucket: props.bucket.clone(),
            folder: props.folder().map(String::from),
            ..Seen::default()
        },
    };
    // A bucket that is not yet known holds nothing.
    if seen.store == Service::S3 && seen.bucket.is_none() {
        return Ok(seen);
    }
    let store = Store::new(&cx.place.name, &seen);
    let count = match stored(cx.input).and_then(|it| usize::try_from(it.chunks?).ok()) {
        Some(count) => count.min(content::MOST_PIECES),
        None => content::chunks(&props.content, seen.store).len().max(1),
    };
    seen.chunks = try_join_all((0..count).map(|index| store.tags(io, index))).await?;
    seen.written = earlier.is_some_and(|it| it.written) || !seen.chunks.contains(&None);
    seen.is_single_use = earlier.map_or(props.is_single_use(), |it| it.is_single_use);
    let remembered = earlier.filter(|_| seen.may_be_gone()).and_then(|it| it.tags.as_ref());
    seen.tags = seen.chunks.iter().flatten().next().or(remembered).cloned();
    let tagged_with = || seen.tags.as_ref()?.get(FINGERPRINT).cloned();
    seen.fingerprint = earlier.and_then(|it| it.fingerprint.clone()).or_else(tagged_with);
    let is_marked = |tags: &Tags| tags.get(PART).is_some_and(|it| it == stub::RENDERING);
    seen.renders =
        earlier.map_or_else(|| seen.tags.as_ref().is_none_or(is_marked), |it| it.renders);
    seen.url = earlier.and_then(|it| it.url.clone());
    if let Some(seconds) = props.presign_seconds
        && cx.call.verb == Verb::Reconcile
        && seen.written
        && seen.url.is_none()
    {
        seen.url = Some(store.presign(io, seconds).await?);
    }
    seen.region = region(io, earlier.map(|it| it.region.as_str())).await?;
    Ok(seen)
}

pub(super) fn attributes(cx: &Context<'_, BootstrapData>, seen: &Seen) -> Attributes {
    let store = Store::new(&cx.place.name, seen);
    Attributes {
        user_data: stub::user_data(&store, seen),
        store: Some(seen.store),
        location: Some(store.location),
        chunks: i64::try_from(seen.chunks.len()).ok(),
        bucket: seen.bucket.clone(),
        folder: seen.folder.clone(),
    }
}
