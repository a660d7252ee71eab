//! The steps to an instance, and to none.

use ekstep_protocol::presigned::{is_withheld, withhold};
use ekstep_resource::aws::api::EC2;
use ekstep_resource::error::{Code, Error};
use serde_json::{Value, json};

use super::model::{Bastion, Props};
use super::observe::{Ec2Instance, Seen, SubnetLookup};
use super::registration::{self, Registrations};
use super::{Instance, interfaces};
use crate::bootstrap::{EXPIRING, SINGLE_USE, URL_WITHHELD, is_stub};
use crate::ec2::firewall::{self, Direction, Grant, SSH_PORT};
use crate::ec2::parts::{Object, Part, State, one_if};
use crate::ec2::tag_specification;
use crate::plan::{Plan, UnreadProp};
use crate::planned::Input;
use crate::tagging::FINGERPRINT;
use crate::values::{Set, set};
use crate::writes::STEADY_TOKEN;

pub(super) fn converge(plan: &mut Plan, input: &Input<Instance>, seen: &Seen) {
    let (props, instances) = (&input.props, &seen.parts.instances);
    refuse_copies(plan, seen);
    let mut groups = set(&props.machine.security_group_ids);
    if let Some(bastion) = &props.bastion {
        bastion_group(plan, props, bastion, seen);
        groups.insert(seen.parts.groups.id("").unwrap_or("a new group").into());
    }
    if let Some(instance) = seen.instance() {
        require_same_machine(plan, input, instance);
    } else if let Some((id, reason)) = ended(plan, seen) {
        let message = format!("{id} ended at once: {reason}");
        let hint = "remove the cause, then run again";
        return plan.fail(Error::new(Code::CreateFailed, message).hint(hint));
    }
    if plan.diff.replaces() {
        return require_fresh_user_data(plan, input);
    }

    if seen.instance().is_none() && seen.image.is_some() {
        interfaces::require_usable(plan, props, &seen.borrowed);
    }
    let launch = launch_request(plan, props, seen, &groups);
    let fingerprint = match seen.instance().and_then(|it| it.tags.get(FINGERPRINT)) {
        Some(recorded) if has_its_presigned_url(input) => recorded.clone(),
        _ => plan.fingerprint(&launched_with(props)),
    };
    let Some(instance) = plan.ensure(instances, "", &[(FINGERPRINT, &fingerprint)], launch) else {
        return;
    };
    if instance.state == State::Pending {
        plan.wait(&instance.id, "pending");
    }
    plan.then();
    if props.network_interface_ids.is_empty() {
        security_groups(plan, input.previous_props.as_ref(), seen, &groups);
    } else {
        interfaces::converge(plan, &seen.borrowed, &groups);
    }
    let metadata = props.machine.metadata_options.with_defaults();
    let mut request = metadata.to_request();
    request["InstanceId"] = instance.id.as_str().into();
    let modify = EC2.request("ModifyInstanceMetadataOptions", request);
    plan.change(
        "/metadataOptions",
        instance.object.metadata_options.with_defaults(),
        metadata,
        modify,
    );
    registration::converge(plan, seen, &Registrations::declared(props));
    plan.then();
    plan.sweep(instances, &one_if(true));
    plan.sweep_groups(&seen.parts.groups, &one_if(props.bastion.is_some()));
}

pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    refuse_copies(plan, seen);
    registration::converge(plan, seen, &Registrations::default());
    plan.then();
    plan.sweep(&seen.parts.instances, &[]);
    interfaces::converge(plan, &seen.borrowed, &Set::new());
    plan.sweep_groups(&seen.parts.groups, &[]);
}

/// The id of the instance that this call has launched, and why it has ended. If the reply to the
/// launch was lost, only one that is still shutting down can be told from an earlier one.
fn ended(plan: &Plan, seen: &Seen) -> Option<(String, String)> {
    let leaving = seen
        .parts
        .instances
        .all()
        .next()
        .filter(|_| plan.progress.has_sent(Ec2Instance::CLASS.create));
    seen.ended.clone().or(leaving.map(|it| (it.id.clone(), it.object.state_reason.message.clone())))
}

/// The request token rules out a double of ours. So a second machine with these tags is somebody's
/// copy, as a restored backup is, and its disk is not ours to lose.
fn refuse_copies(plan: &mut Plan, seen: &Seen) {
    let alive = seen.parts.instances.all().filter(|it| !it.state.is_leaving());
    let ids: Vec<_> = alive.map(|instance| instance.id.as_str()).collect();
    if ids.len() > 1 {
        let message = format!("several instances have this resource's tags: {}", ids.join(", "));
        let hint = "remove the tag `ekstep::name` from each copy, or terminate it";
        plan.fail(Error::new(Code::Ambiguous, message).hint(hint));
    }
}

fn bastion_group(plan: &mut Plan, props: &Props, bastion: &Bastion, seen: &Seen) {
    let mut create = json!({
        "GroupName": format!("{} ssh", plan.name),
        "GroupDescription": "SSH to a bastion",
    });
    match &seen.vpc_for_group {
        Some(SubnetLookup::InVpc(id)) => create["VpcId"] = id.as_str().into(),
        Some(SubnetLookup::NoSuchSubnet) => {
            plan.fail(Error::new(
                Code::NotFound,
                format!("there is no subnet {}", props.subnet_id),
            ));
        }
        None => {}
    }
    let group = plan.ensure(&seen.parts.groups, "", &[], create);
    plan.then();
    let ssh = |range: String| Grant::new("tcp", Some(SSH_PORT), Some(SSH_PORT), &range);
    let grants: Vec<_> = set(&bastion.allowed_cidrs).into_iter().map(ssh).collect();
    if firewall::opens_ssh(group, &grants) {
        plan.diff.warn("the bastion's SSH will be open to the internet");
    }
    plan.allow("bastion", group, Direction::Ingress, &grants);
    plan.then();
}

