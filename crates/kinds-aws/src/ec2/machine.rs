//! What an instance and a launch template both say about a machine.
#![expect(dead_code, reason = "these types only give schemas")]

use data_encoding::BASE64;
use ekstep_resource::aws::rest::drop_nulls;
use ekstep_resource::json::{members, or, set, text, typed};
use ekstep_resource::props::Problems;
use schemars::JsonSchema;
use serde_json::{Value, json};

use crate::plan::Plan;

const LARGEST_USER_DATA: usize = 16 << 10;

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Machine {
    /// An AMI's id, or a way to find one: `ssm:PARAMETER`, `name:OWNER/PATTERN` for the newest
    /// match, or `eks:1.31` for EKS's own, perhaps with an AMI type as in `eks:1.31/AL2023_x86_64_NVIDIA`.
    image_id: Option<String>,
    /// Such as m6i.large.
    #[schemars(length(min = 1))]
    instance_type: Option<String>,
    /// The name of an EC2 key pair. Default: none.
    #[schemars(length(min = 1))]
    key_name: Option<String>,
    /// Ids, or filters such as `tag:Role=web`, in any order.
    security_group_ids: Option<Vec<String>>,
    /// The name or ARN of an instance profile.
    #[schemars(length(min = 1))]
    iam_instance_profile: Option<String>,
    /// As text, of at most 16 KiB. It is not secret: keep secrets in bootstrap data.
    user_data: Option<String>,
    /// The root disk. Default: as the AMI has it.
    root_volume: Option<Volume>,
    /// The instance metadata service.
    metadata_options: Option<Metadata>,
    /// Asks for Spot capacity. Default: false.
    spot: Option<bool>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Volume {
    /// In GiB, and no less than the AMI's snapshot.
    #[schemars(range(min = 1, max = 65536))]
    volume_size: Option<i64>,
    /// Default: the AMI's.
    #[schemars(extend("examples" = ["gp2", "gp3", "io1", "io2", "standard"]))]
    volume_type: Option<String>,
    /// Operations a second.
    #[schemars(range(min = 100))]
    iops: Option<i64>,
    /// MiB a second, for gp3.
    #[schemars(range(min = 125))]
    throughput: Option<i64>,
    /// Default: true.
    encrypted: Option<bool>,
    /// The key to encrypt with. Default: the account's.
    kms_key_id: Option<String>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    /// Default: required, which is IMDSv2.
    #[schemars(extend("enum" = ["required", "optional"]))]
    http_tokens: Option<String>,
    /// Default: 1, which keeps pods out unless they use the host's network.
    #[schemars(range(min = 1, max = 64))]
    http_put_response_hop_limit: Option<i64>,
    /// Default: enabled.
    #[schemars(extend("enum" = ["enabled", "disabled"]))]
    http_endpoint: Option<String>,
    /// Whether the service tells the instance its tags. Default: disabled.
    #[schemars(extend("enum" = ["enabled", "disabled"]))]
    instance_metadata_tags: Option<String>,
}

pub(crate) fn check(props: &Value, problems: &mut Problems) {
    super::lookup::check(props, problems);
    let size = text(&props["userData"]).len();
    if size > LARGEST_USER_DATA {
        problems.add(
            "/userData",
            format!("{size} bytes are more than EC2's limit of 16 KiB; use bootstrap data"),
        );
    }
    let volume = &props["rootVolume"];
    let is_plain = volume["encrypted"] == false && !volume["kmsKeyId"].is_null();
    problems.require(!is_plain, "/rootVolume/kmsKeyId", "a key needs `encrypted`");
}

/// Takes props or what EC2 reads back, and writes the defaults out.
pub(crate) fn metadata(options: &Value) -> Value {
    json!({
        "httpTokens": or(&options["httpTokens"], "required"),
        "httpPutResponseHopLimit": typed(&or(&options["httpPutResponseHopLimit"], 1)),
        "httpEndpoint": or(&options["httpEndpoint"], "enabled"),
        "instanceMetadataTags": or(&options["instanceMetadataTags"], "disabled"),
    })
}

/// The same for a root volume, which may be null.
pub(crate) fn volume(ebs: &Value) -> Value {
    let mut volume = json!({ "encrypted": typed(&or(&ebs["encrypted"], true)) });
    for key in ["volumeSize", "volumeType", "iops", "throughput", "kmsKeyId"] {
        volume[key] = typed(&ebs[key]);
    }
    drop_nulls(&mut volume);
    if ebs.is_object() { volume } else { Value::Null }
}

/// A request spells the members of props with a capital.
pub(crate) fn capitalised(props: &Value) -> Value {
    let mut request = json!({});
    for (key, value) in members(props) {
        request[key[..1].to_ascii_uppercase() + &key[1..]] = value.clone();
    }
    request
}

pub(crate) fn user_data(props: &Value) -> Option<String> {
    props["userData"]
        .as_str()
        .filter(|text| !text.is_empty())
        .map(|text| BASE64.encode(text.as_bytes()))
}

/// The members that RunInstances and a template's data have in common. `device` is the AMI's root.
pub(crate) fn request(plan: &mut Plan, device: &Value) -> Value {
    let (props, root) = (plan.props, volume(&plan.props["rootVolume"]));
    if let (Some(size), Some(least)) = (root["volumeSize"].as_i64(), device["size"].as_i64())
        && size < least
    {
        plan.diff
            .problems
            .add("/rootVolume/volumeSize", format!("the AMI's snapshot needs {least} GiB"));
    }
    let mut ebs = capitalised(&root);
    ebs["DeleteOnTermination"] = true.into();
    let disks = json!([{ "DeviceName": or(&device["name"], "/dev/xvda"), "Ebs": ebs }]);
    let profile = &props["iamInstanceProfile"];
    json!({
        "ImageId": props["imageId"],
        "InstanceType": props["instanceType"],
        "KeyName": props["keyName"],
        "SecurityGroupId": set(&props["securityGroupIds"]),
        "IamInstanceProfile": { (if text(profile).starts_with("arn:") { "Arn" } else { "Name" }): profile },
        "UserData": user_data(props),
        "BlockDeviceMapping": root.is_object().then_some(disks),
        "MetadataOptions": capitalised(&metadata(&props["metadataOptions"])),
        "InstanceMarketOptions": { "MarketType": (props["spot"] == true).then_some("spot") },
    })
}
