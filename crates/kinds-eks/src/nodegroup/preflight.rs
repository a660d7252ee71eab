//! What only the cloud can tell about a node group's props.

use ekstep_machine::Io;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;

use super::model::{Attributes, Props};
use super::{Nodegroup, check, diff, template, version};
use crate::find;
use crate::object::Status;
use crate::parent::Parent;

pub(super) async fn preflight(call: &Call, input: &Input<Nodegroup>) -> Result<()> {
    let (props, existing) = (&input.props, input.attributes.as_ref());
    let mut problems = Problems::ignoring(input.json.unknown.clone());
    let cluster = Parent::find(call, &input.json).await?;
    cluster.check_role(&props.node_role, "/nodeRole", &mut problems);
    check_versions(props, existing, &cluster, &mut problems);
    check_skew(&call.io, input, &cluster, &mut problems).await?;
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
    problems.finish().map(drop)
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
    let path = if props.version.is_some() { "/version" } else { "/releaseVersion" };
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

/// A group that stays behind, or that is replaced only after the upgrade, must be able to.
async fn check_skew(
    io: &Io,
    input: &Input<Nodegroup>,
    cluster: &Parent,
    problems: &mut Problems,
) -> Result<()> {
    let Some(newest) = cluster.version.filter(|_| cluster.is_upgrading) else { return Ok(()) };
    let oldest = newest.oldest_nodes();
    let own = match (&input.attributes, &input.replaces) {
        (Some(group), _) => {
            version::declared(&input.props, group.ami_type.as_deref()).or(group.minor())
        }
        (None, Some(old)) => lasting_version(io, &old.attributes).await?,
        (None, None) => None,
    };
    if let Some(own) = own.filter(|own| *own < oldest) {
        let message = format!(
            "nodes at {own} are too old for a cluster at {newest}, which needs {oldest} to {newest}; \
             upgrade the group with its cluster, as in `version: ${{Cluster.version}}`"
        );
        problems.add("/version", message);
    }
    Ok(())
}

/// A predecessor that is gone, going or broken does not last until the end of the upgrade.
async fn lasting_version(io: &Io, old: &Attributes) -> Result<Option<Minor>> {
    let found = find::fetch::<Nodegroup>(io, &old.cluster_name, &old.nodegroup_name).await?;
    let lasts = |status: &Status| !status.health::<Nodegroup>().is_broken();
    Ok(found.filter(|it| lasts(it.status())).and_then(|it| it.attributes.minor()))
}
