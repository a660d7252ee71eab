//! Server-side apply: the way in which every Kubernetes kind converges.
//!
//! A kind implements [`Kind`], and its props implement [`Intent`]. [`ServerSideApply`] makes a
//! `Resource` of the two. The work itself is in [`Job`], which knows no kind's types, so that it is
//! compiled only once.

mod compare;
mod converge;
mod facts;
mod fields;
mod footprint;
mod job;
mod preflight;
mod successor;
mod survey;
mod trial;
mod verdicts;
mod want;

use std::marker::PhantomData;

use ekstep_protocol::Members;
use ekstep_resource::call::{Call, Timeouts};
use ekstep_resource::context::Context;
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::facts::{Facts, Footprint};
use ekstep_resource::input::Input;
use ekstep_resource::operation::Verb;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{
    Actions, Consistency, Declaration, Meta, Naming, Nesting, Resource,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::compare::{await_readiness, drops_load_balancer, path_of};
pub use self::fields::changes;
pub use self::footprint::Names;
pub use self::job::{Intent, Job, Scope};
pub use self::survey::{Findings, Survey};
pub use self::trial::{Before, Trial, Verdict, is_past_checking};
pub use self::want::{Mode, Want, Wants, digest};
use crate::cluster::no_cluster;

/// A Kubernetes kind.
pub trait Kind: 'static {
    /// Made with [`meta`].
    const META: Meta;
    type Props: Intent + DeserializeOwned + JsonSchema;
    type Attributes: DeserializeOwned + Serialize + JsonSchema;

    /// Checks the rules that the schema cannot express, except those of the connection.
    fn check(props: &Self::Props, problems: &mut Problems);

    /// What the plan of a create should show in place of some props.
    fn summary(_props: &Self::Props) -> Members {
        Members::new()
    }

    fn attributes(props: &Self::Props, seen: &Survey) -> Self::Attributes;

    /// What had been seen when these attributes were made.
    fn recall(attributes: &Self::Attributes) -> Survey;
}

/// The props that say which resource of a kind is meant, and those that take a replacement.
pub struct Keys {
    pub address: &'static [&'static str],
    pub immutable: &'static [&'static str],
}

impl Keys {
    /// For a kind that is about well-known objects, so that a cluster has one resource of it.
    pub const CLUSTER: Keys =
        Keys { address: &["cluster"], immutable: &["/cluster/context", "/cluster/eks"] };
}

pub const fn meta(name: &'static str, noun: &'static str, keys: Keys) -> Meta {
    Meta {
        name,
        noun,
        fields: Fields {
            keys: keys.address,
            immutable: keys.immutable,
            stable: &["clusterId", "uid"],
            echoed: &["name", "namespace"],
        },
        naming: Naming::Routed,
        nesting: Nesting::Standalone,
        consistency: Consistency::Strong,
        timeouts: Timeouts { timeout_ms: 600_000, queue_length: 1 },
        actions: Actions {
            read: &["kubernetes:DryRun", "kubernetes:Get"],
            write: &["kubernetes:Delete", "kubernetes:Patch"],
            list: &[],
        },
    }
}

/// The answer of every Kubernetes kind to `list`.
pub fn unlisted(call: &Call) -> Result<Vec<Place>> {
    if call.options.export {
        return Ok(Vec::new());
    }
    let message = "a Kubernetes kind cannot be listed across an account";
    Err(Error::new(Code::InvalidInput, message).hint("use kubectl"))
}

/// The `Resource` that a [`Kind`] is.
pub struct ServerSideApply<K>(PhantomData<K>);

impl<K: Kind> ServerSideApply<K> {
    fn job(input: &Input<Self>) -> Job<'_> {
        Job {
            props: &input.props,
            previous_props: input.previous_props.as_ref().map(|props| props as &dyn Intent),
            stored: input.attributes.as_ref().map(K::recall),
            input: &input.json,
        }
    }
}

impl<K: Kind> Resource for ServerSideApply<K> {
    const META: Meta = K::META;
    type Props = K::Props;
    type Observed = Survey;
    type Attributes = K::Attributes;

    fn check(props: &K::Props, problems: &mut Problems) {
        props.in_cluster().check(problems);
        K::check(props, problems);
    }

    async fn observe(cx: &Context<'_, Self>) -> Result<Option<Survey>> {
        let job = Self::job(cx.input);
        // A create needs the survey of an empty place too, and would otherwise have to repeat it.
        let may_be_empty = cx.call.verb == Verb::Reconcile;
        Ok(job.observe(cx.call).await?.filter(|seen| may_be_empty || job.exists(seen)))
    }

    async fn candidates(call: &Call, _cluster: Option<&str>) -> Result<Vec<Place>> {
        unlisted(call)
    }

    fn attributes(cx: &Context<'_, Self>, seen: &Survey) -> K::Attributes {
        K::attributes(&cx.input.props, seen)
    }

    fn facts(input: &Input<Self>, attributes: &K::Attributes) -> Facts {
        Self::job(input).facts(&K::recall(attributes))
    }

    fn planned(input: &Input<Self>) -> Footprint {
        Self::job(input).planned_footprint()
    }

    fn diff(input: &Input<Self>, diff: &mut Diff) {
        let job = Self::job(input);
        match &job.stored {
            Some(seen) => job.compare(seen, diff),
            None => {
                diff.deletes = job.planned_deletes();
                diff.summary = K::summary(&input.props);
                diff.summary.retain(|name, shown| input.json.props[name] != *shown);
            }
        }
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        input.props.in_cluster().permissions(&input.json, permissions);
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        Self::job(input).preflight(call).await
    }

    async fn converge(cx: &Context<'_, Self>, seen: Option<Survey>) -> Result<Survey> {
        let job = Self::job(cx.input);
        let claim = |seen: &Survey| {
            cx.claim(seen)?;
            // Until a write has marked some object, a failure leaves nothing of ours behind.
            if !seen.objects.iter().any(|live| job.has_marked(live)) {
                cx.gone();
            }
            Ok(())
        };
        let seen = seen.ok_or_else(|| no_cluster(job.props.in_cluster().connection()))?;
        job.converge(cx.call, seen, &claim).await
    }

    async fn remove(cx: &Context<'_, Self>, seen: Survey) -> Result<()> {
        Self::job(cx.input).remove(cx.call, seen).await
    }

    async fn export(_: &Context<'_, Self>, _: &Survey) -> Result<Option<Declaration>> {
        Ok(None)
    }
}
