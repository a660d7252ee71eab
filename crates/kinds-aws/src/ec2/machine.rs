//! What an instance and a launch template both say about a machine.

use data_encoding::BASE64;
use ekstep_resource::aws::rest::compact;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::props::{Problems, UnknownPaths};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::images::{ImageSource, RootDevice, USUAL_ROOT_DEVICE};
use super::lookup::IdList;
use crate::values::set;

const LARGEST_USER_DATA: usize = 16 << 10;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Machine {
    /// The AMI: an id, `ssm:PARAMETER`, `name:OWNER/PATTERN` for the newest match, or `eks:1.35`
    /// for EKS's own AMI. The last form may name an AMI type, as in
    /// `eks:1.35/AL2023_x86_64_NVIDIA`.
    pub image_id: Option<String>,
    /// The EC2 instance type, such as m6i.large.
    #[schemars(length(min = 1))]
    pub instance_type: Option<String>,
    /// The name of an EC2 key pair. Default: none.
    #[schemars(length(min = 1))]
    pub key_name: Option<String>,
    /// The security groups, in any order: ids, or EC2 filters such as `tag:Role=web`.
    #[serde(default)]
    pub security_group_ids: Vec<String>,
    /// The name or ARN of an IAM instance profile.
    #[schemars(length(min = 1))]
    pub iam_instance_profile: Option<String>,
    /// The user data, as text of at most 16 KiB. It is not kept secret: put secrets in an
    /// `AWS.EC2.BootstrapData`.
    #[serde(default)]
    pub user_data: String,
    /// The root disk. Default: the AMI's settings.
    pub root_volume: Option<Volume>,
    /// Settings of the instance metadata service (IMDS).
    #[serde(default)]
    pub metadata_options: Metadata,
    /// Whether to use Spot capacity. Default: false.
    #[serde(default)]
    pub spot: bool,
}

