//! Keys: their states, policies, rotation and tags.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{find, list, refuse};
use crate::error::Result;
use crate::params::{Params, Tags, shown_tags};
use crate::policy::Policy;
use crate::service::Action;
use crate::world::World;
use crate::{iam, ids};

const KEY: &str = "KeyId";
const BYPASS: &str = "BypassPolicyLockoutSafetyCheck";
const CREATE: &[&str] =
    &["Description", "Policy", "Tags", "KeyUsage", "KeySpec", "CustomerMasterKeySpec", BYPASS];

pub(super) const ACTIONS: &[Action] = &[
    Action::new("CreateKey", CREATE, create),
    Action::new("DescribeKey", &[KEY], |world, params| {
        Ok(json!({ "KeyMetadata": find(world, params, KEY)?.describe() }))
    }),
    Action::new("ListKeys", &["Limit", "Marker"], |world, params| {
        let visible = world.kms.keys.iter().filter(|(_, key)| key.is_visible(world.now));
        let shown = visible.map(|(id, key)| (id, json!({ "KeyId": id, "KeyArn": key.arn })));
        list(world, params, "Keys", shown)
    }),
    Action::new("UpdateKeyDescription", &[KEY, "Description"], |world, params| {
        changeable(world, params)?.description = params.required("Description")?.into();
        Ok(json!({}))
    }),
    Action::new("EnableKey", &[KEY], |world, params| set_state(world, params, State::Enabled)),
    Action::new("DisableKey", &[KEY], |world, params| set_state(world, params, State::Disabled)),
    Action::new("ScheduleKeyDeletion", &[KEY, "PendingWindowInDays"], schedule_deletion),
    Action::new("CancelKeyDeletion", &[KEY], cancel_deletion),
    Action::new("GetKeyPolicy", &[KEY, "PolicyName"], |world, params| {
        let partition = world.settings.partition();
        let policy = find(world, params, KEY)?.policy.read_back(partition);
        Ok(json!({ "Policy": policy, "PolicyName": "default" }))
    }),
    Action::new("PutKeyPolicy", &[KEY, "PolicyName", "Policy", BYPASS], |world, params| {
        find(world, params, KEY)?.policy = key_policy(world, params, params.required("Policy")?)?;
        Ok(json!({}))
    }),
    Action::new("GetKeyRotationStatus", &[KEY], |world, params| {
        let days = find(world, params, KEY)?.rotation_days;
        Ok(json!({ "KeyRotationEnabled": days.is_some(), "RotationPeriodInDays": days }))
    }),
    Action::new("EnableKeyRotation", &[KEY, "RotationPeriodInDays"], |world, params| {
        let days = days_within(params, "RotationPeriodInDays", 90..=2560)?;
        set_rotation(world, params, days.or(Some(365)))
    }),
    Action::new("DisableKeyRotation", &[KEY], |world, params| set_rotation(world, params, None)),
    Action::new("ListResourceTags", &[KEY, "Limit", "Marker"], |world, params| {
        let tags = shown_tags(&find(world, params, KEY)?.tags, TAG_MEMBERS);
        Ok(json!({ "Tags": tags, "Truncated": false }))
    }),
    Action::new("TagResource", &[KEY, "Tags"], |world, params| {
        let key = changeable(world, params)?;
        key.tags = params.tagged(&key.tags, params.tag_list("Tags", TAG_MEMBERS)?)?;
        Ok(json!({}))
    }),
    Action::new("UntagResource", &[KEY, "TagKeys"], |world, params| {
        let removed = params.texts("TagKeys");
        changeable(world, params)?.tags.retain(|key, _| !removed.contains(&key.as_str()));
        Ok(json!({}))
    }),
];

