//! Replacing a group's instances when its template has changed.
//!
//! A tag on the group holds the rollout hash of what its instances run, so a change of the template
//! is owed until a refresh has succeeded, however often a run dies. Just before a refresh starts,
//! the tag becomes `HASH after ID`, with the id of the newest refresh so far. Any newer one is
//! then ours, and a run that finds it waits for it instead of starting another.

use ekstep_protocol::{pointer, unknown};
use ekstep_resource::aws::api::AUTO_SCALING;
use ekstep_resource::aws::{launch_template, optional};
use ekstep_resource::call::MINUTE_MS;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::roll::Roll;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::ScalingGroup;
use super::converge::request;
use super::model::{Props, Refresh, Template};
use super::observe::Seen;
use crate::launch_template::{LaunchTemplate, rollout_hash};
use crate::plan::Plan;
use crate::planned::{Context, Input, Planned};
use crate::reply::{Read, decode_reply};
use crate::tagging::ROLLOUT;

pub(super) const START: &str = "StartInstanceRefresh";
const RUNNING: &[&str] = &["Pending", "InProgress", "Cancelling", "RollbackInProgress", "Baking"];

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct InstanceRefresh {
    instance_refresh_id: String,
    status: String,
    status_reason: String,
}

pub(super) async fn observe(cx: &Context<'_, ScalingGroup>, seen: &mut Seen) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        /// The newest comes first.
        instance_refreshes: Vec<InstanceRefresh>,
    }
    let Template { id, version } = &cx.input.props.launch_template;
    if id.is_empty() || version.is_empty() {
        return Ok(());
    }
    let found = launch_template::describe(cx.io, ("LaunchTemplateId", id), version).await;
    seen.rollout_hash = optional(found)?.map(|version| rollout_hash(&version.data));
    for planned in cx.input.json.upstream(LaunchTemplate::META.name) {
        let certain: <LaunchTemplate as Planned>::Attributes =
            decode_reply("the plan", &planned.attributes)?;
        let is_changing =
            certain.launch_template_id.as_ref() == Some(id) && certain.rollout_hash.is_none();
        seen.template_changes |= is_changing && version == "$Latest";
    }
    if is_owed(&cx.input.props, seen) || cx.call.options.roll {
        cx.call.allow_at_least(roll(&cx.input.props.instance_refresh, seen).timeout_ms());
        let parameters = json!({ "AutoScalingGroupName": cx.place.name });
        let request = AUTO_SCALING.request("DescribeInstanceRefreshes", parameters);
        let reply: Option<Reply> = request.read_optional(cx.io).await?;
        seen.refresh = reply.and_then(|reply| reply.instance_refreshes.into_iter().next());
    }
    Ok(())
}

impl Refresh {
    fn healthy_percentage(&self) -> i64 {
        self.min_healthy_percentage.unwrap_or(90)
    }

    fn warmup_seconds(&self) -> i64 {
        self.instance_warmup.unwrap_or(300)
    }
}

/// A batch is the share that may be unhealthy. It takes a few minutes to start, and then warms up.
fn roll(settings: &Refresh, seen: &Seen) -> Roll {
    let nodes = seen.scaling_config.size();
    let warmup_ms = settings.warmup_seconds().unsigned_abs().saturating_mul(1000);
    Roll {
        nodes,
        at_once: nodes.saturating_mul(settings.healthy_percentage().abs_diff(100)) / 100,
        batch_ms: warmup_ms.saturating_add(2 * MINUTE_MS),
    }
}

/// The value of the tag, or the empty text.
fn observed_mark(seen: &Seen) -> &str {
    seen.tags.as_ref().and_then(|tags| tags.get(ROLLOUT)).map_or("", String::as_str)
}

/// A group without the tag, such as an adopted one, is taken to be up to date.
fn is_owed(props: &Props, seen: &Seen) -> bool {
    let mark = observed_mark(seen);
    props.instance_refresh.enabled != Some(false)
        && !mark.is_empty()
        && seen.rollout_hash.as_ref().is_some_and(|hash| hash != mark)
}

/// How far the replacement of the instances has come.
pub(super) enum Rollout<'a> {
    Done,
    /// With the tag that must be set first.
    Due(String),
    Running,
    Failed(&'a InstanceRefresh),
}

impl<'a> Rollout<'a> {
    pub fn of(plan: &mut Plan, input: &Input<ScalingGroup>, seen: &'a Seen) -> Self {
        let is_asked_for = input.json.options.roll && !plan.progress.has_sent(START);
        if is_asked_for && input.props.instance_refresh.enabled == Some(false) {
            plan.diff.problems.add("/instanceRefresh/enabled", "a roll is an instance refresh");
        }
        let is_wanted = is_asked_for || is_owed(&input.props, seen);
        let Some(hash) = seen.rollout_hash.as_ref().filter(|_| is_wanted) else {
            return Rollout::Done;
        };
        let newest = seen.refresh.as_ref();
        let due = format!("{hash} after {}", newest.map_or("none", |it| &it.instance_refresh_id));
        let mark = observed_mark(seen);
        let is_ours = mark.starts_with(hash) && mark != due && !is_asked_for;
        match newest {
            Some(refresh) if RUNNING.contains(&refresh.status.as_str()) => Rollout::Running,
            Some(refresh) if is_ours && refresh.status == "Successful" => Rollout::Done,
            Some(refresh) if is_ours && plan.progress.has_sent(START) => Rollout::Failed(refresh),
            _ => Rollout::Due(due),
        }
    }

    /// What the tag should hold now, or the empty text.
    pub fn mark<'m>(&'m self, props: &Props, seen: &'m Seen) -> &'m str {
        let (mark, hash) = (observed_mark(seen), seen.rollout_hash.as_deref().unwrap_or_default());
        match self {
            Rollout::Due(due) => due,
            Rollout::Done if is_owed(props, seen) => hash,
            // The instances of a group without the tag are from the version that it has now.
            _ if mark.is_empty() && seen.launch_template == props.launch_template => hash,
            _ if mark.is_empty() => "unknown",
            _ => mark,
        }
    }

    pub fn converge(&self, plan: &mut Plan, props: &Props, seen: &Seen) {
        let settings = &props.instance_refresh;
        let may_change = plan.declared.unknown.touches("/launchTemplate") || seen.template_changes;
        if may_change && settings.enabled != Some(false) {
            plan.differs("/instances", "current", unknown());
            if seen.template_changes {
                plan.differs(&pointer::child("/tags", ROLLOUT), observed_mark(seen), unknown());
            }
            plan.diff.disrupt("its instances may be replaced in turn, without being drained");
            plan.diff.forecast = Some(roll(settings, seen).forecast());
        }
        match self {
            Rollout::Done => {}
            Rollout::Running => plan.wait("an instance refresh", "running"),
            Rollout::Failed(InstanceRefresh { status, status_reason, .. }) => {
                let message = format!("the instance refresh is {status}: {status_reason}");
                let hint = "remove the cause; the next apply starts another";
                plan.fail(Error::new(Code::UpdateFailed, message).hint(hint));
            }
            Rollout::Due(_) => {
                let preferences = json!({
                    "MinHealthyPercentage": settings.healthy_percentage(),
                    "InstanceWarmup": settings.warmup_seconds(),
                });
                plan.diff.disrupt("its instances will be replaced in turn, without being drained");
                plan.diff.forecast = Some(roll(settings, seen).forecast());
                let parameters = json!({ "Strategy": "Rolling", "Preferences": preferences });
                plan.change("/instances", "outdated", "replaced", request(plan, START, parameters));
            }
        }
    }
}
