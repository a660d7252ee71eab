//! `Kubernetes.Manifests`: a set of objects, from manifests as they are published.
//!
//! A set can be as large as the component's memory allows, so no call holds all its objects at once.
//! A read compares each and keeps only a note, and the attributes are the list of those notes. That
//! list is also how a later run knows what has left the set.

mod brief;
mod compare;
mod converge;
mod documents;
mod facts;
mod model;
mod order;
mod preflight;
mod survey;
mod wait;

use ekstep_resource::call::Call;
use ekstep_resource::context::Context;
use ekstep_resource::diff::{Diff, Fields};
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint};
use ekstep_resource::input::Input;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Declaration, Meta, Resource};
use ekstep_resource::syntax::check_namespace;

use self::model::{Attributes, Props};
use self::survey::Set;
use crate::apply::{Keys, meta, unlisted};
use crate::cluster::no_cluster;

pub struct Manifests;

impl Resource for Manifests {
    const META: Meta = {
        let keys = Keys { address: &["cluster", "yaml"], ..Keys::CLUSTER };
        let meta = meta("Kubernetes.Manifests", "the object", keys);
        Meta { fields: Fields { stable: &["clusterId"], echoed: &[], ..meta.fields }, ..meta }
    };
    type Props = Props;
    type Observed = Attributes;
    type Attributes = Attributes;

    fn check(props: &Props, problems: &mut Problems) {
        props.in_cluster.check(problems);
        if let Some(namespace) = &props.namespace {
            check_namespace(namespace, "/namespace", problems);
        }
        for (path, why) in &props.documents().problems {
            problems.add(path, why);
        }
    }

    async fn observe(cx: &Context<'_, Self>) -> Result<Option<Attributes>> {
        survey::observe(cx.call, cx.input).await
    }

    async fn candidates(call: &Call, _cluster: Option<&str>) -> Result<Vec<Place>> {
        unlisted(call)
    }

    fn attributes(_: &Context<'_, Self>, seen: &Attributes) -> Attributes {
        seen.clone()
    }

    fn facts(input: &Input<Self>, attributes: &Attributes) -> Facts {
        facts::facts(input, attributes)
    }

    fn planned(input: &Input<Self>) -> Footprint {
        facts::planned(input)
    }

    fn diff(input: &Input<Self>, diff: &mut Diff) {
        compare::diff(input, input.attributes.as_ref(), diff);
        if diff.has_changes() {
            diff.unsettle_all();
        }
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        input.props.in_cluster.permissions(&input.json, permissions);
    }

    async fn preflight(call: &Call, input: &Input<Self>) -> Result<()> {
        preflight::preflight(call, input).await
    }

    async fn converge(cx: &Context<'_, Self>, seen: Option<Attributes>) -> Result<Attributes> {
        let seen = seen.ok_or_else(|| no_cluster(cx.input.props.in_cluster.connection()))?;
        let mut diff = Diff::new(&cx.input.json.unknown);
        compare::diff(cx.input, Some(&seen), &mut diff);
        diff.require_in_place("the set")?;
        let cluster = seen.cluster();
        let set = Set::new(cx.call, cx.input, &cluster).resuming(&seen);
        let record = |attributes: &Attributes| {
            cx.claim(attributes)?;
            if attributes.objects.iter().all(|object| object.uid.is_none()) {
                cx.gone();
            }
            Ok(())
        };
        set.converge(seen.members(), &record).await
    }

    async fn remove(cx: &Context<'_, Self>, seen: Attributes) -> Result<()> {
        Set::new(cx.call, cx.input, &seen.cluster()).remove(&seen.members()).await
    }

    async fn export(_: &Context<'_, Self>, _: &Attributes) -> Result<Option<Declaration>> {
        Ok(None)
    }
}
