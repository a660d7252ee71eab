//! A node group's differences from what the cloud holds.

use ekstep_protocol::Forecast;
use ekstep_resource::diff::{Diff, same_set};
use ekstep_resource::input::Input;

use super::config::ConfigDelta;
use super::model::{self, Attributes, Props};
use super::settings::{LaunchTemplate, RemoteAccess};
use super::version::VersionDelta;
use super::{Nodegroup, scaling};
use crate::MINUTE_MS;
use crate::object::Status;

/// The default quota of nodes in one group.
const NODE_QUOTA: i64 = 450;
/// How long it usually takes to create a group, and to delete one.
const CREATE_MS: u64 = 2 * MINUTE_MS;
const DELETE_MS: u64 = 4 * MINUTE_MS;

pub(super) fn diff(input: &Input<Nodegroup>, diff: &mut Diff) {
    let (props, previous_props) = (&input.props, input.previous_props.as_ref());
    let Some(observed) = &input.attributes else {
        diff.takes(CREATE_MS);
        return warn_of_risks(props, diff);
    };
    diff.replace("/nodeRole", &observed.node_role, &props.node_role);
    if !same_set(&observed.subnets, &props.subnets) {
        diff.replace("/subnets", &observed.subnets, &props.subnets);
    }
    // An omitted prop means its default if it was declared before. Otherwise it means whatever is
    // there, so that adopting a group never replaces it over something left unsaid. But a
    // replacement for any reason builds from the props alone, and the plan must show that.
    compare_optional(
        props,
        observed,
        &|declared| declared(props) || previous_props.is_some_and(declared),
        diff,
    );
    if diff.replaces() {
        let mut defaults = Diff::new(&input.json.unknown);
        compare_optional(props, observed, &|_| true, &mut defaults);
        diff.absorb(defaults);
        if let (None, false, Some(release)) =
            (&props.release_version, observed.has_custom_ami(), &observed.release_version)
        {
            diff.warn(format!(
                "a new group gets the newest AMI of its cluster's version; this one has {release}"
            ));
        }
        warn_of_risks(props, diff);
    }
    let size = scaling::imposed_size(props, previous_props);
    ConfigDelta::new(props, previous_props, diff.replaces(), observed, size).describe(diff);
    let versions = VersionDelta::new(props, observed).asked_for(input.json.options.roll);
    versions.describe(&input.json.options, diff);
    // The size and the batches are set before the nodes are replaced.
    let current = observed.scaling_config.unwrap_or_default();
    let nodes = props.scaling_config.unwrap_or_default().wanted(size, current).size();
    let roll = model::roll(nodes, props.update_config.as_ref().or(observed.update_config.as_ref()));
    // A group shows its old version until a roll has ended, so these nodes may be going forward.
    let may_be_going_forward = input.json.options.rollback && observed.status == Status::Updating;
    if may_be_going_forward {
        diff.goes_first = true;
        diff.warn("the update under way must end first, which the estimate leaves out");
    }
    if diff.replaces() {
        diff.forecast =
            Some(Forecast { duration_ms: CREATE_MS + DELETE_MS, nodes: observed.size() });
    } else if may_be_going_forward || versions.may_roll(&diff.problems) {
        diff.forecast = Some(roll.forecast());
    }
}

type Managed<'a> = &'a dyn Fn(fn(&Props) -> bool) -> bool;

fn compare_optional(props: &Props, observed: &Attributes, managed: Managed, diff: &mut Diff) {
    let templated = props.launch_template.is_some();
    let capacity = observed.capacity_type.as_deref().unwrap_or("ON_DEMAND");
    if managed(|p| p.capacity_type.is_some()) {
        diff.replace(
            "/capacityType",
            capacity,
            props.capacity_type.as_deref().unwrap_or("ON_DEMAND"),
        );
    }
    let default_types = ["t3.medium".to_owned()];
    let use_default =
        props.instance_types.is_empty() && !(templated && observed.instance_types.is_empty());
    let types = if use_default { &default_types[..] } else { &props.instance_types };
    // On demand, the order is the launch priority.
    let reordered_only = capacity == "SPOT" && same_set(&observed.instance_types, types);
    if managed(|p| !p.instance_types.is_empty()) && !reordered_only {
        diff.replace("/instanceTypes", &observed.instance_types[..], types);
    }
    let default_ami = match observed.ami_type.as_deref() {
        Some("CUSTOM") => templated,
        ami => matches!(ami, Some("AL2023_x86_64_STANDARD" | "AL2_x86_64")),
    };
    if managed(|p| p.ami_type.is_some()) && !(props.ami_type.is_none() && default_ami) {
        diff.replace("/amiType", &observed.ami_type, &props.ami_type);
    }
    if managed(|p| p.disk_size.is_some()) && !templated {
        let windows = observed.ami_type.as_ref().is_some_and(|ami| ami.starts_with("WINDOWS"));
        let default = if windows { 50 } else { 20 };
        diff.replace("/diskSize", &observed.disk_size, &props.disk_size.or(Some(default)));
    }
    if managed(|p| p.remote_access.is_some())
        && !same_access(&observed.remote_access, &props.remote_access)
    {
        diff.replace("/remoteAccess", &observed.remote_access, &props.remote_access);
    }
    if managed(|p| p.launch_template.is_some()) {
        compare_template(&observed.launch_template, &props.launch_template, diff);
    }
}

fn same_access(observed: &Option<RemoteAccess>, declared: &Option<RemoteAccess>) -> bool {
    match (observed, declared) {
        (Some(observed), Some(declared)) => {
            observed.ec2_ssh_key == declared.ec2_ssh_key
                && same_set(&observed.source_security_groups, &declared.source_security_groups)
        }
        _ => observed.is_none() && declared.is_none(),
    }
}

/// EKS reads back both the id and the name, so only the declared one is compared.
fn compare_template(
    observed: &Option<LaunchTemplate>,
    declared: &Option<LaunchTemplate>,
    diff: &mut Diff,
) {
    match (observed, declared) {
        (Some(observed), Some(LaunchTemplate { id: id @ Some(_), .. })) => {
            diff.replace("/launchTemplate/id", &observed.id, id);
        }
        (Some(observed), Some(LaunchTemplate { name: name @ Some(_), .. })) => {
            diff.replace("/launchTemplate/name", &observed.name, name);
        }
        (Some(_), Some(_)) => {}
        _ => diff.replace("/launchTemplate", observed, declared),
    }
}

fn warn_of_risks(props: &Props, diff: &mut Diff) {
    let open =
        props.remote_access.as_ref().is_some_and(|access| access.source_security_groups.is_empty());
    if open && diff.problems.can_judge("/remoteAccess") {
        diff.warn(
            "remoteAccess names no sourceSecurityGroups, so SSH will be open to the internet",
        );
    }
    if let Some(excess) = over_quota(props.scaling_config.and_then(|scaling| scaling.max_size)) {
        diff.warn(excess);
    }
}

/// Says how a maximum passes the default quota. Quotas can be raised, so this is no error.
pub(super) fn over_quota(max_size: Option<i64>) -> Option<String> {
    let max = max_size.filter(|max| *max > NODE_QUOTA)?;
    Some(format!("maxSize {max} is more than the default quota of {NODE_QUOTA} nodes"))
}
