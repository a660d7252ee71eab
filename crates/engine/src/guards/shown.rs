//! A plan binds the apply. This finds what a decision would do beyond what the plan showed.

use std::collections::HashMap;
use std::sync::Arc;

use ekstep_protocol::pointer::field_name;
use ekstep_protocol::presigned::withhold;
use ekstep_protocol::{has_unknown, is_unknown};
use serde_json::Value;

use crate::{Action, Change, Decision, Move, is_secret};

/// What a plan showed of one resource.
pub(crate) struct Shown {
    action: Action,
    adopt: bool,
    disrupts: bool,
    /// The props to apply. They may hold values that were not yet known.
    pub props: Option<Arc<Value>>,
    /// By path, since a set of manifests can have thousands.
    changes: HashMap<String, Vec<Change>>,
    /// The path and the value of each move in the waves of an upgrade.
    moves: Vec<(String, Value)>,
}

impl Shown {
    /// By id, what a plan with these decisions and these moves in its waves showed.
    pub fn in_plan<'a>(
        decisions: &[Decision],
        moves: impl Iterator<Item = &'a Move>,
    ) -> HashMap<String, Shown> {
        let busy = decisions.iter().filter(|decision| decision.action != Action::Noop);
        let mut all: HashMap<_, _> = busy.map(|it| (it.id.clone(), Shown::of(it))).collect();
        for it in moves {
            let shown = all
                .entry(it.id.clone())
                .or_insert_with(|| Shown { action: Action::Update, ..Shown::nothing() });
            shown.moves.push((it.path.clone(), it.to.clone()));
        }
        all
    }

    pub fn of(decision: &Decision) -> Self {
        let mut changes = HashMap::<_, Vec<_>>::new();
        for change in &decision.changes {
            changes.entry(change.path.clone()).or_default().push(change.clone());
        }
        Shown {
            action: decision.action,
            adopt: decision.adopt,
            disrupts: !decision.disruption.is_empty(),
            props: decision.shared_props().cloned(),
            changes,
            moves: Vec::new(),
        }
    }

    pub fn nothing() -> Self {
        Shown {
            action: Action::Noop,
            adopt: false,
            disrupts: false,
            props: None,
            changes: HashMap::new(),
            moves: Vec::new(),
        }
    }

    /// What `revised` would do besides, in words. `changes` are its changes as the plan would have
    /// worked them out, and `autoscaled` are the fields whose changes never count.
    pub fn extras(
        &self,
        revised: &Decision,
        changes: &[Change],
        autoscaled: &[String],
    ) -> Vec<String> {
        let showed_a_new_one =
            matches!(self.action, Action::Create | Action::Replace | Action::MayReplace);
        let is_untagged = revised.declared.as_ref().is_some_and(|it| it.is_untagged);
        let mut extras = Vec::new();
        if revised.adopt && !self.adopt {
            extras.push("it is no longer this resource's, and is adopted".into());
        }
        match revised.action {
            Action::Create | Action::Replace if !showed_a_new_one => {
                extras.push("it is gone or broken, and is made again".into());
            }
            Action::Create | Action::Replace => extras.extend(self.other_props(revised)),
            // EKS has made it during this apply, and it ends with the props that a create would give it.
            Action::Update if self.action == Action::Create && is_untagged => {
                extras.extend(self.other_props(revised));
            }
            _ => {
                let is_extra = |it: &&Change| !autoscaled.contains(&it.path) && !self.covers(it);
                extras.extend(changes.iter().filter(is_extra).map(describe));
            }
        }
        if revised.action != Action::Noop
            && self.action == Action::Noop
            && extras.is_empty()
            && changes.is_empty()
        {
            extras.push("it is updated".into());
        }
        extras
    }

    /// Whether `revised` disrupts workloads although the plan showed no such thing, or takes more
    /// off one of the `autoscaled` sizes than it showed.
    pub fn is_milder_than(&self, revised: &Decision, autoscaled: &[String]) -> bool {
        let cuts_deeper = |change: &Change| {
            let shown = self.changes.get(&change.path).into_iter().flatten();
            autoscaled.contains(&change.path) && change.fall() > shown.map(Change::fall).sum()
        };
        let showed_a_disruption = self.disrupts || !self.moves.is_empty();
        !revised.disruption.is_empty()
            && (!showed_a_disruption || revised.changes.iter().any(cuts_deeper))
    }

    /// An alias such as `latest` may have come to stand for something else.
    fn other_props(&self, revised: &Decision) -> Vec<String> {
        let is_final = revised.declared.as_ref().is_some_and(|it| !it.role.is_interim());
        let (Some(shown), Some(Value::Object(props)), true) =
            (&self.props, revised.props(), is_final)
        else {
            return Vec::new();
        };
        let other = props.iter().filter(|(name, value)| !agrees(&shown[name], value));
        other
            .map(|(name, value)| {
                format!("{name}: {} in place of {}", show(value), show(&shown[name]))
            })
            .collect()
    }

    fn covers(&self, change: &Change) -> bool {
        let moves = || self.moves.iter().filter(|(path, _)| *path == change.path).map(|(_, to)| to);
        let starts_as_shown = |shown: &Change| {
            agrees(&shown.from, &change.from)
                || moves().any(|to| agrees(to, &change.from))
                // What gives the value may also have taken a part of the old one away.
                || (has_unknown(&shown.to) && !has_gained(&shown.from, &change.from))
        };
        let is_shown = |shown: &Change| match shown.path == change.path {
            true => agrees(&shown.to, &change.to) && starts_as_shown(shown),
            false => has_unknown(&shown.to),
        };
        let parents = change.path.match_indices('/').map(|(end, _)| &change.path[..end]);
        let related = parents.chain([&*change.path]).filter_map(|path| self.changes.get(path));
        related.flatten().any(is_shown) || moves().any(|to| agrees(to, &change.to))
    }
}

/// A list or a mapping is written whole, so whatever has been added to it would be lost.
fn has_gained(before: &Value, now: &Value) -> bool {
    match now {
        Value::Array(items) => {
            items.iter().any(|item| before.as_array().is_none_or(|known| !known.contains(item)))
        }
        Value::Object(members) => members.iter().any(|(key, value)| before[key] != *value),
        _ => false,
    }
}

/// Whether a value is the one shown, as far as that was known.
fn agrees(shown: &Value, value: &Value) -> bool {
    match (shown, value) {
        _ if is_unknown(shown) => true,
        (Value::String(shown), Value::String(text)) => withhold(shown) == withhold(text),
        // A list is put in order, and may shrink, once all of it is known.
        (Value::Array(shown), Value::Array(items)) if shown.iter().any(has_unknown) => {
            items.iter().all(|item| shown.iter().any(|it| agrees(it, item)))
        }
        (Value::Array(shown), Value::Array(items)) => {
            shown.len() == items.len() && shown.iter().zip(items).all(|(a, b)| agrees(a, b))
        }
        (Value::Object(members), Value::Object(others)) => {
            members.keys().chain(others.keys()).all(|key| agrees(&shown[key], &value[key]))
        }
        _ => shown == value,
    }
}

fn describe(Change { path, from, to, .. }: &Change) -> String {
    format!("{}: {} -> {}", field_name(path), show(from), show(to))
}

fn show(value: &Value) -> String {
    match value {
        Value::Null => "(none)".into(),
        _ if is_secret(value) => "(secret)".into(),
        _ => withhold(&value.to_string()).into_owned(),
    }
}
