//! Whether a cluster may have a version: EKS must offer it, and no node group may fall too far behind.

use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::kind::Input;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;

use super::Cluster;
use crate::nodegroup::NODEGROUPS;
use crate::object::Object;

pub(super) async fn preflight(call: &Call, input: &Input<Cluster>) -> Result<()> {
    let Some(wanted) = input.props.version.as_deref().and_then(Minor::parse) else { return Ok(()) };
    let existing = input.attributes.as_ref();
    if existing.is_some_and(|cluster| cluster.version == input.props.version) {
        return Ok(());
    }
    let mut problems = Problems::default();
    let request = Rest::eks("DescribeClusterVersions", "GET", "/cluster-versions".into());
    if let Some(listed) = request.catalogue(&call.io, "clusterVersions").await? {
        let supported = listed.iter().filter(|it| it["versionStatus"] != "UNSUPPORTED");
        let offered = supported.filter_map(|it| Minor::parse(it["clusterVersion"].as_str()?));
        let current = existing.and_then(|cluster| Minor::parse(cluster.version.as_deref()?));
        let offered: std::collections::BTreeSet<_> =
            offered.filter(|minor| Some(*minor) >= current).collect();
        if !offered.contains(&wanted) {
            let choices: Vec<_> = offered.iter().map(Minor::to_string).collect();
            problems.add(
                "/version",
                format!("EKS does not offer {wanted}; choose from {}", choices.join(", ")),
            );
            return problems.finish().map(drop);
        }
    }
    if let Some(cluster) = existing {
        // The groups that depend on this resource have their own preflight, which knows their plan.
        let is_planned = |group: &Object| {
            call.owner()
                .sibling(&group.tags)
                .is_some_and(|id| call.options.dependents.iter().any(|it| it == id))
        };
        check_skew(call, &cluster.name, wanted, &is_planned, &mut problems).await?;
    }
    problems.finish().map(drop)
}

pub(super) async fn check_skew(
    call: &Call,
    cluster: &str,
    version: Minor,
    exempt: &dyn Fn(&Object) -> bool,
    problems: &mut Problems,
) -> Result<()> {
    for group in NODEGROUPS.members(&call.io, cluster).await?.iter().filter(|group| !exempt(group))
    {
        if let Some(own) = group.attributes["version"].as_str().and_then(Minor::parse)
            && own < version.oldest_nodes()
        {
            let (name, oldest) =
                (NODEGROUPS.name(&group.attributes).unwrap_or_default(), version.oldest_nodes());
            problems.add(
                "/version",
                format!(
                    "node group {name} is at {own}, and {version} needs nodes at {oldest} or later"
                ),
            );
        }
    }
    Ok(())
}
