//! The kinds inside a cluster.
//!
//! Each says which objects it wants, and how: owned, patched, read or absent. Finding, comparing,
//! applying and releasing those is the same for all.

mod api;
mod aws_auth;
mod common;
mod compare;
mod kube_proxy;
mod lifecycle;
mod object;
mod secret;
mod service;
mod vpc_cni;
mod want;

use std::borrow::Cow;
use std::marker::PhantomData;

pub(crate) use aws_auth::AwsAuth;
pub(crate) use kube_proxy::KubeProxy;
pub(crate) use object::Object;
use schemars::{JsonSchema, Schema, SchemaGenerator};
pub(crate) use secret::Secret;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub(crate) use service::Service;
pub(crate) use vpc_cni::VpcCni;

use self::want::Want;
use crate::call::{Call, Patience, Subject};
use crate::diff::{Diff, Fields};
use crate::error::{Code, Error, Result};
use crate::kind::{Input, Kind, Reading, Untyped};
use crate::permits::{Permits, or_any};
use crate::props::Problems;
use crate::tags::Owner;

/// What a Kubernetes kind supplies. Manifests are open-ended JSON, so props stay JSON here, and
/// the two types only give the schemas.
pub(crate) trait Shape: 'static {
    const NAME: &str;
    const IMMUTABLE: &[&str] = &["/cluster/context", "/cluster/eks", "/name", "/namespace"];
    const RULES: Rules;
    type Props: JsonSchema;
    type Attributes: JsonSchema;
}

pub(crate) struct Rules {
    check: fn(&Value, &mut Problems),
    /// The objects that some props ask for. `live` are those found, for what depends on them.
    wants: fn(props: &Value, live: &[Value], owner: &Owner) -> Vec<Want>,
    /// Whether it is about one object that the props name, rather than well-known ones.
    single: bool,
    /// The API version, kind and plural of the objects of which it owns any number.
    collection: Option<[&'static str; 3]>,
    /// Adds its own attributes, given the props and its one object.
    describe: fn(props: &Value, live: &Value, attributes: &mut Value),
    /// Finds what takes a new object, or is not allowed.
    diff: fn(&Untyped, &Owner, &mut Diff),
    /// What the object still lacks before it counts as ready.
    pending: fn(props: &Value, live: &Value) -> Option<&'static str>,
}

impl Rules {
    const PLAIN: Rules = Rules {
        check: |_, _| {},
        wants: |_, _, _| Vec::new(),
        single: false,
        collection: None,
        describe: |_, _, _| {},
        diff: |_, _, _| {},
        pending: |_, _| None,
    };
}

/// Any JSON, with the schema of `T`.
#[derive(Deserialize, Serialize)]
#[serde(transparent, bound = "")]
pub(crate) struct Shaped<T>(Value, #[serde(skip)] PhantomData<T>);

impl<T: JsonSchema> JsonSchema for Shaped<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

impl<S: Shape> Kind for S {
    const NAME: &str = S::NAME;
    const FIELDS: Fields = Fields {
        immutable: S::IMMUTABLE,
        stable: &["clusterId", "uid"],
        echoed: &["name", "namespace"],
    };
    const PATIENCE: Patience = Patience { timeout_ms: 600_000, queue_length: 1 };
    const READS: &[&str] = &["kubernetes:Get"];
    const WRITES: &[&str] = &["kubernetes:Delete", "kubernetes:Patch"];
    const LISTS: &[&str] = &[];

    type Props = Shaped<S::Props>;
    type Attributes = Shaped<S::Attributes>;

    fn check(props: &Self::Props, problems: &mut Problems) {
        common::check(&props.0, problems);
        (S::RULES.check)(&props.0, problems);
    }

    fn diff(input: &Input<Self>, owner: &Owner, diff: &mut Diff) {
        compare::diff(&S::RULES, &input.json, owner, diff);
    }

    fn permits(input: &Input<Self>, _: &Subject, permits: &mut Permits) {
        if let Some(name) = input.json.props["cluster"].get("eks") {
            permits.add_reading(
                "eks:DescribeCluster",
                &format!("arn:*:eks:${{Region}}:*:cluster/{}", or_any(name)),
            );
        }
    }

    async fn read(call: &Call, input: &Input<Self>) -> Result<Reading> {
        lifecycle::read(&S::RULES, call, &input.json).await
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        lifecycle::preflight(&S::RULES, call, &input.json).await
    }

    async fn reconcile(call: &Call, input: Input<Self>) -> Result<Value> {
        lifecycle::reconcile(&S::RULES, call, input.json).await
    }

    async fn delete(call: &Call, input: &Input<Self>) -> Result<()> {
        lifecycle::delete(&S::RULES, call, &input.json).await
    }

    async fn list(call: &Call) -> Result<Vec<Value>> {
        match call.options.export {
            true => Ok(Vec::new()),
            false => Err(Error::new(
                Code::InvalidInput,
                "a Kubernetes kind cannot be listed across an account",
            )
            .hint("use kubectl")),
        }
    }

    async fn export(_: &Call, _: &Value) -> Result<Option<Value>> {
        Ok(None)
    }
}
