//! The steps to bootstrap data, and to none.

use super::model::Props;
use super::observe::Seen;
use super::store::Store;
use super::stub::RENDERING;
use super::{BootstrapData, content};
use crate::plan::{Plan, UnreadProp};
use crate::planned::Input;
use crate::tagging::{FINGERPRINT, PART};

fn unread(props: &Props) -> [UnreadProp; 3] {
    [
        UnreadProp::new("content", &props.content),
        UnreadProp::new("presignSeconds", props.presign_seconds),
        UnreadProp::new("deleteAfterBoot", props.is_single_use()),
    ]
}

pub(super) fn converge(plan: &mut Plan, input: &Input<BootstrapData>, seen: &Seen) {
    let (props, unread) = (&input.props, unread(&input.props));
    if let Some(tags) = &seen.tags {
        plan.immutable("/bucket", &seen.bucket, &props.bucket);
        plan.immutable("/folder", &seen.folder, props.folder());
        plan.immutable("/store", seen.store, props.store);
        plan.immutable_unread(&plan.changed_by_fingerprint(&unread, tags));
    }
    if props.presign_seconds.is_some() && seen.url.is_none() {
        plan.diff.warn(
            "the presigned URL goes into the user data and the state, and opens the content until it expires",
        );
        plan.differs("/url", "missing", "present");
        plan.unsettle(&["userData"]);
    }
    if plan.diff.replaces() {
        return;
    }
    let store = Store::new(plan.name, seen);
    let mut tags = plan.tags(&[(FINGERPRINT, &plan.fingerprint(&unread))]);
    tags.extend(seen.renders.then(|| (PART.into(), RENDERING.into())));
    let values = content::chunks(&props.content, seen.store);
    for (index, observed) in seen.chunks.iter().enumerate() {
        if let Some(observed) = observed {
            store.retag(plan, index, observed, &tags);
        } else if let Some(value) = values.get(index).filter(|_| !seen.may_be_gone()) {
            plan.add("/chunk", &index.to_string(), store.put(index, value, &tags));
        }
    }
}

pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    let store = Store::new(plan.name, seen);
    for (index, _) in seen.chunks.iter().enumerate().filter(|(_, tags)| tags.is_some()) {
        plan.remove("/chunk", &index.to_string(), store.delete(index));
    }
}
