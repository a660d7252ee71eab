//! Converging by plan: the [`Resource`] that a kind becomes once it can observe and plan.

use std::marker::PhantomData;

use ekstep_protocol::{Members, ObjectId, pointer};
use ekstep_resource::call::Call;
use ekstep_resource::diff::Diff;
use ekstep_resource::error::{Result, to_json};
use ekstep_resource::facts::{Facts, Footprint, Health, Identity};
use ekstep_resource::naming::NameRule;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Declaration, Meta, Naming, Resource};
use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::drive::drive;
use crate::ec2::lookup::{self, IdList};
use crate::model::{Record, USUAL_NAMES};
use crate::plan::{Plan, Progress};
use crate::tagging::OWN_TAGS;
use crate::values::Set;

pub(crate) type Input<K> = ekstep_resource::input::Input<ByPlan<K>>;
pub(crate) type Context<'a, K> = ekstep_resource::context::Context<'a, ByPlan<K>>;
pub(crate) type Stored<K> = Record<<K as Planned>::Attributes, <K as Planned>::Seen>;

/// A kind that converges by plan. What is not described here is as in [`Resource`].
pub(crate) trait Planned: Sized + 'static {
    const META: Meta;
    /// The attribute that identifies its main object. If that object is gone and other parts are
    /// left, the resource is replaced as a whole.
    const MAIN_ID: &str;

    type Props: DeserializeOwned + JsonSchema;
    /// All that the planner knows of the cloud. Hosts store it, so it must read what every release
    /// has stored. What only writing needs is left out of that with `serde(skip)`.
    type Seen: Clone + Default + DeserializeOwned + Serialize;
    /// Without `name` and `tags`.
    type Attributes: DeserializeOwned + Serialize + JsonSchema;

    /// The prop `tags`.
    fn user_tags(props: &Self::Props) -> &Tags;
    fn check(props: &Self::Props, problems: &mut Problems);

    /// The props that list subnets or security groups.
    fn id_lists(_props: &Self::Props) -> Vec<IdList<'_>> {
        Vec::new()
    }

    /// Values for the aliases other than the filters of those lists.
    async fn resolve(_call: &Call, _input: &Input<Self>) -> Result<Members> {
        Ok(Members::new())
    }

    async fn candidates(call: &Call) -> Result<Vec<Place>>;
    async fn observe(cx: &Context<'_, Self>, progress: &Progress) -> Result<Self::Seen>;
    /// The tags that say whose it is, or nothing if no part of it exists.
    fn tags(seen: &Self::Seen) -> Option<&Tags>;

    /// Whether the host should store what was seen if the call fails.
    fn is_left_behind(seen: &Self::Seen) -> bool {
        Self::tags(seen).is_some()
    }

    fn attributes(cx: &Context<'_, Self>, seen: &Self::Seen) -> Self::Attributes;
    /// Its containers include the security groups and the launch template that it cannot work
    /// without. AWS deletes a template that is in use, and a group only after its rules have gone.
    fn facts(input: &Input<Self>, stored: &Stored<Self>) -> Facts;

    /// The containers of a new resource, other than those of its `id_lists`.
    fn containers(_props: &Self::Props) -> Vec<ObjectId> {
        Vec::new()
    }

    /// The containers that the props take the resource out of, where an update can do that.
    fn moves_out_of(_input: &Input<Self>, _stored: &Stored<Self>) -> Vec<ObjectId> {
        Vec::new()
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions);
    /// Plans the way from what was seen to the props.
    fn converge(plan: &mut Plan, input: &Input<Self>, seen: &Self::Seen);
    async fn holds(_cx: &Context<'_, Self>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Plans the way from what was seen to nothing.
    fn remove(plan: &mut Plan, input: &Input<Self>, seen: &Self::Seen);

    /// The props besides `name` that say where to look for it.
    fn location(_seen: &Self::Seen) -> Members {
        Members::new()
    }
}

/// What the last call saw, as the host stored it.
pub(crate) fn earlier<K: Planned>(input: &Input<K>) -> Option<&K::Seen> {
    input.attributes.as_ref()?.seen.as_ref()
}

/// The attributes that the host stored.
pub(crate) fn stored<K: Planned>(input: &Input<K>) -> Option<&K::Attributes> {
    input.attributes.as_ref().map(|record| &record.attributes)
}

/// The places of the resources that have these names.
pub(crate) fn places(names: Set) -> Vec<Place> {
    names.into_iter().map(Place::named).collect()
}

pub(crate) const fn name_rule<K: Planned>() -> NameRule {
    match K::META.naming {
        Naming::Generated(rule) => rule,
        Naming::Given | Naming::Routed => USUAL_NAMES,
    }
}

pub(crate) struct ByPlan<K>(PhantomData<K>);

impl<K: Planned> Resource for ByPlan<K> {
    const META: Meta = K::META;

    type Props = K::Props;
    type Observed = K::Seen;
    type Attributes = Stored<K>;

    fn check(props: &K::Props, problems: &mut Problems) {
        K::check(props, problems);
    }

    async fn observe(cx: &Context<'_, K>) -> Result<Option<K::Seen>> {
        let seen = K::observe(cx, &Progress::default()).await?;
        if K::tags(&seen).is_some() {
            return Ok(Some(seen));
        }
        cx.keep_surroundings(seen);
        Ok(None)
    }

    async fn candidates(call: &Call, _cluster: Option<&str>) -> Result<Vec<Place>> {
        K::candidates(call).await
    }

    fn attributes(cx: &Context<'_, K>, seen: &K::Seen) -> Stored<K> {
        Record {
            name: cx.place.name.clone(),
            tags: K::tags(seen).cloned().unwrap_or_default(),
            attributes: K::attributes(cx, seen),
            seen: Some(seen.clone()),
        }
    }

    fn facts(input: &Input<K>, stored: &Stored<K>) -> Facts {
        let mut facts = K::facts(input, stored);
        if matches!(facts.identity, Identity::Lost(_)) {
            facts.health = Health::Deleting;
        }
        facts
    }

    fn planned(input: &Input<K>) -> Footprint {
        let listed = K::id_lists(&input.props).into_iter().flat_map(IdList::objects);
        Footprint {
            containers: listed.chain(K::containers(&input.props)).collect(),
            ..Footprint::declared(&K::META, &input.json.props)
        }
    }

    fn diff(input: &Input<K>, diff: &mut Diff) {
        let stored = input.attributes.as_ref();
        if stored.is_some_and(|it| matches!(K::facts(input, it).identity, Identity::Lost(_))) {
            diff.replace(&pointer::child("", K::MAIN_ID), "deleted", "a new one");
        }
        compare(input, stored, diff);
        diff.leaves = stored.map(|it| K::moves_out_of(input, it)).unwrap_or_default();
        if input.json.unknown.iter().any(|path| !pointer::is_within(path, "/tags")) {
            diff.unsettle_all();
        }
    }

    fn permissions(input: &Input<K>, permissions: &mut Permissions) {
        K::permissions(input, permissions);
    }

    async fn resolve_before_observing(call: &Call, input: &Input<K>) -> Result<Members> {
        let mut resolved = lookup::resolve(call, &input.json, &K::id_lists(&input.props)).await?;
        resolved.extend(K::resolve(call, input).await?);
        Ok(resolved)
    }

    async fn preflight(call: &Call, input: &Input<K>) -> Result<()> {
        lookup::require_ids(call, &input.json.unknown, &K::id_lists(&input.props)).await
    }

    async fn converge(cx: &Context<'_, K>, seen: Option<K::Seen>) -> Result<K::Seen> {
        let seen = seen.or_else(|| cx.take_surroundings()).unwrap_or_default();
        drive(cx, seen, &|plan, seen| K::converge(plan, cx.input, seen)).await
    }

    async fn holds(cx: &Context<'_, K>) -> Result<Vec<String>> {
        K::holds(cx).await
    }

    async fn remove(cx: &Context<'_, K>, seen: K::Seen) -> Result<()> {
        drive(cx, seen, &|plan, seen| K::remove(plan, cx.input, seen)).await.map(drop)
    }

    async fn export(cx: &Context<'_, K>, seen: &K::Seen) -> Result<Option<Declaration>> {
        let Some(tags) = K::tags(seen) else { return Ok(None) };
        let title = cx.place.name.clone();
        let mut tags = cx.call.owner().declarable(tags);
        // The tag `Name` holds the resource's name unless the user has set it.
        tags.retain(|key, value| !OWN_TAGS.contains(&key.as_str()) && *value != title);
        let mut props = K::location(seen);
        props.insert("tags".into(), to_json(&tags));
        Ok(Some(Declaration { title, props: props.into() }))
    }
}

/// Runs the planner for its differences alone.
fn compare<K: Planned>(input: &Input<K>, stored: Option<&Stored<K>>, diff: &mut Diff) {
    let nothing = K::Seen::default();
    let seen = stored.and_then(|record| record.seen.as_ref()).unwrap_or(&nothing);
    let name = stored.map_or("", |record| &record.name);
    let tags = K::user_tags(&input.props);
    K::converge(&mut Plan::new(name, &input.json, tags, &Progress::default(), diff), input, seen);
}
