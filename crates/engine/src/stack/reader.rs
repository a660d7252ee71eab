//! Turns an expanded node into a template, with the types that a schema asks for.

use std::sync::Arc;

use ekstep_protocol::kubectl::{self, Manifests};
use ekstep_protocol::{pointer, unknown};
use serde_json::{Map, Value};

use super::node::{Content, Entry, Node, Place, Style};
use super::problem::{Findings, bare_key};
use super::size::{Size, TooLarge, VALUE_BYTES};
use super::template::{Part, Secrecy, Slot, Template};
use super::yaml::{DEEPEST, too_deep};
use crate::kinds::child_schema;

/// What all the values of one stack file have in common.
pub(super) struct Values {
    /// The stack's `clusters`.
    pub clusters: Option<Arc<Node>>,
    /// All that was read so far. An alias or a variable is read anew each time.
    pub size: Size,
}

impl Values {
    /// Reads the node at the pointer `at`. What cannot be read becomes unknown, and a problem.
    pub fn read(
        &mut self,
        node: &Node,
        schema: &Value,
        at: &str,
        findings: &mut Findings,
    ) -> Template {
        let unread = || Template { value: unknown(), slots: Vec::new() };
        if self.size.is_too_large() {
            return unread();
        }
        let mut reader = Reader {
            values: self,
            findings,
            pointer: at.to_owned(),
            root_length: at.len(),
            depth: 0,
            is_in_manifest: false,
            slots: Vec::new(),
        };
        match reader.value(node, schema, Secrecy::Open) {
            Ok(value) => Template { value, slots: reader.slots },
            Err(too_large) => {
                reader.findings.refuse(&reader.pointer, node.place, too_large.to_string());
                unread()
            }
        }
    }
}

struct Reader<'r> {
    values: &'r mut Values,
    findings: &'r mut Findings,
    /// From the top of the file to the node in hand.
    pointer: String,
    /// How much of `pointer` leads to the top of the template.
    root_length: usize,
    /// How far the node in hand is below the top of the template.
    depth: usize,
    /// Whether the node in hand is a part of a Kubernetes manifest, where `0400` is octal.
    is_in_manifest: bool,
    slots: Vec<Slot>,
}

