//! The rules of an instance's props that the schema cannot express.

use ekstep_resource::aws::arn::check_ids;
use ekstep_resource::props::Problems;

use super::model::Props;
use crate::ec2::cidr;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    props.machine.check(problems);
    check_target_groups(&props.target_group_arns, problems);
    let is_subnet = props.subnet_id.starts_with("subnet-") && !props.subnet_id.contains('=');
    problems.require(is_subnet, "/subnetId", "expected an id such as subnet-0a1b2c");
    check_ids(&props.network_interface_ids, "eni-", "/networkInterfaceIds", problems);
    problems.require(
        props.network_interface_ids.is_empty() || props.associate_public_ip_address.is_none(),
        "/associatePublicIpAddress",
        "an existing network interface keeps the addresses that it has",
    );
    if let Some(bastion) = &props.bastion {
        cidr::check_all(&bastion.allowed_cidrs, "/bastion/allowedCidrs", problems);
    } else if problems.can_judge("/bastion") {
        let rule = "this is required, except for a bastion";
        problems.require(props.machine.image_id.is_some(), "/imageId", rule);
        problems.require(props.machine.instance_type.is_some(), "/instanceType", rule);
    }
}

pub(crate) fn check_target_groups(arns: &[String], problems: &mut Problems) {
    for (index, arn) in arns.iter().enumerate() {
        let path = format!("/targetGroupArns/{index}");
        problems.require(
            arn.contains(":targetgroup/"),
            &path,
            "expected the ARN of a target group",
        );
    }
}
