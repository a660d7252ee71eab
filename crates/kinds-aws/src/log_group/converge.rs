//! The steps to a log group, and to none.

use ekstep_resource::aws::api::{ApiRequest, LOGS};
use serde_json::{Value, json};

use super::LogGroup;
use super::observe::Seen;
use crate::plan::Plan;
use crate::planned::Input;
use crate::tagging::Tagger;

/// A request about the group.
fn request(plan: &Plan, action: &'static str, mut parameters: Value) -> ApiRequest {
    parameters["logGroupName"] = plan.name.into();
    LOGS.request(action, parameters)
}

pub(super) fn converge(plan: &mut Plan, input: &Input<LogGroup>, seen: &Seen) {
    let (props, tags) = (&input.props, plan.tags(&[]));
    let Some(group) = &seen.group else {
        let create =
            request(plan, "CreateLogGroup", json!({ "kmsKeyId": props.kms_key_id, "tags": tags }));
        return plan.add("", "group", create);
    };
    if seen.is_made_for_us {
        plan.diff.warn(
            "EKS has made this log group; the stack takes it over, with the events that it holds",
        );
    }
    let tagger = Tagger {
        remove: &|keys| {
            LOGS.request("UntagResource", json!({ "resourceArn": group.arn, "tagKeys": keys }))
        },
        set: &|tags| LOGS.request("TagResource", json!({ "resourceArn": group.arn, "tags": tags })),
    };
    plan.retag(&group.tags, &tags, tagger);
    if plan.declared.manages("/retentionInDays") {
        let days = props.retention_in_days;
        if let Some(days) =
            days.filter(|days| group.retention_days.is_none_or(|before| *days < before))
        {
            plan.diff
                .disrupt(format!("its events that are older than {days} days will be deleted"));
        }
        let action = if days.is_some() { "PutRetentionPolicy" } else { "DeleteRetentionPolicy" };
        let set = request(plan, action, json!({ "retentionInDays": days }));
        plan.change("/retentionInDays", group.retention_days, days, set);
    }
    if plan.declared.manages("/kmsKeyId") {
        let key = &props.kms_key_id;
        if let Some(old) = group
            .key
            .as_ref()
            .filter(|old| Some(*old) != key.as_ref() && plan.diff.problems.can_judge("/kmsKeyId"))
        {
            plan.diff.warn(format!("its events so far can be read only as long as {old} exists"));
        }
        let action = if key.is_some() { "AssociateKmsKey" } else { "DisassociateKmsKey" };
        plan.change(
            "/kmsKeyId",
            &group.key,
            key,
            request(plan, action, json!({ "kmsKeyId": key })),
        );
    }
}

pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    if seen.group.is_some() {
        plan.remove("", "group", request(plan, "DeleteLogGroup", json!({})));
    }
}
