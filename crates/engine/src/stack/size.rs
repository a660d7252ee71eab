//! The limits on how large a small file can become through aliases, loops, references and other files.

use serde_json::Value;

/// How large a stack may be. A front end that holds many stacks at once lowers these.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Its resources, with loops unrolled.
    pub resources: usize,
    /// Its size with everything written out, in MiB.
    pub mebibytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { resources: 100_000, mebibytes: 256 }
    }
}

/// What every value counts besides its text, so that empty ones cannot multiply for free.
pub(super) const VALUE_BYTES: usize = 32;

/// A running total of bytes.
pub(super) struct Size {
    bytes: usize,
    limit_mib: usize,
}

/// The total has passed the limit, which is this many MiB.
#[derive(Debug, thiserror::Error)]
#[error(
    "with its aliases expanded, its loops unrolled and every `${{…}}` filled in, the file passes the limit of {0} MiB"
)]
pub(super) struct TooLarge(usize);

impl Size {
    pub fn within(limits: Limits) -> Self {
        Size { bytes: 0, limit_mib: limits.mebibytes }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn is_too_large(&self) -> bool {
        self.bytes > self.limit_mib << 20
    }

    pub fn add(&mut self, bytes: usize) -> Result<(), TooLarge> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.is_too_large() { Err(TooLarge(self.limit_mib)) } else { Ok(()) }
    }

    pub fn add_value(&mut self, value: &Value) -> Result<(), TooLarge> {
        self.add(VALUE_BYTES)?;
        match value {
            Value::String(text) => self.add(text.len()),
            Value::Array(items) => items.iter().try_for_each(|item| self.add_value(item)),
            Value::Object(members) => members.iter().try_for_each(|(key, member)| {
                self.add(key.len())?;
                self.add_value(member)
            }),
            _ => Ok(()),
        }
    }
}
