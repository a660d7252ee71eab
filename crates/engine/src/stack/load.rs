//! The last pass over a stack file: its resources get their types, and the component checks them.

use std::collections::HashMap;

use ekstep_host::typed::Client;
use ekstep_protocol::{Members, pointer};
use ekstep_state::Settings;
use serde_json::{Value, json};

use super::expand::Expanded;
use super::fields::{LONGEST_NAME, expected, parse_duration_ms};
use super::node::{Entry, Node};
use super::problem::{Findings, bare_key};
use super::reader::Values;
use super::size::Size;
use super::template::{Slot, Template};
use super::{Resource, Stack, Upgrades, graph, offline, references};
use crate::kinds::find_kind;

/// A tag's key takes 128 characters, and `::stack` needs seven of them.
const LONGEST_TAG_PREFIX: usize = 121;

const RESOURCE_KEYS: &[&str] = &[
    "type",
    "props",
    "dependsOn",
    "timeout",
    "deleteBeforeReplace",
    "retain",
    "protect",
    "forEach",
    "when",
    "movedFrom",
];

/// Fills a stack that has only its header so far.
pub(super) fn load(
    stack: &mut Stack,
    expanded: &Expanded,
    client: &Client,
    findings: &mut Findings,
) {
    let values = Values { clusters: None, size: Size::within(findings.limits) };
    let mut loader = Loader { client, expanded, values, findings };
    loader.tags(stack);
    let clusters = loader.findings.mapping(&expanded.root, "", "clusters");
    loader.values.clusters = clusters.and(expanded.root.get("clusters")).map(|it| it.value.clone());
    loader.resources(stack);
    loader.outputs(stack);
    // Past the limit, values were left unread, and further problems would not be real ones.
    if loader.values.size.is_too_large() {
        return;
    }
    stack.upgrades = Upgrades::read(stack, expanded, client, findings);
    check_moves(stack, findings);
    references::check(stack, expanded, client, findings);
    graph::add_references(stack);
    let offline::Survey { containments, homes, clusters } = offline::check(stack, client, findings);
    stack.clusters = clusters;
    graph::add_containers(stack, containments);
    graph::add_homes(stack, homes);
    graph::add_dependents(stack);
    graph::check_cycles(stack, findings);
}

struct Loader<'a> {
    client: &'a Client,
    expanded: &'a Expanded,
    values: Values,
    findings: &'a mut Findings,
}

impl<'a> Loader<'a> {
    fn tags(&mut self, stack: &mut Stack) {
        let root = &self.expanded.root;
        stack.tag_prefix = self.findings.name(root, "", "tagPrefix", LONGEST_TAG_PREFIX);
        stack.ignore_tags = self.findings.list(root, "", "ignoreTags");
        stack.tags = self.default_tags().unwrap_or_default();
        let mut refuse = |at: &str, message: &str| {
            self.findings.refuse(at, root.find(at).unwrap_or(root.place), message);
        };
        if stack.tag_prefix.as_ref().is_some_and(|prefix| prefix.eq_ignore_ascii_case("aws")) {
            refuse("/tagPrefix", "AWS reserves this prefix");
        }
        if stack.ignore_tags.iter().any(String::is_empty) {
            refuse("/ignoreTags", "a prefix cannot be empty");
        }
    }

    fn default_tags(&mut self) -> Option<Members> {
        let node = self.findings.mapping(&self.expanded.root, "", "tags")?;
        let schema = json!({ "type": "object", "additionalProperties": { "type": "string" } });
        let Template { value, slots } = self.values.read(node, &schema, "/tags", self.findings);
        for Slot { pointer, place, .. } in slots {
            let message = "a tag of the whole stack cannot refer to a resource";
            self.findings.refuse(&format!("/tags{pointer}"), place, message);
        }
        value.as_object().cloned()
    }

    fn resources(&mut self, stack: &mut Stack) {
        let (root, at) = (&self.expanded.root, "/resources");
        let node = root.get("resources").map(|entry| &*entry.value);
        if node.is_some_and(|node| !self.findings.is_mapping(node, at)) {
            return;
        }
        let entries = node.map_or(&[][..], Node::entries);
        let place = root.find(at).unwrap_or(root.place);
        let most = self.findings.limits.resources;
        match entries.len() {
            // A file whose resources are all left out for this stage has not been cut short.
            0 if self.expanded.unrolled.is_empty() => {
                let message = "a stack needs a resource; `ekstep destroy` deletes them all";
                self.findings.refuse(at, place, message);
            }
            count if count <= most => {
                for entry in entries {
                    stack.index.insert(entry.key.to_string(), stack.resources.len());
                    stack.resources.push(self.resource(entry));
                }
            }
            count => {
                let message = format!("{count} resources pass the limit of {most}");
                self.findings.refuse(at, place, message);
            }
        }
    }

