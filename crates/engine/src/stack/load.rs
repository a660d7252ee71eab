//! Reads the structure of a stack file, and has the component check each resource.

use ekstep_host::typed::Client;
use ekstep_protocol::pointer::{self, field_name};
use ekstep_state::Settings;
use serde_json::{Value, json};

use super::problem::suggest;
use super::template::{Reader, Template};
use super::yaml::{self, Content, Entry, Node, Place};
use super::{Environment, Problem, Resource, Stack, graph, offline};
use crate::kinds::find_kind;

const MOST_RESOURCES: usize = 100_000;
const LONGEST_TIMEOUT_MS: u64 = 48 * 3_600_000;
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
    let mut loader = Loader { file, client, reader: Reader::new(env, file), problems: Vec::new() };
    let mut complaints = Vec::new();
    let mut stack = Stack::default();
    match yaml::parse(text, &mut complaints) {
        Ok(Some(root)) => stack = loader.stack(&root),
        Ok(None) => complaints
            .push((Place::default(), "the file is empty; `ekstep destroy` deletes a stack".into())),
        Err(complaint) => complaints.push(complaint),
    }
    complaints.into_iter().for_each(|(place, message)| loader.add("", place, message));
    let mut problems = loader.problems;
    graph::link(&mut stack, client, &mut problems);
    let homes = offline::check(&stack, client, &mut problems);
    graph::complete(&mut stack, homes, &mut problems);
    problems.sort();
    if problems.is_empty() { Ok(stack) } else { Err(problems) }
}

struct Loader<'a> {
    file: &'a str,
    client: &'a Client,
    reader: Reader<'a>,
    problems: Vec<Problem>,
}

