//! Collects the differences that a kind finds, and turns them into a verdict.

use std::collections::BTreeSet;

use ekstep_protocol::{
    self as protocol, Action, Change, Forecast, Members, ObjectId, Parent, has_unknown, pointer,
    pointer::overlaps,
};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::error::{Code, Error, Result, to_json};
use crate::input::Untyped;
use crate::props::{Problems, UnknownPaths};

/// What a kind declares about its props and attributes.
#[derive(Clone, Copy)]
pub struct Fields {
    /// The props that say which resource is meant, in the order of its address.
    pub keys: &'static [&'static str],
    /// Pointers to the props that can only change by replacement.
    pub immutable: &'static [&'static str],
    /// Attributes that survive every update.
    pub stable: &'static [&'static str],
    /// Attributes that end up equal to the prop of the same name, so a plan knows them early.
    pub echoed: &'static [&'static str],
}

/// The differences found so far between a resource's props and its attributes.
pub struct Diff {
    unknown: UnknownPaths,
    changes: Vec<Change>,
    /// Those of `changes`, of which a set of manifests can have thousands.
    paths: BTreeSet<String>,
    disruption: Vec<String>,
    warnings: Vec<String>,
    unsettled: Vec<&'static str>,
    foreseen: Map<String, Value>,
    /// Reasons why the props cannot be applied to this resource at all.
    pub problems: Problems,
    /// For a create: what a plan should show in place of a prop that is too long to read.
    pub summary: Members,
    /// Where the resource lives, if the props alone decide that.
    pub address: Option<String>,
    /// A replacement would need the name that the old resource holds.
    pub same_name: bool,
    /// The resource has failed for good and serves nothing.
    pub broken: bool,
    /// The resource is being deleted already.
    pub leaving: bool,
    /// What is lost when this resource is deleted.
    pub removal: Option<String>,
    /// Why the cloud would refuse to delete it.
    pub undeletable: Option<String>,
    /// The kind and address of the resource that it lives in.
    pub parent: Option<Parent>,
    /// The objects that it will consist of.
    pub objects: Vec<ObjectId>,
    /// The objects that it will live in.
    pub containers: Vec<ObjectId>,
    /// The containers that the props take it out of.
    pub leaves: Vec<ObjectId>,
    /// The objects that `reconcile` would delete for good, although this is no replacement.
    pub deletes: Vec<ObjectId>,
    /// Another resource may be in its way, and `preflight` then fails with `conflict`.
    pub may_conflict: bool,
    /// Props to pass through on the way, each with everything that depends on this resource.
    pub waves: Vec<Members>,
    /// The update includes a version that must keep step with such waves, or they rely on what is
    /// created.
    pub keeps_step: bool,
    /// The props of one more wave, which reaches the final version.
    pub last_wave: Option<Members>,
    /// The update is a rollback, which comes after those of everything that depends on it.
    pub goes_last: bool,
    /// Its nodes go back, ahead of such a rollback.
    pub goes_first: bool,
    /// What the work is expected to take.
    pub forecast: Option<Forecast>,
    /// The kind lists its changes itself.
    pub itemised: bool,
    /// The update may change any attribute but the stable ones.
    unsettled_all: bool,
}

impl Diff {
    /// Starts with no differences. Changes at the `unknown` paths are recorded later, all alike.
    pub fn new(unknown: &UnknownPaths) -> Self {
        Diff {
            unknown: unknown.clone(),
            changes: Vec::new(),
            paths: BTreeSet::new(),
            summary: Members::new(),
            disruption: Vec::new(),
            warnings: Vec::new(),
            unsettled: Vec::new(),
            foreseen: Map::new(),
            problems: Problems::ignoring(unknown.clone()),
            address: None,
            same_name: false,
            broken: false,
            leaving: false,
            removal: None,
            undeletable: None,
            parent: None,
            objects: Vec::new(),
            containers: Vec::new(),
            leaves: Vec::new(),
            deletes: Vec::new(),
            may_conflict: false,
            waves: Vec::new(),
            keeps_step: false,
            last_wave: None,
            goes_last: false,
            goes_first: false,
            forecast: None,
            itemised: false,
            unsettled_all: false,
        }
    }

