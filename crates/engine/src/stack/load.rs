//! Reads the structure of a stack file, and has the component check each resource.

use ekstep_host::typed::Client;
use ekstep_protocol::pointer;
use ekstep_state::Settings;
use serde_json::{Value, json};

use super::advice::suggest;
use super::node::{Content, Entry, Node, Place};
use super::problem::{Findings, bare_key};
use super::reader::Sources;
use super::template::Template;
use super::{Environment, Problem, Resource, Stack, graph, offline, references, yaml};
use crate::kinds::find_kind;

const MOST_RESOURCES: usize = 100_000;
const LONGEST_TIMEOUT_MS: u64 = 48 * 3_600_000;

/// Names end up as the values of ownership tags, which bounds their length.
const LONGEST_NAME: usize = 256;
/// A tag's key takes 128 characters, and `::stack` needs seven of them.
const LONGEST_TAG_PREFIX: usize = 121;
/// A region is one label of a host name.
const LONGEST_REGION: usize = 63;

const STACK_KEYS: &[&str] =
    &["stack", "stage", "region", "resources", "outputs", "ignoreTags", "tagPrefix", "clusters"];
const RESOURCE_KEYS: &[&str] =
    &["type", "props", "dependsOn", "timeout", "deleteBeforeReplace", "retain", "protect"];

pub(super) fn load(
    file: &str,
    text: &str,
    client: &Client,
    env: Environment,
) -> Result<Stack, Vec<Problem>> {
    let mut findings = Findings::new(file);
    let mut stack = Stack { file: file.into(), ..Stack::default() };
    let mut sources = Sources::new(env, file);
    match yaml::parse(text, &mut findings) {
        Ok(root) => {
            Loader { client, sources: &mut sources, findings: &mut findings }
                .stack(&root, &mut stack);
        }
        Err(fatal) => findings.refuse("", fatal.place, fatal.message),
    }
    // Past the limit, values were left unread, and further problems would not be real ones.
    if !sources.size.is_too_large() {
        references::check(&stack, client, &mut findings);
        graph::add_references(&mut stack);
        let containments = offline::check(&stack, client, &mut findings);
        graph::add_containers(&mut stack, containments);
        graph::add_dependents(&mut stack);
        graph::check_cycles(&stack, &mut findings);
    }

    let Findings { mut problems, mut warnings, .. } = findings;
    if problems.is_empty() {
        warnings.sort();
        return Ok(Stack { warnings, ..stack });
    }
    // A slip that earns only a warning is often the cause of a problem beside it.
    problems.extend(warnings);
    problems.sort();
    Err(problems)
}

/// Each method notes what is wrong and goes on, so that one run reports every problem. `at` is
/// always a JSON Pointer from the top of the file.
struct Loader<'l, 'a> {
    client: &'a Client,
    sources: &'l mut Sources<'a>,
    findings: &'l mut Findings,
}

