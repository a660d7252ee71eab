//! The rules of a launch template's props that the schema cannot express.

use ekstep_resource::props::Problems;

use super::model::Props;
use crate::bootstrap::{EXPIRING, SINGLE_USE};

const MOST_INSTANCE_TAGS: usize = 50;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    props.machine.check(problems);
    let is_long_enough = props.named.name.as_ref().is_none_or(|name| name.len() >= 3);
    problems.require(is_long_enough, "/name", "a name takes at least 3 characters");
    problems.require(
        !props.machine.user_data.contains(SINGLE_USE),
        "/userData",
        "this bootstrap data works only once; give it `deleteAfterBoot: false`",
    );
    problems.require(
        !props.machine.user_data.contains(EXPIRING),
        "/userData",
        "a presigned URL expires, and later machines could not boot; leave out `presignSeconds`",
    );
    let is_legal = |(key, value): (&String, &String)| {
        (1..=128).contains(&key.chars().count())
            && !key.starts_with("aws:")
            && value.chars().count() <= 256
    };
    let tags = &props.instance_tags;
    problems.require(
        tags.iter().all(is_legal) && tags.len() <= MOST_INSTANCE_TAGS,
        "/instanceTags",
        "AWS takes 50 tags, with keys of 1 to 128 characters outside `aws:`, and values of up to 256",
    );
}
