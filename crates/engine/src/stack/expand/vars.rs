//! The file's `vars`: those of the stack, under those of the stage, under those of the command line.

use std::collections::BTreeSet;
use std::sync::Arc;

use ekstep_protocol::pointer;

use super::Expander;
use super::text::Fault;
use crate::stack::advice::suggest;
use crate::stack::node::{Content, Entry, Node, Place, Style};
use crate::stack::problem::Findings;
use crate::stack::{Limits, yaml};

/// How long a chain of variables may be in which each refers to the next.
const LONGEST_CHAIN: usize = 16;

pub(super) enum Var {
    Declared(Arc<Node>),
    BeingExpanded,
    Expanded(Arc<Node>),
}

impl Expander<'_> {
    pub(super) fn declare_vars(&mut self, root: &Node, stage: Option<&Node>) {
        self.vars.clear();
        let layers = [Some(root), stage].into_iter().flatten().filter_map(|it| it.get("vars"));
        for entry in layers.flat_map(|vars| vars.value.entries()) {
            self.vars.insert(entry.key.clone(), Var::Declared(entry.value.clone()));
        }
        for (name, text) in self.inputs.vars {
            let declared = match self.vars.get(&**name) {
                Some(Var::Declared(node) | Var::Expanded(node)) => Some(&**node),
                _ => None,
            };
            // It counts as expanded already, so a `${` on the command line stays text.
            self.vars.insert(
                (**name).into(),
                Var::Expanded(given(name, text, declared, self.findings.limits)),
            );
        }
    }

    /// A misspelt `--var` would otherwise leave the default in force without a word.
    pub(super) fn check_given_vars(&mut self, root: &Node) {
        let stages = root.get("stages").into_iter().flat_map(|stages| stages.value.entries());
        let layers =
            stages.map(|stage| &*stage.value).chain([root]).filter_map(|it| it.get("vars"));
        let mut declared: Vec<_> =
            layers.flat_map(|it| it.value.entries()).map(|it| &*it.key).collect();
        declared.sort_unstable();
        declared.dedup();
        for (name, _) in self.inputs.vars.iter().filter(|(name, _)| !declared.contains(&&**name)) {
            let advice = match declared[..] {
                [] => "it has no `vars`".into(),
                _ => suggest(name, declared.iter().copied()),
            };
            let message =
                format!("--var names `{name}`, which the file does not declare; {advice}");
            self.findings.refuse("", Place::default(), message);
        }
    }

    /// The same goes for a misspelt variable of a stage, which is one that nothing else mentions.
    /// A use may be one that only expansion spells out, or one in `text` that `when` has left out.
    pub(super) fn check_stage_vars(&mut self, root: &Node, stage: &Entry, text: &str) {
        let Some(own) = stage.value.get("vars") else { return };
        let stages = root.get("stages").into_iter().flat_map(|stages| stages.value.entries());
        let others = stages.filter(|other| other.key != stage.key).map(|other| &*other.value);
        let layers = others.chain([root]).filter_map(|it| it.get("vars"));
        let known: BTreeSet<_> =
            layers.flat_map(|it| it.value.entries()).map(|it| &*it.key).collect();
        let references = text.split("${var:").skip(1);
        let used: BTreeSet<_> =
            references.filter_map(|it| it.split(['}', '.', '[']).next()).collect();
        let is_mentioned = |name: &str| known.contains(name) || used.contains(name);
        for entry in own.value.entries().iter().filter(|entry| !is_mentioned(&entry.key)) {
            if matches!(self.vars.get(&entry.key), Some(Var::Declared(_))) {
                let at = ["stages", &stage.key, "vars", &entry.key];
                let at = at.into_iter().fold(String::new(), |at, key| pointer::child(&at, key));
                let message = "nothing uses this variable, and the file's `vars` lack it".into();
                let message =
                    self.findings.adviser.advise(message, &entry.key, known.iter().copied());
                self.findings.refuse(&at, entry.place, message);
            }
        }
    }

    pub(super) fn var(&mut self, name: &str) -> Result<Arc<Node>, Fault> {
        let declared = match self.vars.get(name) {
            Some(Var::Expanded(node)) => return Ok(node.clone()),
            Some(Var::Declared(node)) if node.is_null() => {
                return Err(
                    format!("the variable `{name}` has no value; pass --var {name}=…").into()
                );
            }
            Some(Var::Declared(node)) => node.clone(),
            Some(Var::BeingExpanded) => {
                return Err(format!("the variable `{name}` refers to itself").into());
            }
            None if self.vars.is_empty() => {
                return Err(format!("there is no variable `{name}`; the file has no `vars`").into());
            }
            None => {
                let (message, names) = (format!("there is no variable `{name}`"), self.vars.keys());
                return Err(self
                    .findings
                    .adviser
                    .advise(message, name, names.map(|it| &**it))
                    .into());
            }
        };
        if self.open_vars == LONGEST_CHAIN {
            return Err(
                format!("variables refer to each other more than {LONGEST_CHAIN} deep").into()
            );
        }
        self.vars.insert(name.into(), Var::BeingExpanded);
        self.open_vars += 1;
        // A problem is placed where the variable is used, and not within its value.
        let expanded = self.node(&declared, None).inspect_err(|_| self.trail.clear())?;
        self.open_vars -= 1;
        self.vars.insert(name.into(), Var::Expanded(expanded.clone()));
        Ok(expanded)
    }
}

/// A value from the command line is one scalar, unless it opens a list or a mapping and the file
/// does not declare a scalar.
fn given(name: &str, text: &str, declared: Option<&Node>, limits: Limits) -> Arc<Node> {
    let nowhere = Place::default();
    if !text.starts_with(['[', '{']) || declared.is_some_and(|node| node.text().is_some()) {
        return Node::new(nowhere, Content::Scalar(text.into(), Style::Plain));
    }
    let mut findings = Findings::new("", limits);
    let why = match yaml::parse(text, "it is empty", &mut findings) {
        Ok(node) => match findings.problems.pop() {
            None => return without_places(&node),
            Some(problem) => problem.message,
        },
        Err(fatal) => fatal.message,
    };
    Node::new(nowhere, Content::Faulty(format!("--var {name}: {why}").into()))
}

/// Its places are in the flag, and would be taken for places in the file.
fn without_places(node: &Node) -> Arc<Node> {
    let nowhere = Place::default();
    match &node.content {
        Content::List(items) => {
            Node::new(nowhere, Content::List(items.iter().map(|it| without_places(it)).collect()))
        }
        Content::Map(_) => {
            let mut entries = node.entries().to_vec();
            for entry in &mut entries {
                entry.place = nowhere;
                entry.value = without_places(&entry.value);
            }
            Node::of_entries(nowhere, entries)
        }
        Content::Scalar(text, style) => Node::new(nowhere, Content::Scalar(text.clone(), *style)),
        _ => Node::new(nowhere, Content::Null),
    }
}
