//! Finding an AMI, and what a launch must know about it.

use ekstep_machine::Io;
use ekstep_resource::aws::ami::image_parameter;
use ekstep_resource::aws::api::{EC2, parameter};
use ekstep_resource::error::{Code, Error, Result};
use serde::Deserialize;
use serde_json::json;

use super::{Filter, filtered};
use crate::reply::Read;

/// Where most Linux AMIs have their root disk.
pub(crate) const USUAL_ROOT_DEVICE: &str = "/dev/xvda";

/// The forms of the prop `imageId`.
pub(crate) enum ImageSource<'a> {
    Id(&'a str),
    /// The name of a parameter in Systems Manager.
    Parameter(&'a str),
    /// A Kubernetes version, perhaps with `/` and an AMI type.
    Eks(&'a str),
    /// The newest AMI of an owner whose name matches.
    Newest {
        owner: &'a str,
        pattern: &'a str,
    },
}

impl<'a> ImageSource<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        match text.split_once(':') {
            Some(("ssm", name)) if !name.is_empty() => Some(ImageSource::Parameter(name)),
            Some(("name", rest)) => {
                rest.split_once('/').map(|(owner, pattern)| ImageSource::Newest { owner, pattern })
            }
            Some(("eks", rest)) => image_parameter(rest, false).map(|_| ImageSource::Eks(rest)),
            _ => text.starts_with("ami-").then_some(ImageSource::Id(text)),
        }
    }

    /// The AMI that it stands for now.
    pub async fn resolve(&self, io: &Io, instance_type: Option<&str>) -> Result<String> {
        match *self {
            ImageSource::Id(id) => Ok(id.into()),
            ImageSource::Parameter(name) => parameter(io, name).await,
            ImageSource::Eks(version) => {
                let is_arm = architecture(io, instance_type).await? == ARM;
                parameter(io, &image_parameter(version, is_arm).unwrap_or_default()).await
            }
            ImageSource::Newest { owner, pattern } => {
                newest(io, owner, pattern, architecture(io, instance_type).await?).await
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Image {
    image_id: String,
    creation_date: String,
    root_device_name: Option<String>,
    block_device_mapping: Vec<Device>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Device {
    device_name: String,
    ebs: Snapshot,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Snapshot {
    volume_size: Option<i64>,
}

async fn newest(io: &Io, owner: &str, pattern: &str, architecture: &str) -> Result<String> {
    let filters: [Filter; 3] =
        [("name", &[pattern]), ("architecture", &[architecture]), ("state", &["available"])];
    let mut request = filtered("DescribeImages", &filters);
    request.parameters["Owner"] = json!([owner]);
    let images: Vec<Image> = request.read_all(io, "imagesSet").await?;
    let newest = images.into_iter().map(|image| (image.creation_date, image.image_id)).max();
    newest.map(|(_, id)| id).ok_or_else(|| {
        let message = format!("no {architecture} AMI matches `name:{owner}/{pattern}`");
        Error::new(Code::NotFound, message)
    })
}

const ARM: &str = "arm64";
const X86: &str = "x86_64";

/// That of an instance type, as the names of AMIs and parameters spell it.
pub(crate) async fn architecture(io: &Io, instance_type: Option<&str>) -> Result<&'static str> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        instance_type_set: Vec<InstanceType>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct InstanceType {
        processor_info: Processor,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Processor {
        supported_architectures: Vec<String>,
    }
    let Some(instance_type) = instance_type else { return Ok(X86) };
    let request = EC2.request("DescribeInstanceTypes", json!({ "InstanceType": [instance_type] }));
    let types = request.read::<Reply>(io).await?.instance_type_set;
    let mut supported = types.iter().flat_map(|it| &it.processor_info.supported_architectures);
    Ok(if supported.any(|it| it == ARM) { ARM } else { X86 })
}

/// The root disk of an AMI.
#[derive(Clone)]
pub(crate) struct RootDevice {
    pub name: String,
    /// The size of its snapshot in GiB.
    pub size: Option<i64>,
}

/// Gives nothing if the AMI is not visible to the caller.
pub(crate) async fn root_device(io: &Io, image: &str) -> Result<Option<RootDevice>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        images_set: Vec<Image>,
    }
    let request = EC2.request("DescribeImages", json!({ "ImageId": [image] }));
    let reply: Option<Reply> = request.read_optional(io).await?;
    let Some(image) = reply.and_then(|mut reply| reply.images_set.pop()) else { return Ok(None) };
    let name = image.root_device_name.unwrap_or_else(|| USUAL_ROOT_DEVICE.into());
    let root = image.block_device_mapping.iter().find(|device| device.device_name == name);
    Ok(Some(RootDevice { size: root.and_then(|root| root.ebs.volume_size), name }))
}
