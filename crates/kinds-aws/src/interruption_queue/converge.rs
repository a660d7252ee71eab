//! The steps to a queue with its rules, and to none.

use ekstep_protocol::pointer;
use ekstep_resource::aws::api::{EVENTS, SQS};
use ekstep_resource::aws::policy;
use ekstep_resource::aws::tag_list::pairs;
use serde_json::{Value, json};

use super::observe::{MARK, Queue, Seen};
use super::rules::{self, Event};
use crate::plan::Plan;
use crate::tagging::{PART, Tagger};

/// A notice of an interruption is of no use once the node has gone.
const RETENTION_SECONDS: &str = "300";
const TARGET_ID: &str = "queue";
const ENABLED: &str = "ENABLED";

pub(super) fn converge(plan: &mut Plan, seen: &Seen) {
    let tags = plan.tags(&[(PART, MARK)]);
    let Some(queue) = &seen.queue else {
        let attributes =
            json!({ "MessageRetentionPeriod": RETENTION_SECONDS, "SqsManagedSseEnabled": "true" });
        let create = json!({ "QueueName": plan.name, "Attributes": attributes, "tags": tags });
        plan.unsettle(&["arn", "url", "ruleArns"]);
        return plan.add("", "queue", SQS.request("CreateQueue", create));
    };
    let tagger = Tagger {
        remove: &|keys| {
            SQS.request("UntagQueue", json!({ "QueueUrl": queue.url, "TagKeys": keys }))
        },
        set: &|tags| SQS.request("TagQueue", json!({ "QueueUrl": queue.url, "Tags": tags })),
    };
    plan.retag(&queue.tags, &tags, tagger);
    settings(plan, queue);
    for event in &rules::ALL {
        rule(plan, seen, event, &queue.settings.queue_arn);
    }
}

fn settings(plan: &mut Plan, Queue { url, settings, .. }: &Queue) {
    let set = |name: &str, value: &str| {
        SQS.request("SetQueueAttributes", json!({ "QueueUrl": url, "Attributes": { name: value } }))
    };
    let retention = set("MessageRetentionPeriod", RETENTION_SECONDS);
    plan.change(
        "/retentionSeconds",
        &settings.message_retention_period,
        RETENTION_SECONDS,
        retention,
    );
    // A queue that somebody has given a key of their own is encrypted too.
    let is_encrypted =
        settings.sqs_managed_sse_enabled == "true" || settings.kms_master_key_id.is_some();
    plan.change("/encrypted", is_encrypted, true, set("SqsManagedSseEnabled", "true"));
    let wanted = queue_policy(plan.name, &settings.queue_arn);
    let observed = policy::meaning(&json!(settings.policy));
    plan.change(
        "/policy",
        observed,
        policy::meaning(&wanted),
        set("Policy", &policy::text(&wanted)),
    );
}

/// Only its own rules may write to the queue. Karpenter would drain a node on anyone's word.
fn queue_policy(name: &str, queue_arn: &str) -> Value {
    let prefix = queue_arn.trim_end_matches(name).replacen(":sqs:", ":events:", 1);
    let rule_arns = rules::ALL.map(|event| format!("{prefix}rule/{}", event.rule_name(name)));
    policy::of_statements([
        json!({
            "Sid": "Rules",
            "Effect": "Allow",
            "Principal": { "Service": "events.amazonaws.com" },
            "Action": "sqs:SendMessage",
            "Resource": queue_arn,
            "Condition": { "ArnEquals": { "aws:SourceArn": rule_arns } },
        }),
        json!({
            "Sid": "RequireTls",
            "Effect": "Deny",
            "Principal": "*",
            "Action": "sqs:*",
            "Resource": queue_arn,
            "Condition": { "Bool": { "aws:SecureTransport": "false" } },
        }),
    ])
}

fn rule(plan: &mut Plan, seen: &Seen, event: &Event, queue_arn: &str) {
    let (name, tags, pattern) = (event.rule_name(plan.name), plan.tags(&[]), event.pattern());
    let mut put = json!({ "Name": name, "EventPattern": pattern.to_string(), "State": ENABLED });
    let Some(rule) = seen.rules.get(event.ending) else {
        put["Tags"] = pairs(&tags);
        plan.unsettle(&["ruleArns"]);
        return plan.add("/rule", event.ending, EVENTS.request("PutRule", put));
    };
    let tagger = Tagger {
        remove: &|keys| {
            EVENTS.request("UntagResource", json!({ "ResourceARN": rule.arn, "TagKeys": keys }))
        },
        set: &|tags| {
            EVENTS.request("TagResource", json!({ "ResourceARN": rule.arn, "Tags": pairs(tags) }))
        },
    };
    plan.retag(&rule.tags, &tags, tagger);
    let path = pointer::child("/rule", event.ending);
    plan.change(
        &path,
        (&rule.state, &rule.pattern),
        (ENABLED, &pattern),
        EVENTS.request("PutRule", put),
    );
    // Targets that others have added stay.
    if !rule.targets.values().any(|arn| arn == queue_arn) {
        let targets = json!({ "Rule": name, "Targets": [{ "Id": TARGET_ID, "Arn": queue_arn }] });
        plan.add("/target", event.ending, EVENTS.request("PutTargets", targets));
    }
}

/// The queue goes last, because it is what a search finds.
pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    for event in &rules::ALL {
        let Some(rule) = seen.rules.get(event.ending) else { continue };
        let name = event.rule_name(plan.name);
        if rule.targets.is_empty() {
            plan.remove(
                "/rule",
                event.ending,
                EVENTS.request("DeleteRule", json!({ "Name": name })),
            );
        } else {
            let ids: Vec<_> = rule.targets.keys().collect();
            plan.remove(
                "/target",
                event.ending,
                EVENTS.request("RemoveTargets", json!({ "Rule": name, "Ids": ids })),
            );
        }
    }
    plan.then();
    if let Some(queue) = &seen.queue {
        plan.remove("", "queue", SQS.request("DeleteQueue", json!({ "QueueUrl": queue.url })));
    }
}
