//! The rules of a provider's props that the schema cannot express.

use ekstep_resource::props::Problems;
use ekstep_resource::syntax::check_issuer;

use super::model::Props;
use crate::model::check_plain_tags;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    check_issuer(&props.url, "/url", problems);
    check_plain_tags(&props.tags, problems);
    for (index, thumbprint) in props.thumbprints.iter().flatten().enumerate() {
        let is_digest =
            thumbprint.len() == 40 && thumbprint.bytes().all(|byte| byte.is_ascii_hexdigit());
        problems.require(is_digest, &format!("/thumbprints/{index}"), "expected 40 hex digits");
    }
}