    fn resource(&mut self, entry: &Entry) -> Resource {
        let node = &entry.value;
        let at = &pointer::child("/resources", &entry.key);
        self.findings.check_name(&entry.key, LONGEST_NAME, at, entry.place);
        if self.findings.is_mapping(node, at) && node.get("type").is_none() {
            let message = "this is required: the resource's kind";
            self.findings.refuse(&pointer::child(at, "type"), entry.place, message);
        }
        self.findings.check_keys(node, at, RESOURCE_KEYS);
        let kind = self.findings.text(node, at, "type");
        let schema = kind.as_deref().and_then(|kind| self.props_schema(node, at, kind));
        let props = match node.get("props") {
            Some(props) => {
                let at = pointer::child(at, "props");
                self.values.read(&props.value, schema.unwrap_or(&Value::Null), &at, self.findings)
            }
            None => Template::default(),
        };
        let settings = Settings {
            depends_on: self.dependencies(node, at),
            timeout_ms: self.findings.parsed(node, at, "timeout", parse_timeout_ms),
            protect: self.findings.flag(node, at, "protect"),
            retain: self.findings.flag(node, at, "retain"),
            former_id: None,
        };
        Resource {
            id: entry.key.to_string(),
            kind: kind.unwrap_or_default(),
            props,
            settings,
            delete_before_replace: self.findings.flag(node, at, "deleteBeforeReplace"),
            moved_from: self.findings.name(node, at, "movedFrom", LONGEST_NAME),
            dependents: Vec::new(),
            source: Some(entry.clone()),
        }
    }

    /// The name of a loop stands for all its items, and what `when` leaves out is not waited for.
    fn dependencies(&mut self, resource: &Node, at: &str) -> Vec<String> {
        let Expanded { unrolled, switched_off, .. } = self.expanded;
        let mut all = Vec::new();
        for id in self.findings.list(resource, at, "dependsOn") {
            let Some(items) = unrolled.get(&id) else {
                all.extend(Some(id).filter(|id| !switched_off.contains(id)));
                continue;
            };
            let was_within_limit = !self.values.size.is_too_large();
            match self.values.size.add(items.iter().map(|it| size_of::<String>() + it.len()).sum())
            {
                Ok(()) => all.extend_from_slice(items),
                Err(too_large) if was_within_limit => {
                    self.findings.refuse(at, resource.place, too_large.to_string());
                }
                Err(_) => {}
            }
        }
        all
    }

    /// An output of a resource that `when` leaves out is left out too.
    fn outputs(&mut self, stack: &mut Stack) {
        let outputs = self.findings.mapping(&self.expanded.root, "", "outputs");
        for entry in outputs.into_iter().flat_map(Node::entries) {
            if entry.is_bare() {
                self.findings.warn("/outputs", entry.place, bare_key(entry));
            }
            let at = pointer::child("/outputs", &entry.key);
            let template = self.values.read(&entry.value, &Value::Null, &at, self.findings);
            if !template.referred_ids().any(|id| self.expanded.switched_off.contains(id)) {
                stack.outputs.insert(entry.key.to_string(), template);
            }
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
}

/// An old id can pass to only one resource, and only once it has left the file.
fn check_moves(stack: &Stack, findings: &mut Findings) {
    let mut heirs = HashMap::new();
    for resource in &stack.resources {
        let Some(old) = &resource.moved_from else { continue };
        let message = match heirs.insert(old, &resource.id) {
            _ if stack.resource(old).is_some() => format!("`{old}` is still declared"),
            Some(other) => format!("`{other}` has moved from `{old}` too"),
            None => continue,
        };
        findings.problems.push(resource.problem(&stack.file, "/movedFrom", message));
    }
}

fn parse_timeout_ms(text: &str) -> Result<u64, String> {
    parse_duration_ms(text).ok_or_else(|| expected("a duration such as 90m, from 1s to 48h", text))
}
