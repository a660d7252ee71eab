//! The steps to a key, and to its deletion being scheduled.

use ekstep_resource::aws::api::KMS;
use ekstep_resource::aws::{arn, policy};
use ekstep_resource::error::{Code, Error};
use ekstep_resource::tags::Tags;
use serde_json::{Value, json};

use super::Key;
use super::model::Props;
use super::observe::{KmsKey, Seen};
use crate::plan::Plan;
use crate::planned::Input;
use crate::tagging::{LAST_ALIAS, NAME, Tagger};

pub(super) const USUAL_ROTATION_DAYS: i64 = 365;
pub(super) const LONGEST_WINDOW_DAYS: i64 = 30;

fn tag_list(tags: &Tags) -> Value {
    tags.iter().map(|(key, value)| json!({ "TagKey": key, "TagValue": value })).collect()
}

pub(super) fn converge(plan: &mut Plan, input: &Input<Key>, seen: &Seen) {
    let props = &input.props;
    let tags = plan.tags(&[(NAME, plan.name), (LAST_ALIAS, &props.alias(plan.name))]);
    if seen.rival.as_ref().is_some_and(|rival| !plan.ownership.owns(&rival.tags)) {
        let message = format!("{} stands for another key", props.alias(plan.name));
        return plan.fail(Error::new(Code::Unowned, message).hint("use another alias"));
    }
    let Some(key) = &seen.key else {
        let create = json!({
            "Description": props.description,
            "Policy": props.policy.as_ref().map(policy::text),
            "Tags": tag_list(&tags),
        });
        return plan.add("", "key", KMS.request("CreateKey", create));
    };
    revive(plan, key);
    drop_abandoned_alias(plan, input, seen, key);
    let tagger = Tagger {
        remove: &|keys| key.request("UntagResource", json!({ "TagKeys": keys })),
        set: &|tags| key.request("TagResource", json!({ "Tags": tag_list(tags) })),
    };
    plan.retag(&key.tags, &tags, tagger);
    plan.then();
    settings(plan, props, seen, key);
    alias(plan, input, seen, key);
}

/// A key that somebody has scheduled for deletion, or has disabled, is still the one that is needed.
fn revive(plan: &mut Plan, key: &KmsKey) {
    if key.is_to_be_destroyed() {
        plan.change(
            "/state",
            "PendingDeletion",
            "Enabled",
            key.request("CancelKeyDeletion", json!({})),
        );
    } else if !key.is_enabled() {
        plan.change("/state", "Disabled", "Enabled", key.request("EnableKey", json!({})));
    }
    plan.then();
}

/// An interrupted run may have made an alias that neither these props nor the last applied ones have.
/// Only the tag tells of it, so it goes before the tag changes.
fn drop_abandoned_alias(plan: &mut Plan, input: &Input<Key>, seen: &Seen, key: &KmsKey) {
    let mut declared = input.previous_props.iter().chain([&input.props]);
    if let Some(alias) = key.tags.get(LAST_ALIAS)
        && seen.aliases.contains(alias)
        && declared.all(|props| props.alias(plan.name) != *alias)
    {
        delete_alias(plan, alias);
        plan.then();
    }
}

fn delete_alias(plan: &mut Plan, alias: &str) {
    plan.remove("/aliases", alias, KMS.request("DeleteAlias", json!({ "AliasName": alias })));
}

fn settings(plan: &mut Plan, props: &Props, seen: &Seen, key: &KmsKey) {
    if plan.declared.manages("/description") {
        let wanted = props.description.as_deref().unwrap_or_default();
        let update = key.request("UpdateKeyDescription", json!({ "Description": wanted }));
        plan.change("/description", &key.description, wanted, update);
    }
    if props.rotation == Some(false) {
        plan.change(
            "/rotation",
            seen.rotation_days.is_some(),
            false,
            key.request("DisableKeyRotation", json!({})),
        );
    } else {
        let kept = seen.rotation_days.filter(|_| !plan.declared.manages("/rotationDays"));
        let days = props.rotation_days.or(kept).unwrap_or(USUAL_ROTATION_DAYS);
        let enable = key.request("EnableKeyRotation", json!({ "RotationPeriodInDays": days }));
        plan.change("/rotationDays", seen.rotation_days, days, enable);
    }
    if plan.declared.manages("/policy") {
        let wanted = props.policy.clone().unwrap_or_else(|| usual_policy(key));
        let put = key.request(
            "PutKeyPolicy",
            json!({ "PolicyName": "default", "Policy": policy::text(&wanted) }),
        );
        plan.change("/policy", policy::meaning(&seen.policy), policy::meaning(&wanted), put);
    }
}

/// It leaves everything to the account's IAM policies.
fn usual_policy(key: &KmsKey) -> Value {
    let account =
        arn::parse(&key.arn).map(|it| format!("arn:{}:iam::{}:root", it.partition, it.account));
    let statement = json!({ "Effect": "Allow", "Principal": { "AWS": account }, "Action": "kms:*", "Resource": "*" });
    policy::of_statements([statement])
}

/// Aliases that others have given the key stay.
fn alias(plan: &mut Plan, input: &Input<Key>, seen: &Seen, key: &KmsKey) {
    let wanted = input.props.alias(plan.name);
    let previous = input.previous_props.as_ref().map(|props| props.alias(plan.name));
    let dropped = previous.filter(|alias| *alias != wanted && seen.aliases.contains(alias));
    if !seen.aliases.contains(&wanted) {
        // The rival is this resource's predecessor.
        let action = if seen.rival.is_some() { "UpdateAlias" } else { "CreateAlias" };
        let request =
            KMS.request(action, json!({ "AliasName": wanted, "TargetKeyId": key.key_id }));
        plan.change("/alias", &dropped, &wanted, request);
    }
    plan.then();
    if let Some(alias) = dropped {
        delete_alias(plan, &alias);
    }
}

pub(super) fn remove(plan: &mut Plan, props: &Props, seen: &Seen) {
    let Some(key) = &seen.key else { return };
    for user in &seen.users {
        if user.is_leaving {
            plan.wait(&format!("the cluster {}", user.name), "deleting");
        } else {
            let message = format!("the cluster {} has begun to use {}", user.name, key.arn);
            plan.fail(Error::new(Code::Rejected, message).hint("delete that first"));
        }
    }
    plan.then();
    // An alias outlives its key's deletion, and would keep a later key from having it.
    for alias in &seen.aliases {
        delete_alias(plan, alias);
    }
    plan.then();
    if !key.is_to_be_destroyed() {
        let days = props.deletion_window_days.unwrap_or(LONGEST_WINDOW_DAYS);
        plan.remove(
            "",
            "key",
            key.request("ScheduleKeyDeletion", json!({ "PendingWindowInDays": days })),
        );
    }
}
