//! The rules of a queue's props that the schema cannot express.

use ekstep_resource::props::Problems;
use ekstep_resource::syntax::check_name;

use super::model::Props;
use super::rules::LONGEST_QUEUE_NAME;
use crate::model::check_plain_tags;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    if let Some(name) = &props.name {
        check_name(name, LONGEST_QUEUE_NAME, "/name", problems);
    }
    check_plain_tags(&props.tags, problems);
}
