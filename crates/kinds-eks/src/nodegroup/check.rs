//! What EKS would refuse in a node group, or would accept and fail twenty minutes later.

use ekstep_protocol::pointer;
use ekstep_resource::aws::ami::{AMI_TYPES, release_parameter};
use ekstep_resource::aws::arn;
use ekstep_resource::props::{Problems, nearest};
use ekstep_resource::syntax::{Minor, WORD_RULE, check_name, check_version, is_key, is_word};
use ekstep_resource::tags;

use super::aliases;
use super::model::Props;
use super::settings::LaunchTemplate;

/// The last Kubernetes version with Amazon Linux 2 images.
pub(super) const LAST_AL2: Minor = Minor(32);

pub(super) fn check(props: &Props, problems: &mut Problems) {
    check_name(&props.cluster_name, 100, "/clusterName", problems);
    if let Some(name) = &props.nodegroup_name {
        check_name(name, 63, "/nodegroupName", problems);
    }
    arn::check_role(&props.node_role, "/nodeRole", problems);
    arn::check_ids(&props.subnets, "subnet-", "/subnets", problems);
    if let Some(access) = &props.remote_access {
        let groups = "/remoteAccess/sourceSecurityGroups";
        arn::check_ids(&access.source_security_groups, "sg-", groups, problems);
        problems.require(
            access.ec2_ssh_key.is_some(),
            "/remoteAccess/ec2SshKey",
            "this is required",
        );
    }
    if let Some(template) = &props.launch_template {
        check_template(props, template, problems);
    }
    if let Some(drain) = &props.drain {
        drain.check(&props.cluster_name, problems);
    }
    tags::check(&props.tags, problems);
    check_sizes(props, problems);
    check_labels(props, problems);
    check_taints(props, problems);
    check_image(props, problems);
    check_instance_types(props, problems);
    check_extras(props, problems);
}

fn check_sizes(props: &Props, problems: &mut Problems) {
    let scaling = props.scaling_config.unwrap_or_default();
    scaling.check(problems);
    let Some(update) = &props.update_config else { return };
    let both = update.max_unavailable.is_some() && update.max_unavailable_percentage.is_some();
    problems.require(
        !both,
        "/updateConfig",
        "give maxUnavailable or maxUnavailablePercentage, not both",
    );
    if let (Some(count), Some(max)) = (update.max_unavailable, scaling.max_size)
        && count > max
    {
        problems.add("/updateConfig/maxUnavailable", format!("{count} is above maxSize {max}"));
    }
}

fn check_labels(props: &Props, problems: &mut Problems) {
    for (key, value) in &props.labels {
        let path = pointer::child("/labels", key);
        if key.len() > 63 || !is_key(key) {
            problems.add(&path, format!("a label key, with any DNS prefix, takes {WORD_RULE}"));
        } else if is_reserved_label(key) {
            problems.add(
                &path,
                format!("the label `{key}` is reserved, and nodes that have it never start"),
            );
        }
        if value.is_empty() {
            problems.add(&path, "EKS refuses an empty label value");
        } else if !is_word(value) {
            problems.add(&path, format!("a label value takes {WORD_RULE}"));
        }
    }
}

/// The kubelet exits when given a label in Kubernetes' own domains, with a few exceptions. EKS
/// itself refuses those domains and its own when nothing stands before them.
fn is_reserved_label(key: &str) -> bool {
    const ALLOWED: &[&str] = &[
        "beta.kubernetes.io/arch",
        "beta.kubernetes.io/instance-type",
        "beta.kubernetes.io/os",
        "failure-domain.beta.kubernetes.io/region",
        "failure-domain.beta.kubernetes.io/zone",
        "topology.kubernetes.io/region",
        "topology.kubernetes.io/zone",
    ];
    let Some((domain, _)) = key.split_once('/') else { return false };
    let under = |parent: &str| format!(".{domain}").ends_with(&format!(".{parent}"));
    let allowed =
        ALLOWED.contains(&key) || under("node.kubernetes.io") || under("kubelet.kubernetes.io");
    domain == "eks.amazonaws.com" || ((under("kubernetes.io") || under("k8s.io")) && !allowed)
}

