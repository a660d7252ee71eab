//! Reading an instance, and looking up what it takes to launch one.

use ekstep_machine::Io;
use ekstep_resource::aws::api::{EC2, parameter};
use ekstep_resource::error::Result;
use ekstep_resource::operation::Verb;
use ekstep_resource::tags::Tags;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Instance;
use super::interfaces::{self, Borrowed};
use super::model::{Attributes, Props};
use super::registration::{self, Registrations};
use crate::bootstrap;
use crate::ec2::firewall::{Group, SecurityGroup};
use crate::ec2::images::{RootDevice, architecture, root_device};
use crate::ec2::lookup::vpc_of;
use crate::ec2::machine::Metadata;
use crate::ec2::parts::{self, Assembly, Class, Object, Part, Parts, StateName};
use crate::plan::Progress;
use crate::planned::{Context, earlier, stored};
use crate::reply::Read;

/// The parameter of Amazon Linux 2023, but for its architecture.
const BASTION_IMAGE: &str = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    pub parts: InstanceParts,
    pub tags: Option<Tags>,
    pub registered: Registrations,
    pub borrowed: Borrowed,
    /// The id of an instance that this call has launched and that has ended since, and why.
    #[serde(skip)]
    pub ended: Option<(String, String)>,
    /// The VPC to make a bastion's group in, if that is due.
    #[serde(skip)]
    pub vpc_for_group: Option<SubnetLookup>,
    /// The AMI to launch, if that is due.
    #[serde(skip)]
    pub image: Option<String>,
    #[serde(skip)]
    pub root: Option<RootDevice>,
}

