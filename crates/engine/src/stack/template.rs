//! Values with `${…}` in them: parsed once, and filled in as resources become known.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ekstep_protocol::{pointer, unknown};
use serde_json::{Map, Value};

use super::Environment;
use super::problem::suggest;
use super::yaml::{Content, Node, Place};
use crate::kinds::inner;

/// A Secret holds 1 MiB, which takes more as base64.
const LARGEST_FILE: u64 = 2 << 20;

/// JSON in which some values wait for other resources.
#[derive(Default)]
pub(crate) struct Template {
    value: Value,
    pub(super) slots: Vec<Slot>,
}

pub(super) struct Slot {
    pub pointer: String,
    pub place: Place,
    pub parts: Vec<Part>,
    /// The JSON type that belongs here, if a schema says.
    pub expected: Option<String>,
    /// Whether a secret value may go here.
    pub takes_secrets: bool,
}

pub(super) enum Part {
    Text(String),
    Reference(Reference),
}

pub(super) struct Reference {
    pub id: String,
    /// An attribute, then any members and indexes within it.
    pub path: Vec<String>,
}

/// Reads nodes into a template. What it cannot read becomes unknown, and a complaint.
pub(super) struct Reader<'a> {
    pub env: Environment<'a>,
    /// Each with its pointer.
    pub complaints: Vec<(String, Place, String)>,
    /// Where `${file:…}` starts from.
    folder: PathBuf,
    /// The stack's `clusters`.
    pub connections: Option<Arc<Node>>,
    in_secret: bool,
    slots: Vec<Slot>,
}

impl<'a> Reader<'a> {
    pub fn new(env: Environment<'a>, file: &str) -> Self {
        let folder = Path::new(file).parent().unwrap_or(Path::new("")).to_owned();
        Reader {
            env,
            folder,
            connections: None,
            in_secret: false,
            complaints: Vec::new(),
            slots: Vec::new(),
        }
    }

    pub fn read(&mut self, node: &Node, schema: &Value) -> Template {
        let value = self.value(node, schema, "");
        Template { value, slots: std::mem::take(&mut self.slots) }
    }

    fn value(&mut self, node: &Node, schema: &Value, at: &str) -> Value {
        if let Some(name) = node.text().filter(|_| schema["x-connection"] == true) {
            return self.connection(name, node.place, schema, at);
        }
        let outer = self.in_secret;
        self.in_secret |= schema.get("x-secret").is_some();
        let value = self.content(node, schema, at);
        self.in_secret = outer;
        value
    }

    /// A cluster's name stands for its entry, references and all. So the resource depends on what
    /// those refer to, and its state can still reach the cluster once the entry is gone.
    fn connection(&mut self, name: &str, place: Place, schema: &Value, at: &str) -> Value {
        let known = self.connections.clone();
        let known = known.as_deref().map_or(&[][..], Node::entries);
        if let Some(entry) = known.iter().find(|entry| *entry.key == *name) {
            return self.content(&entry.value, schema, at);
        }
        let advice = match known {
            [] => "the stack has no `clusters`".to_owned(),
            _ => suggest(name, known.iter().map(|entry| &*entry.key)),
        };
        self.complaints.push((at.into(), place, format!("there is no cluster `{name}`; {advice}")));
        unknown()
    }

    fn content(&mut self, node: &Node, schema: &Value, at: &str) -> Value {
        let mut child = |key: &str, node| {
            self.value(node, inner(schema, key).unwrap_or(&Value::Null), &pointer::child(at, key))
        };
        let (text, plain) = match &node.content {
            Content::Null => return Value::Null,
            Content::List(items) => {
                return items.iter().enumerate().map(|(i, it)| child(&i.to_string(), it)).collect();
            }
            Content::Map(entries) => {
                let members = entries
                    .iter()
                    .map(|entry| (entry.key.to_string(), child(&entry.key, &entry.value)));
                return Value::Object(members.collect::<Map<_, _>>());
            }
            Content::Scalar { text, plain } => (text, *plain),
        };
        let expected = schema["type"].as_str();
        if !text.contains("${") {
            let typed = (plain && expected != Some("string")).then(|| natural(text)).flatten();
            return typed.unwrap_or_else(|| Value::from(&**text));
        }
        match split(text, self.env, &self.folder) {
            Ok(parts) if parts.iter().any(|part| matches!(part, Part::Reference(_))) => {
                let expected = expected.map(String::from);
                self.slots.push(Slot {
                    pointer: at.into(),
                    place: node.place,
                    parts,
                    expected,
                    takes_secrets: self.in_secret,
                });
                Value::Null
            }
            Ok(parts) => fill(&parts, &|_| None).unwrap_or_default(),
            Err(message) => {
                // What looks like a broken reference may be part of a password.
                let is_quoting = self.in_secret && message.starts_with('`');
                let message = if is_quoting {
                    "this holds a `${` that is no reference; `$${` is a literal one".into()
                } else {
                    message
                };
                self.complaints.push((at.into(), node.place, message));
                unknown()
            }
        }
    }
}