fn check_taints(props: &Props, problems: &mut Problems) {
    for (index, taint) in props.taints.iter().enumerate() {
        let path = format!("/taints/{index}");
        if !is_key(&taint.key) {
            problems.add(
                &format!("{path}/key"),
                format!("a key takes an optional DNS prefix and {WORD_RULE}"),
            );
        } else if !taint.effect.is_empty()
            && props.taints[..index].iter().any(|other| other.is(taint))
        {
            problems.add(&path, format!("`{}` is listed twice with this effect", taint.key));
        }
        if !taint.value.is_empty() && !is_word(&taint.value) {
            problems.add(&format!("{path}/value"), format!("a value takes {WORD_RULE}"));
        }
    }
}

fn check_template(props: &Props, template: &LaunchTemplate, problems: &mut Problems) {
    let one = template.id.is_some() != template.name.is_some();
    problems.require(one, "/launchTemplate", "give exactly one of id and name");
    let id_fits = template.id.as_ref().is_none_or(|id| id.starts_with("lt-"));
    problems.require(id_fits, "/launchTemplate/id", "expected an id such as lt-0a1b2c");
    let version_fits = template.version.as_deref().is_none_or(|version| {
        let is_number = version.parse::<u32>().is_ok_and(|n| n > 0 && n.to_string() == version);
        is_number || matches!(version, "$Latest" | "$Default")
    });
    problems.require(
        version_fits,
        "/launchTemplate/version",
        "expected a number, $Latest or $Default",
    );
    let misplaced = "with a launch template, this is set in the template";
    problems.require(props.disk_size.is_none(), "/diskSize", misplaced);
    problems.require(props.remote_access.is_none(), "/remoteAccess", misplaced);
}

/// With a custom AMI, EKS takes no version and no other AMI type.
pub(super) fn check_custom_ami(props: &Props, problems: &mut Problems) {
    let message = "leave this out: the launch template names a custom AMI, which decides it";
    problems.require(props.version.is_none(), "/version", message);
    problems.require(props.release_version.is_none(), "/releaseVersion", message);
    problems.require(
        props.ami_type.as_ref().is_none_or(|ami| ami == "CUSTOM"),
        "/amiType",
        message,
    );
}

fn check_image(props: &Props, problems: &mut Problems) {
    let version = props.version.as_deref();
    version.inspect(|version| check_version(version, "/version", problems));
    let version = version.and_then(Minor::parse);
    let ami = props.ami_type.as_deref().unwrap_or_default();
    if let (Some(version), Some(release)) =
        (version, props.release_version.as_deref().and_then(Minor::of_release))
        && version != release
        && !ami.starts_with("BOTTLEROCKET")
    {
        problems.add(
            "/releaseVersion",
            format!("this is a release of {release}, but version is {version}"),
        );
    }
    if ami.starts_with("AL2_") && version > Some(LAST_AL2) {
        problems
            .add("/amiType", format!("Amazon Linux 2 ends with Kubernetes {LAST_AL2}; use AL2023"));
    }
    let follows_latest = props.release_version.as_deref() == Some(aliases::LATEST);
    if follows_latest
        && ami != "CUSTOM"
        && release_parameter(props.ami_type.as_deref(), LAST_AL2).is_none()
    {
        problems.add(
            "/releaseVersion",
            "AWS does not publish the latest release of this AMI type; give one",
        );
    }
    if ami == "CUSTOM" {
        let has_template =
            props.launch_template.is_some() || !problems.can_judge("/launchTemplate");
        problems.require(
            has_template,
            "/amiType",
            "CUSTOM needs a launch template that names the AMI",
        );
        check_custom_ami(props, problems);
    }
    if props.ami_type.is_some() && !AMI_TYPES.contains(&ami) {
        // AWS keeps adding types, so an unknown one passes unless it is plainly a slip.
        let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
        let is_slip =
            |known: &&str| strsim::osa_distance(known, ami) <= 2 && letters(known) != letters(ami);
        let near = nearest(ami, AMI_TYPES.iter().copied());
        if near.as_ref().is_some_and(is_slip)
            || !(ami.contains("_x86_64") || ami.contains("_ARM_64"))
        {
            let near = near.unwrap_or(AMI_TYPES[0]);
            problems.add("/amiType", format!("`{ami}` is not an AMI type; did you mean `{near}`?"));
        }
    }
}