impl Loader<'_> {
    fn add(&mut self, pointer: &str, place: Place, message: impl Into<String>) {
        self.problems.push(Problem::new(self.file, place, field_name(pointer), message.into()));
    }

    fn stack(&mut self, root: &Node) -> Stack {
        let mut stack = Stack { file: self.file.into(), ..Stack::default() };
        if !self.mapping(root, "", Some(STACK_KEYS)) {
            return stack;
        }
        if root.get("stack").is_none() {
            self.add("/stack", root.place, "this is required: the stack's name");
        }
        stack.name = self.name(root, "stack", 256).unwrap_or_default();
        stack.stage = self.name(root, "stage", 256).unwrap_or("dev".into());
        stack.region = self.name(root, "region", 63);
        stack.tag_prefix = self.name(root, "tagPrefix", 121);
        stack.ignore_tags = self.list(root, "", "ignoreTags");
        let is_region = |text: &str| {
            text.contains('-') && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
        };
        let rules = [
            (
                "/region",
                stack.region.as_deref().is_none_or(is_region),
                "expected a region such as us-east-1",
            ),
            (
                "/tagPrefix",
                stack.tag_prefix.as_ref().is_none_or(|it| !it.eq_ignore_ascii_case("aws")),
                "AWS reserves this prefix",
            ),
            (
                "/ignoreTags",
                !stack.ignore_tags.contains(&String::new()),
                "a prefix cannot be empty",
            ),
        ];
        for (at, _, message) in rules.into_iter().filter(|(_, holds, _)| !holds) {
            self.add(at, root.find(at).unwrap_or(root.place), message);
        }
        let clusters = root.get("clusters").filter(|it| self.mapping(&it.value, "/clusters", None));
        self.reader.connections = clusters.map(|it| it.value.clone());
        self.resources(root, &mut stack);
        if let Some(outputs) =
            root.get("outputs").filter(|it| self.mapping(&it.value, "/outputs", None))
        {
            for entry in outputs.value.entries() {
                let template = self.template(
                    &entry.value,
                    &Value::Null,
                    &pointer::child("/outputs", &entry.key),
                );
                stack.outputs.insert(entry.key.to_string(), template);
            }
        }
        stack
    }

    fn resources(&mut self, root: &Node, stack: &mut Stack) {
        let node = root.get("resources").map(|entry| &*entry.value);
        if node.is_some_and(|node| !self.mapping(node, "/resources", None)) {
            return;
        }
        let entries = node.map_or(&[][..], Node::entries);
        let place = root.find("/resources").unwrap_or(root.place);
        if entries.is_empty() {
            return self.add(
                "/resources",
                place,
                "a stack needs a resource; `ekstep destroy` deletes them all",
            );
        }
        if entries.len() > MOST_RESOURCES {
            return self.add(
                "/resources",
                place,
                format!("{} resources pass the limit of {MOST_RESOURCES}", entries.len()),
            );
        }
        for entry in entries {
            stack.index.insert(entry.key.to_string(), stack.resources.len());
            stack.resources.push(self.resource(entry));
        }
    }

    fn resource(&mut self, entry: &Entry) -> Resource {
        let (node, at) = (&entry.value, &pointer::child("/resources", &entry.key));
        self.check_name(&entry.key, 256, at, entry.place);
        let is_mapping = self.mapping(node, at, Some(RESOURCE_KEYS));
        let kind = self.text(node, at, "type");
        let schema =
            match (node.get("type"), kind.as_deref().map(|kind| find_kind(self.client, kind))) {
                (_, Some(Ok(kind))) => &kind.props,
                (Some(entry), Some(Err(error))) => {
                    self.add(&pointer::child(at, "type"), entry.place, error.message);
                    &Value::Null
                }
                (None, _) if is_mapping => {
                    self.add(
                        &pointer::child(at, "type"),
                        entry.place,
                        "this is required: the resource's kind",
                    );
                    &Value::Null
                }
                _ => &Value::Null,
            };
        let props = node
            .get("props")
            .map(|props| self.template(&props.value, schema, &pointer::child(at, "props")));
        let settings = Settings {
            depends_on: self.list(node, at, "dependsOn"),
            timeout_ms: self.parsed(
                node,
                at,
                "timeout",
                "a duration such as 90m, from 1s to 48h",
                |text| {
                    let ms =
                        u64::try_from(humantime::parse_duration(text).ok()?.as_millis()).ok()?;
                    (1000..=LONGEST_TIMEOUT_MS).contains(&ms).then_some(ms)
                },
            ),
            protect: self.flag(node, at, "protect"),
            retain: self.flag(node, at, "retain"),
        };
        Resource {
            id: entry.key.to_string(),
            kind: kind.unwrap_or_default(),
            props: props.unwrap_or_default(),
            settings,
            delete_before_replace: self.flag(node, at, "deleteBeforeReplace"),
            dependents: Vec::new(),
            source: (entry.place, node.clone()),
        }
    }

    /// Whether `node` is a mapping. Keys that start with `x-` are free, as a home for anchors.
    fn mapping(&mut self, node: &Node, at: &str, keys: Option<&[&str]>) -> bool {
        let is_mapping = matches!(node.content, Content::Map(_));
        if !is_mapping {
            self.add(at, node.place, "expected a mapping");
        }
        let Some(keys) = keys else { return is_mapping };
        let is_free = |key: &str| key.starts_with("x-") || key == "$schema";
        for entry in node
            .entries()
            .iter()
            .filter(|entry| !keys.contains(&&*entry.key) && !is_free(&entry.key))
        {
            let advice = suggest(&entry.key, keys.iter().copied());
            self.add(
                &pointer::child(at, &entry.key),
                entry.place,
                format!("unknown field; {advice}"),
            );
        }
        is_mapping
    }

    fn template(&mut self, node: &Node, schema: &Value, at: &str) -> Template {
        let template = self.reader.read(node, schema);
        for (inner, place, message) in std::mem::take(&mut self.reader.complaints) {
            self.add(&format!("{at}{inner}"), place, message);
        }
        template
    }

    /// A scalar that may use variables, but no other resource.
    fn scalar(&mut self, node: &Node, at: &str) -> Option<String> {
        let template = self.template(node, &json!({ "type": "string" }), at);
        if node.text().is_none() || !template.slots.is_empty() {
            self.add(at, node.place, "expected one value that refers to no resource");
        }
        template.resolve(&|_| None).ok()?.as_str().map(String::from)
    }

    fn text(&mut self, parent: &Node, at: &str, key: &str) -> Option<String> {
        self.scalar(&parent.get(key)?.value, &pointer::child(at, key))
    }

    fn parsed<T>(
        &mut self,
        parent: &Node,
        at: &str,
        key: &str,
        wanted: &str,
        parse: fn(&str) -> Option<T>,
    ) -> Option<T> {
        let text = self.text(parent, at, key)?;
        let parsed = parse(&text);
        if parsed.is_none() {
            self.add(
                &pointer::child(at, key),
                parent.get(key)?.place,
                format!("expected {wanted}, found `{text}`"),
            );
        }
        parsed
    }

    fn flag(&mut self, parent: &Node, at: &str, key: &str) -> bool {
        let parse = |text: &str| match &*text.to_ascii_lowercase() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        };
        self.parsed(parent, at, key, "true or false", parse).unwrap_or_default()
    }

    /// A list of text. One value alone is a list of one.
    fn list(&mut self, parent: &Node, at: &str, key: &str) -> Vec<String> {
        let at = pointer::child(at, key);
        match parent.get(key).map(|entry| (&entry.value, &entry.value.content)) {
            None => Vec::new(),
            Some((_, Content::List(items))) => {
                items.iter().filter_map(|item| self.scalar(item, &at)).collect()
            }
            Some((node, _)) => self.scalar(node, &at).into_iter().collect(),
        }
    }

    fn name(&mut self, root: &Node, key: &str, longest: usize) -> Option<String> {
        let name = self.text(root, "", key)?;
        self.check_name(&name, longest, &pointer::child("", key), root.get(key)?.place);
        Some(name)
    }

    /// Names end up in ownership tags, which bound their length.
    fn check_name(&mut self, name: &str, longest: usize, at: &str, place: Place) {
        if !(1..=longest).contains(&name.chars().count()) || name.contains(char::is_control) {
            self.add(at, place, format!("a name takes 1 to {longest} printable characters"));
        }
    }
}
