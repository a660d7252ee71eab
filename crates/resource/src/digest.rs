//! Short texts that stand for longer ones.

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

/// The first hex digits of a text's SHA-256.
pub fn digest(text: &str, digits: usize) -> String {
    HEXLOWER.encode(&Sha256::digest(text))[..digits].into()
}
