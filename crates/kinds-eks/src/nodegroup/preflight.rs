//! What only the cloud can tell about a node group's props.

use ekstep_machine::Io;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::props::Problems;

use super::model::{Attributes, Props};
use super::version::VersionDelta;
use super::{Nodegroup, check, cni, diff, drain, template, version};
use crate::cluster::rollback::Window;
use crate::find;
use crate::object::Status;
use crate::parent::Parent;

pub(super) async fn preflight(call: &Call, input: &Input<Nodegroup>) -> Result<()> {
    let (props, existing) = (&input.props, input.attributes.as_ref());
    let mut problems = Problems::ignoring(input.json.unknown.clone());
    let cluster = Parent::find(call, &input.json).await?;
    cluster.check_role(&props.node_role, "/nodeRole", &mut problems);
    check_versions(props, existing, &cluster, &mut problems);
    check_skew(call, input, &cluster, &mut problems).await?;
    check_rollback(&call.io, input, &cluster, &mut problems).await?;
    template::preflight(call, input, &mut problems).await?;
    // A quota may have been raised, but deleting the only group is no way to find out.
    let old_max = input.replaces.as_ref().and_then(|old| old.attributes.scaling_config?.max_size);
    let new_max = props.scaling_config.and_then(|scaling| scaling.max_size);
    if call.options.delete_first
        && new_max > old_max
        && let Some(excess) = diff::over_quota(new_max)
    {
        problems
            .add("/scalingConfig/maxSize", format!("{excess}; raise it in an apply of its own"));
    }
    let rolls = existing.filter(|group| {
        VersionDelta::new(props, group).asked_for(call.options.roll).may_roll(&problems)
    });
    let warns = call.options.forecast && !call.options.interim;
    // A host that cannot pass the cluster as it will be disregards the problems, but not this.
    if let Some(group) = rolls.filter(|_| warns) {
        drain::warn_of_roll(call, props, group).await;
    }
    problems.finish()?;
    if warns {
        match (existing, rolls) {
            (None, _) => cni::warn_if_missing(call, input, &cluster).await?,
            (Some(group), None) if cluster.changes_version && group.has_custom_ami() => {
                call.io.warn(
                    "its launch template names the AMI, so its nodes stay as they are".into(),
                );
            }
            (Some(_), _) => {}
        }
    }
    Ok(())
}

fn check_versions(
    props: &Props,
    existing: Option<&Attributes>,
    cluster: &Parent,
    problems: &mut Problems,
) {
    let Some(newest) = cluster.version else { return };
    let ami = props.ami_type.as_deref().or(existing.and_then(|group| group.ami_type.as_deref()));
    let declared = version::declared(props, ami);
    let path = version::path(props);
    match declared {
        Some(version) if version > newest => {
            problems.add(
                path,
                format!("nodes at {version} cannot lead their cluster, which is at {newest}"),
            );
        }
        Some(version) if version < newest.oldest_nodes() && existing.is_none() => {
            let oldest = newest.oldest_nodes();
            let message =
                format!("a cluster at {newest} takes new nodes from {oldest} on, not {version}");
            problems.add(path, message);
        }
        _ => {}
    }
    let version = declared.or(existing.is_none().then_some(newest));
    if ami.is_some_and(|ami| ami.starts_with("AL2_")) && version > Some(check::LAST_AL2) {
        problems.add(
            "/amiType",
            format!("Amazon Linux 2 ends with Kubernetes {}; use AL2023", check::LAST_AL2),
        );
    }
}

/// The nodes must be able to work with the control plane once that has moved.
async fn check_skew(
    call: &Call,
    input: &Input<Nodegroup>,
    cluster: &Parent,
    problems: &mut Problems,
) -> Result<()> {
    let Some(newest) = cluster.version.filter(|_| cluster.changes_version) else { return Ok(()) };
    let present = match (&input.attributes, &input.replaces) {
        (Some(group), _) => Some(group.clone()),
        (None, Some(old)) => lasting(&call.io, &old.attributes).await?,
        (None, None) => None,
    };
    let Some(group) = present else { return Ok(()) };
    let declared = version::declared(&input.props, group.ami_type.as_deref());
    let advice = "as in `version: ${Cluster.version}`";
    if group.leads(newest) && declared.is_none() {
        let message =
            format!("these nodes must go back to {newest} before their cluster does, {advice}");
        problems.add("/version", message);
    }
    // In an upgrade, a group that is replaced stays as it is until the last wave.
    let own = declared.filter(|_| input.attributes.is_some()).or(group.minor());
    let oldest = newest.oldest_nodes();
    match own {
        Some(own) if own < oldest => {
            let remedy = match input.attributes {
                Some(_) => format!("upgrade the group with its cluster, {advice}"),
                None => "its replacement would wait for the last wave, so apply that first".into(),
            };
            let message = format!(
                "nodes at {own} are too old for a cluster at {newest}, which needs {oldest} to {newest}; {remedy}"
            );
            problems.add("/version", message);
        }
        Some(own)
            if own < newest
                && call.options.forecast
                && input.attributes.is_some()
                && !group.has_custom_ami() =>
        {
            call.io.warn(format!("its nodes stay at {own} while the cluster goes to {newest}; take them along, {advice}"));
        }
        _ => {}
    }
    Ok(())
}

/// A predecessor that is gone, going or broken does not last until the end of the upgrade.
async fn lasting(io: &Io, old: &Attributes) -> Result<Option<Attributes>> {
    let found = find::fetch::<Nodegroup>(io, &old.cluster_name, &old.nodegroup_name).await?;
    let lasts = |status: &Status| !status.health::<Nodegroup>().is_broken();
    Ok(found.filter(|it| lasts(it.status())).map(|it| it.attributes))
}

/// Nodes go back ahead of their cluster only while that could follow. A cluster that goes back in
/// the same plan checks that itself.
async fn check_rollback(
    io: &Io,
    input: &Input<Nodegroup>,
    cluster: &Parent,
    problems: &mut Problems,
) -> Result<()> {
    if let Some(group) = &input.attributes
        && let Some((_, wanted)) = VersionDelta::new(&input.props, group).way_back()
        && cluster.version > Some(wanted)
        && let Window::Closed(why) = Window::of(io, &group.cluster_name, wanted).await?
    {
        problems.add(version::path(&input.props), why);
    }
    Ok(())
}
