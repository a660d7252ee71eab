//! The services whose requests name their action: all but EKS.

use serde_json::{Value, json};

use crate::eks::Eks;
use crate::error::{Refusal, Result};
use crate::message::{Request, Response};
use crate::params::Params;
use crate::query::{self, Dialect};
use crate::world::World;
use crate::{autoscaling, ec2, events, iam, kms, logs, sqs, ssm, sts};

pub(crate) const SERVICES: [&Service; 9] = [
    &autoscaling::SERVICE,
    &ec2::SERVICE,
    &events::SERVICE,
    &iam::SERVICE,
    &kms::SERVICE,
    &logs::SERVICE,
    &sqs::SERVICE,
    &ssm::SERVICE,
    &sts::SERVICE,
];

pub(crate) struct Service {
    /// The name that requests are signed with, and that its IAM actions start with.
    pub name: &'static str,
    pub protocol: Protocol,
    pub actions: &'static [&'static [Action]],
    /// Fails unless the caller's policy allows this call of this IAM action.
    pub authorize: fn(&World, &str, &Params) -> Result<()>,
}

pub(crate) enum Protocol {
    /// A form comes in, and XML goes out.
    Query {
        dialect: Dialect,
        version: &'static str,
        namespace: &'static str,
    },
    Json {
        target_prefix: &'static str,
        content_type: &'static str,
    },
}

/// Carries out an action. It must make every check before it changes anything. Members of the
/// result that are null are left out of the response.
enum Run {
    OnTheWorld(fn(&mut World, &Params) -> Result<Value>),
    /// It only reads, and shows something that EKS has made.
    AboutEks(fn(&World, &Eks, &Params) -> Result<Value>),
}

pub(crate) struct Action {
    name: &'static str,
    /// Any other parameter is refused, so that no client relies on one that has no effect here.
    parameters: &'static [&'static str],
    run: Run,
}

impl Action {
    pub const fn new(
        name: &'static str,
        parameters: &'static [&'static str],
        run: fn(&mut World, &Params) -> Result<Value>,
    ) -> Action {
        Action { name, parameters, run: Run::OnTheWorld(run) }
    }

    pub const fn about_eks(
        name: &'static str,
        parameters: &'static [&'static str],
        run: fn(&World, &Eks, &Params) -> Result<Value>,
    ) -> Action {
        Action { name, parameters, run: Run::AboutEks(run) }
    }
}

impl Service {
    pub fn named(name: &str) -> Option<&'static Service> {
        SERVICES.into_iter().find(|service| service.name == name)
    }

    pub fn handle(&self, world: &mut World, eks: &Eks, request: &Request, id: &str) -> Response {
        let result = self.read(request).and_then(|(action, params)| {
            (self.authorize)(world, &format!("{}:{}", self.name, action.name), &params)?;
            let result = match action.run {
                Run::OnTheWorld(run) => run(world, &params),
                Run::AboutEks(run) => run(world, eks, &params),
            };
            Ok((action.name, without_nulls(result?)))
        });
        match self.protocol {
            Protocol::Query { dialect, namespace, .. } => dialect.respond(namespace, result, id),
            Protocol::Json { content_type, .. } => {
                let (status, body) = match result {
                    Ok((_, body)) => (200, body),
                    // Unlike REST-JSON, this protocol has the code in the body.
                    Err(Refusal { status, code, message }) => {
                        (status, json!({ "__type": code, "message": message }))
                    }
                };
                let mut response = Response::new(status, content_type, id, body.to_string());
                response.headers.extend(sqs::query_error(&body));
                response
            }
        }
    }

    /// Whether the request is for an action that may change something.
    pub fn is_write(&self, request: &Request) -> bool {
        let only_reads =
            |name: &str| ["Describe", "Get", "List"].iter().any(|it| name.starts_with(it));
        self.action(request).is_some_and(|action| !only_reads(action))
    }

    /// The name of the action that a request is for, if the simulator has it.
    pub fn action(&self, request: &Request) -> Option<&'static str> {
        self.read(request).ok().map(|(action, _)| action.name)
    }

    fn read(&self, request: &Request) -> Result<(&'static Action, Params)> {
        let (name, params, unknown_action) = match self.protocol {
            Protocol::Query { version, .. } => {
                let (name, params) = query::read(request, version)?;
                (name, params, "InvalidAction")
            }
            Protocol::Json { target_prefix, content_type } => {
                let (name, params) = read_json(request, target_prefix, content_type)?;
                (name, params, "UnknownOperationException")
            }
        };
        let action = self.actions.iter().copied().flatten().find(|action| action.name == name);
        let action = action.ok_or_else(|| {
            let message = format!("The simulator has no action {}:{name}.", self.name);
            Refusal::new(400, unknown_action, message)
        })?;
        params.require_only(action.parameters)?;
        Ok((action, params))
    }
}

fn read_json(request: &Request, prefix: &str, content_type: &str) -> Result<(String, Params)> {
    let is_plain = (request.method.as_str(), request.path.as_str()) == ("POST", "/")
        && request.header("content-type") == Some(content_type);
    let target = request.header("x-amz-target").filter(|_| is_plain);
    let Some(name) = target.and_then(|it| it.strip_prefix(prefix)?.strip_prefix('.')) else {
        let message = format!("Post {content_type} to /, with a target of {prefix}.");
        return Err(Refusal::new(400, "UnknownOperationException", message));
    };
    let body = serde_json::from_slice(&request.body)
        .map_err(|error| Refusal::new(400, "SerializationException", error.to_string()))?;
    Ok((name.into(), Params::of_json(body)))
}

/// Drops null members at every depth, which lets a description be one `json!` literal.
pub(crate) fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(members) => {
            let present = members.into_iter().filter(|(_, value)| !value.is_null());
            present.map(|(name, value)| (name, without_nulls(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        scalar => scalar,
    }
}

/// One page of a list, which starts after the key `marker`, and the marker for the next page.
pub(crate) fn page<'a>(
    world: &World,
    marker: Option<&str>,
    items: impl Iterator<Item = (&'a String, Value)>,
) -> (Vec<Value>, Option<&'a String>) {
    let mut rest = items.skip_while(|(key, _)| marker.is_some_and(|marker| key.as_str() <= marker));
    let size = world.settings.page_size.max(1);
    let (keys, shown): (Vec<_>, Vec<_>) = rest.by_ref().take(size).unzip();
    (shown, rest.next().and(keys.last().copied()))
}
