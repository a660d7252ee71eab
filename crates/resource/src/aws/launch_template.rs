//! What a node group and a launch template must agree on, and looking up a version of a template.

use data_encoding::BASE64;
use ekstep_machine::Io;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::EC2;
use crate::error::{Code, Error, Result};
use crate::json::text;

/// The name of the kind that is a launch template.
pub const TEMPLATE_KIND: &str = "AWS.EC2.LaunchTemplate";

/// The families of node images, which read their user data and lay out their disks differently.
#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "comments on the variants would make the schema a union")]
pub enum NodeOs {
    #[default]
    Al2023,
    Bottlerocket,
    Windows,
}

impl NodeOs {
    /// That of one of EKS's AMI types. Amazon Linux 2 merges user data as its successor does.
    pub fn of_ami_type(ami_type: &str) -> NodeOs {
        match ami_type.split('_').next() {
            Some("BOTTLEROCKET") => NodeOs::Bottlerocket,
            Some("WINDOWS") => NodeOs::Windows,
            _ => NodeOs::Al2023,
        }
    }

    /// The one that can use this user data in a managed group, as far as its beginning tells.
    pub fn of_user_data(user_data: &str) -> Option<NodeOs> {
        let text = user_data.trim_start();
        let mut headers =
            text.lines().take_while(|line| line.contains(':') && !line.starts_with('#'));
        if headers.any(|line| line.to_ascii_lowercase().starts_with("content-type: multipart/")) {
            return Some(NodeOs::Al2023);
        }
        if text.starts_with("<powershell>") {
            return Some(NodeOs::Windows);
        }
        let is_for_cloud_init = ["#!", "#cloud-", "#include"].iter().any(|it| text.starts_with(it));
        let mut lines =
            text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
        let is_toml =
            lines.next().is_some_and(|it| it.starts_with('[') || it.starts_with("settings."));
        (is_toml && !is_for_cloud_init).then_some(NodeOs::Bottlerocket)
    }

    /// As a stack file spells it.
    pub fn spelling(self) -> &'static str {
        match self {
            NodeOs::Al2023 => "al2023",
            NodeOs::Bottlerocket => "bottlerocket",
            NodeOs::Windows => "windows",
        }
    }

    /// The disk that holds the images and the files of pods.
    pub fn pod_device(self) -> &'static str {
        match self {
            NodeOs::Al2023 => "/dev/xvda",
            NodeOs::Bottlerocket => "/dev/xvdb",
            NodeOs::Windows => "/dev/sda1",
        }
    }
}

/// One version of a launch template.
pub struct TemplateVersion {
    /// Its number, even if it was asked for by an alias.
    pub number: String,
    /// `launchTemplateData`, as EC2 spells it.
    pub data: Value,
}

impl TemplateVersion {
    /// Its user data as text, which is empty if it has none.
    pub fn user_data(&self) -> String {
        // EC2 refuses user data that is not base64.
        let bytes = BASE64.decode(text(&self.data["userData"]).as_bytes()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }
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
