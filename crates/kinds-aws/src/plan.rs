//! The steps between what was seen and what is wanted.

use data_encoding::HEXLOWER;
use ekstep_protocol::pointer;
use ekstep_resource::aws::api::ApiRequest;
use ekstep_resource::diff::Diff;
use ekstep_resource::error::Error;
use ekstep_resource::json::text;
use ekstep_resource::kind::Untyped;
use ekstep_resource::tags::Ownership;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// The tag that holds a digest of each prop that AWS does not read back.
pub(super) const FINGERPRINT: &str = "ekstep::fingerprint";

pub(super) struct Plan<'a> {
    pub name: &'a str,
    pub input: &'a Untyped,
    pub props: &'a Value,
    pub seen: &'a Value,
    pub owner: &'a Ownership<'a>,
    pub diff: Diff,
    /// The steps that can be taken now.
    pub steps: Vec<Step>,
    /// Why there is no going on.
    pub failure: Option<Error>,
    /// The actions that this call has sent, each with what came of it.
    sent: &'a [(&'static str, Fate)],
    /// Whether what follows must wait for the steps so far.
    blocked: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Done,
    InDoubt,
    /// By something that uses the object.
    Blocked,
    Refused,
}

pub(super) enum Step {
    /// With what it is for.
    Write(String, ApiRequest),
    /// For what the cloud is doing.
    Wait(String),
}

impl<'a> Plan<'a> {
    pub fn new(
        name: &'a str,
        input: &'a Untyped,
        seen: &'a Value,
        owner: &'a Ownership,
        sent: &'a [(&'static str, Fate)],
    ) -> Self {
        let (props, diff, steps) = (&input.props, Diff::new(&input.unknown), Vec::new());
        Plan { name, input, props, seen, owner, diff, steps, failure: None, sent, blocked: false }
    }

    /// What comes next needs what came before, such as its ids. It still shows in a diff.
    pub fn then(&mut self) {
        self.blocked |= !self.steps.is_empty();
    }

    /// Whether this call has sent an action that took effect, or may have.
    pub fn has_sent(&self, action: &str) -> bool {
        self.met(action, Fate::Done) || self.met(action, Fate::InDoubt)
    }

    pub fn met(&self, action: &str, fate: Fate) -> bool {
        self.sent.contains(&(action, fate))
    }

    /// Records a difference without a step, and returns whether there is one. `path` is that of a
    /// prop only if the values have that prop's shape.
    pub fn differs(&mut self, path: &str, from: &Value, to: &Value) -> bool {
        // What follows from a value that is not yet known would only mislead.
        let is_prop = || self.props.get(path.split('/').nth(1).unwrap_or_default()).is_some();
        if self.input.unknown.is_empty() || is_prop() {
            self.diff.update(path, from, to);
        }
        from != to
    }

    /// A step whose difference has been recorded already.
    pub fn send(&mut self, what: &str, request: ApiRequest) {
        if !self.blocked {
            self.steps.push(Step::Write(what.into(), request));
        }
    }

    /// A step, unless the two are equal.
    pub fn change(&mut self, path: &str, from: &Value, to: &Value, request: ApiRequest) {
        if self.differs(path, from, to) {
            self.send(&words(path), request);
        }
    }

    /// A step that makes `name`, which is one of the `things`.
    pub fn add(&mut self, things: &str, name: &str, request: ApiRequest) {
        self.change(&pointer::child(things, name), &json!("missing"), &json!("present"), request);
    }

    pub fn drop(&mut self, things: &str, name: &str, request: ApiRequest) {
        self.change(&pointer::child(things, name), &json!("present"), &json!("removed"), request);
    }

    pub fn wait(&mut self, what: &str, now: &str) {
        self.differs(&pointer::child("/status", what), &json!(now), &json!("done"));
        if !self.blocked {
            self.steps.push(Step::Wait(format!("{what} is {now}")));
        }
    }

    /// A prop that only a replacement can change.
    pub fn fixed(&mut self, path: &str, observed: &Value, wanted: &Value) {
        self.diff.replace(path, observed, wanted);
    }

    /// The value of the `FINGERPRINT` tag for some props, whose order may never change. Each comes
    /// with its meaning, so that writing out a default changes nothing.
    pub fn fingerprint(&self, meanings: &[(&str, Value)]) -> String {
        let one = |(_, value): &(&str, Value)| digest(&format!("{}{value}", self.name), 8);
        meanings.iter().map(one).collect::<Vec<_>>().join(" ")
    }

    /// The props whose meaning is not the one that the fingerprint in `tags` records.
    pub fn changed_by_fingerprint<'k>(
        &self,
        meanings: &[(&'k str, Value)],
        tags: &Value,
    ) -> Vec<&'k str> {
        let wanted = self.fingerprint(meanings);
        let pairs = text(&tags[FINGERPRINT]).split_terminator(' ').zip(wanted.split(' '));
        let changed = meanings.iter().zip(pairs).filter(|(_, (old, new))| old != new);
        changed.map(|((key, _), _)| *key).collect()
    }

    /// Like `fixed`, for props that have changed from a value that AWS does not read back.
    pub fn fixed_unread(&mut self, keys: &[&str]) {
        for key in keys {
            let new = &self.props[key];
            let old = Some(&self.input.previous_props[key]).filter(|old| *old != new);
            self.fixed(&format!("/{key}"), old.unwrap_or(&json!("(another value)")), new);
        }
    }

    pub fn unsettle(&mut self, attributes: &[&'static str]) {
        attributes.iter().for_each(|attribute| self.diff.unsettle(attribute));
    }

    /// Ends a `reconcile` or a `delete`, once the steps before are done.
    pub fn fail(&mut self, error: Error) {
        self.differs("/status", &json!(error.message), &json!("working"));
        if self.steps.is_empty() {
            self.failure.get_or_insert(error);
        }
        self.blocked = true;
    }

    /// Whether a prop is declared, or was: one that never was is not managed.
    pub fn manages(&self, pointer: &str) -> bool {
        self.props.pointer(pointer).or(self.input.previous_props.pointer(pointer)).is_some()
    }
}

pub(super) fn digest(text: &str, digits: usize) -> String {
    HEXLOWER.encode(&Sha256::digest(text))[..digits].into()
}

/// `/natGateways/us-east-1a` becomes `natGateways us-east-1a`.
fn words(pointer: &str) -> String {
    pointer[1..].replace('/', " ").replace("~1", "/").replace("~0", "~")
}
