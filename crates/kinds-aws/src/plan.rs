//! The steps between what was seen and what is wanted.

use ekstep_protocol::{ObjectId, pointer};
use ekstep_resource::aws::api::ApiRequest;
use ekstep_resource::diff::Diff;
use ekstep_resource::digest::digest;
use ekstep_resource::error::{Code, Error, to_json};
use ekstep_resource::input::Untyped;
use ekstep_resource::props::UnknownPaths;
use ekstep_resource::tags::{Ownership, Tags};
use serde::Serialize;
use serde_json::Value;

use crate::tagging::FINGERPRINT;

/// What a kind's planner writes into: the differences for `diff`, and the steps that mend them.
pub(crate) struct Plan<'a> {
    pub name: &'a str,
    pub ownership: Ownership<'a>,
    pub declared: Declared<'a>,
    /// The tags that the user has declared.
    pub user_tags: &'a Tags,
    pub progress: &'a Progress,
    pub diff: &'a mut Diff,
    /// The steps that can be taken now.
    pub steps: Vec<Step>,
    /// Why there is no going on.
    pub failure: Option<Error>,
    /// Whether what follows must wait for the steps so far.
    is_blocked: bool,
}

/// The props as the host gave them, for the questions that their types cannot answer.
#[derive(Clone, Copy)]
pub(crate) struct Declared<'a> {
    pub props: &'a Value,
    pub previous_props: &'a Value,
    pub unknown: &'a UnknownPaths,
}

impl<'a> Declared<'a> {
    pub fn of(input: &'a Untyped) -> Self {
        let Untyped { props, previous_props, unknown, .. } = input;
        Declared { props, previous_props, unknown }
    }

    /// Whether a prop is given, even if its value is not yet known.
    pub fn has(&self, path: &str) -> bool {
        self.props.pointer(path).is_some_and(|value| !value.is_null())
    }

    /// Whether a prop is declared, or was. One that never was is not managed.
    pub fn manages(&self, path: &str) -> bool {
        self.has(path) || self.previous_props.pointer(path).is_some()
    }
}

/// What the call has done so far. A `diff` has done nothing.
#[derive(Default)]
pub(crate) struct Progress {
    /// The actions that it has sent, each with what came of it.
    pub sent: Vec<(&'static str, Outcome)>,
    /// The ids of the instances that it has launched.
    pub launched: Vec<String>,
    pub elapsed_ms: u64,
    /// Whether the host takes a `checkpoint`.
    pub may_checkpoint: bool,
}

impl Progress {
    /// Whether the call has sent an action that took effect, or may have.
    pub fn has_sent(&self, action: &str) -> bool {
        self.has_met(action, Outcome::Done) || self.has_met(action, Outcome::InDoubt)
    }

    pub fn has_met(&self, action: &str, outcome: Outcome) -> bool {
        self.sent.contains(&(action, outcome))
    }

    /// Whether the call has changed anything, or may have.
    pub fn has_written(&self) -> bool {
        self.sent.iter().any(|(_, outcome)| matches!(outcome, Outcome::Done | Outcome::InDoubt))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Done,
    /// No usable reply came, so it may have taken effect.
    InDoubt,
    /// Something that uses the object stands in the way.
    Blocked,
    /// This region does not have one of the request's arguments.
    Unsupported,
    Refused,
}

pub(crate) enum Step {
    Write {
        purpose: String,
        request: ApiRequest,
    },
    /// For what the cloud is doing.
    Wait(String),
}

/// A prop that AWS does not read back, with its default written out.
pub(crate) struct UnreadProp {
    pub name: &'static str,
    pub meaning: Value,
}

impl UnreadProp {
    pub fn new(name: &'static str, meaning: impl Serialize) -> Self {
        UnreadProp { name, meaning: to_json(&meaning) }
    }
}

impl<'a> Plan<'a> {
    pub fn new(
        name: &'a str,
        input: &'a Untyped,
        user_tags: &'a Tags,
        progress: &'a Progress,
        diff: &'a mut Diff,
    ) -> Self {
        Plan {
            name,
            ownership: input.owner(),
            declared: Declared::of(input),
            user_tags,
            progress,
            diff,
            steps: Vec::new(),
            failure: None,
            is_blocked: false,
        }
    }

    /// What comes next needs what came before, such as its ids. It still shows in a diff.
    pub fn then(&mut self) {
        self.is_blocked |= !self.steps.is_empty();
    }

    /// Records a difference without a step, and returns whether there is one. `path` is that of a
    /// prop only if the values have that prop's shape.
    pub fn differs(&mut self, path: &str, from: impl Serialize, to: impl Serialize) -> bool {
        self.record(path, &to_json(&from), &to_json(&to))
    }

    fn record(&mut self, path: &str, from: &Value, to: &Value) -> bool {
        // What follows from a value that is not yet known would only mislead.
        let is_prop = || {
            pointer::segments(path).next().is_some_and(|key| self.declared.props.get(key).is_some())
        };
        if self.declared.unknown.is_empty() || is_prop() {
            self.diff.update(path, from, to);
        }
        from != to
    }

