//! From a file to text, however an editor saved it.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rlsp_yaml_parser::encoding::decode;

/// Why a file gives no text.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message explains it")]
pub enum Unreadable {
    #[error("cannot read the file: {0}")]
    Io(#[from] io::Error),
    #[error("the file is larger than the limit of {0} MiB")]
    TooLarge(u64),
    #[error("the file is not text in UTF-8, UTF-16 or UTF-32; save it as UTF-8")]
    NotText,
}

pub(super) fn read_file(path: &Path, limit_mib: u64) -> Result<String, Unreadable> {
    read(File::open(path)?, limit_mib)
}

pub(super) fn read(source: impl Read, limit_mib: u64) -> Result<String, Unreadable> {
    let limit = limit_mib << 20;
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(Unreadable::TooLarge(limit_mib));
    }
    decode(&bytes).map_err(|_| Unreadable::NotText)
}
