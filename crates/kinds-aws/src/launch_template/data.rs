//! A version's data and the props in one form, so that they compare by meaning.

use std::collections::BTreeMap;

use ekstep_resource::aws::launch_template::NodeOs;
use ekstep_resource::digest::digest;
use ekstep_resource::json::items;
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::model::{Placement, Props, Reservation};
use crate::ec2::images::{RootDevice, USUAL_ROOT_DEVICE};
use crate::ec2::machine::{Metadata, Volume, encoded};
use crate::ec2::tag_specification;
use crate::plan::Declared;
use crate::reply::TagList;
use crate::values::{Set, set};

const CAPACITY_BLOCK: &str = "capacity-block";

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
    /// The name of the disk that `root_volume` is.
    root_device: Option<String>,
    /// The other disks, by name.
    volumes: BTreeMap<String, Volume>,
    placement: Placement,
    capacity_reservation: Reservation,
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
    placement: Placement,
    capacity_reservation_specification: ReservationSpecification,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReservationSpecification {
    capacity_reservation_preference: Option<String>,
    capacity_reservation_target: ReservationTarget,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReservationTarget {
    capacity_reservation_id: Option<String>,
    capacity_reservation_resource_group_arn: Option<String>,
}

#[derive(Deserialize)]
struct Profile {
    arn: Option<String>,
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Device {
    device_name: String,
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

impl Props {
    /// The disk that `rootVolume` is, where the node settings say that and the AMI has no say.
    pub(super) fn pod_device(&self) -> Option<&'static str> {
        let os = self.node_settings.as_ref()?.os;
        (os != NodeOs::Al2023).then(|| os.pod_device())
    }
}

/// The data of a version that has these props. `root` is the root disk of their AMI.
pub(super) fn request(props: &Props, root: Option<&RootDevice>, problems: &mut Problems) -> Value {
    let of_pods = props.pod_device().map(|name| RootDevice { name: name.into(), size: None });
    let mut data = props.machine.to_request(of_pods.as_ref().or(root), problems);
    data["UserData"] = encoded(&props.user_data()).into();
    let further = props.volumes.iter().map(|disk| {
        json!({ "DeviceName": disk.device_name, "Ebs": disk.volume.with_defaults().to_request() })
    });
    data["BlockDeviceMapping"] =
        items(&data["BlockDeviceMapping"]).cloned().chain(further).collect();
    let Placement { group_name, tenancy, availability_zone } = &props.placement;
    data["Placement"] = json!({ "GroupName": group_name, "Tenancy": tenancy, "AvailabilityZone": availability_zone });
    let reservation = &props.capacity_reservation;
    data["CapacityReservationSpecification"] = json!({
        "CapacityReservationPreference": reservation.preference,
        "CapacityReservationTarget": {
            "CapacityReservationId": reservation.id,
            "CapacityReservationResourceGroupArn": reservation.resource_group_arn,
        },
    });
    if reservation.capacity_block {
        data["InstanceMarketOptions"]["MarketType"] = CAPACITY_BLOCK.into();
    }
    if !props.instance_tags.is_empty() {
        let launched = ["instance", "volume"].map(|it| tag_specification(it, &props.instance_tags));
        data["TagSpecification"] = launched.into();
    }
    data
}

/// The disk that `rootVolume` must be. Where only the AMI can say, the one that it is now will do.
fn root_device<'a>(
    props: &Props,
    declared: Declared,
    observed: Option<&'a str>,
) -> Option<&'a str> {
    if props.machine.root_volume.is_none() || !declared.manages("/nodeSettings") {
        return observed;
    }
    match (props.pod_device(), &props.machine.image_id) {
        (Some(device), _) => Some(device),
        (None, None) => Some(USUAL_ROOT_DEVICE),
        // Only Bottlerocket's data disk is never the root disk of an AMI.
        (None, Some(_)) => observed.filter(|device| *device != NodeOs::Bottlerocket.pod_device()),
    }
}

impl Settings {
    /// Those of a version that is made from these props.
    pub(super) fn of_new_version(props: &Props, declared: Declared, observed: &Settings) -> Self {
        let Props { machine, instance_tags, .. } = props;
        let volumes =
            props.volumes.iter().map(|it| (it.device_name.clone(), it.volume.with_defaults()));
        Settings {
            image_id: machine.image_id.clone(),
            instance_type: machine.instance_type.clone(),
            key_name: machine.key_name.clone(),
            security_group_ids: set(&machine.security_group_ids),
            iam_instance_profile: machine.iam_instance_profile.clone(),
            user_data: encoded(&props.user_data()).map(abridge),
            root_volume: machine.volume(),
            metadata_options: Some(machine.metadata_options.with_defaults()),
            spot: machine.spot,
            instance_tags: instance_tags.clone(),
            root_device: root_device(props, declared, observed.root_device.as_deref())
                .map(String::from),
            volumes: volumes.collect(),
            placement: props.placement.clone(),
            capacity_reservation: props.capacity_reservation.clone(),
        }
    }

    /// What 0.1.0 could not declare is no reason for a new version until it has been declared, so
    /// that a template which that release has adopted stays as it is.
    pub(super) fn tolerating(mut self, declared: Declared, observed: &Settings) -> Self {
        if !declared.manages("/volumes") {
            self.volumes.clone_from(&observed.volumes);
        }
        if !declared.manages("/placement") {
            self.placement.clone_from(&observed.placement);
        }
        if !declared.manages("/capacityReservation") {
            self.capacity_reservation.clone_from(&observed.capacity_reservation);
        }
        self
    }

    /// The first disk is the root disk, unless it is one of those that the props call `further`.
    pub(super) fn observed(data: Data, further: &Set) -> Self {
        let disks = data.block_device_mapping_set.into_iter();
        let mut disks =
            disks.filter_map(|it| Some((it.device_name, it.ebs?.with_defaults()))).peekable();
        let (root_device, root_volume) = disks.next_if(|(name, _)| !further.contains(name)).unzip();
        let reservation = data.capacity_reservation_specification;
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
            root_volume,
            // Our default is not EC2's, so a version that does not say differs.
            metadata_options: metadata.http_tokens.map(|_| metadata.with_defaults()),
            spot: data.instance_market_options.market_type == "spot",
            instance_tags: of_instances.map(|it| it.tag_set.0).unwrap_or_default(),
            root_device,
            volumes: disks.collect(),
            placement: data.placement,
            capacity_reservation: Reservation {
                preference: reservation.capacity_reservation_preference,
                id: reservation.capacity_reservation_target.capacity_reservation_id,
                resource_group_arn: reservation
                    .capacity_reservation_target
                    .capacity_reservation_resource_group_arn,
                capacity_block: data.instance_market_options.market_type == CAPACITY_BLOCK,
            },
        }
    }
}
