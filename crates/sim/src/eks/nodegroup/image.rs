//! What the nodes boot from: an AMI, and perhaps a launch template.

use serde::{Deserialize, Serialize};

use crate::ec2::TemplateData;
use crate::eks::releases::{self, CUSTOM};
use crate::error::{Refusal, Result, require};
use crate::world::World;

/// Any difference between two of these replaces every node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Image {
    pub ami_type: String,
    pub version: String,
    pub release: String,
    pub template: Option<PinnedTemplate>,
}

/// A template as it reads back: with both id and name, and a number for a version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct PinnedTemplate {
    pub id: String,
    pub name: String,
    pub version: String,
}

/// A template as a request names it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TemplateSpec {
    id: Option<String>,
    name: Option<String>,
    version: Option<String>,
}

/// A template version that EKS can use.
pub(super) struct Resolved {
    pub pinned: PinnedTemplate,
    pub data: TemplateData,
}

impl TemplateSpec {
    /// Looks the template up for a group that may have instance types of its own.
    pub fn resolve(&self, world: &World, has_instance_types: bool) -> Result<Resolved> {
        // EKS passes on EC2's message under its own code.
        let relay = |refusal: Refusal| Refusal::invalid(refusal.message);
        let template = world.template(self.id.as_deref(), self.name.as_deref());
        let template = template.map_err(relay)?;
        let version = self.version.as_deref().unwrap_or("$Default");
        let (number, data) = template.version(version).map_err(relay)?;
        require!(
            data.instance_profile.is_none(),
            "Launch template {} should not specify an instance profile. The noderole in your \
             request will be used to construct an instance profile.",
            template.name
        );
        require!(
            !data.spot,
            "Launch template {} should not specify instance market options. Use capacityType.",
            template.name
        );
        require!(
            !has_instance_types || data.instance_type.is_none(),
            "Cannot specify instance types in launch template and API request."
        );
        let (id, name) = (template.id.clone(), template.name.clone());
        let pinned = PinnedTemplate { id, name, version: number.to_string() };
        Ok(Resolved { pinned, data: data.clone() })
    }
}

/// What a create or version call asks the nodes to boot from.
pub(super) struct Wanted<'a> {
    pub ami_type: Option<&'a str>,
    pub version: Option<&'a str>,
    pub release: Option<&'a str>,
    pub template: Option<Resolved>,
}

impl Wanted<'_> {
    pub fn custom_ami(&self) -> Option<&str> {
        self.template.as_ref()?.data.image_id.as_deref()
    }

    /// Why EKS cannot merge its own user data with the template's, if it cannot.
    pub fn user_data_fault(&self, image: &Image) -> Option<&'static str> {
        let text = self.template.as_ref()?.data.user_data.as_deref()?.trim_start();
        let is_mime =
            text.lines().take(5).any(|line| line.starts_with("Content-Type: multipart/mixed"));
        match image.ami_type.as_str() {
            ami if ami == CUSTOM || releases::is_windows(ami) => None,
            ami if releases::is_bottlerocket(ami) => (is_mime || text.starts_with("#!"))
                .then_some("User data was not in the TOML format."),
            _ => (!is_mime).then_some("User data was not in the MIME multipart format."),
        }
    }

    /// Fills in what was left out, starting from this Kubernetes version.
    pub fn settle(&self, world: &World, default_version: &str) -> Result<Image> {
        let version = self.version.unwrap_or(default_version);
        let (ami_type, release) = if let Some(ami) = self.custom_ami() {
            require!(
                self.ami_type.is_none_or(|ami_type| ami_type == CUSTOM),
                "You cannot specify an AMI Type other than CUSTOM when specifying an image id in \
                 your launch template."
            );
            require!(
                self.version.is_none(),
                "You cannot specify the field kubernetesVersion when using custom AMIs."
            );
            require!(
                self.release.is_none(),
                "You cannot specify the field releaseVersion when using custom AMIs."
            );
            (CUSTOM, ami.into())
        } else {
            let ami_type = self.ami_type.unwrap_or(releases::default_ami_type(version)?);
            require!(
                ami_type != CUSTOM,
                "AMI Type CUSTOM needs a launch template with an image id."
            );
            (ami_type, releases::choose(world, ami_type, version, self.release)?)
        };
        let template = self.template.as_ref().map(|template| template.pinned.clone());
        Ok(Image { ami_type: ami_type.into(), version: version.into(), release, template })
    }
}
