//! Cutting the content into chunks without seeing it.
//!
//! A host that seals secrets gives a placeholder for each `PIECE` of bytes, and fills in a run of
//! them where it writes a value. Any other host gives the text itself.

use data_encoding::BASE64;
use ekstep_protocol::SEALED;
use ekstep_resource::props::Problems;

use super::model::Service;

pub(super) const PIECE: usize = 1000;
pub(super) const MOST_PIECES: usize = 256;

fn placeholders(content: &str) -> Option<Vec<&str>> {
    Some(content.strip_prefix(SEALED)?.split(SEALED).collect())
}

pub(super) fn check(content: &str, problems: &mut Problems) {
    let pieces = placeholders(content).map_or(content.len().div_ceil(PIECE), |all| all.len());
    problems.require(pieces > 0, "/content", "this cannot be empty");
    problems.require(pieces <= MOST_PIECES, "/content", "this is larger than the limit of 256 KB");
}

/// Each as it goes into a request: in base64, except for S3's one object.
pub(super) fn chunks(content: &str, store: Service) -> Vec<String> {
    let pieces = match store {
        Service::S3 => return vec![content.into()],
        // 3,000 bytes are 4,000 characters, which a standard parameter holds.
        Service::Ssm => 3,
        Service::SecretsManager => 7,
    };
    match placeholders(content) {
        Some(all) => {
            all.chunks(pieces).map(|run| format!("{SEALED}{}", run.join(SEALED))).collect()
        }
        None => {
            content.as_bytes().chunks(pieces * PIECE).map(|bytes| BASE64.encode(bytes)).collect()
        }
    }
}
