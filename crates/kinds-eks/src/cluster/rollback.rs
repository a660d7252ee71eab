//! When a cluster may go back to its previous minor.

use ekstep_machine::{Io, try_join_all};
use ekstep_protocol::Options;
use ekstep_resource::aws::encode;
use ekstep_resource::aws::rest::Rest;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::input::Input;
use ekstep_resource::json::items;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;
use serde_json::Value;

use super::preflight::is_planned;
use super::support::Catalogue;
use super::{Attributes, Cluster};
use crate::addon::{Addon, Offer};
use crate::{MINUTE_MS, find, nodegroup};

const HOUR_MS: u64 = 60 * MINUTE_MS;
const WINDOW_MS: u64 = 7 * 24 * HOUR_MS;
/// EKS takes Auto Mode's nodes back itself before the control plane, and gives that twelve hours.
pub(super) const AUTO_MODE_MS: u64 = 13 * HOUR_MS;

/// Why a cluster or a node group may not go back like this, as far as can be told offline.
pub(crate) fn refusal(noun: &str, from: Minor, to: Minor, options: &Options) -> Option<String> {
    let opening = format!("a {noun} cannot go back from {from} to {to}");
    let previous = Minor(from.0 - 1);
    if to < previous {
        return Some(format!("{opening}; `--rollback` goes back by one minor, to {previous}"));
    }
    (!options.rollback)
        .then(|| format!("{opening} without `--rollback`; add that, or use {from} or later"))
}

pub(super) async fn check(
    call: &Call,
    input: &Input<Cluster>,
    catalogue: Option<&Catalogue>,
    groups: &[nodegroup::Attributes],
    problems: &mut Problems,
) -> Result<()> {
    let (props, Some(cluster), Some(wanted)) =
        (&input.props, &input.attributes, input.props.minor())
    else {
        return Ok(());
    };
    // The policy is updated before the version, so the declared one counts.
    let policy = [&props.upgrade_policy, &cluster.upgrade_policy];
    let support = policy.into_iter().find_map(|it| it.as_ref()?.support_type.as_deref());
    if support == Some("STANDARD") && catalogue.is_some_and(|it| it.is_in_extended_support(wanted))
    {
        let message =
            format!("{wanted} is in extended support, so going back to it needs EXTENDED");
        problems.add("/upgradePolicy/supportType", message);
    }
    match Window::of(&call.io, &cluster.name, wanted).await? {
        Window::Closed(why) => problems.add("/version", why),
        Window::Open { left_ms } => {
            let leading = groups.iter().filter(|group| group.leads(wanted));
            let needed_ms = leading.map(|group| group.roll().forecast().duration_ms).max();
            if needed_ms > Some(left_ms) {
                call.io.warn(format!(
                    "the seven days for a rollback end in {} minutes, and the nodes may need longer \
                     to go back; raise their maxUnavailable",
                    left_ms / MINUTE_MS
                ));
            }
        }
    }
    Ok(())
}

/// An add-on that stays, and does not fit `wanted`, would have EKS refuse the rollback after the nodes
/// have gone back. Gives the ARNs of the add-ons that go back with their cluster.
pub(super) async fn check_addons(
    call: &Call,
    input: &Input<Cluster>,
    wanted: Minor,
    cluster: &Attributes,
    problems: &mut Problems,
) -> Result<Vec<String>> {
    let mut going_back = Vec::new();
    for addon in find::members::<Addon>(&call.io, &cluster.name).await? {
        if is_planned(call, &addon.tags) {
            going_back.push(addon.addon_arn);
        } else if let (name, Some(version)) = (&addon.addon_name, &addon.addon_version)
            && input.props.force_update != Some(true)
            && Offer::listed(&call.io, name, wanted).await?.is_some_and(|it| !it.has(version))
        {
            let message = format!(
                "add-on {name} is at {version}, which is not offered for {wanted}; \
                 take it back or delete it first, or set `forceUpdate: true`"
            );
            problems.add("/version", message);
        }
    }
    Ok(going_back)
}

/// Whether EKS still takes a cluster back.
pub(crate) enum Window {
    Open {
        left_ms: u64,
    },
    /// With the reason, in words for the user.
    Closed(String),
}

impl Window {
    /// For going back to `wanted`.
    pub async fn of(io: &Io, cluster: &str, wanted: Minor) -> Result<Self> {
        let closed = |why: &str| {
            Window::Closed(format!("cluster {cluster} cannot go back to {wanted}: {why}"))
        };
        let Some(last) = last_version_change(io, cluster).await? else {
            return Ok(closed("it has never been upgraded"));
        };
        // EKS counts from the end of the upgrade, which it does not report. The start errs on the safe side.
        let age_ms = io.now_ms().saturating_sub(last.began_ms);
        Ok(match last.direction {
            // An earlier run has begun this very rollback.
            Direction::Back if last.version == Some(wanted) => Window::Open { left_ms: WINDOW_MS },
            Direction::Back => closed("it has been rolled back since its last upgrade"),
            Direction::Up if last.version != Some(Minor(wanted.0 + 1)) => {
                closed("that is not the version which it was last upgraded from")
            }
            Direction::Up if age_ms >= WINDOW_MS => closed(&format!(
                "its upgrade began {} days ago, and EKS allows a rollback for seven",
                age_ms / (24 * HOUR_MS)
            )),
            Direction::Up => Window::Open { left_ms: WINDOW_MS - age_ms },
        })
    }
}

enum Direction {
    Up,
    Back,
}

struct VersionChange {
    direction: Direction,
    version: Option<Minor>,
    began_ms: u64,
}

impl VersionChange {
    /// Gives nothing for an update of another type, or one that changed nothing.
    fn of(update: &Value) -> Option<Self> {
        let direction = match update["type"].as_str()? {
            _ if update["status"] == "Failed" || update["status"] == "Cancelled" => return None,
            "VersionUpdate" => Direction::Up,
            "VersionRollback" => Direction::Back,
            _ => return None,
        };
        let version = items(&update["params"]).find(|param| param["type"] == "Version");
        Some(VersionChange {
            direction,
            version: version.and_then(|param| Minor::parse(param["value"].as_str()?)),
            began_ms: (update["createdAt"].as_f64()? * 1000.0) as u64,
        })
    }
}

/// EKS lists updates by their ids alone and in no order, so each must be described.
async fn last_version_change(io: &Io, cluster: &str) -> Result<Option<VersionChange>> {
    let path = format!("/clusters/{}/updates", encode(cluster));
    let ids = Rest::eks("ListUpdates", "GET", path.clone()).names(io, "updateIds").await?;
    let describe = async |id: &String| {
        let request = Rest::eks("DescribeUpdate", "GET", format!("{path}/{}", encode(id)));
        request.fetch(io, &|reply| reply.get("update").map(VersionChange::of)).await
    };
    let changes = try_join_all(ids.iter().map(describe)).await?;
    Ok(changes.into_iter().flatten().max_by_key(|change| change.began_ms))
}
