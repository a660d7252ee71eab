//! What one version of a launch template holds.

use data_encoding::BASE64;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::refuse;
use crate::error::Result;
use crate::params::Params;

/// The parts of a launch template version that matter to EKS.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TemplateData {
    /// A custom AMI, which makes a node group's `amiType` `CUSTOM`.
    pub image_id: Option<String>,
    /// An instance type, which rules out `instanceTypes` on the node group.
    pub instance_type: Option<String>,
    /// An instance profile's name or ARN. EKS refuses a template that has one.
    pub instance_profile: Option<String>,
    /// Whether the template asks for Spot instances. EKS refuses one that does.
    pub spot: bool,
    /// As text. EKS must be able to merge its own with it, unless the AMI is custom.
    #[serde(default)]
    pub user_data: Option<String>,
    /// The other members, as a reply has them.
    #[serde(default)]
    pub others: serde_json::Map<String, Value>,
}

const MEMBERS: &[&str] = &[
    "BlockDeviceMapping",
    "CapacityReservationSpecification",
    "EbsOptimized",
    "IamInstanceProfile",
    "ImageId",
    "InstanceMarketOptions",
    "InstanceType",
    "KeyName",
    "MetadataOptions",
    "Monitoring",
    "NetworkInterface",
    "Placement",
    "SecurityGroupId",
    "TagSpecification",
    "UserData",
];
const USER_DATA_BYTES_MAX: usize = 16 << 10;

impl TemplateData {
    /// Reads the parameter `LaunchTemplateData`.
    pub(super) fn of(params: &Params) -> Result<TemplateData> {
        let data = params.child("LaunchTemplateData");
        data.require_only(MEMBERS)?;
        let Value::Object(mut others) = as_in_a_reply(data.value()) else {
            return Err(refuse("MissingParameter", "The request must contain LaunchTemplateData"));
        };
        others.retain(|name, _| !matches!(name.as_str(), "imageId" | "instanceType" | "userData"));
        let profile = data.child("IamInstanceProfile");
        Ok(TemplateData {
            image_id: data.text("ImageId").map(String::from),
            instance_type: data.text("InstanceType").map(String::from),
            instance_profile: profile.text("Arn").or(profile.text("Name")).map(String::from),
            spot: data.child("InstanceMarketOptions").text("MarketType") == Some("spot"),
            user_data: data
                .text("UserData")
                .filter(|it| !it.is_empty())
                .map(decoded)
                .transpose()?,
            others,
        })
    }

    pub(super) fn describe(&self) -> Value {
        let profile = self.instance_profile.as_ref().map(|profile| {
            json!({ (if profile.starts_with("arn:") { "arn" } else { "name" }): profile })
        });
        let mut shown = json!({
            "imageId": self.image_id,
            "instanceType": self.instance_type,
            "iamInstanceProfile": profile,
            "instanceMarketOptions": self.spot.then(|| json!({ "marketType": "spot" })),
            "userData": self.user_data.as_ref().map(|text| BASE64.encode(text.as_bytes())),
        });
        for (name, member) in &self.others {
            shown[name] = member.clone();
        }
        shown
    }

    pub(crate) fn security_groups(&self) -> Vec<String> {
        let listed = self.others.get("securityGroupIdSet").and_then(Value::as_array);
        listed.into_iter().flatten().filter_map(Value::as_str).map(String::from).collect()
    }
}

fn decoded(base64: &str) -> Result<String> {
    let malformed = |message| refuse("InvalidUserData.Malformed", message);
    let bytes = BASE64
        .decode(base64.as_bytes())
        .map_err(|_| malformed("Invalid BASE64 encoding of user data."))?;
    if bytes.len() > USER_DATA_BYTES_MAX {
        return Err(malformed("User data is limited to 16384 bytes."));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A reply spells each member with a small first letter, and adds `Set` to the name of a list.
fn as_in_a_reply(value: &Value) -> Value {
    let member = |(name, member): (&String, &Value)| {
        let mut letters = name.chars();
        let first = letters.next().unwrap_or_default().to_ascii_lowercase();
        let ending = if member.is_array() { "Set" } else { "" };
        (format!("{first}{}{ending}", letters.as_str()), as_in_a_reply(member))
    };
    match value {
        Value::Object(members) => members.iter().map(member).collect(),
        Value::Array(items) => items.iter().map(as_in_a_reply).collect(),
        text => text.clone(),
    }
}
