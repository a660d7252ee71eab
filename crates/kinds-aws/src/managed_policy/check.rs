//! The rules of a policy's props that the schema cannot express.

use ekstep_resource::aws::policy::{self, Holder};
use ekstep_resource::props::Problems;

use super::model::Props;
use crate::iam;
use crate::model::check_plain_tags;

const LARGEST: usize = 6_144;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    if let Some(name) = &props.name {
        iam::check_name(name, 128, "/name", problems);
    }
    if let Some(path) = &props.path {
        iam::check_path(path, problems);
    }
    check_plain_tags(&props.tags, problems);
    policy::check(&props.document, Holder::Identity, "/document", problems);
    policy::check_size(policy::size(&props.document), LARGEST, "/document", problems);
}