/// What counts only at launch, and is not read back as it was declared.
fn launched_with(props: &Props) -> [UnreadProp; 6] {
    let machine = &props.machine;
    let is_default = |is_public: &bool| *is_public && props.bastion.is_some();
    let is_public = props.associate_public_ip_address.filter(|it| !is_default(it));
    [
        UnreadProp::new("imageId", &machine.image_id),
        UnreadProp::new("userData", &machine.user_data),
        UnreadProp::new("rootVolume", machine.volume()),
        UnreadProp::new("associatePublicIpAddress", is_public),
        UnreadProp::new("spot", machine.spot),
        UnreadProp::new("iamInstanceProfile", &machine.iam_instance_profile),
    ]
}

fn require_same_machine(plan: &mut Plan, input: &Input<Instance>, part: &Part<Ec2Instance>) {
    let (props, machine, instance) = (&input.props, &input.props.machine, &part.object);
    plan.immutable("/subnetId", &instance.subnet_id, &props.subnet_id);
    plan.immutable("/instanceType", &instance.instance_type, props.instance_type());
    if plan.declared.manages("/networkInterfaceIds") {
        let mut attached: Vec<_> = instance.network_interface_set.iter().collect();
        attached.sort_by_key(|interface| interface.attachment.device_index);
        // The CNI attaches further interfaces after these.
        let previous = input.previous_props.as_ref().map_or(0, |it| it.network_interface_ids.len());
        let ours = attached.iter().take(previous.max(props.network_interface_ids.len()));
        let ids: Vec<_> = ours.map(|interface| &interface.network_interface_id).collect();
        plan.immutable("/networkInterfaceIds", &ids, &props.network_interface_ids);
        // An interface serves one machine at a time, so a successor cannot start beside this one.
        plan.diff.same_name |= ids.iter().any(|id| props.network_interface_ids.contains(id));
    }
    if plan.declared.manages("/keyName") {
        plan.immutable("/keyName", &instance.key_name, &machine.key_name);
    }
    let mut changed = plan.changed_by_fingerprint(&launched_with(props), &part.tags);
    changed.retain(|prop| match *prop {
        // Naming the AMI that a look-up gave changes nothing.
        "imageId" => machine.image_id.as_ref() != Some(&instance.image_id),
        "userData" if has_its_presigned_url(input) => false,
        // A lost state takes the name of the bootstrap data with it, but the machine has booted.
        "userData" if input.previous_props.is_none() && is_stub(&machine.user_data) => {
            plan.diff.warn("this instance booted from other bootstrap data, and is kept");
            false
        }
        _ => true,
    });
    plan.immutable_unread(&changed);
}

/// Whether the user data holds the presigned URL that it held before. A shared state withholds the
/// URL's signature, without which the fingerprint cannot be worked out again.
fn has_its_presigned_url(input: &Input<Instance>) -> bool {
    let user_data = &input.props.machine.user_data;
    let is_as_before = |before: &Props| withhold(&before.machine.user_data) == withhold(user_data);
    user_data.contains(EXPIRING) && input.previous_props.as_ref().is_some_and(is_as_before)
}

fn require_fresh_user_data(plan: &mut Plan, input: &Input<Instance>) {
    let user_data = &input.props.machine.user_data;
    let is_same =
        input.previous_props.as_ref().is_some_and(|it| it.machine.user_data == *user_data);
    if is_same && user_data.contains(SINGLE_USE) {
        let message = "a new instance is needed, and this bootstrap data works only once; change its content too";
        plan.diff.problems.add("/userData", message);
    }
    if is_withheld(user_data) {
        plan.diff.problems.add("/userData", URL_WITHHELD);
    }
}

fn launch_request(plan: &mut Plan, props: &Props, seen: &Seen, groups: &Set) -> Value {
    let mut request = props.machine.to_request(seen.root.as_ref(), &mut plan.diff.problems);
    let is_public = props.associate_public_ip_address.or(props.bastion.as_ref().map(|_| true));
    request["ImageId"] = json!(seen.image);
    request["InstanceType"] = props.instance_type().into();
    request["MinCount"] = 1.into();
    request["MaxCount"] = 1.into();
    request["ClientToken"] = STEADY_TOKEN.into();
    // With an interface, EC2 takes the groups only there.
    request["SecurityGroupId"] = Value::Null;
    request["NetworkInterface"] = json!([{
        "DeviceIndex": 0,
        "DeleteOnTermination": true,
        "SubnetId": props.subnet_id,
        "SecurityGroupId": groups,
        "AssociatePublicIpAddress": is_public,
    }]);
    if !props.network_interface_ids.is_empty() {
        request["NetworkInterface"] = interfaces::attachments(props);
    }
    request["TagSpecification"] =
        json!([tag_specification("volume", &plan.tags(&[("Name", plan.name)]))]);
    request
}

fn security_groups(plan: &mut Plan, previous_props: Option<&Props>, seen: &Seen, wanted: &Set) {
    if wanted.is_empty() {
        let had_some = previous_props
            .is_some_and(|it| !it.machine.security_group_ids.is_empty() || it.bastion.is_some());
        plan.diff.problems.require(
            !had_some,
            "/securityGroupIds",
            "an instance needs a security group, so name one",
        );
    } else if let Some(interface) = seen.primary_interface() {
        let present = set(seen.security_groups());
        let request = json!({ "NetworkInterfaceId": interface.network_interface_id, "SecurityGroupId": wanted });
        plan.change(
            "/securityGroupIds",
            present,
            wanted,
            EC2.request("ModifyNetworkInterfaceAttribute", request),
        );
    }
}
