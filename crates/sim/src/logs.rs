//! CloudWatch Logs: log groups, without any events in them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Refusal, Result};
use crate::kms;
use crate::params::{Params, Tags};
use crate::service::{Action, Protocol, Service, page};
use crate::world::World;

const NAME: &str = "logGroupName";
const ARN: &str = "resourceArn";

pub(crate) const SERVICE: Service = Service {
    name: "logs",
    protocol: Protocol::Json {
        target_prefix: "Logs_20140328",
        content_type: "application/x-amz-json-1.1",
    },
    actions: &[&[
        Action::new("CreateLogGroup", &[NAME, "kmsKeyId", "tags", "logGroupClass"], create),
        Action::new("DescribeLogGroups", &["logGroupNamePrefix", "limit", "nextToken"], describe),
        Action::new("DeleteLogGroup", &[NAME], |world, params| {
            find(world, params)?;
            world.log_groups.0.remove(name(params));
            Ok(json!({}))
        }),
        Action::new("PutRetentionPolicy", &[NAME, "retentionInDays"], retain),
        Action::new("DeleteRetentionPolicy", &[NAME], |world, params| {
            find(world, params)?.retention_days = None;
            Ok(json!({}))
        }),
        Action::new("AssociateKmsKey", &[NAME, "kmsKeyId"], |world, params| {
            find(world, params)?.key =
                Some(usable_key(world, params, params.required("kmsKeyId")?)?);
            Ok(json!({}))
        }),
        Action::new("DisassociateKmsKey", &[NAME], |world, params| {
            find(world, params)?.key = None;
            Ok(json!({}))
        }),
        Action::new("ListTagsForResource", &[ARN], |world, params| {
            let tags = &find(world, params)?.tags;
            Ok(json!({ "tags": (!tags.is_empty()).then_some(tags) }))
        }),
        Action::new("TagResource", &[ARN, "tags"], |world, params| {
            let group = find(world, params)?;
            group.tags = params.tagged(&group.tags, params.mapping("tags"))?;
            Ok(json!({}))
        }),
        Action::new("UntagResource", &[ARN, "tagKeys"], |world, params| {
            let removed = params.texts("tagKeys");
            find(world, params)?.tags.retain(|key, _| !removed.contains(&key.as_str()));
            Ok(json!({}))
        }),
    ]],
    authorize,
};

const RETENTION_DAYS: [i64; 22] = [
    1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922,
    3288, 3653,
];

/// By name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LogGroups(BTreeMap<String, LogGroup>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct LogGroup {
    retention_days: Option<i64>,
    key: Option<String>,
    tags: Tags,
    created_at: u64,
    visible_at: u64,
}

impl LogGroups {
    /// A service that writes to a group makes it if it is missing, with no tags and no retention.
    pub fn write_to(&mut self, name: String, now: u64) {
        self.0.entry(name).or_insert(LogGroup { created_at: now, ..LogGroup::default() });
    }

    pub fn arns(&self, world: &World) -> impl Iterator<Item = String> {
        self.0.keys().map(|name| arn(world, name))
    }
}

fn arn(world: &World, name: &str) -> String {
    world.settings.arn("logs", &format!("log-group:{name}"))
}

/// The tag actions take an ARN, and the others a name.
fn name(params: &Params) -> &str {
    let in_arn = params.text(ARN).and_then(|arn| Some(arn.split_once(":log-group:")?.1));
    in_arn.or(params.text(NAME)).unwrap_or_default()
}

fn authorize(world: &World, action: &str, params: &Params) -> Result<()> {
    let group = arn(world, name(params));
    if params.has("tags") {
        world.authorize("logs:TagResource", &group)?;
    }
    match action {
        "logs:DescribeLogGroups" => world.authorize(action, "*"),
        _ if params.has(ARN) => world.authorize(action, &group),
        // The other actions are about the group with all its streams.
        _ => world.authorize(action, &format!("{group}:log-stream:")),
    }
}

fn find<'a>(world: &'a mut World, params: &Params) -> Result<&'a mut LogGroup> {
    let group = world.log_groups.0.get_mut(name(params)).filter(|it| it.visible_at <= world.now);
    group.ok_or_else(|| {
        Refusal::new(400, "ResourceNotFoundException", "The specified log group does not exist.")
    })
}

fn usable_key(world: &World, params: &Params, key: &str) -> Result<String> {
    let service = format!("logs.{}.amazonaws.com", world.settings.region);
    let is_allowed = key.starts_with("arn:") && kms::admits_service(world, key, &service);
    kms::usable_key(world, key).ok().filter(|_| is_allowed).ok_or_else(|| {
        let message = format!(
            "The specified KMS key does not exist or is not allowed to be used with Arn '{}'",
            arn(world, name(params))
        );
        Refusal::new(400, "AccessDeniedException", message)
    })
}

fn create(world: &mut World, params: &Params) -> Result<Value> {
    let name = params.required(NAME)?;
    let is_legal = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/#".contains(c));
    if !is_legal || !(1..=512).contains(&name.len()) {
        return Err(Refusal::invalid(format!("The name '{name}' is not valid.")));
    }
    let group = LogGroup {
        retention_days: None,
        key: params.text("kmsKeyId").map(|key| usable_key(world, params, key)).transpose()?,
        tags: params.tagged(&Tags::new(), params.mapping("tags"))?,
        created_at: world.now,
        visible_at: world.visible_at(),
    };
    if world.log_groups.0.contains_key(name) {
        let message = "The specified log group already exists";
        return Err(Refusal::new(400, "ResourceAlreadyExistsException", message));
    }
    world.log_groups.0.insert(name.into(), group);
    Ok(json!({}))
}

fn describe(world: &mut World, params: &Params) -> Result<Value> {
    let prefix = params.text("logGroupNamePrefix").unwrap_or_default();
    let all = world.log_groups.0.iter();
    let wanted =
        all.filter(|(name, group)| name.starts_with(prefix) && group.visible_at <= world.now);
    let shown = wanted.map(|(name, group)| {
        let described = json!({
            NAME: name,
            "logGroupArn": arn(world, name),
            "arn": format!("{}:*", arn(world, name)),
            "creationTime": group.created_at,
            "retentionInDays": group.retention_days,
            "kmsKeyId": group.key,
            "logGroupClass": "STANDARD",
            "storedBytes": 0,
        });
        (name, described)
    });
    let (groups, next) = page(world, params.text("nextToken"), shown);
    Ok(json!({ "logGroups": groups, "nextToken": next }))
}

fn retain(world: &mut World, params: &Params) -> Result<Value> {
    let days = params.number("retentionInDays")?.filter(|days| RETENTION_DAYS.contains(days));
    let days = days.ok_or_else(|| {
        Refusal::invalid(format!("Invalid retention value. Valid values are: {RETENTION_DAYS:?}"))
    })?;
    find(world, params)?.retention_days = Some(days);
    Ok(json!({}))
}
