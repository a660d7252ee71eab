//! Values with `${…}` in them: parsed once, and filled in as resources become known.

use serde_json::{Map, Value, json};

use super::Environment;
use super::problem::pointer;
use super::yaml::{Content, Node, Place};
use crate::kinds::inner;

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

/// Whether this stands for a value that is not known until apply.
pub fn is_unknown(value: &Value) -> bool {
    value["$unknown"] == true
}

pub(crate) fn has_unknown(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_unknown),
        Value::Object(members) => is_unknown(value) || members.values().any(has_unknown),
        _ => false,
    }
}

fn unknown() -> Value {
    json!({ "$unknown": true })
}

/// Reads nodes into a template. What it cannot read becomes unknown, and a complaint.
pub(super) struct Reader<'a> {
    pub env: Environment<'a>,
    /// Each with its pointer.
    pub complaints: Vec<(String, Place, String)>,
    slots: Vec<Slot>,
}

impl<'a> Reader<'a> {
    pub fn new(env: Environment<'a>) -> Self {
        Reader { env, complaints: Vec::new(), slots: Vec::new() }
    }

    pub fn read(&mut self, node: &Node, schema: &Value) -> Template {
        let value = self.value(node, schema, "");
        Template { value, slots: std::mem::take(&mut self.slots) }
    }

    fn value(&mut self, node: &Node, schema: &Value, at: &str) -> Value {
        let mut child = |key: &str, node| {
            self.value(node, inner(schema, key).unwrap_or(&Value::Null), &pointer(at, key))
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
        match split(text, self.env) {
            Ok(parts) if parts.iter().any(|part| matches!(part, Part::Reference(_))) => {
                let expected = expected.map(String::from);
                self.slots.push(Slot { pointer: at.into(), place: node.place, parts, expected });
                Value::Null
            }
            Ok(parts) => fill(&parts, &|_| None).unwrap_or_default(),
            Err(message) => {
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
fn split(mut text: &str, env: Environment) -> Result<Vec<Part>, String> {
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
            None => Part::Reference(reference(inside.trim()).ok_or(format!(
                "`${{{inside}}}` is neither ${{Name.attribute}} nor ${{env:NAME}}; `$${{` is a literal `${{`"
            ))?),
        });
        text = after;
    }
    parts.extend((!text.is_empty()).then(|| Part::Text(text.into())));
    Ok(parts)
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
