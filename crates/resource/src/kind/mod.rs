//! What a resource kind supplies, and the handling of input that all kinds share.

mod typed;

use std::marker::PhantomData;
use std::pin::Pin;

use ekstep_protocol as protocol;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

pub use typed::{Input, Kind, typed};

use crate::call::{Call, Timeouts};
use crate::diff::{Diff, Fields};
use crate::error::{Error, Result};
pub use crate::input::Untyped;
use crate::lifecycle::{
    self,
    erased::{self, KindOf},
};
use crate::operation::Verb;
use crate::permissions::Permissions;
use crate::props::{self, Conformed, Problems, Schema};
use crate::resource::{Nesting, Resource};
use crate::tags::Ownership;

pub type Running<'a, T = Value> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;

/// A kind's behaviour.
pub trait Logic {
    /// Whether it is a [`Resource`].
    fn gives_facts(&self) -> bool {
        false
    }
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
#[derive(Clone, Copy)]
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

/// Declares a kind, for its family's list.
pub const fn resource<R: Resource>() -> Declared {
    declare::<R::Props, R::Attributes>(Entry {
        name: R::META.name,
        fields: R::META.fields,
        timeouts: R::META.timeouts,
        container: matches!(R::META.nesting, Nesting::Cluster),
        actions: R::META.actions,
        logic: &KindOf::<R>(PhantomData),
    })
}

impl<R: Resource> Logic for KindOf<R> {
    fn gives_facts(&self) -> bool {
        true
    }

    fn fits(&self, props: &Value) -> bool {
        erased::Kind::fits(self, props)
    }

    fn check(&self, props: &Value, problems: &mut Problems) -> Result<()> {
        erased::Kind::check(self, props, problems)
    }

    fn diff(
        &self,
        input: Untyped,
        _: &Ownership,
        permissions: Option<&mut Permissions>,
    ) -> Result<(Diff, Untyped)> {
        lifecycle::diff(self, input, permissions)
    }

    fn run<'a>(&'a self, _: Verb, call: &'a Call, input: Untyped) -> Running<'a> {
        Box::pin(lifecycle::run(self, call, input))
    }
}

impl Declared {
    /// What the manifest says about it.
    pub fn describe(&self) -> protocol::Kind {
        let Entry { fields, timeouts, container, actions, .. } = self.entry;
        let owned = |texts: &[&str]| texts.iter().map(ToString::to_string).collect();
        protocol::Kind {
            props: (self.props)(),
            attributes: (self.attributes)(),
            keys: owned(fields.keys),
            container,
            stables: owned(fields.stable),
            replace_on: owned(fields.immutable),
            timeout_ms: timeouts.timeout_ms,
            actions: protocol::Actions {
                read: owned(actions.read),
                write: owned(actions.write),
                list: owned(actions.list),
            },
        }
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
    pub fn checked(self, mut input: Untyped) -> Result<Untyped> {
        let Conformed { normal, filled, mut problems } =
            props::conform(input.props.take(), &self.schema.parsed());
        let judged = self.entry.logic.check(&filled, &mut problems);
        let unknown = problems.finish()?;
        judged?;
        let filled = if unknown.is_empty() { Value::Null } else { filled };
        Ok(Untyped { props: normal, filled, unknown, ..input })
    }

    /// For reading and deleting, which must work on props that today's rules would refuse.
    fn unchecked(self, mut input: Untyped) -> Untyped {
        if !protocol::has_unknown(&input.props) && self.entry.logic.fits(&input.props) {
            return input;
        }
        let Conformed { normal, filled, problems } =
            props::conform(input.props.take(), &self.schema.parsed());
        Untyped { props: normal, filled, unknown: problems.into_unknown_paths(), ..input }
    }

    pub fn diff(self, input: Untyped) -> Result<protocol::Diff> {
        let Entry { logic, fields, actions, .. } = self.entry;
        let input = self.checked(input)?;
        let (subject, options) = (input.subject.clone(), input.options.clone());
        let mut permissions = options.permissions.then(|| Permissions::new(actions.read));
        let (diff, input) =
            logic.diff(input, &Ownership::new(&subject, &options), permissions.as_mut())?;
        let permissions = permissions.map(Permissions::into_list);
        Ok(protocol::Diff { permissions, ..diff.finish(fields, input)? })
    }

    pub async fn run(self, call: &Call, input: Untyped) -> Result<Value> {
        let (logic, verb) = (self.entry.logic, call.verb);
        let input = match verb {
            Verb::List => {
                let Untyped { subject, options, .. } = input;
                self.unchecked(Untyped { subject, options, ..Untyped::default() })
            }
            Verb::Read | Verb::Delete => self.unchecked(input),
            Verb::Preflight | Verb::Reconcile => self.checked(input)?,
        };
        if verb == Verb::Reconcile && !input.unknown.is_empty() {
            return Err(Error::input("reconcile needs every prop to be known"));
        }
        let mut result = logic.run(verb, call, input).await?;
        match verb {
            _ if logic.gives_facts() => {}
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
