//! EventBridge: the rules of the default bus, and their targets. No event is ever sent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::error::{Refusal, Result};
use crate::params::{Params, Tags, shown_tags};
use crate::service::{Action, Protocol, Service};
use crate::world::World;

const BUS: &str = "EventBusName";
const ARN: &str = "ResourceARN";
const TAG_MEMBERS: [&str; 2] = ["Key", "Value"];

pub(crate) const SERVICE: Service = Service {
    name: "events",
    protocol: Protocol::Json {
        target_prefix: "AWSEvents",
        content_type: "application/x-amz-json-1.1",
    },
    actions: &[&[
        Action::new("PutRule", &["Name", "EventPattern", "State", "Description", "Tags", BUS], put),
        Action::new("DescribeRule", &["Name", BUS], describe),
        Action::new("DeleteRule", &["Name", "Force", BUS], delete),
        Action::new("PutTargets", &["Rule", "Targets", BUS], put_targets),
        Action::new("ListTargetsByRule", &["Rule", "Limit", BUS], |world, params| {
            let targets = find(world, params)?.targets.iter();
            let shown: Value = targets.map(|(id, arn)| json!({ "Id": id, "Arn": arn })).collect();
            Ok(json!({ "Targets": (shown != json!([])).then_some(shown) }))
        }),
        Action::new("RemoveTargets", &["Rule", "Ids", "Force", BUS], |world, params| {
            let removed = params.texts("Ids");
            find(world, params)?.targets.retain(|id, _| !removed.contains(&id.as_str()));
            Ok(json!({ "FailedEntryCount": 0, "FailedEntries": [] }))
        }),
        Action::new("ListTagsForResource", &[ARN], |world, params| {
            Ok(json!({ "Tags": shown_tags(&find(world, params)?.tags, TAG_MEMBERS) }))
        }),
        Action::new("TagResource", &[ARN, "Tags"], |world, params| {
            let rule = find(world, params)?;
            rule.tags = params.tagged(&rule.tags, params.tag_list("Tags", TAG_MEMBERS)?)?;
            Ok(json!({}))
        }),
        Action::new("UntagResource", &[ARN, "TagKeys"], |world, params| {
            let removed = params.texts("TagKeys");
            find(world, params)?.tags.retain(|key, _| !removed.contains(&key.as_str()));
            Ok(json!({}))
        }),
    ]],
    authorize,
};

/// By name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rules(BTreeMap<String, Rule>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Rule {
    pattern: String,
    state: String,
    description: Option<String>,
    /// The ARN of each, by its id.
    targets: BTreeMap<String, String>,
    tags: Tags,
    visible_at: u64,
}

impl Rules {
    pub fn arns(&self, world: &World) -> impl Iterator<Item = String> {
        self.0.keys().map(|name| arn(world, name))
    }
}

fn arn(world: &World, name: &str) -> String {
    world.settings.arn("events", &format!("rule/{name}"))
}

fn name(params: &Params) -> &str {
    let in_arn = params.text(ARN).and_then(|arn| arn.rsplit('/').next());
    in_arn.or(params.text("Name")).or(params.text("Rule")).unwrap_or_default()
}

fn authorize(world: &World, action: &str, params: &Params) -> Result<()> {
    let rule = arn(world, name(params));
    if params.has("Tags") {
        world.authorize("events:TagResource", &rule)?;
    }
    world.authorize(action, &rule)
}

fn find<'a>(world: &'a mut World, params: &Params) -> Result<&'a mut Rule> {
    let name = name(params);
    world.rules.0.get_mut(name).filter(|rule| rule.visible_at <= world.now).ok_or_else(|| {
        let message = format!("Rule {name} does not exist on EventBus default.");
        Refusal::new(400, "ResourceNotFoundException", message)
    })
}

/// This overwrites a rule of the same name, but for its tags and its targets.
fn put(world: &mut World, params: &Params) -> Result<Value> {
    let (name, pattern) = (params.required("Name")?, params.required("EventPattern")?);
    let is_legal = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    if !is_legal || !(1..=64).contains(&name.len()) {
        return Err(params.invalid(format!("The name '{name}' is not valid.")));
    }
    if serde_json::from_str::<Map<_, _>>(pattern).is_err() {
        return Err(Refusal::new(
            400,
            "InvalidEventPatternException",
            "Event pattern is not valid.",
        ));
    }
    let tags = params.tagged(&Tags::new(), params.tag_list("Tags", TAG_MEMBERS)?)?;
    let new = Rule { tags, visible_at: world.visible_at(), ..Rule::default() };
    let rule = world.rules.0.entry(name.into()).or_insert(new);
    rule.pattern = pattern.into();
    rule.state = params.text("State").unwrap_or("ENABLED").into();
    rule.description = params.text("Description").map(String::from);
    Ok(json!({ "RuleArn": arn(world, name) }))
}

fn describe(world: &mut World, params: &Params) -> Result<Value> {
    let arn = arn(world, name(params));
    let rule = find(world, params)?;
    Ok(json!({
        "Name": name(params),
        "Arn": arn,
        "EventPattern": rule.pattern,
        "State": rule.state,
        "Description": rule.description,
        BUS: "default",
    }))
}

/// Deleting a rule that does not exist succeeds.
fn delete(world: &mut World, params: &Params) -> Result<Value> {
    if world.rules.0.get(name(params)).is_some_and(|rule| !rule.targets.is_empty()) {
        return Err(params.invalid("Rule can't be deleted since it has targets."));
    }
    world.rules.0.remove(name(params));
    Ok(json!({}))
}

fn put_targets(world: &mut World, params: &Params) -> Result<Value> {
    let target = |it: &Params| Ok((it.required("Id")?.to_owned(), it.required("Arn")?.to_owned()));
    let targets = params.children("Targets").iter().map(target).collect::<Result<Vec<_>>>()?;
    find(world, params)?.targets.extend(targets);
    Ok(json!({ "FailedEntryCount": 0, "FailedEntries": [] }))
}
