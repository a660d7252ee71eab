//! What only the cloud can tell about a cluster's props: whose roles and key they name, and whether
//! it may have its version.

use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;
use ekstep_resource::tags::Tags;

use super::auto_mode::ROLE_NEEDS_POOLS;
use super::{Attributes, Cluster, diff, encryption, insights, left_behind, rollback, support};
use crate::find;
use crate::nodegroup::{self, Nodegroup};
use crate::object::Status;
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

/// EKS must offer the version, and the nodes must be able to work with it.
async fn check_version(call: &Call, input: &Input<Cluster>) -> Result<()> {
    let Some(wanted) = input.props.minor() else { return Ok(()) };
    let existing = input.attributes.as_ref();
    let current = existing.and_then(Attributes::minor);
    if current == Some(wanted) || existing.is_some_and(|it| diff::is_past_wave(input, it)) {
        return Ok(());
    }
    let mut problems = Problems::default();
    let catalogue = support::Catalogue::fetch(&call.io).await?;
    if let Some(mut offered) = catalogue.as_ref().map(support::Catalogue::offered)
        && !offered.contains(&wanted)
    {
        offered.retain(|minor| Some(*minor) >= current);
        let choices: Vec<_> = offered.iter().map(Minor::to_string).collect();
        let message = format!("EKS does not offer {wanted}; choose from {}", choices.join(", "));
        problems.add("/version", message);
        return problems.finish().map(drop);
    }
    let Some(cluster) = existing else { return Ok(()) };
    let groups = find::members::<Nodegroup>(&call.io, &cluster.name).await?;
    check_skew(
        groups.iter().filter(|group| !is_planned(call, &group.tags)),
        current,
        wanted,
        &mut problems,
    );
    // The ARNs of what this plan itself takes back.
    let mut going_back = Vec::new();
    if Some(wanted) < current {
        rollback::check(call, input, catalogue.as_ref(), &groups, &mut problems).await?;
        going_back = rollback::check_addons(call, input, wanted, cluster, &mut problems).await?;
        let planned = groups.iter().filter(|group| is_planned(call, &group.tags));
        going_back.extend(planned.map(|group| group.nodegroup_arn.clone()));
    }
    problems.finish()?;
    if call.options.forecast && !call.options.interim {
        support::warn_if_old(&call.io, wanted).await?;
        left_behind::warn(call, cluster, wanted, &groups).await;
        insights::warn(&call.io, &input.props, cluster, wanted, &going_back).await;
    }
    insights::require_passing(&call.io, &input.props, cluster, wanted).await
}

/// What depends on this resource has a preflight of its own, which knows its plan.
pub(super) fn is_planned(call: &Call, tags: &Tags) -> bool {
    call.owner().sibling(tags).is_some_and(|id| call.options.dependents.contains(id))
}

/// Nodes may trail a control plane at `version` by a few minors, and may never lead it. `current`
/// is the version that it has.
pub(super) fn check_skew<'a>(
    groups: impl Iterator<Item = &'a nodegroup::Attributes>,
    current: Option<Minor>,
    version: Minor,
    problems: &mut Problems,
) {
    let oldest = version.oldest_nodes();
    for group in groups {
        let rule = match group.minor() {
            Some(own) if own < oldest => {
                format!("{own}, and {version} needs nodes at {oldest} or later")
            }
            Some(own) if group.leads(version) => {
                format!(
                    "{own}, and must go back to {version} or be deleted before its cluster goes back"
                )
            }
            // A group shows its old version until a roll has ended.
            Some(own) if group.status == Status::Updating && Some(version) < current => {
                format!("{own}, and is being updated; that must end before its cluster goes back")
            }
            _ => continue,
        };
        problems.add("/version", format!("node group {} is at {rule}", group.nodegroup_name));
    }
}
