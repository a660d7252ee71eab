//! One call's view of one resource: what it wants now, and what it wanted before.

use ekstep_protocol::{pointer, unknown};
use ekstep_resource::diff::Diff;
use ekstep_resource::error::to_json;
use ekstep_resource::input::Untyped;
use ekstep_resource::props::UnknownPaths;
use serde::Serialize;
use serde_json::Value;

use super::{Survey, Want, Wants};
use crate::cluster::{Live, WellKnown};
use crate::props::InCluster;

/// What a kind's props ask of a cluster.
pub trait Intent {
    fn in_cluster(&self) -> &InCluster;

    /// The objects that they ask for. `live` are those found so far, for wants that depend on them.
    fn wants(&self, scope: Scope, live: &[Live]) -> Wants;

    /// The kind of which they can own any number of objects. Only a listing finds those that have
    /// left the props.
    fn collection(&self) -> Option<WellKnown> {
        None
    }

    /// Adds what comparing fields cannot tell: what takes a new object, and what is not allowed.
    fn diff(&self, _job: &Job, _seen: &Survey, _diff: &mut Diff) {}

    /// What the object still lacks before it counts as ready.
    fn awaits(&self, _live: &Live) -> Option<&'static str> {
        None
    }

    /// Whether an apply waits until the object's controller says that it is ready.
    fn waits(&self) -> bool {
        false
    }

    /// The props whose writes undo these, where that is the only way to remove the resource.
    fn undoing(&self) -> Option<Box<dyn Intent>> {
        None
    }
}

/// What some props are read with.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// For the subject and its ownership marks.
    pub input: &'a Untyped,
    /// Nothing for props that have been applied, which are known throughout.
    unknown: Option<&'a UnknownPaths>,
}

impl Scope<'_> {
    /// Whether the prop at `path` is known in every part.
    pub fn knows(self, path: &str) -> bool {
        self.unknown.is_none_or(|unknown| !unknown.touches(path))
    }

    /// The prop at `path` as a part of a manifest. Typed props have a blank where a value is not
    /// yet known, and this puts the unknown value back, so that no comparison judges the blank.
    pub fn json(self, path: &str, prop: &impl Serialize) -> Value {
        self.with_unknowns(path, to_json(prop))
    }

    fn with_unknowns(self, path: &str, mut json: Value) -> Value {
        let all = self.unknown.iter().flat_map(|unknown| unknown.iter());
        for unknown_path in all.filter(|it| pointer::overlaps(it, path)) {
            match unknown_path.strip_prefix(path).and_then(|inner| json.pointer_mut(inner)) {
                Some(blank) => *blank = unknown(),
                None => return unknown(),
            }
        }
        json
    }
}

/// The input of a call, without the types of its kind.
pub struct Job<'a> {
    pub props: &'a dyn Intent,
    pub previous_props: Option<&'a dyn Intent>,
    /// What the input's attributes say.
    pub stored: Option<Survey>,
    pub input: &'a Untyped,
}

impl Job<'_> {
    /// That of the props.
    pub fn scope(&self) -> Scope<'_> {
        Scope { input: self.input, unknown: Some(&self.input.unknown) }
    }

    /// What the props ask for, wherever the resource is at present.
    pub(super) fn declared(&self, live: &[Live]) -> Wants {
        self.as_placed(self.props.wants(self.scope(), live), live)
    }

    /// Only its object shows that a custom kind has no use for the namespace in a manifest.
    fn as_placed(&self, wants: Wants, live: &[Live]) -> Wants {
        let Wants::One(want) = wants else { return wants };
        let stored = self.stored.iter().flat_map(|stored| &stored.objects);
        let mut known = live.iter().chain(stored).map(Live::reference);
        let kind = want.place.qualified_kind();
        let is_in_none = known.any(|it| it.namespace.is_none() && it.qualified_kind() == kind);
        Wants::One(if is_in_none { want.within(None) } else { want })
    }

    /// What the props last applied asked for, if the host gave those.
    pub fn previous(&self, seen: &Survey) -> Option<Vec<Want>> {
        let scope = Scope { input: self.input, unknown: None };
        let wants = self.as_placed(self.previous_props?.wants(scope, &seen.objects), &seen.objects);
        Some(wants.at(seen.place.as_ref()))
    }

    /// The wants that a `delete` would undo.
    pub(super) fn applied(&self, seen: &Survey) -> Vec<Want> {
        self.previous(seen).unwrap_or_else(|| self.declared(&seen.objects).at(seen.place.as_ref()))
    }

    /// The wants that say what the objects of a survey are to this resource. Props that name
    /// another object say nothing about the one that is about to be replaced.
    pub(super) fn wants(&self, seen: &Survey) -> Vec<Want> {
        let declared = self.declared(&seen.objects);
        if declared.may_leave(seen.place.as_ref()) {
            self.applied(seen)
        } else {
            declared.at(seen.place.as_ref())
        }
    }

    /// Whether this resource's writes have left its ownership marks on an object.
    pub fn has_marked(&self, live: &Live) -> bool {
        self.input.owner().owns(&live.marks())
    }

    /// The objects that this resource has marked, and that `wants` do not mention.
    pub(super) fn surplus<'s>(&self, wants: &[Want], seen: &'s Survey) -> Vec<&'s Live> {
        let is_wanted = |live: &Live| wants.iter().any(|it| it.place.is_same(live.reference()));
        seen.objects.iter().filter(|live| self.has_marked(live) && !is_wanted(live)).collect()
    }
}
