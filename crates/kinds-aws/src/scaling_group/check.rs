//! The rules of a scaling group's props that the schema cannot express.

use ekstep_resource::props::Problems;

use super::model::{Props, Template};
use crate::ec2::lookup::IdList;
use crate::instance::check_target_groups;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    IdList::subnets(&props.subnets).check(problems);
    check_target_groups(&props.target_group_arns, problems);
    props.scaling_config.check(problems);
    let Template { id, version } = &props.launch_template;
    problems.require(
        id.starts_with("lt-"),
        "/launchTemplate/id",
        "expected an id such as lt-0a1b2c",
    );
    let is_alias = matches!(version.as_str(), "$Latest" | "$Default");
    problems.require(
        is_alias || version.parse::<u32>().is_ok_and(|number| number > 0),
        "/launchTemplate/version",
        "expected a number, $Latest or $Default",
    );
}
