//! Looking up one version of an EC2 launch template.

use ekstep_machine::Io;
use serde_json::{Value, json};

use super::api::EC2;
use crate::error::{Code, Error, Result};
use crate::json::text;

/// One version of a launch template.
pub struct TemplateVersion {
    /// Its number, even if it was asked for by an alias.
    pub number: String,
    /// `launchTemplateData`, as EC2 spells it.
    pub data: Value,
}

/// Looks up a version by its number, or by `$Latest` or `$Default`.
///
/// `selector` is `LaunchTemplateId` or `LaunchTemplateName` with its value.
pub async fn describe(io: &Io, selector: (&str, &str), version: &str) -> Result<TemplateVersion> {
    let parameters = json!({ selector.0: selector.1, "LaunchTemplateVersion": [version] });
    let reply = EC2.request("DescribeLaunchTemplateVersions", parameters).fetch(io).await?;
    let found = &reply["launchTemplateVersionSet"][0];
    let number = text(&found["versionNumber"]).parse::<u64>().map_err(|_| {
        Error::new(
            Code::NotFound,
            format!("launch template {} has no version {version}", selector.1),
        )
    })?;
    Ok(TemplateVersion { number: number.to_string(), data: found["launchTemplateData"].clone() })
}
