//! The pass between parsing and typing: one stage is chosen, loops are unrolled, and every `${…}`
//! is filled in but those that refer to resources. It knows no kind and no schema.

mod loops;
mod text;
mod vars;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::loops::Item;
use ekstep_protocol::pointer;

use self::vars::Var;
use super::advice::suggest;
use super::inputs::{Inputs, Remote, Source, Wants};
use super::node::{Content, Entry, Node};
use super::problem::Findings;
use super::size::{Size, TooLarge, VALUE_BYTES};

const DEFAULT_STAGE: &str = "dev";

/// A stack file with nothing left to choose or to fill in.
pub(super) struct Expanded {
    pub root: Arc<Node>,
    pub stage: String,
    /// For each resource with `forEach` or `when`, the ids that it has come to. There may be none.
    pub unrolled: BTreeMap<String, Vec<String>>,
    /// The ids that `when` has left out.
    pub switched_off: BTreeSet<String>,
    pub wants: Wants,
    pub sources: BTreeSet<Source>,
}

struct Expander<'a> {
    inputs: Inputs<'a>,
    remote: &'a Remote,
    /// Where `${file:…}` starts from.
    folder: PathBuf,
    findings: &'a mut Findings,
    /// An alias and an item of a loop count anew each time, and so do the files that they name.
    size: Size,
    /// The keys that lead to where the limit on size was passed, the innermost first.
    trail: Vec<String>,
    vars: BTreeMap<Box<str>, Var>,
    /// How many variables are being expanded, each for the one before.
    open_vars: usize,
    /// The text of `stack`, `stage`, `account` and `region`, as far as they have been expanded.
    settings: BTreeMap<&'static str, String>,
    unrolled: BTreeMap<String, Vec<String>>,
    switched_off: BTreeSet<String>,
    wants: Wants,
    sources: BTreeSet<Source>,
}

/// Gives nothing if the file cannot be expanded at all. `findings` then say why.
pub(super) fn expand(
    root: &Arc<Node>,
    text: &str,
    inputs: Inputs,
    remote: &Remote,
    findings: &mut Findings,
) -> Option<Expanded> {
    let mut expander = Expander {
        inputs,
        remote,
        folder: Path::new(&findings.file).parent().unwrap_or(Path::new("")).to_owned(),
        size: Size::within(findings.limits),
        findings,
        trail: Vec::new(),
        vars: BTreeMap::new(),
        open_vars: 0,
        settings: BTreeMap::new(),
        unrolled: BTreeMap::new(),
        switched_off: BTreeSet::new(),
        wants: Wants::default(),
        sources: BTreeSet::new(),
    };
    let root = match expander.document(root, text) {
        Ok(root) => root?,
        Err(too_large) => {
            let at = expander.trail.iter().rev().map(|key| pointer::child("", key));
            let at: String = at.collect();
            expander.findings.refuse(
                &at,
                root.find(&at).unwrap_or(root.place),
                too_large.to_string(),
            );
            return None;
        }
    };
    let Expander { mut settings, unrolled, switched_off, wants, sources, .. } = expander;
    Some(Expanded {
        root,
        stage: settings.remove("stage")?,
        unrolled,
        switched_off,
        wants,
        sources,
    })
}

