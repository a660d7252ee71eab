//! Whether a cluster may have a version: EKS must offer it, and no node group may fall too far behind.

use std::collections::BTreeSet;

use ekstep_machine::Io;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;

use super::{Attributes, Cluster, diff};
use crate::find;
use crate::nodegroup::{self, Nodegroup};

pub(super) async fn preflight(call: &Call, input: &Input<Cluster>) -> Result<()> {
    let Some(wanted) = input.props.minor() else { return Ok(()) };
    let existing = input.attributes.as_ref();
    let current = existing.and_then(Attributes::minor);
    if current == Some(wanted) || existing.is_some_and(|it| diff::is_past_wave(input, it)) {
        return Ok(());
    }
    let mut problems = Problems::default();
    if let Some(mut offered) = supported_versions(&call.io).await? {
        offered.retain(|minor| Some(*minor) >= current);
        if !offered.contains(&wanted) {
            let choices: Vec<_> = offered.iter().map(Minor::to_string).collect();
            let message =
                format!("EKS does not offer {wanted}; choose from {}", choices.join(", "));
            problems.add("/version", message);
            return problems.finish().map(drop);
        }
    }
    if let Some(cluster) = existing {
        // The groups that depend on this resource have their own preflight, which knows their plan.
        let is_planned = |group: &nodegroup::Attributes| {
            call.owner().sibling(&group.tags).is_some_and(|id| call.options.dependents.contains(id))
        };
        check_skew(&call.io, &cluster.name, wanted, &is_planned, &mut problems).await?;
    }
    problems.finish().map(drop)
}

/// Gives nothing if the endpoint, being an emulator, has no catalogue.
async fn supported_versions(io: &Io) -> Result<Option<BTreeSet<Minor>>> {
    let request = Rest::eks("DescribeClusterVersions", "GET", "/cluster-versions".into());
    let Some(listed) = request.catalogue(io, "clusterVersions").await? else { return Ok(None) };
    let supported = listed.iter().filter(|it| it["versionStatus"] != "UNSUPPORTED");
    Ok(Some(supported.filter_map(|it| Minor::parse(it["clusterVersion"].as_str()?)).collect()))
}

pub(super) async fn check_skew(
    io: &Io,
    cluster: &str,
    version: Minor,
    is_exempt: &dyn Fn(&nodegroup::Attributes) -> bool,
    problems: &mut Problems,
) -> Result<()> {
    let oldest = version.oldest_nodes();
    for group in find::members::<Nodegroup>(io, cluster).await? {
        if let Some(own) = group.minor().filter(|own| *own < oldest && !is_exempt(&group)) {
            let name = group.nodegroup_name;
            let message = format!(
                "node group {name} is at {own}, and {version} needs nodes at {oldest} or later"
            );
            problems.add("/version", message);
        }
    }
    Ok(())
}
