//! A cluster's differences from what the cloud holds.

use ekstep_protocol::Members;
use ekstep_resource::diff::Diff;
use ekstep_resource::error::to_json;
use ekstep_resource::input::Input;
use ekstep_resource::syntax::Minor;

use super::model::{Attributes, Props};
use super::settings::SettingsDelta;
use super::{Cluster, encryption, rollback};
use crate::MINUTE_MS;
use crate::object::Status;

/// A version further ahead than this is refused by the preflight.
const MOST_WAVES: usize = 20;
/// How long it usually takes to create a control plane, or to move it by one minor.
const CONTROL_PLANE_MS: u64 = 10 * MINUTE_MS;

pub(super) fn diff(input: &Input<Cluster>, diff: &mut Diff) {
    let (props, Some(cluster)) = (&input.props, &input.attributes) else {
        return diff.takes(CONTROL_PLANE_MS);
    };
    compare_fixed(props, cluster, diff);
    if let Some(previous_props) = &input.previous_props {
        warn_of_late_bootstrap(props, previous_props, diff);
    }
    SettingsDelta::new(props, input.previous_props.as_ref(), cluster).describe(diff);
    if !diff.problems.can_judge("/version") {
        diff.unsettle("platformVersion");
    }
    if !is_past_wave(input, cluster) {
        compare_versions(input, cluster, diff);
    }
    // A cluster that has failed, or is going anyway, holds nothing that consent could save.
    if props.allow_replacement != Some(true) && !diff.broken && !diff.leaving {
        for path in diff.forcing() {
            let message = "this change replaces the cluster and loses everything in it; \
                           `allowReplacement: true` consents";
            diff.problems.add(&path, message);
        }
    }
}

/// Whether the props are those of a wave that the cluster has passed, as when EKS finishes an
/// interrupted upgrade between the plan and its apply. The version is then left as it is.
pub(super) fn is_past_wave(input: &Input<Cluster>, cluster: &Attributes) -> bool {
    input.json.options.interim && input.props.minor() < cluster.minor()
}

/// Leaving one of these out never costs a cluster.
fn compare_fixed(props: &Props, cluster: &Attributes, diff: &mut Diff) {
    diff.replace("/roleArn", &cluster.role_arn.as_ref(), &Some(&props.role_arn));
    if let Some(declared) = &props.kubernetes_network_config {
        let observed = cluster.kubernetes_network_config.clone().unwrap_or_default();
        if declared.ip_family.is_some() {
            let path = "/kubernetesNetworkConfig/ipFamily";
            diff.replace(path, &observed.ip_family, &declared.ip_family);
        }
        if declared.service_ipv4_cidr.is_some() {
            let path = "/kubernetesNetworkConfig/serviceIpv4Cidr";
            diff.replace(path, &observed.service_ipv4_cidr, &declared.service_ipv4_cidr);
        }
    }
    encryption::compare(props, cluster, diff);
}

fn warn_of_late_bootstrap(props: &Props, previous_props: &Props, diff: &mut Diff) {
    let mut warn = |name: &str, pick: fn(&Props) -> Option<bool>| {
        if pick(previous_props).zip(pick(props)).is_some_and(|(old, new)| old != new) {
            diff.warn(format!("{name} counts only when a cluster is created"));
        }
    };
    warn("bootstrapSelfManagedAddons", |props| props.bootstrap_self_managed_addons);
    warn("accessConfig/bootstrapClusterCreatorAdminPermissions", |props| {
        props.access_config.as_ref()?.bootstrap_cluster_creator_admin_permissions
    });
}

fn compare_versions(input: &Input<Cluster>, cluster: &Attributes, diff: &mut Diff) {
    let props = &input.props;
    // Access entries are made in the last wave, so aws-auth must keep working until then.
    let drops_aws_auth = props.access_mode() == Some("API") && cluster.access_mode() != Some("API");
    let mut held_back = Members::new();
    if drops_aws_auth {
        held_back.insert("accessConfig".into(), to_json(&cluster.access_config));
    }
    diff.last_wave = Some(held_back.clone());
    let (Some(from), Some(to)) = (cluster.minor(), props.minor()) else { return };
    diff.update("/version", &cluster.version, &props.version);
    if to != from {
        diff.unsettle("platformVersion");
        diff.takes(CONTROL_PLANE_MS);
    }
    if to == from && input.json.options.rollback && cluster.status == Status::Updating {
        diff.warn(
            "if the update under way is an upgrade, it must end first, and is then rolled back",
        );
    }
    if to < from && !diff.replaces() {
        let refusal = rollback::refusal("cluster", from, to, &input.json.options);
        diff.goes_last = refusal.is_none();
        if let Some(message) = refusal {
            diff.problems.add("/version", message);
        }
    }
    let wave = |minor| {
        let mut wave = held_back.clone();
        wave.insert("version".into(), Minor(minor).to_string().into());
        wave
    };
    // The first wave is the present version: it lets whatever an interrupted upgrade left behind
    // catch up before the control plane moves on.
    diff.waves = (from.0..to.0).take(MOST_WAVES).map(wave).collect();
}
