//! SQS: standard queues, without any messages in them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Refusal, Result};
use crate::params::{Params, Tags};
use crate::policy::Policy;
use crate::service::{Action, Protocol, Service, page};
use crate::world::World;

const URL: &str = "QueueUrl";

pub(crate) const SERVICE: Service = Service {
    name: "sqs",
    protocol: Protocol::Json {
        target_prefix: "AmazonSQS",
        content_type: "application/x-amz-json-1.0",
    },
    actions: &[&[
        Action::new("CreateQueue", &["QueueName", "Attributes", "tags"], create),
        Action::new("GetQueueUrl", &["QueueName"], |world, params| {
            find(world, params)?;
            Ok(json!({ URL: url(world, name(params)) }))
        }),
        Action::new("ListQueues", &["MaxResults", "NextToken"], list),
        Action::new("GetQueueAttributes", &[URL, "AttributeNames"], get_attributes),
        Action::new("SetQueueAttributes", &[URL, "Attributes"], |world, params| {
            let given = attributes(world, params)?;
            find(world, params)?.attributes.extend(given);
            Ok(json!({}))
        }),
        Action::new("DeleteQueue", &[URL], |world, params| {
            find(world, params)?;
            world.queues.by_name.remove(name(params));
            world.queues.deleted_at.insert(name(params).into(), world.now);
            Ok(json!({}))
        }),
        Action::new("ListQueueTags", &[URL], |world, params| {
            let tags = &find(world, params)?.tags;
            Ok(json!({ "Tags": (!tags.is_empty()).then_some(tags) }))
        }),
        Action::new("TagQueue", &[URL, "Tags"], |world, params| {
            let queue = find(world, params)?;
            queue.tags = params.tagged(&queue.tags, params.mapping("Tags"))?;
            Ok(json!({}))
        }),
        Action::new("UntagQueue", &[URL, "TagKeys"], |world, params| {
            let removed = params.texts("TagKeys");
            find(world, params)?.tags.retain(|key, _| !removed.contains(&key.as_str()));
            Ok(json!({}))
        }),
    ]],
    authorize,
};

/// The attributes that can be set, with their defaults.
const DEFAULTS: [(&str, &str); 7] = [
    ("DelaySeconds", "0"),
    ("MaximumMessageSize", "262144"),
    ("MessageRetentionPeriod", "345600"),
    ("Policy", ""),
    ("ReceiveMessageWaitTimeSeconds", "0"),
    ("SqsManagedSseEnabled", "true"),
    ("VisibilityTimeout", "30"),
];
const NO_QUEUE: &str = "com.amazonaws.sqs#QueueDoesNotExist";
const DELETED_RECENTLY: &str = "com.amazonaws.sqs#QueueDeletedRecently";
/// How long the name of a deleted queue cannot be used.
const NAME_HELD: u64 = 60_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Queues {
    by_name: BTreeMap<String, Queue>,
    deleted_at: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Queue {
    attributes: BTreeMap<String, String>,
    tags: Tags,
    visible_at: u64,
}

impl Queues {
    pub fn arns(&self, world: &World) -> impl Iterator<Item = String> {
        self.by_name.keys().map(|name| world.settings.arn("sqs", name))
    }
}

/// SQS once spoke the Query protocol, and still gives that protocol's error codes in a header.
pub(crate) fn query_error(body: &Value) -> Option<(String, String)> {
    let code = match body["__type"].as_str()? {
        NO_QUEUE => "NonExistentQueue",
        DELETED_RECENTLY => "QueueDeletedRecently",
        _ => return None,
    };
    Some(("x-amzn-query-error".into(), format!("AWS.SimpleQueueService.{code};Sender")))
}

/// `.invalid` never resolves, so no client can reach a real host by following this.
fn url(world: &World, name: &str) -> String {
    format!("https://sqs.{}.invalid/{}/{name}", world.settings.region, world.settings.account)
}

fn name(params: &Params) -> &str {
    let in_url = params.text(URL).and_then(|url| url.rsplit('/').next());
    in_url.or(params.text("QueueName")).unwrap_or_default()
}

fn authorize(world: &World, action: &str, params: &Params) -> Result<()> {
    let queue = world.settings.arn("sqs", name(params));
    if params.has("tags") {
        world.authorize("sqs:TagQueue", &queue)?;
    }
    world.authorize(action, &queue)
}

fn find<'a>(world: &'a mut World, params: &Params) -> Result<&'a mut Queue> {
    let queue = world.queues.by_name.get_mut(name(params)).filter(|it| it.visible_at <= world.now);
    queue.ok_or_else(|| Refusal::new(400, NO_QUEUE, "The specified queue does not exist."))
}

fn attributes(world: &World, params: &Params) -> Result<BTreeMap<String, String>> {
    let mut given = params.mapping("Attributes");
    if let Some(name) = given.keys().find(|name| DEFAULTS.iter().all(|(known, _)| known != name)) {
        return Err(Refusal::new(
            400,
            "InvalidAttributeName",
            format!("Unknown Attribute {name}."),
        ));
    }
    if let Some(document) = given.get_mut("Policy").filter(|document| !document.is_empty()) {
        let policy = Policy::of_resource(document).map_err(|_| {
            Refusal::new(400, "InvalidAttributeValue", "Invalid value for the parameter Policy.")
        })?;
        *document = policy.read_back(world.settings.partition());
    }
    Ok(given)
}

/// Creating a queue again with the same attributes succeeds, and changes nothing.
fn create(world: &mut World, params: &Params) -> Result<Value> {
    let name = params.required("QueueName")?;
    let is_legal = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if !is_legal || !(1..=80).contains(&name.len()) {
        return Err(params.invalid(format!("The name '{name}' is not valid.")));
    }
    if world.queues.deleted_at.get(name).is_some_and(|at| world.now < at + NAME_HELD) {
        let message = "You must wait 60 seconds after deleting a queue before you can create \
                       another with the same name.";
        return Err(Refusal::new(400, DELETED_RECENTLY, message));
    }
    let given = attributes(world, params)?;
    let defaults = DEFAULTS.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let new = Queue {
        attributes: defaults.into_iter().chain(given.clone()).collect(),
        tags: params.tagged(&Tags::new(), params.mapping("tags"))?,
        visible_at: world.visible_at(),
    };
    let queue = world.queues.by_name.entry(name.into()).or_insert(new);
    if given.iter().any(|(name, value)| queue.attributes.get(name) != Some(value)) {
        let message = "A queue already exists with the same name and different attributes.";
        return Err(Refusal::new(400, "com.amazonaws.sqs#QueueNameExists", message));
    }
    Ok(json!({ URL: url(world, name) }))
}

fn list(world: &mut World, params: &Params) -> Result<Value> {
    let visible = world.queues.by_name.iter().filter(|(_, queue)| queue.visible_at <= world.now);
    let shown = visible.map(|(name, _)| (name, url(world, name).into()));
    let (urls, next) = page(world, params.text("NextToken"), shown);
    Ok(json!({ "QueueUrls": (!urls.is_empty()).then_some(urls), "NextToken": next }))
}

fn get_attributes(world: &mut World, params: &Params) -> Result<Value> {
    let mut all = find(world, params)?.attributes.clone();
    all.insert("QueueArn".into(), world.settings.arn("sqs", name(params)));
    let wanted = params.texts("AttributeNames");
    all.retain(|name, value| {
        !value.is_empty() && (wanted.contains(&"All") || wanted.contains(&name.as_str()))
    });
    Ok(json!({ "Attributes": all }))
}