// EC2 describes a volume and the metadata service with the same members as the props have.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Volume {
    /// The disk's size in GiB. It cannot be less than the AMI's snapshot.
    #[schemars(range(min = 1, max = 65536))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_size: Option<i64>,
    /// The EBS volume type, such as gp3. Default: the AMI's.
    #[schemars(extend("examples" = ["gp2", "gp3", "io1", "io2", "standard"]))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_type: Option<String>,
    /// The disk's I/O operations per second.
    #[schemars(range(min = 100))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iops: Option<i64>,
    /// The throughput of a gp3 disk, in MiB per second.
    #[schemars(range(min = 125))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub throughput: Option<i64>,
    /// Whether the disk is encrypted. Default: true.
    pub encrypted: Option<bool>,
    /// The KMS key that encrypts the disk. Default: the account's key for EBS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kms_key_id: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Metadata {
    /// Whether metadata requests need a token (IMDSv2). Default: required.
    pub http_tokens: Option<Tokens>,
    /// How many network hops a metadata token may travel. Default: 1, which keeps out pods that do
    /// not use the host's network.
    #[schemars(range(min = 1, max = 64))]
    pub http_put_response_hop_limit: Option<i64>,
    /// Whether the metadata service is on. Default: enabled.
    pub http_endpoint: Option<Switch>,
    /// Whether the instance can read its tags from the metadata service. Default: disabled.
    pub instance_metadata_tags: Option<Switch>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Tokens {
    Required,
    Optional,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Switch {
    Enabled,
    Disabled,
}

impl Volume {
    pub fn with_defaults(&self) -> Volume {
        Volume { encrypted: self.encrypted.or(Some(true)), ..self.clone() }
    }

    pub fn check(&self, path: &str, problems: &mut Problems) {
        let is_sound = self.encrypted != Some(false) || self.kms_key_id.is_none();
        problems.require(is_sound, &format!("{path}/kmsKeyId"), "a key needs `encrypted`");
    }

    pub fn to_request(&self) -> Value {
        // A steady token is a digest of the request, in which released versions had no nulls here.
        compact(json!({
            "VolumeSize": self.volume_size,
            "VolumeType": self.volume_type,
            "Iops": self.iops,
            "Throughput": self.throughput,
            "Encrypted": self.encrypted,
            "KmsKeyId": self.kms_key_id,
            "DeleteOnTermination": true,
        }))
    }
}

impl Metadata {
    pub fn with_defaults(self) -> Metadata {
        Metadata {
            http_tokens: self.http_tokens.or(Some(Tokens::Required)),
            http_put_response_hop_limit: self.http_put_response_hop_limit.or(Some(1)),
            http_endpoint: self.http_endpoint.or(Some(Switch::Enabled)),
            instance_metadata_tags: self.instance_metadata_tags.or(Some(Switch::Disabled)),
        }
    }

    pub fn to_request(self) -> Value {
        json!({
            "HttpTokens": self.http_tokens,
            "HttpPutResponseHopLimit": self.http_put_response_hop_limit,
            "HttpEndpoint": self.http_endpoint,
            "InstanceMetadataTags": self.instance_metadata_tags,
        })
    }
}

impl Machine {
    pub fn check(&self, problems: &mut Problems) {
        self.security_groups().check(problems);
        let forms = "expected ami-…, ssm:PARAMETER, name:OWNER/PATTERN, or eks:VERSION with perhaps /AMI_TYPE";
        problems.require(self.image_id.is_none() || self.image().is_some(), "/imageId", forms);
        check_user_data_size(&self.user_data, "/userData", problems);
        if let Some(volume) = &self.root_volume {
            volume.check("/rootVolume", problems);
        }
    }

    pub fn image(&self) -> Option<ImageSource<'_>> {
        ImageSource::parse(self.image_id.as_deref()?)
    }

    pub fn security_groups(&self) -> IdList<'_> {
        IdList::security_groups(&self.security_group_ids)
    }

    /// The root volume with its defaults written out.
    pub fn volume(&self) -> Option<Volume> {
        self.root_volume.as_ref().map(Volume::with_defaults)
    }

    /// The members that `RunInstances` and a template's data have in common.
    pub fn to_request(&self, root: Option<&RootDevice>, problems: &mut Problems) -> Value {
        let volume = self.volume();
        if let Some(size) = volume.as_ref().and_then(|volume| volume.volume_size)
            && let Some(least) = root.and_then(|root| root.size)
            && size < least
        {
            problems.add("/rootVolume/volumeSize", format!("the AMI's snapshot needs {least} GiB"));
        }
        let device = root.map_or(USUAL_ROOT_DEVICE, |root| &root.name);
        let disks = volume.map(|it| json!([{ "DeviceName": device, "Ebs": it.to_request() }]));
        let profile = self.iam_instance_profile.as_deref();
        let is_arn = profile.is_some_and(|profile| profile.starts_with("arn:"));
        json!({
            "ImageId": self.image_id,
            "InstanceType": self.instance_type,
            "KeyName": self.key_name,
            "SecurityGroupId": set(&self.security_group_ids),
            "IamInstanceProfile": { (if is_arn { "Arn" } else { "Name" }): profile },
            "UserData": encoded(&self.user_data),
            "BlockDeviceMapping": disks,
            "MetadataOptions": self.metadata_options.with_defaults().to_request(),
            "InstanceMarketOptions": { "MarketType": self.spot.then_some("spot") },
        })
    }

    /// The ARN of the parameter that gives the AMI, or of those that may.
    pub fn parameter_arn(&self, unknown: &UnknownPaths) -> String {
        let name = match self.image() {
            _ if unknown.touches("/imageId") => "*",
            Some(ImageSource::Parameter(arn)) if arn.starts_with("arn:") => {
                // The seventh field, if there is one, selects a version or a label.
                return arn.splitn(7, ':').take(6).collect::<Vec<_>>().join(":");
            }
            // `NAME:3` selects a version, which is no part of the ARN.
            Some(ImageSource::Parameter(name)) => name.split_once(':').map_or(name, |it| it.0),
            _ => "aws/service/*",
        };
        format!("arn:*:ssm:${{Region}}:*:parameter/{}", name.trim_start_matches('/'))
    }

    /// A profile's role usually has its name, but only IAM knows.
    pub fn allow_passing_role(&self, unknown: &UnknownPaths, permissions: &mut Permissions) {
        let name = match &self.iam_instance_profile {
            Some(profile) => profile.rsplit_once('/').map_or(profile.as_str(), |(_, name)| name),
            None if unknown.touches("/iamInstanceProfile") => "",
            None => return,
        };
        permissions.add(&["iam:PassRole"], &format!("arn:*:iam::*:role/*{name}"));
    }
}

/// User data in base64, as EC2 takes and gives it.
pub(crate) fn encoded(user_data: &str) -> Option<String> {
    (!user_data.is_empty()).then(|| BASE64.encode(user_data.as_bytes()))
}

pub(crate) fn check_user_data_size(user_data: &str, path: &str, problems: &mut Problems) {
    let size = user_data.len();
    if size > LARGEST_USER_DATA {
        problems.add(
            path,
            format!("{size} bytes are more than EC2's limit of 16 KiB; use bootstrap data"),
        );
    }
}
