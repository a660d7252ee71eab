//! A version's data and the props in one form, so that they compare by meaning.

use ekstep_resource::json::items;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::model::Props;
use crate::ec2::machine::{Metadata, Volume};
use crate::reply::TagList;
use crate::values::{Set, digest, set};

/// Its members have the names of the props.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Settings {
    pub image_id: Option<String>,
    instance_type: Option<String>,
    key_name: Option<String>,
    pub security_group_ids: Set,
    iam_instance_profile: Option<String>,
    /// A digest, because the text is long and would fill a plan.
    user_data: Option<String>,
    root_volume: Option<Volume>,
    metadata_options: Option<Metadata>,
    spot: bool,
    instance_tags: Tags,
}

/// A version's data, as EC2 describes it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Data {
    image_id: Option<String>,
    instance_type: Option<String>,
    key_name: Option<String>,
    security_group_id_set: Set,
    iam_instance_profile: Profile,
    user_data: Option<String>,
    block_device_mapping_set: Vec<Device>,
    metadata_options: Metadata,
    instance_market_options: Market,
    tag_specification_set: Vec<TagSpecification>,
}

#[derive(Deserialize)]
struct Profile {
    arn: Option<String>,
    name: Option<String>,
}

#[derive(Deserialize)]
struct Device {
    ebs: Option<Volume>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Market {
    market_type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TagSpecification {
    resource_type: String,
    tag_set: TagList,
}

fn abridge(base64: String) -> String {
    format!("(text {})", digest(&base64, 12))
}

impl Settings {
    pub(super) fn wanted(Props { machine, instance_tags, .. }: &Props) -> Self {
        Settings {
            image_id: machine.image_id.clone(),
            instance_type: machine.instance_type.clone(),
            key_name: machine.key_name.clone(),
            security_group_ids: set(&machine.security_group_ids),
            iam_instance_profile: machine.iam_instance_profile.clone(),
            user_data: machine.encoded_user_data().map(abridge),
            root_volume: machine.volume(),
            metadata_options: Some(machine.metadata_options.with_defaults()),
            spot: machine.spot,
            instance_tags: instance_tags.clone(),
        }
    }

    pub(super) fn observed(data: Data) -> Self {
        let root = data.block_device_mapping_set.first().and_then(|device| device.ebs.as_ref());
        let mut specifications = data.tag_specification_set.into_iter();
        let of_instances = specifications.find(|it| it.resource_type == "instance");
        let metadata = data.metadata_options;
        Settings {
            image_id: data.image_id,
            instance_type: data.instance_type,
            key_name: data.key_name,
            security_group_ids: data.security_group_id_set,
            iam_instance_profile: data.iam_instance_profile.arn.or(data.iam_instance_profile.name),
            user_data: data.user_data.map(abridge),
            root_volume: root.map(Volume::with_defaults),
            // Our default is not EC2's, so a version that does not say differs.
            metadata_options: metadata.http_tokens.map(|_| metadata.with_defaults()),
            spot: data.instance_market_options.market_type == "spot",
            instance_tags: of_instances.map(|it| it.tag_set.0).unwrap_or_default(),
        }
    }
}

/// A digest of a version's whole data, members that ekstep does not know included. Scaling groups
/// carry it in a tag, so the way that it is made may never change.
pub(crate) fn rollout_hash(data: &Value) -> String {
    let mut data = data.clone();
    let mut take = |key| data.as_object_mut().and_then(|members| members.remove(key));
    // User data changes with every bootstrap token, which is no reason to replace a running machine.
    take("userData");
    // Nor are the template's own tags, should they be listed here.
    let tags = take("tagSpecificationSet").unwrap_or_default();
    let launched: Value =
        items(&tags).filter(|it| it["resourceType"] != "launch-template").cloned().collect();
    digest(&format!("{data}{launched}"), 32)
}
