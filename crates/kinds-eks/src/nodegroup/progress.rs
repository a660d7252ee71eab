//! How far a roll has come. EKS says only that it is running, so this reads the instances of the Auto
//! Scaling group: those that are yet to be replaced have an older version of its launch template.

use ekstep_machine::{Io, alongside};
use ekstep_resource::aws::api::AUTO_SCALING;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::json::items;
use ekstep_resource::roll::Roll;
use serde_json::{Value, json};

use super::Attributes;
use crate::MINUTE_MS;

/// Without a count of nodes, the time that is left is told this often.
const BLIND_INTERVAL_MS: u64 = 10 * MINUTE_MS;

/// Runs `work`, which waits for a roll of `group`, and reports on that roll meanwhile.
pub(super) async fn reporting<T>(
    call: &Call,
    group: &Attributes,
    work: impl Future<Output = T>,
) -> T {
    call.allow_at_least(group.roll().timeout_ms());
    if !call.options.forecast || group.size() == 0 {
        return work.await;
    }
    alongside(work, report(&call.io, group)).await
}

/// A look at the instances while some were outdated.
#[derive(Clone, Copy)]
struct Count {
    outdated: u64,
    at_ms: u64,
}

/// The work beside it has a timeout, which ends this loop too.
async fn report(io: &Io, group: &Attributes) {
    let (roll, started_ms) = (group.roll(), io.elapsed_ms());
    let (mut first, mut latest) = (None, None::<Count>);
    let mut can_look = !group.auto_scaling_group_names.is_empty();
    loop {
        io.sleep(MINUTE_MS).await;
        let looked = if can_look { Some(outdated(io, group).await) } else { None };
        can_look &= !matches!(&looked, Some(Err(error)) if !error.is_passing());
        match looked {
            // Until EKS has given the group its new template, no instance looks outdated.
            Some(Ok(outdated)) if outdated != latest.map_or(0, |latest| latest.outdated) => {
                let now = *latest.insert(Count { outdated, at_ms: io.elapsed_ms() });
                io.progress(counted(roll, *first.get_or_insert(now), now));
            }
            _ if latest.is_none() => {
                let passed_ms =
                    (io.elapsed_ms() - started_ms) / BLIND_INTERVAL_MS * BLIND_INTERVAL_MS;
                let left_ms = roll.forecast().duration_ms.saturating_sub(passed_ms);
                io.progress(format!("replacing {}, {}", group.nodes(), time_left(left_ms)));
            }
            _ => {}
        }
    }
}

/// Once some nodes have been seen to go, their pace counts in place of the usual one.
fn counted(roll: Roll, first: Count, now: Count) -> String {
    let gone = first.outdated.saturating_sub(now.outdated);
    let left_ms = match (now.at_ms - first.at_ms).checked_div(gone) {
        Some(node_ms) => node_ms.saturating_mul(now.outdated),
        None => Roll { nodes: now.outdated, ..roll }.forecast().duration_ms,
    };
    let all = roll.nodes.max(first.outdated);
    format!("{} of {all} nodes, {}", all.saturating_sub(now.outdated), time_left(left_ms))
}

fn time_left(left_ms: u64) -> String {
    match left_ms.saturating_add(MINUTE_MS / 2) / MINUTE_MS {
        0 | 1 => "due to end at any time".into(),
        minutes @ ..180 => format!("about {minutes} minutes left"),
        minutes => format!("about {} hours left", (minutes + 30) / 60),
    }
}

async fn outdated(io: &Io, group: &Attributes) -> Result<u64> {
    let parameters = json!({ "AutoScalingGroupNames": group.auto_scaling_group_names });
    let reply = AUTO_SCALING.request("DescribeAutoScalingGroups", parameters).fetch(io).await?;
    let count = |group: &Value| {
        let mixed =
            group.pointer("/MixedInstancesPolicy/LaunchTemplate/LaunchTemplateSpecification");
        let wanted = &mixed.unwrap_or(&group["LaunchTemplate"])["Version"];
        items(&group["Instances"]).filter(|it| it["LaunchTemplate"]["Version"] != *wanted).count()
            as u64
    };
    Ok(items(&reply["AutoScalingGroups"]).map(count).sum())
}
