//! The rules of a key's props that the schema cannot express.

use ekstep_resource::aws::policy::{self, Holder};
use ekstep_resource::props::Problems;

use super::model::{ALIAS, Props};
use crate::model::{check_plain_tags, check_signs};

pub(super) fn check(props: &Props, problems: &mut Problems) {
    for (path, name) in [("/name", &props.name), ("/alias", &props.alias)] {
        let Some(name) = name.as_ref().map(|name| name.strip_prefix(ALIAS).unwrap_or(name)) else {
            continue;
        };
        check_signs(name, 250, "/_-", path, problems);
        problems.require(
            !name.starts_with("aws/"),
            path,
            "AWS reserves the aliases that start with `aws/`",
        );
    }
    check_plain_tags(&props.tags, problems);
    let has_no_use = props.rotation == Some(false) && props.rotation_days.is_some();
    problems.require(!has_no_use, "/rotationDays", "this needs `rotation`");
    if let Some(document) = &props.policy {
        policy::check(document, Holder::Key, "/policy", problems);
    }
}