#[derive(Clone)]
pub(crate) enum SubnetLookup {
    InVpc(String),
    NoSuchSubnet,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct InstanceParts {
    #[serde(flatten)]
    pub instances: Parts<Ec2Instance>,
    #[serde(flatten)]
    pub groups: Parts<BastionGroup>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ec2Instance {
    pub image_id: String,
    pub instance_type: String,
    pub key_name: Option<String>,
    pub subnet_id: String,
    pub vpc_id: String,
    placement: Placement,
    private_ip_address: String,
    private_dns_name: String,
    /// Its public address.
    ip_address: Option<String>,
    pub metadata_options: Metadata,
    pub network_interface_set: Vec<Interface>,
    pub state_reason: StateReason,
}

impl Object for Ec2Instance {
    const CLASS: Class = Class {
        noun: "instance",
        tagged_as: "instance",
        describe: "DescribeInstances",
        list: "reservationSet",
        id: "instanceId",
        create: "RunInstances",
        delete: "TerminateInstances",
        shows: &["instanceId", "state", "privateIpAddress", "privateDnsName", "publicIpAddress"],
    };
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Placement {
    availability_zone: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StateReason {
    pub message: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Interface {
    pub network_interface_id: String,
    pub attachment: Attachment,
    pub group_set: Vec<GroupId>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attachment {
    pub device_index: Option<i64>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GroupId {
    pub group_id: String,
}

/// A class apart from the groups of a set, which may have the same name.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct BastionGroup(pub SecurityGroup);

impl Object for BastionGroup {
    const CLASS: Class = Class { noun: "bastionGroup", shows: &[], ..SecurityGroup::CLASS };
}

impl Group for BastionGroup {
    fn rules(&self) -> &SecurityGroup {
        &self.0
    }
}

impl Seen {
    pub fn instance(&self) -> Option<&Part<Ec2Instance>> {
        self.parts.instances.only()
    }

    /// The other interfaces are the CNI's, which may give them other groups.
    pub fn primary_interface(&self) -> Option<&Interface> {
        let mut interfaces = self.instance()?.object.network_interface_set.iter();
        interfaces.find(|interface| interface.attachment.device_index == Some(0))
    }

    pub fn security_groups(&self) -> impl Iterator<Item = &String> {
        self.primary_interface().into_iter().flat_map(|it| &it.group_set).map(|it| &it.group_id)
    }
}

pub(super) async fn observe(cx: &Context<'_, Instance>, progress: &Progress) -> Result<Seen> {
    let (io, props) = (cx.io, &cx.input.props);
    let classes = [&Ec2Instance::CLASS, &BastionGroup::CLASS];
    let known = earlier(cx.input).map(|seen| &seen.parts);
    let Assembly { parts, tags } = parts::observe(cx.call, &cx.place.name, &classes, known).await?;
    let mut seen =
        Seen { parts, tags, borrowed: interfaces::observe(cx).await?, ..Seen::default() };
    // Its groups must come off the interfaces even if somebody has ended the machine.
    if seen.tags.is_none() && seen.borrowed.values().any(|interface| !interface.added.is_empty()) {
        seen.tags = Some(cx.call.owner().complete(&Tags::new()));
    }
    if let Some(instance) = seen.instance() {
        seen.registered = registration::observe(cx, &instance.id).await?;
    }
    if cx.call.verb != Verb::Reconcile {
        return Ok(seen);
    }
    if props.bastion.is_some() && seen.parts.groups.only().is_none() {
        let vpc = vpc_of(io, &props.subnet_id).await?;
        seen.vpc_for_group = Some(vpc.map_or(SubnetLookup::NoSuchSubnet, SubnetLookup::InVpc));
    }
    // An AMI is looked up once. A newer one is no reason to end the machine.
    if seen.instance().is_none() {
        seen.ended = ended(io, &progress.launched).await?;
        if !progress.has_written() {
            bootstrap::require_unused(io, &props.machine.user_data).await?;
        }
        let image = image(io, props).await?;
        if props.machine.root_volume.is_some() {
            seen.root = root_device(io, &image).await?;
        }
        seen.image = Some(image);
    }
    Ok(seen)
}

/// An instance that cannot use its disk's key is gone within seconds, and only says why if asked.
async fn ended(io: &Io, launched: &[String]) -> Result<Option<(String, String)>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reservation {
        instances_set: Vec<Ended>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Ended {
        instance_id: String,
        instance_state: StateName,
        state_reason: StateReason,
    }
    if launched.is_empty() {
        return Ok(None);
    }
    let request = EC2.request("DescribeInstances", json!({ "InstanceId": launched }));
    let found: Vec<Reservation> = request.read_all(io, "reservationSet").await?;
    let mut instances = found.into_iter().flat_map(|reservation| reservation.instances_set);
    let ended = instances.find(|instance| !instance.instance_state.name.is_alive());
    Ok(ended.map(|instance| (instance.instance_id, instance.state_reason.message)))
}

async fn image(io: &Io, props: &Props) -> Result<String> {
    let instance_type = Some(props.instance_type());
    match props.machine.image() {
        Some(source) => source.resolve(io, instance_type).await,
        None => {
            parameter(io, &format!("{BASTION_IMAGE}-{}", architecture(io, instance_type).await?))
                .await
        }
    }
}

pub(super) fn attributes(cx: &Context<'_, Instance>, seen: &Seen) -> Attributes {
    let part = seen.instance();
    let instance = part.map(|part| &part.object);
    Attributes {
        instance_id: part.map(|it| it.id.clone()).or_else(|| stored(cx.input)?.instance_id.clone()),
        state: part.map(|it| it.state),
        image_id: instance.map(|it| it.image_id.clone()),
        instance_type: instance.map(|it| it.instance_type.clone()),
        subnet_id: instance.map(|it| it.subnet_id.clone()),
        zone: instance.map(|it| it.placement.availability_zone.clone()),
        private_ip_address: instance.map(|it| it.private_ip_address.clone()),
        private_dns_name: instance.map(|it| it.private_dns_name.clone()),
        public_ip_address: instance.and_then(|it| it.ip_address.clone()),
        target_group_arns: Vec::from_iter(seen.registered.target_group_arns.clone()),
        load_balancer_names: Vec::from_iter(seen.registered.load_balancer_names.clone()),
    }
}