impl Reader<'_> {
    fn value(&mut self, node: &Node, schema: &Value, outer: Secrecy) -> Result<Value, TooLarge> {
        let secrecy = if schema.get("x-secret").is_some() { Secrecy::Secret } else { outer };
        let was_in_manifest = self.is_in_manifest;
        self.is_in_manifest |= Manifests::in_prop(schema).is_some();
        let value = match node.text() {
            Some(name) if schema["x-connection"] == true => self.cluster(name, node.place, schema),
            _ => self.content(node, schema, secrecy),
        };
        self.is_in_manifest = was_in_manifest;
        value
    }

    /// A cluster's name stands for its entry, references and all. So the resource depends on what
    /// those refer to, and its state can still reach the cluster once the entry is gone.
    fn cluster(&mut self, name: &str, place: Place, schema: &Value) -> Result<Value, TooLarge> {
        let missing = || format!("there is no cluster `{name}`");
        let clusters = self.values.clusters.clone().filter(|it| !it.entries().is_empty());
        let Some(clusters) = clusters else {
            return self.refuse(place, &format!("{}; the stack has no `clusters`", missing()));
        };
        if let Some(entry) = clusters.entry(name) {
            return self.content(&entry.value, schema, Secrecy::Open);
        }
        let names = clusters.entries().iter().map(|entry| &*entry.key);
        let message = self.findings.adviser.advise(missing(), name, names);
        self.refuse(place, &message)
    }

    fn content(
        &mut self,
        node: &Node,
        schema: &Value,
        secrecy: Secrecy,
    ) -> Result<Value, TooLarge> {
        self.values.size.add(VALUE_BYTES + node.text().map_or(0, str::len))?;
        match &node.content {
            Content::Missing | Content::Null => Ok(Value::Null),
            Content::List(items) => (0..)
                .zip(items)
                .map(|(index, item): (usize, _)| {
                    self.child(&index.to_string(), item, schema, secrecy)
                })
                .collect(),
            Content::Map(_) => self.members(node.entries(), schema, secrecy),
            Content::Referring(parts) => self.slot(parts, node.place, schema, secrecy),
            Content::Unknown => Ok(unknown()),
            Content::Faulty(message) => self.refuse(node.place, message),
            Content::Scalar(text, Style::Plain) if schema["type"] != "string" => {
                let octal = kubectl::octal(text).filter(|_| self.is_in_manifest);
                Ok(octal
                    .or_else(|| number_or_boolean(text))
                    .unwrap_or_else(|| Value::from(&**text)))
            }
            Content::Scalar(text, _) => Ok(Value::from(&**text)),
        }
    }

    fn child(
        &mut self,
        key: &str,
        node: &Node,
        parent_schema: &Value,
        secrecy: Secrecy,
    ) -> Result<Value, TooLarge> {
        // The parser has this limit too, but variables can put one tree within another.
        if self.depth == DEEPEST {
            return self.refuse(node.place, &too_deep());
        }
        let parent_length = self.pointer.len();
        self.pointer += &pointer::child("", key);
        let schema = child_schema(parent_schema, key).unwrap_or(&Value::Null);
        self.depth += 1;
        let value = self.value(node, schema, secrecy)?;
        self.depth -= 1;
        self.pointer.truncate(parent_length);
        Ok(value)
    }

    fn members(
        &mut self,
        entries: &[Entry],
        schema: &Value,
        secrecy: Secrecy,
    ) -> Result<Value, TooLarge> {
        let mut members = Map::new();
        for entry in entries {
            self.values.size.add(entry.key.len())?;
            if entry.is_bare() {
                // Keys are shown in plans and errors, and this one may be a part of a password.
                if secrecy == Secrecy::Secret || child_schema(schema, &entry.key).is_none() {
                    self.refuse(entry.place, bare_key(entry))?;
                    continue;
                }
                self.warn_of_bare_key(entry, schema)?;
            }
            let value = self.child(&entry.key, &entry.value, schema, secrecy)?;
            members.insert(entry.key.to_string(), value);
        }
        Ok(Value::Object(members))
    }

    fn warn_of_bare_key(&mut self, entry: &Entry, schema: &Value) -> Result<(), TooLarge> {
        // Without a schema, as in a manifest, nothing says that the key is safe to show.
        let message = match entry.key.split_once(':') {
            Some((key, value)) if schema["type"] == "object" => {
                format!("{}: `{}` should be `{key}: {value}`", bare_key(entry), entry.key)
            }
            _ => bare_key(entry).to_owned(),
        };
        self.count_finding(&message)?;
        self.findings.warn(&self.pointer, entry.place, message);
        Ok(())
    }

    /// Notes a problem with the node in hand, and gives the value that takes its place.
    fn refuse(&mut self, place: Place, message: &str) -> Result<Value, TooLarge> {
        self.count_finding(message)?;
        self.findings.refuse(&self.pointer, place, message);
        Ok(unknown())
    }

    /// Aliases multiply a problem just as they do a value.
    fn count_finding(&mut self, message: &str) -> Result<(), TooLarge> {
        let texts = self.findings.file.len() + self.pointer.len() + message.len();
        self.values.size.add(size_of::<super::Problem>() + texts)
    }

    fn slot(
        &mut self,
        parts: &[Part],
        place: Place,
        schema: &Value,
        secrecy: Secrecy,
    ) -> Result<Value, TooLarge> {
        let pointer = self.pointer[self.root_length..].to_owned();
        self.values.size.add(pointer.len() + parts.iter().map(Part::bytes).sum::<usize>())?;
        let expected = schema["type"].as_str().map(String::from);
        self.slots.push(Slot { pointer, place, parts: parts.into(), expected, secrecy });
        Ok(Value::Null)
    }
}

/// What YAML's core schema makes of a plain scalar, unless that is text.
pub(super) fn number_or_boolean(text: &str) -> Option<Value> {
    let in_radix = |prefix, radix| i64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let whole = || text.parse().ok().or(in_radix("0x", 16)).or(in_radix("0o", 8));
    let fraction = || text.parse::<f64>().ok().filter(|number| number.is_finite());
    match text {
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => whole().map(Value::from).or_else(|| fraction().map(Value::from)),
    }
}
