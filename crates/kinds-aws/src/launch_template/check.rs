//! The rules of a launch template's props that the schema cannot express.

use ekstep_resource::props::Problems;

use super::model::{Props, Reservation};
use super::user_data;
use crate::bootstrap::{EXPIRING, SINGLE_USE};
use crate::ec2::images::USUAL_ROOT_DEVICE;

const MOST_INSTANCE_TAGS: usize = 50;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    props.machine.check(problems);
    if let Some(node) = &props.node_settings {
        user_data::check(props, node, problems);
    }
    check_volumes(props, problems);
    check_reservation(props, problems);
    let is_long_enough = props.named.name.as_ref().is_none_or(|name| name.len() >= 3);
    problems.require(is_long_enough, "/name", "a name takes at least 3 characters");
    problems.require(
        !props.machine.user_data.contains(SINGLE_USE),
        "/userData",
        "this bootstrap data works only once; give it `deleteAfterBoot: false`",
    );
    problems.require(
        !props.machine.user_data.contains(EXPIRING),
        "/userData",
        "a presigned URL expires, and later machines could not boot; leave out `presignSeconds`",
    );
    let is_legal = |(key, value): (&String, &String)| {
        (1..=128).contains(&key.chars().count())
            && !key.starts_with("aws:")
            && value.chars().count() <= 256
    };
    let tags = &props.instance_tags;
    problems.require(
        tags.iter().all(is_legal) && tags.len() <= MOST_INSTANCE_TAGS,
        "/instanceTags",
        "AWS takes 50 tags, with keys of 1 to 128 characters outside `aws:`, and values of up to 256",
    );
}

fn check_volumes(props: &Props, problems: &mut Problems) {
    let root =
        props.machine.root_volume.as_ref().map(|_| props.pod_device().unwrap_or(USUAL_ROOT_DEVICE));
    let mut taken = Vec::from_iter(root);
    for (index, disk) in props.volumes.iter().enumerate() {
        let (path, device) = (format!("/volumes/{index}"), disk.device_name.as_str());
        disk.volume.check(&path, problems);
        let is_device =
            device.trim_start_matches("/dev/").chars().all(|c| c.is_ascii_alphanumeric());
        problems.require(
            is_device && !device.is_empty(),
            &format!("{path}/deviceName"),
            "expected a name such as /dev/xvdc",
        );
        problems.require(
            !taken.contains(&device),
            &format!("{path}/deviceName"),
            "another disk has this name",
        );
        taken.push(device);
    }
}

fn check_reservation(props: &Props, problems: &mut Problems) {
    let Reservation { preference, id, resource_group_arn, capacity_block } =
        &props.capacity_reservation;
    let path = "/capacityReservation";
    let targets = usize::from(id.is_some()) + usize::from(resource_group_arn.is_some());
    let allows_a_target = preference.as_deref().is_none_or(|it| it == "capacity-reservations-only");
    problems.require(targets <= 1, path, "give id or resourceGroupArn, not both");
    problems.require(
        targets == 0 || allows_a_target,
        path,
        "this preference rules out naming a reservation",
    );
    problems.require(
        id.iter().all(|id| id.starts_with("cr-")),
        "/capacityReservation/id",
        "expected an id such as cr-0a1b2c",
    );
    problems.require(!capacity_block || id.is_some(), path, "a Capacity Block needs its id");
    problems.require(
        !props.machine.spot || targets == 0,
        "/spot",
        "Spot instances cannot use a reservation",
    );
}
