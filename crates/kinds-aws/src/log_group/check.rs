//! The rules of a log group's props that the schema cannot express.

use ekstep_resource::aws::arn;
use ekstep_resource::props::Problems;

use super::model::Props;
use crate::model::{check_plain_tags, check_signs};

const RETENTION_DAYS: [i64; 22] = [
    1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922,
    3288, 3653,
];

pub(super) fn check(props: &Props, problems: &mut Problems) {
    if let Some(name) = &props.name {
        check_signs(name, 512, "._/#-", "/name", problems);
    }
    check_plain_tags(&props.tags, problems);
    if props.retention_in_days.is_some_and(|days| !RETENTION_DAYS.contains(&days)) {
        let choices = RETENTION_DAYS.map(|days| days.to_string()).join(", ");
        problems.add("/retentionInDays", format!("expected one of {choices}"));
    }
    let is_key = |key: &String| {
        arn::parse(key).is_some_and(|it| it.service == "kms" && it.resource.starts_with("key/"))
    };
    problems.require(
        props.kms_key_id.as_ref().is_none_or(is_key),
        "/kmsKeyId",
        "expected the ARN of a KMS key",
    );
}