/// What YAML's core schema makes of a plain scalar, unless that is text.
fn natural(text: &str) -> Option<Value> {
    let radix = |prefix, radix| i64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    match text {
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => (text.parse::<i64>().ok().or(radix("0x", 16)).or(radix("0o", 8)).map(Value::from))
            .or_else(|| {
                text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from)
            }),
    }
}

/// Splits text at its references. Variables are read now, and their values stay plain text.
fn split(mut text: &str, env: Environment, folder: &Path) -> Result<Vec<Part>, String> {
    let mut parts = Vec::new();
    while let Some((before, rest)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            parts.push(Part::Text(format!("{before}${{")));
            text = rest;
            continue;
        }
        let (inside, after) =
            rest.split_once('}').ok_or("this `${` is never closed; `$${` is a literal one")?;
        parts.extend((!before.is_empty()).then(|| Part::Text(before.into())));
        parts.push(match inside.trim().strip_prefix("env:") {
            Some(name) => Part::Text(env(name).ok_or(format!("the environment variable {name} is not set"))?),
            None if let Some(path) = inside.trim().strip_prefix("file:") => Part::Text(read_file(&folder.join(path))?),
None => Part::Reference(reference(inside.trim()).ok_or(format!(
                "`${{{inside}}}` is not ${{Name.attribute}}, ${{env:NAME}} or ${{file:PATH}}; `$${{` is a literal `${{`"
            ))?),
        });
        text = after;
    }
    parts.extend((!text.is_empty()).then(|| Part::Text(text.into())));
    Ok(parts)
}

/// A file's text exactly as it is, final line break included.
fn read_file(path: &Path) -> Result<String, String> {
    let (mut bytes, name) = (Vec::new(), path.display());
    let read =
        File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    match read.map_err(|error| format!("cannot read {name}: {error}"))? as u64 {
        ..=LARGEST_FILE => String::from_utf8(bytes)
            .map_err(|_| format!("{name} is not UTF-8 text; give it as base64, in `data`")),
        _ => Err(format!("{name} is larger than the limit of 2 MiB")),
    }
}

/// `Name.attribute`, followed by any number of `.member`, `[0]` and `["any.text"]`.
fn reference(text: &str) -> Option<Reference> {
    let (id, mut rest) = text.split_at(text.find('.')?);
    let mut path = Vec::new();
    while !rest.is_empty() {
        let (segment, after) = match rest.strip_prefix('[') {
            Some(inside) => {
                inside.split_once(']').map(|(key, after)| (key.trim_matches(['"', '\'']), after))?
            }
            None => rest
                .strip_prefix('.')
                .map(|it| it.split_at(it.find(['.', '[']).unwrap_or(it.len())))?,
        };
        path.push((!segment.is_empty()).then(|| segment.to_owned())?);
        rest = after;
    }
    Some(Reference { id: id.into(), path })
}

/// Gives a resource's attribute, or nothing while it is not known.
type Lookup<'a> = &'a dyn Fn((&str, &str)) -> Option<Value>;

/// A reference that stands alone keeps its type. Among other parts it must be text or a number.
fn fill(parts: &[Part], lookup: Lookup) -> Result<Value, String> {
    let mut text = String::new();
    for part in parts {
        let reference = match part {
            Part::Text(piece) => {
                text += piece;
                continue;
            }
            Part::Reference(reference) => reference,
        };
        let Some(attribute) = lookup((&reference.id, &reference.path[0])) else {
            return Ok(unknown());
        };
        let found = reference.path[1..].iter().try_fold(&attribute, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.get(key),
        });
        match found {
            Some(value) if parts.len() == 1 => return Ok(value.clone()),
            Some(Value::String(piece)) => text += piece,
            Some(value @ (Value::Number(_) | Value::Bool(_))) => text += &value.to_string(),
            _ => {
                return Err(format!(
                    "${{{}.{}}} has no value to put here",
                    reference.id,
                    reference.path.join(".")
                ));
            }
        }
    }
    Ok(text.into())
}

impl Template {
    /// Whether anything is written at `pointer`, be it a reference.
    pub fn mentions(&self, pointer: &str) -> bool {
        self.value.pointer(pointer).is_some()
    }

    pub fn resolve(&self, lookup: Lookup) -> Result<Value, String> {
        let mut value = self.value.clone();
        for slot in &self.slots {
            if let Some(target) = value.pointer_mut(&slot.pointer) {
                *target = fill(&slot.parts, lookup)?;
            }
        }
        Ok(value)
    }
}

impl Slot {
    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.parts
            .iter()
            .filter_map(|part| if let Part::Reference(it) = part { Some(it) } else { None })
    }
}
