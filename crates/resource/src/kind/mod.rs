//! What a resource kind supplies, and the handling of input that all kinds share.

mod typed;

use std::pin::Pin;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};

pub use typed::{Input, Kind, typed};

use crate::call::{Call, RawInput, RawPredecessor, Subject, Timeouts};
use crate::diff::{Diff, Fields};
use crate::error::{Error, Result, to_json};
use crate::operation::Verb;
use crate::permissions::Permissions;
use crate::props::{self, Problems, Schema, UnknownPaths};
use crate::tags::Ownership;

pub type Running<'a, T = Value> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;

/// A kind's behaviour.
pub trait Logic {
    /// Whether props can be used as they are, which saves a read from loading the schema.
    fn fits(&self, _props: &Value) -> bool {
        false
    }
    /// The rules that the schema cannot express.
    fn check(&self, props: &Value, problems: &mut Problems) -> Result<()>;
    /// Gives the input back, so that it need not be copied.
    fn diff(
        &self,
        input: Untyped,
        owner: &Ownership,
        permissions: Option<&mut Permissions>,
    ) -> Result<(Diff, Untyped)>;
    fn run<'a>(&'a self, verb: Verb, call: &'a Call, input: Untyped) -> Running<'a>;
    /// A resource as a stack file would declare it, or null if it is not for users to manage.
    fn export<'a>(&'a self, _call: &'a Call, _attributes: &'a Value) -> Running<'a> {
        Box::pin(async { Ok(Value::Null) })
    }
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub name: &'static str,
    pub fields: Fields,
    pub timeouts: Timeouts,
    /// Whether other resources live inside it, and are lost with it.
    pub container: bool,
    pub actions: Actions,
    pub logic: &'static dyn Logic,
}

/// IAM actions: those needed to plan, and the further ones to apply and to list.
#[derive(Clone, Copy, Serialize)]
pub struct Actions {
    pub read: &'static [&'static str],
    pub write: &'static [&'static str],
    pub list: &'static [&'static str],
}

/// A kind with the means to generate its schemas, which only the build needs.
pub struct Declared {
    pub entry: Entry,
    pub props: fn() -> Value,
    attributes: fn() -> Value,
}

pub const fn declare<Props: JsonSchema, Attributes: JsonSchema>(entry: Entry) -> Declared {
    let (props, attributes) =
        (props::props_schema::<Props>, props::attributes_schema::<Attributes>);
    Declared { entry, props, attributes }
}

impl Declared {
    pub fn describe(&self) -> Value {
        let Entry { fields, timeouts, container, actions, .. } = self.entry;
        json!({
            "props": (self.props)(),
            "attributes": (self.attributes)(),
            "container": container,
            "keys": fields.keys,
            "stables": fields.stable,
            "replaceOn": fields.immutable,
            "timeoutMs": timeouts.timeout_ms,
            "actions": actions,
        })
    }
}

/// A call's input, as JSON.
#[derive(Clone, Default)]
pub struct Untyped {
    pub props: Value,
    /// The props with nothing, or a blank, for each value that is not yet known. Null if none is.
    pub filled: Value,
    pub previous_props: Value,
    pub attributes: Value,
    pub replaces: RawPredecessor,
    pub unknown: UnknownPaths,
    pub upstream: Vec<Value>,
}

impl Untyped {
    /// Whether the plan changes anything that this resource depends on.
    pub fn waits_for_others(&self) -> bool {
        !self.upstream.is_empty()
    }