fn check_instance_types(props: &Props, problems: &mut Problems) {
    // Without an AMI type EKS picks an x86 image, unless a launch template brings its own.
    let image_is_arm = match props.ami_type.as_deref() {
        Some("CUSTOM") => None,
        Some(ami) => Some(ami.contains("_ARM_64")),
        None if !problems.can_judge("/amiType") || !problems.can_judge("/launchTemplate") => None,
        None => props.launch_template.is_none().then_some(false),
    };
    for (index, name) in props.instance_types.iter().enumerate() {
        let path = format!("/instanceTypes/{index}");
        let legal = |part: &str| {
            !part.is_empty()
                && part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        };
        match name.split_once('.').filter(|(family, size)| legal(family) && legal(size)) {
            None => problems.add(&path, "expected an instance type such as m6i.large"),
            Some(_) if props.instance_types[..index].contains(name) => {
                problems.add(&path, format!("`{name}` is listed twice"));
            }
            Some((family, _)) if image_is_arm == Some(!is_arm(family)) => {
                let (has, needs) =
                    if is_arm(family) { ("an ARM", "ARM_64") } else { ("an x86", "x86_64") };
                problems.add(
                    &path,
                    format!("`{name}` has {has} processor, so amiType must be an {needs} one"),
                );
            }
            Some(_) => {}
        }
    }
    let has_default_type = props.instance_types.is_empty()
        && props.launch_template.is_none()
        && problems.can_judge("/launchTemplate");
    if has_default_type && image_is_arm == Some(true) {
        problems.add(
            "/instanceTypes",
            "an ARM image needs an ARM instance type, and the default is t3.medium",
        );
    }
}

/// Graviton families have a `g` just after the generation, as in `m7g` and `c6gn`.
fn is_arm(family: &str) -> bool {
    let after_series = family.trim_start_matches(|c: char| c.is_ascii_lowercase());
    let after_generation = after_series.trim_start_matches(|c: char| c.is_ascii_digit());
    family == "a1" || after_generation.starts_with('g') || family.contains("-gb")
}

fn check_extras(props: &Props, problems: &mut Problems) {
    if let Some(repair) = &props.node_repair_config {
        let pairs = [
            (
                "maxUnhealthyNodeThreshold",
                repair.max_unhealthy_node_threshold_count,
                repair.max_unhealthy_node_threshold_percentage,
            ),
            (
                "maxParallelNodesRepaired",
                repair.max_parallel_nodes_repaired_count,
                repair.max_parallel_nodes_repaired_percentage,
            ),
        ];
        for (stem, ..) in
            pairs.iter().filter(|(_, count, share)| count.is_some() && share.is_some())
        {
            problems.add(
                &format!("/nodeRepairConfig/{stem}Count"),
                format!("give this or {stem}Percentage, not both"),
            );
        }
    }
    if let Some(pool) = &props.warm_pool_config
        && props.ami_type.as_ref().is_some_and(|ami| ami.starts_with("BOTTLEROCKET"))
    {
        let message = "Bottlerocket does not support this";
        problems.require(
            pool.pool_state.as_deref() != Some("HIBERNATED"),
            "/warmPoolConfig/poolState",
            message,
        );
        problems.require(
            pool.reuse_on_scale_in != Some(true),
            "/warmPoolConfig/reuseOnScaleIn",
            message,
        );
    }
}
