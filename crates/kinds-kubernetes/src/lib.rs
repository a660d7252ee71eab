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

use ekstep_resource::call::{Call, Timeouts};
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::{Code, Error, Result, to_json};
use ekstep_resource::kind::{Actions, Declared, Entry, Logic, Running, Untyped, declare};
use ekstep_resource::operation::Verb;
use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::props::Problems;
use ekstep_resource::tags::Ownership;
use schemars::JsonSchema;
use serde_json::Value;

use self::want::Want;

/// The kinds of this family.
pub const KINDS: &[Declared] = &[
    shaped::<aws_auth::AwsAuth>(),
    shaped::<kube_proxy::KubeProxy>(),
    shaped::<object::Object>(),
    shaped::<secret::Secret>(),
    shaped::<service::Service>(),
    shaped::<vpc_cni::VpcCni>(),
];

/// What a Kubernetes kind supplies. Manifests are open-ended JSON, so props stay JSON here, and
/// the two types only give the schemas.
pub(crate) trait Shape: 'static {
    const NAME: &str;
    const IMMUTABLE: &[&str] = &["/cluster/context", "/cluster/eks", "/name", "/namespace"];
    const KEYS: &[&str] =
        if Self::RULES.single { &["cluster", "namespace", "name"] } else { &["cluster"] };
    const RULES: Rules;
    type Props: JsonSchema;
    type Attributes: JsonSchema;
}

pub(crate) struct Rules {
    check: fn(&Value, &mut Problems),
    /// The objects that some props ask for. `live` are those found, for what depends on them.
    wants: fn(props: &Value, live: &[Value], owner: &Ownership) -> Vec<Want>,
    /// Whether it is about one object that the props name, rather than well-known ones.
    single: bool,
    /// The API version, kind and plural of the objects of which it owns any number.
    collection: Option<[&'static str; 3]>,
    /// Adds its own attributes, given the props and its one object.
    describe: fn(props: &Value, live: &Value, attributes: &mut Value),
    /// Finds what takes a new object, or is not allowed.
    diff: fn(&Untyped, &Ownership, &mut Diff),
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

pub(crate) const fn shaped<S: Shape>() -> Declared {
    declare::<S::Props, S::Attributes>(Entry {
        name: S::NAME,
        fields: Fields {
            keys: S::KEYS,
            immutable: S::IMMUTABLE,
            stable: &["clusterId", "uid"],
            echoed: &["name", "namespace"],
        },
        timeouts: Timeouts { timeout_ms: 600_000, queue_length: 1 },
        container: false,
        actions: Actions {
            read: &["kubernetes:Get"],
            write: &["kubernetes:Delete", "kubernetes:Patch"],
            list: &[],
        },
        logic: &S::RULES,
    })
}

impl Logic for Rules {
    fn fits(&self, _: &Value) -> bool {
        true
    }

    fn check(&self, props: &Value, problems: &mut Problems) -> Result<()> {
        common::check(props, problems);
        (self.check)(props, problems);
        Ok(())
    }

    fn diff(
        &self,
        input: Untyped,
        owner: &Ownership,
        permissions: Option<&mut Permissions>,
    ) -> Result<(Diff, Untyped)> {
        if let Some((permissions, name)) = permissions.zip(input.props["cluster"].get("eks")) {
            let cluster = format!("arn:*:eks:${{Region}}:*:cluster/{}", or_any(name));
            permissions.add_reading("eks:DescribeCluster", &cluster);
        }
        let mut diff = Diff::new(&input.unknown);
        compare::diff(self, &input, owner, &mut diff);
        Ok((diff, input))
    }

    fn run<'a>(&'a self, verb: Verb, call: &'a Call, input: Untyped) -> Running<'a> {
        Box::pin(async move {
            match verb {
                Verb::Read => Ok(to_json(&lifecycle::read(self, call, &input).await?)),
                Verb::Preflight => {
                    lifecycle::preflight(self, call, &input).await.map(|()| Value::Null)
                }
                Verb::Reconcile => lifecycle::reconcile(self, call, input).await,
                Verb::Delete => lifecycle::delete(self, call, &input).await.map(|()| Value::Null),
                Verb::List if call.options.export => Ok(Value::Array(Vec::new())),
                Verb::List => {
                    let message = "a Kubernetes kind cannot be listed across an account";
                    Err(Error::new(Code::InvalidInput, message).hint("use kubectl"))
                }
            }
        })
    }
}