    /// The resources of a kind that this one depends on and that the plan is about to change, each
    /// with its `props` and the `attributes` that are already certain.
    pub fn upstream<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.upstream.iter().filter(move |resource| resource["kind"] == kind)
    }

    /// Puts values in place of the props' aliases.
    pub fn pin(&mut self, resolved: &Map<String, Value>) {
        for (pointer, value) in resolved {
            for props in [&mut self.props, &mut self.filled] {
                props.pointer_mut(pointer).into_iter().for_each(|alias| alias.clone_from(value));
            }
        }
    }

    fn new(raw: RawInput, filled: Value, unknown: UnknownPaths) -> Self {
        let RawInput { props, previous_props, attributes, replaces, upstream, .. } = raw;
        let filled = if unknown.is_empty() { Value::Null } else { filled };
        Untyped { props, filled, previous_props, attributes, replaces, unknown, upstream }
    }
}

/// The result of `read`.
#[derive(Default, Serialize)]
pub struct Reading {
    pub state: Presence,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// Whom its ownership tags name, if it has all three.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The addresses of what would keep it from being deleted, if that was asked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<String>,
    /// Values for aliases such as `$Latest`, by JSON Pointer into the props.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub resolved: Map<String, Value>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    #[default]
    Absent,
    Owned,
    Unowned,
}

/// A kind, ready for use.
#[derive(Clone, Copy)]
pub struct Loaded {
    pub entry: &'static Entry,
    pub schema: Schema,
}

impl Loaded {
    pub fn checked(self, mut raw: RawInput) -> Result<Untyped> {
        let mut conformed = props::conform(raw.props.take(), &self.schema.parsed());
        let judged = self.entry.logic.check(&conformed.filled, &mut conformed.problems);
        let unknown = conformed.problems.finish()?;
        let raw = RawInput { props: conformed.normal, ..raw };
        judged.map(|()| Untyped::new(raw, conformed.filled, unknown))
    }

    /// For reading and deleting, which must work on props that today's rules would refuse.
    fn unchecked(self, mut raw: RawInput) -> Untyped {
        if !ekstep_protocol::has_unknown(&raw.props) && self.entry.logic.fits(&raw.props) {
            return Untyped::new(raw, Value::Null, UnknownPaths::default());
        }
        let conformed = props::conform(raw.props.take(), &self.schema.parsed());
        let raw = RawInput { props: conformed.normal, ..raw };
        Untyped::new(raw, conformed.filled, conformed.problems.into_unknown_paths())
    }

    pub fn diff(self, subject: &Subject, mut raw: RawInput) -> Result<Value> {
        let Entry { logic, fields, actions, .. } = self.entry;
        let options = std::mem::take(&mut raw.options);
        let input = self.checked(raw)?;
        let mut permissions = options.permissions.then(|| Permissions::new(actions.read));
        let (mut diff, input) =
            logic.diff(input, &Ownership::new(subject, &options), permissions.as_mut())?;
        diff.is_hopeful = options.hopeful;
        let mut verdict = diff.finish(fields, &input.props, input.attributes)?;
        permissions.into_iter().for_each(|permissions| verdict["permits"] = to_json(&permissions));
        Ok(verdict)
    }

    pub async fn run(self, verb: Verb, call: &Call, raw: RawInput) -> Result<Value> {
        let logic = self.entry.logic;
        let input = match verb {
            Verb::List => Untyped::default(),
            Verb::Read | Verb::Delete => self.unchecked(raw),
            Verb::Preflight | Verb::Reconcile => self.checked(raw)?,
        };
        if verb == Verb::Reconcile && !input.unknown.is_empty() {
            return Err(Error::input("reconcile needs every prop to be known"));
        }
        let mut result = logic.run(verb, call, input).await?;
        match verb {
            Verb::List if call.options.export => {
                let mut resources = Vec::new();
                for attributes in
                    crate::json::items(&result).filter(|it| it["status"] != "DELETING")
                {
                    resources.push(logic.export(call, attributes).await?);
                }
                resources.retain(|resource| !resource.is_null());
                result = resources.into();
            }
            Verb::Read if call.options.export && result["state"] != "absent" => {
                result["export"] = logic.export(call, &result["attributes"]).await?;
            }
            _ => {}
        }
        Ok(result)
    }
}