    /// Like `differs`, for each member of two structs. Returns the members that differ.
    pub fn differing<T: Serialize>(&mut self, path: &str, from: &T, to: &T) -> Vec<String> {
        let (from, to) = (to_json(from), to_json(to));
        let keys = to.as_object().into_iter().flat_map(|members| members.keys());
        keys.filter(|key| self.record(&pointer::child(path, key), &from[key], &to[key]))
            .cloned()
            .collect()
    }

    /// A step whose difference has been recorded already.
    pub fn send(&mut self, purpose: &str, request: ApiRequest) {
        if !self.is_blocked {
            self.steps.push(Step::Write { purpose: purpose.into(), request });
        }
    }

    /// A step, unless the two are equal.
    pub fn change(
        &mut self,
        path: &str,
        from: impl Serialize,
        to: impl Serialize,
        request: ApiRequest,
    ) {
        if self.differs(path, from, to) {
            self.send(&pointer::segments(path).collect::<Vec<_>>().join(" "), request);
        }
    }

    /// A step that makes the object `name`, which a diff lists under `parent`.
    pub fn add(&mut self, parent: &str, name: &str, request: ApiRequest) {
        self.change(&pointer::child(parent, name), "missing", "present", request);
    }

    /// A step that takes such an object away.
    pub fn remove(&mut self, parent: &str, name: &str, request: ApiRequest) {
        self.change(&pointer::child(parent, name), "present", "removed", request);
    }

    /// Says that the update deletes an object for good, so that `protect` stops it.
    pub fn loses(&mut self, object: ObjectId) {
        self.diff.deletes.push(object);
    }

    pub fn wait(&mut self, what: &str, now: &str) {
        self.differs(&pointer::child("/status", what), now, "done");
        if !self.is_blocked {
            self.steps.push(Step::Wait(format!("{what} is {now}")));
        }
    }

    /// Waits for something that is in the way, in case it is about to go, and then fails. Whatever
    /// follows waits too.
    pub fn wait_or_fail(&mut self, patience_ms: u64, what: &str, now: &str, hint: &str) {
        if self.progress.elapsed_ms < patience_ms {
            self.wait(what, now);
            return self.then();
        }
        self.fail(Error::new(Code::Rejected, format!("{what} is {now}")).hint(hint));
    }

    /// A prop that only a replacement can change.
    pub fn immutable(&mut self, path: &str, observed: impl Serialize, wanted: impl Serialize) {
        self.diff.replace(path, &to_json(&observed), &to_json(&wanted));
    }

    /// The value of the [`FINGERPRINT`] tag. Released resources carry it, so neither the order of
    /// the props nor the form of their meanings may ever change.
    pub fn fingerprint(&self, props: &[UnreadProp]) -> String {
        let one = |prop: &UnreadProp| digest(&format!("{}{}", self.name, prop.meaning), 8);
        props.iter().map(one).collect::<Vec<_>>().join(" ")
    }

    /// The props whose meaning is not the one that the fingerprint in `tags` records.
    pub fn changed_by_fingerprint(&self, props: &[UnreadProp], tags: &Tags) -> Vec<&'static str> {
        let wanted = self.fingerprint(props);
        let recorded = tags.get(FINGERPRINT).map_or("", String::as_str);
        let digests = recorded.split_terminator(' ').zip(wanted.split(' '));
        let changed = props.iter().zip(digests).filter(|(_, (old, new))| old != new);
        changed.map(|(prop, _)| prop.name).collect()
    }

    /// Like `immutable`, for props that have changed from a value that AWS does not read back.
    pub fn immutable_unread(&mut self, names: &[&str]) {
        let Declared { props, previous_props, .. } = self.declared;
        for name in names {
            let path = pointer::child("", name);
            if previous_props[name] == props[name] {
                self.immutable(&path, "(another value)", &props[name]);
            } else {
                self.immutable(&path, &previous_props[name], &props[name]);
            }
        }
    }

    /// Says that the steps change these attributes.
    pub fn unsettle(&mut self, attributes: &[&'static str]) {
        for attribute in attributes {
            self.diff.unsettle(attribute);
        }
    }

    /// Ends a `reconcile` or a `delete`, once the steps before are done.
    pub fn fail(&mut self, error: Error) {
        self.differs("/status", &error.message, "working");
        self.stop(error);
    }

    /// Has the host store the props as applied, once the steps before are done. The host then calls
    /// again, and the steps after this one follow.
    pub fn checkpoint(&mut self, reason: &str) {
        if self.progress.may_checkpoint {
            let applied = self.declared.props.clone();
            self.stop(Error::new(Code::Checkpoint, reason).with(|it| it.applied = Some(applied)));
        }
    }

    fn stop(&mut self, error: Error) {
        if self.steps.is_empty() {
            self.failure.get_or_insert(error);
        }
        self.is_blocked = true;
    }
}
