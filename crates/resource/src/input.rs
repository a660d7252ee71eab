//! A call's input, as JSON and as a kind's own types.

use std::rc::Rc;

use ekstep_protocol::{self as protocol, Options, Upstream};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::call::Subject;
use crate::error::{Error, Result};
use crate::facts::Footprint;
use crate::place::Place;
use crate::props::UnknownPaths;
use crate::resource::Resource;
use crate::tags::Ownership;

/// A call's input as JSON, for what is the same in every kind and for open-ended documents.
#[derive(Clone, Default)]
pub struct Untyped {
    /// Whom the call is about.
    pub subject: Rc<Subject>,
    /// The host's options.
    pub options: Rc<Options>,
    /// The props in their normal spelling, unknown values included.
    pub props: Value,
    /// The props with nothing, or a blank, for each value that is malformed or not yet known. Null
    /// if `props` can be used as they are.
    pub filled: Value,
    /// The props last applied, or null.
    pub previous_props: Value,
    /// The attributes last seen, or null.
    pub attributes: Value,
    /// The resource that this one succeeds.
    pub replaces: protocol::Predecessor,
    /// Where the props are not yet known.
    pub unknown: UnknownPaths,
    /// The changing resources that this one depends on.
    pub upstream: Vec<Upstream>,
    /// The props of its cluster if the engine manages that, or null.
    pub cluster_props: Value,
    /// Where the resource is, once the lifecycle has worked that out.
    pub place: Option<Place>,
}

impl Untyped {
    /// Takes the input apart. The props are yet to be checked.
    pub(crate) fn new(subject: Subject, input: protocol::Input) -> Self {
        Untyped {
            subject: Rc::new(subject),
            options: Rc::new(input.options),
            props: input.props,
            previous_props: input.previous_props.unwrap_or_default(),
            attributes: input.attributes.unwrap_or_default(),
            replaces: input.replaces.unwrap_or_default(),
            upstream: input.upstream,
            cluster_props: input.cluster_props.unwrap_or_default(),
            ..Untyped::default()
        }
    }

    /// The rules of the subject's ownership tags.
    pub fn owner(&self) -> Ownership<'_> {
        Ownership::new(&self.subject, &self.options)
    }

    /// Whether the plan changes anything that this resource depends on.
    pub fn waits_for_others(&self) -> bool {
        !self.upstream.is_empty()
    }

    /// The resources of a kind that this one depends on and that the plan is about to change.
    pub fn upstream<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Upstream> {
        self.upstream.iter().filter(move |resource| resource.kind == kind)
    }
}

/// A call's input, in a kind's own types.
pub struct Input<R: Resource> {
    /// What is wanted. Where a value is not yet known this holds nothing or a blank, and
    /// `json.unknown` says so.
    pub props: R::Props,
    /// The props last applied.
    pub previous_props: Option<R::Props>,
    /// The attributes last seen. For `diff` they are those just read, or none for a new resource.
    pub attributes: Option<R::Attributes>,
    /// The resource that this one succeeds.
    pub replaces: Option<Predecessor<R>>,
    /// The same input as JSON, with the subject and the options.
    pub json: Untyped,
}

/// The resource that a replacement takes over from.
pub struct Predecessor<R: Resource> {
    /// The props last applied to it.
    pub props: Option<R::Props>,
    /// Its attributes.
    pub attributes: R::Attributes,
}

impl<R: Resource> Input<R> {
    /// Gives JSON its types.
    pub fn new(json: Untyped) -> Result<Self> {
        let replaces = match &json.replaces.attributes {
            Some(attributes) => Some(Predecessor {
                props: json.replaces.props.as_ref().and_then(parse_previous),
                attributes: parse(attributes)?,
            }),
            None => None,
        };
        Ok(Input {
            props: parse(if json.filled.is_null() { &json.props } else { &json.filled })?,
            previous_props: parse_previous(&json.previous_props),
            attributes: parse(&json.attributes)?,
            replaces,
            json,
        })
    }

    /// The rules of the subject's ownership tags.
    pub fn owner(&self) -> Ownership<'_> {
        self.json.owner()
    }

    /// The props that the existing resource was made from, and that a `delete` of it would get.
    pub fn applied(&self) -> &R::Props {
        self.previous_props.as_ref().unwrap_or(&self.props)
    }

    /// The footprint of an existing resource that is one object at its place.
    pub fn footprint(&self) -> Footprint {
        Footprint::at(&R::META, self.json.place.as_ref())
    }
}

pub(crate) fn parse<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(value).map_err(Error::input)
}

/// Previous props only tell a removed prop from one that was never declared. Without them a setting
/// is left as it is, so those that no longer parse are safely taken as none.
fn parse_previous<T: DeserializeOwned>(props: &Value) -> Option<T> {
    if props.is_null() { None } else { T::deserialize(props).ok() }
}