    /// Without what only an existing resource can have.
    pub fn of_a_new_resource(self) -> Self {
        Diff { changes: Vec::new(), disruption: Vec::new(), ..self }
    }

    /// Records a change made in place, unless the two are equal.
    pub fn update<T: Serialize + ?Sized>(&mut self, path: &str, from: &T, to: &T) {
        self.record(path, to_json(from), to_json(to), Action::Update);
    }

    /// Records a change that takes a new resource, unless the two are equal.
    pub fn replace<T: Serialize + ?Sized>(&mut self, path: &str, from: &T, to: &T) {
        self.record(path, to_json(from), to_json(to), Action::Replace);
    }

    /// Like `update`, with a change for each member that differs.
    pub fn update_members<T: Serialize>(&mut self, path: &str, from: &T, to: &T) {
        self.record_members(path, &to_json(from), &to_json(to));
    }

    fn record_members(&mut self, path: &str, from: &Value, to: &Value) {
        let keys = [from, to].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
        for key in keys.collect::<BTreeSet<_>>() {
            match (&from[key], &to[key]) {
                (from @ Value::Object(_), to @ Value::Object(_)) => {
                    self.record_members(&pointer::child(path, key), from, to)
                }
                (from, to) => self.record(
                    &pointer::child(path, key),
                    from.clone(),
                    to.clone(),
                    Action::Update,
                ),
            }
        }
    }

    /// Takes over the further changes in `other` as ones that come along but force nothing.
    pub fn absorb(&mut self, other: Diff) {
        for change in other.changes {
            if self.paths.insert(change.path.clone()) {
                self.changes.push(Change { action: Action::Update, ..change });
            }
        }
    }

    /// Records a change, unless its two values are equal or its path has one already.
    pub fn record(&mut self, path: &str, from: Value, to: Value, action: Action) {
        // What stands in for an unknown value says nothing; `finish` reports those.
        if from != to && !self.unknown.touches(path) && self.paths.insert(path.to_owned()) {
            self.changes.push(Change { path: path.to_owned(), from, to, action });
        }
    }

    /// Says how the update will affect running workloads.
    pub fn disrupt(&mut self, text: impl Into<String>) {
        self.disruption.push(text.into());
    }

    /// Says how long the work usually takes, if it replaces no nodes.
    pub fn takes(&mut self, duration_ms: u64) {
        self.forecast = Some(Forecast { duration_ms, nodes: 0 });
    }

    /// Says something else that the user should know before the apply.
    pub fn warn(&mut self, text: impl Into<String>) {
        self.warnings.push(text.into());
    }

    /// The warnings so far.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Says that the update changes an attribute as a side effect.
    pub fn unsettle(&mut self, attribute: &'static str) {
        self.unsettled.push(attribute);
    }

    /// Says what an attribute will be after an update, with unknown values for the rest of it.
    pub fn foresee(&mut self, attribute: &str, value: Value) {
        self.foreseen.insert(attribute.into(), value);
    }

    /// Says that the update may change any attribute but the stable and the echoed ones.
    pub fn unsettle_all(&mut self) {
        self.unsettled_all = true;
    }

    /// Whether the kind has said what changes, so that the fields behind that need no mention.
    pub fn is_itemised(&self) -> bool {
        self.itemised && !self.changes.is_empty()
    }

