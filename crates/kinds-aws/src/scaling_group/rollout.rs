//! Replacing a group's instances when its template has changed.
//!
//! A tag on the group holds the rollout hash of what its instances run, so a change of the template
//! is owed until a refresh has succeeded, however often a run dies. Just before a refresh starts,
//! the tag becomes `HASH after ID`, with the id of the newest refresh so far. Any newer one is
//! then ours, and a run that finds it waits for it instead of starting another.

use ekstep_resource::aws::api::AUTO_SCALING;
use ekstep_resource::aws::{launch_template, optional};
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::json::{or, plain, text};
use serde_json::{Value, json};

use super::request;
use crate::launch_template::{NAME as TEMPLATE, rollout_hash};
use crate::plan::Plan;
use crate::site::Site;
use crate::tagging::ROLLOUT;

const START: &str = "StartInstanceRefresh";
const RUNNING: &[&str] = &["Pending", "InProgress", "Cancelling", "RollbackInProgress", "Baking"];

pub(super) async fn observe(site: &Site<'_>, seen: &mut Value) -> Result<()> {
    let (props, template) = (site.props(), &site.props()["launchTemplate"]);
    let (Some(id), Some(version)) = (template["id"].as_str(), template["version"].as_str()) else {
        return Ok(());
    };
    let found =
        optional(launch_template::describe(site.io, ("LaunchTemplateId", id), version).await)?;
    seen["rolloutHash"] = json!(found.map(|version| rollout_hash(&version.data)));
    let is_changing = |it: &ekstep_protocol::Upstream| {
        it.attributes["launchTemplateId"] == id && it.attributes["rolloutHash"].is_null()
    };
    seen["templateChanges"] =
        json!(version == "$Latest" && site.input.upstream(TEMPLATE).any(is_changing));
    if is_owed(props, seen) {
        let request = json!({ "AutoScalingGroupName": site.name });
        let reply =
            AUTO_SCALING.request("DescribeInstanceRefreshes", request).find(site.io).await?;
        // The newest comes first.
        seen["refresh"] = reply["InstanceRefreshes"][0].clone();
    }
    Ok(())
}

/// A group without the tag, such as an adopted one, is taken to be up to date.
fn is_owed(props: &Value, seen: &Value) -> bool {
    let (mark, hash) = (&seen["tags"][ROLLOUT], &seen["rolloutHash"]);
    props["instanceRefresh"]["enabled"] != false
        && !text(mark).is_empty()
        && hash.is_string()
        && mark != hash
}

enum Stage {
    Done,
    /// With the tag that must be set first.
    Due(String),
    Running,
    Failed,
}

fn stage(plan: &Plan) -> Stage {
    let (seen, refresh) = (plan.seen, &plan.seen["refresh"]);
    let (hash, status) = (text(&seen["rolloutHash"]), text(&refresh["Status"]));
    let due = format!("{hash} after {}", plain(&or(&refresh["InstanceRefreshId"], "none")));
    let mark = text(&seen["tags"][ROLLOUT]);
    let is_ours = mark.starts_with(hash) && mark != due;
    match status {
        _ if !is_owed(plan.props, seen) => Stage::Done,
        _ if RUNNING.contains(&status) => Stage::Running,
        "Successful" if is_ours => Stage::Done,
        _ if is_ours && plan.has_sent(START) => Stage::Failed,
        _ => Stage::Due(due),
    }
}

/// What the tag should hold now.
pub(super) fn mark(plan: &Plan) -> String {
    let (mark, hash) = (text(&plan.seen["tags"][ROLLOUT]), text(&plan.seen["rolloutHash"]));
    match stage(plan) {
        Stage::Due(due) => due,
        Stage::Done if is_owed(plan.props, plan.seen) => hash.into(),
        // The instances of a group without the tag are from the version that it has now.
        _ if mark.is_empty() && plan.seen["launchTemplate"] == plan.props["launchTemplate"] => {
            hash.into()
        }
        _ if mark.is_empty() => "unknown".into(),
        _ => mark.into(),
    }
}

/// A refresh that is running would get a new version half-way.
pub(super) fn await_others(plan: &mut Plan) {
    if matches!(stage(plan), Stage::Running)
        && plan.seen["launchTemplate"] != plan.props["launchTemplate"]
    {
        plan.wait("an instance refresh", "running");
        plan.then();
    }
}

pub(super) fn converge(plan: &mut Plan) {
    let (refresh, settings) = (&plan.seen["refresh"], &plan.props["instanceRefresh"]);
    let may_change =
        plan.input.unknown.touches("/launchTemplate") || plan.seen["templateChanges"] == true;
    if may_change && settings["enabled"] != false {
        plan.differs("/instances", &json!("current"), &json!("as the new version has them"));
        plan.diff.disrupt("its instances may be replaced in turn, without being drained");
    }
    match stage(plan) {
        Stage::Done => {}
        Stage::Running => plan.wait("an instance refresh", "running"),
        Stage::Failed => {
            let message = format!(
                "the instance refresh is {}: {}",
                text(&refresh["Status"]),
                text(&refresh["StatusReason"])
            );
            plan.fail(
                Error::new(Code::UpdateFailed, message)
                    .hint("remove the cause; the next apply starts another"),
            );
        }
        Stage::Due(_) => {
            let preferences = json!({
                "MinHealthyPercentage": or(&settings["minHealthyPercentage"], 90),
                "InstanceWarmup": or(&settings["instanceWarmup"], 300),
            });
            plan.diff.disrupt("its instances will be replaced in turn, without being drained");
            let start =
                request(plan, START, json!({ "Strategy": "Rolling", "Preferences": preferences }));
            plan.change("/instances", &json!("outdated"), &json!("replaced"), start);
        }
    }
}
