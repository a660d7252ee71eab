//! A kind as a family lists it, and the checks on props that come before its lifecycle.

use std::marker::PhantomData;

use ekstep_protocol as protocol;
use serde_json::Value;

use crate::call::Call;
use crate::error::{Error, Result};
use crate::input::Untyped;
use crate::lifecycle::{self, erased};
use crate::operation::Verb;
use crate::permissions::Permissions;
use crate::props::{self, Conformed, Schema};
use crate::resource::{Actions, Meta, Nesting, Resource};
use crate::sizing;

/// A kind's behaviour, without its types.
#[derive(Clone, Copy)]
pub struct Entry(&'static dyn erased::Kind);

impl Entry {
    pub(crate) fn meta(self) -> &'static Meta {
        self.0.meta()
    }
}

/// A kind with the means to generate its schemas, which only the build needs.
pub struct Declared {
    pub(crate) entry: Entry,
    pub(crate) props: fn() -> Value,
    attributes: fn() -> Value,
    kubernetes_actions: Option<Actions>,
}

/// Declares a kind, for its family's list.
pub const fn resource<R: Resource>() -> Declared {
    Declared {
        entry: Entry(&erased::KindOf::<R>(PhantomData)),
        props: props::props_schema::<R::Props>,
        attributes: props::attributes_schema::<R::Attributes>,
        kubernetes_actions: R::KUBERNETES_ACTIONS,
    }
}

impl Declared {
    /// What the manifest says about it.
    pub(crate) fn describe(&self) -> protocol::Kind {
        let Meta { fields, timeouts, nesting, actions, .. } = self.entry.meta();
        let owned = |texts: &[&str]| texts.iter().map(ToString::to_string).collect();
        let listed = |Actions { read, write, list }| protocol::Actions {
            read: owned(read),
            write: owned(write),
            list: owned(list),
        };
        let props = (self.props)();
        protocol::Kind {
            autoscaled: sizing::autoscaled(&props),
            props,
            attributes: (self.attributes)(),
            keys: owned(fields.keys),
            container: *nesting == Nesting::Cluster,
            can_hold: matches!(nesting, Nesting::Cluster | Nesting::UnderClusters),
            contained: *nesting == Nesting::InCluster,
            stables: owned(fields.stable),
            replace_on: owned(fields.immutable),
            timeout_ms: timeouts.timeout_ms,
            actions: listed(*actions),
            kubernetes_actions: self.kubernetes_actions.map(listed),
        }
    }
}

/// A kind with the schema of its props, ready for use.
#[derive(Clone, Copy)]
pub(crate) struct Loaded {
    pub entry: Entry,
    pub schema: Schema,
}

impl Loaded {
    /// Normalises the props, and fails if they break the schema or the kind's own rules.
    pub fn checked(self, mut input: Untyped) -> Result<Untyped> {
        let Conformed { normal, filled, mut problems } =
            props::conform(input.props.take(), &self.schema.parsed());
        let judged = self.entry.0.check(&filled, &mut problems);
        let unknown = problems.finish()?;
        judged?;
        let filled = if unknown.is_empty() { Value::Null } else { filled };
        Ok(Untyped { props: normal, filled, unknown, ..input })
    }

    /// For reading and deleting, which must work on props that today's rules would refuse.
    fn unchecked(self, mut input: Untyped) -> Untyped {
        // Props that fit as they are save a read from loading the schema.
        if !protocol::has_unknown(&input.props) && self.entry.0.fits(&input.props) {
            return input;
        }
        let Conformed { normal, filled, problems } =
            props::conform(input.props.take(), &self.schema.parsed());
        Untyped { props: normal, filled, unknown: problems.into_unknown_paths(), ..input }
    }

    pub fn diff(self, input: Untyped) -> Result<protocol::Diff> {
        let Meta { fields, actions, .. } = self.entry.meta();
        let input = self.checked(input)?;
        let mut permissions = input.options.permissions.then(|| Permissions::new(actions.read));
        let (diff, input) = lifecycle::diff(self.entry.0, input, permissions.as_mut())?;
        let mut diff = diff.finish(fields, input)?;
        if let Some(permissions) = permissions {
            permissions.add_to(&mut diff);
        }
        Ok(diff)
    }

    pub async fn run(self, call: &Call, input: Untyped) -> Result<String> {
        let input = match call.verb {
            Verb::List => {
                let Untyped { subject, options, .. } = input;
                self.unchecked(Untyped { subject, options, ..Untyped::default() })
            }
            Verb::Read | Verb::Delete => self.unchecked(input),
            Verb::Preflight | Verb::Reconcile => self.checked(input)?,
        };
        if call.verb == Verb::Reconcile && !input.unknown.is_empty() {
            return Err(Error::input("reconcile needs every prop to be known"));
        }
        lifecycle::run(self.entry.0, call, input).await
    }
}
