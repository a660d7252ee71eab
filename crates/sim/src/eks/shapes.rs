//! Shapes and checks that several kinds of resource share.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Result, require};
pub(super) use crate::service::without_nulls;

/// A health issue, or the cause of a failed update.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Issue {
    pub code: String,
    pub message: String,
    pub resource_ids: Vec<String>,
}

impl Issue {
    pub fn new(code: &str, message: &str, resource_ids: Vec<String>) -> Issue {
        Issue { code: code.into(), message: message.into(), resource_ids }
    }

    pub fn cluster_unreachable(resource_id: &str) -> Issue {
        let message = "The cluster's Kubernetes API server could not be reached.";
        Issue::new("ClusterUnreachable", message, vec![resource_id.into()])
    }
}

/// Epoch seconds with a fraction.
pub(super) fn timestamp(millis: u64) -> Value {
    Value::from(millis as f64 / 1000.0)
}

pub(super) fn check_length(what: &str, text: &str, range: RangeInclusive<usize>) -> Result<()> {
    require!(
        range.contains(&text.chars().count()),
        "The {what} '{text}' must be between {} and {} characters.",
        range.start(),
        range.end()
    );
    Ok(())
}

pub(super) fn check_range(
    what: &str,
    value: Option<u32>,
    range: RangeInclusive<u32>,
) -> Result<()> {
    require!(
        value.is_none_or(|value| range.contains(&value)),
        "{what} must be between {} and {}.",
        range.start(),
        range.end()
    );
    Ok(())
}

pub(super) fn check_enum(what: &str, value: Option<&str>, allowed: &[&str]) -> Result<()> {
    let Some(value) = value else { return Ok(()) };
    require!(
        allowed.contains(&value),
        "The {what} '{value}' is not valid. Valid values are [{}].",
        allowed.join(", ")
    );
    Ok(())
}

pub(super) fn check_name(what: &str, name: &str, length_max: usize) -> Result<()> {
    check_length(what, name, 1..=length_max)?;
    require!(
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_'),
        "The {what} '{name}' must match ^[0-9A-Za-z][A-Za-z0-9\\-_]*$."
    );
    Ok(())
}

/// The form of a Kubernetes namespace.
pub(super) fn check_dns_label(what: &str, name: &str) -> Result<()> {
    check_length(what, name, 1..=63)?;
    require!(
        name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
            && name.trim_matches('-') == name,
        "The {what} '{name}' is not a valid RFC 1123 DNS label."
    );
    Ok(())
}