impl Expander<'_> {
    fn document(&mut self, root: &Arc<Node>, text: &str) -> Result<Option<Arc<Node>>, TooLarge> {
        self.declare_vars(root, None);
        self.learn("stage", root)?;
        let Some(name) = self.choose_stage(root) else { return Ok(None) };
        let stage = root.get("stages").and_then(|stages| stages.value.get(&name));
        self.settings.insert("stage", name);
        self.declare_vars(root, stage.map(|stage| &*stage.value));
        self.check_given_vars(root);
        self.learn("stack", root)?;
        for key in ["account", "region"] {
            let own = stage.map(|stage| &stage.value).filter(|stage| stage.get(key).is_some());
            self.learn(key, own.unwrap_or(root))?;
        }
        let mut entries = Vec::new();
        for entry in root.entries() {
            let value = match (&*entry.key, stage) {
                ("resources", _) => self.under("resources", |it| it.resources(&entry.value))?,
                ("stages", Some(stage)) => self.stages(&entry.value, stage)?,
                ("stages", None) => entry.value.clone(),
                _ => self.member(entry, None)?,
            };
            entries.push(entry.with_value(value));
        }
        if let Some(stage) = stage {
            self.check_stage_vars(root, stage, text);
        }
        Ok(Some(Node::of_entries(root.place, entries)))
    }

    /// Makes a setting known to the references that come later.
    fn learn(&mut self, key: &'static str, parent: &Node) -> Result<(), TooLarge> {
        let Some(entry) = parent.get(key) else { return Ok(()) };
        let value = self.node(&entry.value, None)?;
        self.settings.extend(value.text().map(|text| (key, text.to_owned())));
        Ok(())
    }

    fn choose_stage(&mut self, root: &Node) -> Option<String> {
        let asked = self.inputs.stage.or(self.settings.get("stage").map(String::as_str));
        let name = asked.unwrap_or(DEFAULT_STAGE);
        let Some(stages) = root.get("stages").filter(|it| !it.value.entries().is_empty()) else {
            return Some(name.into());
        };
        if stages.value.entry(name).is_some() {
            return Some(name.into());
        }
        let names = stages.value.entries().iter().map(|entry| &*entry.key);
        let message = match asked {
            Some(name) => format!("there is no stage `{name}`; {}", suggest(name, names)),
            None => format!("choose a stage with --stage; {}", suggest("", names)),
        };
        self.findings.refuse("/stages", stages.place, message);
        None
    }

    /// The stages that were not chosen stay as they are, since their values may not be at hand.
    fn stages(&mut self, stages: &Node, chosen: &Entry) -> Result<Arc<Node>, TooLarge> {
        let mut entries = stages.entries().to_vec();
        for stage in entries.iter_mut().filter(|stage| stage.key == chosen.key) {
            stage.value = self.members(&stage.value, None)?;
        }
        Ok(Node::of_entries(stages.place, entries))
    }

    /// Expands a mapping whose keys are ekstep's own.
    fn members(&mut self, node: &Arc<Node>, item: Option<&Item>) -> Result<Arc<Node>, TooLarge> {
        if !matches!(node.content, Content::Map(_)) {
            return self.node(node, item);
        }
        let mut entries = Vec::new();
        for entry in node.entries() {
            self.size.add(VALUE_BYTES + entry.key.len())?;
            entries.push(entry.with_value(self.member(entry, item)?));
        }
        Ok(Node::of_entries(node.place, entries))
    }

    /// An `x-` key only holds anchors, and a variable is expanded where it is first used.
    fn member(&mut self, entry: &Entry, item: Option<&Item>) -> Result<Arc<Node>, TooLarge> {
        if entry.key.starts_with("x-") || matches!(&*entry.key, "vars" | "forEach") {
            return Ok(entry.value.clone());
        }
        self.under(&entry.key, |it| it.node(&entry.value, item))
    }

    /// Notes `key` if the limit on size is passed within it.
    fn under<T>(
        &mut self,
        key: impl ToString,
        expand: impl FnOnce(&mut Self) -> Result<T, TooLarge>,
    ) -> Result<T, TooLarge> {
        expand(self).inspect_err(|_| self.trail.push(key.to_string()))
    }

    /// What holds no `${` is shared with the parsed file, and not copied.
    fn node(&mut self, node: &Arc<Node>, item: Option<&Item>) -> Result<Arc<Node>, TooLarge> {
        self.size.add(VALUE_BYTES + node.text().map_or(0, str::len))?;
        let mut is_same = true;
        let mut expand = |key: &dyn Display, child: &Arc<Node>| {
            let expanded = self.under(key, |it| it.node(child, item))?;
            is_same &= Arc::ptr_eq(child, &expanded);
            Ok(expanded)
        };
        let expanded = match &node.content {
            Content::Scalar(text, _) if text.contains("${") => {
                return self.text(text, node.place, item);
            }
            Content::List(items) => {
                let items: Result<_, TooLarge> =
                    items.iter().enumerate().map(|(index, it)| expand(&index, it)).collect();
                Node::new(node.place, Content::List(items?))
            }
            Content::Map(_) => {
                let entry = |entry: &Entry| Ok(entry.with_value(expand(&entry.key, &entry.value)?));
                let entries: Result<_, TooLarge> = node.entries().iter().map(entry).collect();
                Node::of_entries(node.place, entries?)
            }
            _ => return Ok(node.clone()),
        };
        Ok(if is_same { node.clone() } else { expanded })
    }
}