impl<'a> Loader<'_, 'a> {
    fn stack(&mut self, root: &Node, stack: &mut Stack) {
        if !self.is_mapping(root, "") {
            return;
        }
        self.check_keys(root, "", STACK_KEYS);
        self.settings(root, stack);
        let clusters = root.get("clusters").filter(|it| self.is_mapping(&it.value, "/clusters"));
        self.sources.clusters = clusters.map(|entry| entry.value.clone());
        self.resources(root, stack);
        let outputs = root.get("outputs").filter(|it| self.is_mapping(&it.value, "/outputs"));
        for entry in outputs.into_iter().flat_map(|outputs| outputs.value.entries()) {
            if entry.is_bare() {
                self.findings.warn("/outputs", entry.place, bare_key(entry));
            }
            let at = pointer::child("/outputs", &entry.key);
            let template = self.sources.read(&entry.value, &Value::Null, &at, self.findings);
            stack.outputs.insert(entry.key.to_string(), template);
        }
    }

    fn settings(&mut self, root: &Node, stack: &mut Stack) {
        if root.get("stack").is_none() {
            self.findings.refuse("/stack", root.place, "this is required: the stack's name");
        }
        stack.name = self.name(root, "stack", LONGEST_NAME).unwrap_or_default();
        stack.stage = self.name(root, "stage", LONGEST_NAME).unwrap_or("dev".into());
        stack.region = self.name(root, "region", LONGEST_REGION);
        stack.tag_prefix = self.name(root, "tagPrefix", LONGEST_TAG_PREFIX);
        stack.ignore_tags = self.list(root, "", "ignoreTags");

        let mut refuse = |at: &str, message: &str| {
            self.findings.refuse(at, root.find(at).unwrap_or(root.place), message);
        };
        if !stack.region.as_deref().is_none_or(is_region) {
            refuse("/region", "expected a region such as us-east-1");
        }
        if stack.tag_prefix.as_ref().is_some_and(|prefix| prefix.eq_ignore_ascii_case("aws")) {
            refuse("/tagPrefix", "AWS reserves this prefix");
        }
        if stack.ignore_tags.iter().any(String::is_empty) {
            refuse("/ignoreTags", "a prefix cannot be empty");
        }
    }

    fn resources(&mut self, root: &Node, stack: &mut Stack) {
        let at = "/resources";
        let node = root.get("resources").map(|entry| &*entry.value);
        if node.is_some_and(|node| !self.is_mapping(node, at)) {
            return;
        }
        let entries = node.map_or(&[][..], Node::entries);
        let place = root.find(at).unwrap_or(root.place);
        match entries.len() {
            0 => {
                let message = "a stack needs a resource; `ekstep destroy` deletes them all";
                self.findings.refuse(at, place, message);
            }
            1..=MOST_RESOURCES => {
                for entry in entries {
                    stack.index.insert(entry.key.to_string(), stack.resources.len());
                    stack.resources.push(self.resource(entry));
                }
            }
            count => {
                let message = format!("{count} resources pass the limit of {MOST_RESOURCES}");
                self.findings.refuse(at, place, message);
            }
        }
    }

    fn resource(&mut self, entry: &Entry) -> Resource {
        let node = &entry.value;
        let at = &pointer::child("/resources", &entry.key);
        self.check_name(&entry.key, LONGEST_NAME, at, entry.place);
        if self.is_mapping(node, at) && node.get("type").is_none() {
            let message = "this is required: the resource's kind";
            self.findings.refuse(&pointer::child(at, "type"), entry.place, message);
        }
        self.check_keys(node, at, RESOURCE_KEYS);
        let kind = self.text(node, at, "type");
        let schema = kind.as_deref().and_then(|kind| self.props_schema(node, at, kind));
        let props = match node.get("props") {
            Some(props) => {
                let at = pointer::child(at, "props");
                self.sources.read(&props.value, schema.unwrap_or(&Value::Null), &at, self.findings)
            }
            None => Template::default(),
        };
        let durations = "a duration such as 90m, from 1s to 48h";
        let settings = Settings {
            depends_on: self.list(node, at, "dependsOn"),
            timeout_ms: self.parsed(node, at, "timeout", durations, parse_timeout_ms),
            protect: self.flag(node, at, "protect"),
            retain: self.flag(node, at, "retain"),
        };
        Resource {
            id: entry.key.to_string(),
            kind: kind.unwrap_or_default(),
            props,
            settings,
            delete_before_replace: self.flag(node, at, "deleteBeforeReplace"),
            dependents: Vec::new(),
            source: entry.clone(),
        }
    }

    fn props_schema(&mut self, resource: &Node, at: &str, kind: &str) -> Option<&'a Value> {
        match find_kind(self.client, kind) {
            Ok(kind) => Some(&kind.props),
            Err(error) => {
                let place = resource.get("type")?.place;
                self.findings.refuse(&pointer::child(at, "type"), place, error.message);
                None
            }
        }
    }

    fn is_mapping(&mut self, node: &Node, at: &str) -> bool {
        let is_mapping = matches!(node.content, Content::Map(_));
        if !is_mapping {
            self.findings.refuse(at, node.place, "expected a mapping");
        }
        is_mapping
    }

    /// Keys that start with `x-` are free, as a home for anchors.
    fn check_keys(&mut self, node: &Node, at: &str, known: &[&str]) {
        for entry in node.entries() {
            let key = &*entry.key;
            let is_allowed = known.contains(&key) || key.starts_with("x-") || key == "$schema";
            match (is_allowed, entry.is_bare()) {
                (true, false) => {}
                (true, true) => self.findings.warn(at, entry.place, bare_key(entry)),
                (false, true) => self.findings.refuse(at, entry.place, bare_key(entry)),
                (false, false) => {
                    let message = format!("unknown field; {}", suggest(key, known.iter().copied()));
                    self.findings.refuse(&pointer::child(at, key), entry.place, message);
                }
            }
        }
    }

    /// A scalar that may use variables, but no other resource.
    fn scalar(&mut self, node: &Node, at: &str) -> Option<String> {
        let template = self.sources.read(node, &json!({ "type": "string" }), at, self.findings);
        if node.text().is_none() || !template.slots.is_empty() {
            self.findings.refuse(at, node.place, "expected one value that refers to no resource");
        }
        template.value.as_str().map(String::from)
    }

    fn text(&mut self, parent: &Node, at: &str, key: &str) -> Option<String> {
        self.scalar(&parent.get(key)?.value, &pointer::child(at, key))
    }

    fn parsed<T>(
        &mut self,
        parent: &Node,
        at: &str,
        key: &str,
        expected: &str,
        parse: fn(&str) -> Option<T>,
    ) -> Option<T> {
        let text = self.text(parent, at, key)?;
        let parsed = parse(&text);
        if parsed.is_none() {
            let message = format!("expected {expected}, found `{text}`");
            self.findings.refuse(&pointer::child(at, key), parent.get(key)?.place, message);
        }
        parsed
    }

    fn flag(&mut self, parent: &Node, at: &str, key: &str) -> bool {
        self.parsed(parent, at, key, "true or false", parse_flag).unwrap_or(false)
    }

    /// A list of text. One value alone is a list of one.
    fn list(&mut self, parent: &Node, at: &str, key: &str) -> Vec<String> {
        let Some(entry) = parent.get(key) else { return Vec::new() };
        let items = match &entry.value.content {
            Content::List(items) => items,
            _ => std::slice::from_ref(&entry.value),
        };
        let at = pointer::child(at, key);
        items.iter().filter_map(|item| self.scalar(item, &at)).collect()
    }

    fn name(&mut self, root: &Node, key: &str, longest: usize) -> Option<String> {
        let name = self.text(root, "", key)?;
        self.check_name(&name, longest, &pointer::child("", key), root.get(key)?.place);
        Some(name)
    }

    fn check_name(&mut self, name: &str, longest: usize, at: &str, place: Place) {
        if !(1..=longest).contains(&name.chars().count()) || name.contains(char::is_control) {
            let message = format!("a name takes 1 to {longest} printable characters");
            self.findings.refuse(at, place, message);
        }
    }
}

fn is_region(text: &str) -> bool {
    text.contains('-') && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
}

fn parse_timeout_ms(text: &str) -> Option<u64> {
    let timeout_ms = u64::try_from(humantime::parse_duration(text).ok()?.as_millis()).ok()?;
    (1000..=LONGEST_TIMEOUT_MS).contains(&timeout_ms).then_some(timeout_ms)
}

fn parse_flag(text: &str) -> Option<bool> {
    match &*text.to_ascii_lowercase() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}
