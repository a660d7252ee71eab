//! Waiting for a new group's instances.
//!
//! Auto Scaling accepts a group that cannot launch anything, and says so only in its activities.
//! Whatever the group takes over from is deleted next, so a new group is done only once it serves.

use ekstep_resource::aws::api::AUTO_SCALING;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::operation::Verb;
use serde::Deserialize;
use serde_json::json;

use super::ScalingGroup;
use super::converge::CREATE;
use super::described::Group;
use crate::plan::{Plan, Progress};
use crate::planned::Context;
use crate::reply::Read;

/// How long launches may fail before that is final. A new instance profile takes a while to be
/// usable, and Auto Scaling tries other zones and instance types by itself.
const GRACE_MS: u64 = 5 * 60_000;

/// A new group has fewer healthy instances than it should.
#[derive(Clone)]
pub(crate) struct Shortfall {
    healthy: i64,
    desired: i64,
    last_activity: Option<Activity>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Activity {
    description: String,
    status_code: String,
    status_message: Option<String>,
}

pub(super) async fn observe(
    cx: &Context<'_, ScalingGroup>,
    progress: &Progress,
    group: &Group,
) -> Result<Option<Shortfall>> {
    let is_new = cx.call.options.creating || progress.has_sent(CREATE);
    // A group may be meant to launch nothing yet, but then it cannot take over from another.
    let may_launch = !cx.input.props.suspended_processes.iter().any(|it| it == "Launch");
    let must_serve = cx.input.replaces.is_some() || (is_new && may_launch);
    let (healthy, desired) = (group.healthy_capacity(), group.desired_capacity.unwrap_or(0));
    if cx.call.verb != Verb::Reconcile || !must_serve || healthy >= desired {
        return Ok(None);
    }
    Ok(Some(Shortfall { healthy, desired, last_activity: last_activity(cx).await? }))
}

async fn last_activity(cx: &Context<'_, ScalingGroup>) -> Result<Option<Activity>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        /// The newest comes first.
        activities: Vec<Activity>,
    }
    let parameters = json!({ "AutoScalingGroupName": cx.place.name, "MaxRecords": 1 });
    match AUTO_SCALING.request("DescribeScalingActivities", parameters).read::<Reply>(cx.io).await {
        Ok(reply) => Ok(reply.activities.into_iter().next()),
        // A policy written for 0.1.0 lacks this action. The wait works without it.
        Err(error) if matches!(error.code, Code::AccessDenied | Code::NotFound) => Ok(None),
        Err(error) => Err(error),
    }
}

pub(super) fn wait(plan: &mut Plan, Shortfall { healthy, desired, last_activity }: &Shortfall) {
    let mut status = format!("at {healthy} of {desired} healthy instances");
    if let Some(Activity { description, status_code, status_message }) = last_activity {
        let text = status_message.as_ref().unwrap_or(description);
        status += &format!(", and its last scaling activity is {status_code}: {text}");
    }
    let has_failed = last_activity
        .as_ref()
        .is_some_and(|it| matches!(it.status_code.as_str(), "Failed" | "Cancelled"));
    if has_failed && plan.progress.elapsed_ms >= GRACE_MS {
        let message = format!("scaling group {} is {status}", plan.name);
        plan.fail(Error::new(Code::CreateFailed, message).hint("remove the cause, then run again"));
    } else {
        plan.wait("the group", &status);
    }
}
