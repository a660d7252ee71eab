//! What only the cloud can tell about a cluster's props: whose roles and key they name, and whether
//! it may have its version.

use ekstep_machine::Io;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;

use super::auto_mode::ROLE_NEEDS_POOLS;
use super::{Attributes, Cluster, diff, encryption, support};
use crate::find;
use crate::nodegroup::{self, Nodegroup};
use crate::parent::check_account;

pub(super) async fn preflight(call: &Call, input: &Input<Cluster>) -> Result<()> {
    check_surroundings(call, input)?;
    check_version(call, input).await
}

fn check_surroundings(call: &Call, input: &Input<Cluster>) -> Result<()> {
    let (props, account) = (&input.props, call.options.account.as_deref());
    let mut problems = Problems::ignoring(input.json.unknown.clone());
    check_account(account, &props.role_arn, "/roleArn", &mut problems);
    encryption::check_region(props, call.options.region.as_deref(), &mut problems);
    if let Some(compute) = props.compute_config.as_ref().filter(|it| it.enabled == Some(true))
        && let Some(role) = &compute.node_role_arn
    {
        let path = "/computeConfig/nodeRoleArn";
        check_account(account, role, path, &mut problems);
        // A cluster that exists may have pools that the props leave as they are.
        let lacks_pools = input.json.props["computeConfig"].get("nodePools").is_none();
        problems.require(input.attributes.is_some() || !lacks_pools, path, ROLE_NEEDS_POOLS);
    }
    problems.finish().map(drop)
}

/// EKS must offer the version, and no node group may fall too far behind.
async fn check_version(call: &Call, input: &Input<Cluster>) -> Result<()> {
    let Some(wanted) = input.props.minor() else { return Ok(()) };
    let existing = input.attributes.as_ref();
    let current = existing.and_then(Attributes::minor);
    if current == Some(wanted) || existing.is_some_and(|it| diff::is_past_wave(input, it)) {
        return Ok(());
    }
    let mut problems = Problems::default();
    if let Some(mut offered) = support::offered(&call.io).await? {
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