    /// Whether anything differs so far, or is not yet known.
    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty() || !self.unknown.is_empty()
    }

    /// Whether any change so far takes a new resource.
    pub fn replaces(&self) -> bool {
        self.changes.iter().any(|change| change.action == Action::Replace)
    }

    /// The paths of the changes that take a new resource.
    pub fn forcing(&self) -> Vec<String> {
        self.changes
            .iter()
            .filter(|it| it.action == Action::Replace)
            .map(|it| it.path.clone())
            .collect()
    }

    /// For `reconcile`, which must never pass over a difference that it cannot mend.
    pub fn require_in_place(self, what: &str) -> Result<()> {
        let forced = self.changes.iter().filter(|change| change.action == Action::Replace);
        let lines: Vec<_> =
            forced.map(|c| format!("{} is {}, not {}", &c.path[1..], c.from, c.to)).collect();
        if lines.is_empty() {
            return self.problems.finish().map(drop);
        }
        let message = format!("{what} cannot be changed in place: {}", lines.join("; "));
        Err(Error::new(Code::NeedsReplacement, message).hint("plan again to see the replacement"))
    }

    pub(crate) fn finish(mut self, fields: &Fields, input: Untyped) -> Result<protocol::Diff> {
        let Untyped { props, attributes: observed, options, .. } = input;
        let creating = observed.is_null();
        if !creating {
            self.record_unknown(fields, &props, &observed, options.hopeful);
        }
        let strongest = self.changes.iter().map(|change| change.action).max();
        let action = if creating { Action::Create } else { strongest.unwrap_or(Action::Noop) };
        if action >= Action::Replace {
            self.disruption.clear();
        }
        let foreseen = std::mem::take(&mut self.foreseen).into_iter();
        let (staying, changing): (Map<_, _>, Map<_, _>) = foreseen
            .filter(|_| action == Action::Update)
            .partition(|(name, value)| observed[name] == *value);
        let mut attributes = self.predict(action, fields, &props, observed);
        attributes.extend(staying);
        if !matches!(action, Action::Update | Action::MayReplace) {
            self.leaves.clear();
        }
        self.problems.finish()?;
        Ok(protocol::Diff {
            action,
            changes: self.changes,
            attributes,
            foreseen: changing,
            summary: self.summary,
            address: self.address,
            same_name: self.same_name,
            parent: self.parent,
            objects: self.objects,
            containers: self.containers,
            leaves: self.leaves,
            deletes: self.deletes,
            may_conflict: self.may_conflict,
            waves: self.waves,
            keeps_step: self.keeps_step,
            last_wave: self.last_wave.filter(|_| options.forecast),
            goes_last: self.goes_last,
            goes_first: self.goes_first,
            forecast: self.forecast.filter(|_| options.forecast && action != Action::Noop),
            undeletable: self.undeletable,
            broken: self.broken,
            leaving: self.leaving,
            removal: self.removal,
            disruption: self.disruption,
            warnings: self.warnings,
            permissions: None,
        })
    }

    /// `hopeful` takes values that are not yet known to force no replacement.
    fn record_unknown(&mut self, fields: &Fields, props: &Value, observed: &Value, hopeful: bool) {
        for unknown_path in self.unknown.iter() {
            let immutable = fields.immutable.iter().any(|path| overlaps(path, unknown_path));
            let at = |value: &Value| value.pointer(unknown_path).cloned().unwrap_or_default();
            let action = if immutable && !hopeful { Action::MayReplace } else { Action::Update };
            self.changes.push(Change {
                path: unknown_path.into(),
                from: at(observed),
                to: at(props),
                action,
            });
        }
    }

    /// The attributes that are already certain. Any other is unknown until the change is made.
    fn predict(
        &self,
        action: Action,
        fields: &Fields,
        props: &Value,
        observed: Value,
    ) -> Map<String, Value> {
        let mut known = Map::new();
        if let (Action::Noop | Action::Update, Value::Object(observed)) = (action, observed) {
            known = observed;
            known.retain(|name, _| {
                !self.unsettled_all
                    || fields.stable.contains(&name.as_str())
                    || fields.echoed.contains(&name.as_str())
            });
            known.retain(|name, _| {
                (action == Action::Noop || !self.unsettled.contains(&name.as_str()))
                    && !self
                        .changes
                        .iter()
                        .any(|change| overlaps(&change.path, &format!("/{name}")))
            });
        }
        for &name in fields.echoed {
            if let Some(value) = props.get(name).filter(|value| !has_unknown(value)) {
                known.entry(name).or_insert_with(|| value.clone());
            }
        }
        known
    }
}

/// Whether two lists hold the same items, in any order.
pub fn same_set<T: PartialEq>(left: &[T], right: &[T]) -> bool {
    left.iter().all(|item| right.contains(item)) && right.iter().all(|item| left.contains(item))
}