const TAG_MEMBERS: [&str; 2] = ["TagKey", "TagValue"];
const DAY: u64 = 24 * 60 * 60 * 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Key {
    pub id: String,
    pub arn: String,
    pub state: State,
    pub policy: Policy,
    description: String,
    /// Nothing if it is not rotated.
    rotation_days: Option<i64>,
    tags: Tags,
    created_at: u64,
    visible_at: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum State {
    Enabled,
    Disabled,
    PendingDeletion { until: u64 },
}

impl Key {
    pub fn is_visible(&self, now: u64) -> bool {
        self.visible_at <= now
            && !matches!(self.state, State::PendingDeletion { until } if until <= now)
    }

    pub fn changeable(&mut self) -> Result<&mut Key> {
        if matches!(self.state, State::PendingDeletion { .. }) {
            let message = format!("{} is pending deletion.", self.arn);
            return Err(refuse("KMSInvalidStateException", message));
        }
        Ok(self)
    }

    fn describe(&self) -> Value {
        let (state, deleted_at) = match self.state {
            State::Enabled => ("Enabled", None),
            State::Disabled => ("Disabled", None),
            State::PendingDeletion { until } => ("PendingDeletion", Some(until / 1000)),
        };
        json!({
            "KeyId": self.id,
            "Arn": self.arn,
            "AWSAccountId": self.arn.split(':').nth(4),
            "CreationDate": self.created_at / 1000,
            "DeletionDate": deleted_at,
            "Description": self.description,
            "Enabled": self.state == State::Enabled,
            "KeyState": state,
            "KeyManager": "CUSTOMER",
            "KeySpec": "SYMMETRIC_DEFAULT",
            "CustomerMasterKeySpec": "SYMMETRIC_DEFAULT",
            "KeyUsage": "ENCRYPT_DECRYPT",
            "EncryptionAlgorithms": ["SYMMETRIC_DEFAULT"],
            "MultiRegion": false,
            "Origin": "AWS_KMS",
        })
    }
}

fn changeable<'a>(world: &'a mut World, params: &Params) -> Result<&'a mut Key> {
    find(world, params, KEY)?.changeable()
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let usual = json!({ "Version": "2012-10-17", "Id": "key-default-1", "Statement": [{
        "Sid": "Enable IAM User Permissions",
        "Effect": "Allow",
        "Principal": { "AWS": world.settings.iam_arn("root") },
        "Action": "kms:*",
        "Resource": "*",
    }]});
    let policy = key_policy(world, params, params.text("Policy").unwrap_or(&usual.to_string()))?;
    let tags = params.tagged(&Tags::new(), params.tag_list("Tags", TAG_MEMBERS)?)?;
    let id = ids::uuid(world.own_seed());
    let key = Key {
        arn: world.settings.arn("kms", &format!("key/{id}")),
        id: id.clone(),
        state: State::Enabled,
        policy,
        description: params.text("Description").unwrap_or_default().into(),
        rotation_days: None,
        tags,
        created_at: world.now,
        visible_at: world.visible_at(),
    };
    Ok(json!({ "KeyMetadata": world.kms.keys.entry(id).or_insert(key).describe() }))
}

fn key_policy(world: &World, params: &Params, document: &str) -> Result<Policy> {
    let malformed = |message: &str| refuse("MalformedPolicyDocumentException", message);
    let policy = Policy::of_resource(document).map_err(|cause| malformed(&cause.0))?;
    iam::check_principals(world, &policy).map_err(|_| {
        malformed("Policy contains a statement with one or more invalid principals.")
    })?;
    let settings = &world.settings;
    let admits = |principal: &str| policy.admits("AWS", principal, "kms:PutKeyPolicy");
    let through_iam = (admits(&settings.iam_arn("root")) || admits(&settings.account))
        && world.authorize("kms:PutKeyPolicy", &settings.arn("kms", "key/any")).is_ok();
    if !through_iam && !admits(&settings.caller_arn()) && params.flag(BYPASS)? != Some(true) {
        return Err(malformed(
            "The new key policy will not allow you to update the key policy in the future.",
        ));
    }
    Ok(policy)
}

fn set_state(world: &mut World, params: &Params, state: State) -> Result<Value> {
    changeable(world, params)?.state = state;
    Ok(json!({}))
}

fn set_rotation(world: &mut World, params: &Params, days: Option<i64>) -> Result<Value> {
    let key = changeable(world, params)?;
    if key.state == State::Disabled {
        return Err(refuse("DisabledException", format!("{} is disabled.", key.arn)));
    }
    key.rotation_days = days;
    Ok(json!({}))
}

fn days_within(
    params: &Params,
    name: &str,
    range: std::ops::RangeInclusive<i64>,
) -> Result<Option<i64>> {
    match params.number(name)? {
        Some(days) if !range.contains(&days) => Err(params.invalid(format!(
            "{name} must be between {} and {}.",
            range.start(),
            range.end()
        ))),
        days => Ok(days),
    }
}

/// KMS does not ask whether anything still uses the key.
fn schedule_deletion(world: &mut World, params: &Params) -> Result<Value> {
    let days = days_within(params, "PendingWindowInDays", 7..=30)?.unwrap_or(30);
    let until = world.now.saturating_add(days.unsigned_abs() * DAY);
    let key = changeable(world, params)?;
    key.state = State::PendingDeletion { until };
    Ok(json!({
        "KeyId": key.arn,
        "DeletionDate": until / 1000,
        "KeyState": "PendingDeletion",
        "PendingWindowInDays": days,
    }))
}

fn cancel_deletion(world: &mut World, params: &Params) -> Result<Value> {
    let key = find(world, params, KEY)?;
    if !matches!(key.state, State::PendingDeletion { .. }) {
        let message = format!("{} is not pending deletion.", key.arn);
        return Err(refuse("KMSInvalidStateException", message));
    }
    key.state = State::Disabled;
    Ok(json!({ "KeyId": key.arn }))
}
