//! The limit on how large a small file can become through aliases, loops, references and other files.

use serde_json::Value;

const LARGEST_BYTES: usize = 256 << 20;

/// What every value counts besides its text, so that empty ones cannot multiply for free.
pub(super) const VALUE_BYTES: usize = 32;

/// A running total of bytes.
#[derive(Default)]
pub(super) struct Size(usize);

/// The total has passed the limit.
#[derive(Debug, thiserror::Error)]
#[error(
    "with its aliases expanded, its loops unrolled and every `${{…}}` filled in, the file passes the limit of 256 MiB"
)]
pub(super) struct TooLarge;

impl Size {
    pub fn bytes(&self) -> usize {
        self.0
    }

    pub fn is_too_large(&self) -> bool {
        self.0 > LARGEST_BYTES
    }

    pub fn add(&mut self, bytes: usize) -> Result<(), TooLarge> {
        self.0 = self.0.saturating_add(bytes);
        if self.is_too_large() { Err(TooLarge) } else { Ok(()) }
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
