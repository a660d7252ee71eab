//! Looking up one version of an EC2 launch template.

use ekstep_machine::Io;
use serde_json::Value;

use super::query;
use crate::error::Result;

pub(crate) struct TemplateVersion {
    pub number: String,
    /// `launchTemplateData`, as EC2 spells it.
    pub data: Value,
}

/// `selector` is `LaunchTemplateId` or `LaunchTemplateName` with its value.
pub(crate) async fn describe(
    io: &Io,
    selector: (&str, &str),
    version: &str,
) -> Result<TemplateVersion> {
    let parameters = [selector, ("LaunchTemplateVersion.1", version)];
    let decode = |reply: Value| {
        let found = reply.pointer("/launchTemplateVersionSet/0")?;
        let number = found["versionNumber"].as_str()?.parse::<u64>().ok()?.to_string();
        Some(TemplateVersion { number, data: found["launchTemplateData"].clone() })
    };
    query::ec2(io, "DescribeLaunchTemplateVersions", &parameters, &decode).await
}
