//! Generated names. They equal Alchemy's wherever those are legal, so either tool finds the
//! other's resources.

use data_encoding::{BASE32_NOPAD, HEXLOWER_PERMISSIVE};
use sha2::{Digest, Sha256};

use crate::call::Subject;
use crate::error::{Error, Result};

const SUFFIX_LENGTH: usize = 16;
const HASH_LENGTH: usize = 8;

/// What a kind's names must look like.
#[derive(Clone, Copy)]
pub struct NameRule {
    /// The most characters that a name may have.
    pub max_length: usize,
    /// What no name may start with.
    pub reserved_prefix: Option<&'static str>,
    /// Whether capital letters are refused.
    pub lower_case: bool,
}

impl NameRule {
    /// The name of one instance of a subject: its stack, id and stage, then a suffix from its
    /// instance id.
    pub fn generate(&self, subject: &Subject) -> Result<String> {
        match HEXLOWER_PERMISSIVE.decode(subject.instance_id.as_bytes()) {
            Ok(bytes) if bytes.len() == 16 => {
                Ok(self.with_suffix(subject, &base32(&bytes, SUFFIX_LENGTH)))
            }
            _ => Err(Error::input("the instance id must be 32 hex digits")),
        }
    }

    /// Whether some instance of this subject would have been given `name`.
    pub fn could_generate(&self, subject: &Subject, name: &str) -> bool {
        let suffix = name.len().checked_sub(SUFFIX_LENGTH).and_then(|start| name.get(start..));
        suffix.is_some_and(|suffix| self.with_suffix(subject, suffix) == name)
    }

    /// Every name that this subject could be given, as a pattern that ends in `*`.
    pub fn pattern(&self, subject: &Subject) -> String {
        let [one, other] =
            ["a", "b"].map(|digit| self.with_suffix(subject, &digit.repeat(SUFFIX_LENGTH)));
        let hashed = one.trim_end_matches('a') != other.trim_end_matches('b');
        format!("{}*", &one[..one.len() - SUFFIX_LENGTH - if hashed { HASH_LENGTH } else { 0 }])
    }

    fn with_suffix(&self, subject: &Subject, suffix: &str) -> String {
        let prefix = format!("{}-{}-{}-", subject.stack, subject.id, subject.stage);
        let name = self.fit(&prefix, suffix);
        let reserved = self.reserved_prefix.is_some_and(|reserved| name.starts_with(reserved));
        let name = if reserved || name.starts_with('-') {
            self.fit(&format!("x-{prefix}"), suffix)
        } else {
            name
        };
        if self.lower_case { name.to_ascii_lowercase() } else { name }
    }

    fn fit(&self, prefix: &str, suffix: &str) -> String {
        // Alchemy counts and replaces UTF-16 units, so one emoji becomes two dashes.
        let clean = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric);
        let mut name: String =
            prefix.encode_utf16().map(|unit| clean(unit).map_or('-', char::from)).collect();
        if name.len() + suffix.len() > self.max_length {
            name.truncate(self.max_length.saturating_sub(HASH_LENGTH + suffix.len()));
            name += &base32(&Sha256::digest(format!("{prefix}{suffix}")), HASH_LENGTH);
        }
        name + suffix
    }
}

fn base32(bytes: &[u8], length: usize) -> String {
    BASE32_NOPAD.encode(bytes).chars().take(length).map(|c| c.to_ascii_lowercase()).collect()
}
