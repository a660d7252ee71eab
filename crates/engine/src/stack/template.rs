//! Values with references in them: parsed once, and filled in as resources become known.

use ekstep_protocol::{is_unknown, unknown};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::node::Place;
use super::size::{Limits, Size};

/// JSON in which some values wait for other resources.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Template {
    /// It has null in the place of each slot.
    pub(super) value: Value,
    pub(super) slots: Vec<Slot>,
}

/// One value that refers to other resources.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Slot {
    /// Where it is in the template.
    pub pointer: String,
    #[serde(skip)]
    pub place: Place,
    pub parts: Vec<Part>,
    /// The JSON type that belongs here, if a schema says.
    pub expected: Option<String>,
    pub secrecy: Secrecy,
}

/// Whether a schema keeps the values at some place out of plans, state and messages.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Secrecy {
    Open,
    Secret,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Part {
    Text(String),
    Reference(Reference),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Reference {
    pub id: String,
    /// An attribute, then any members and indexes within it. It is never empty.
    pub path: Vec<String>,
}

/// Gives an attribute by the resource's id and its own name, or nothing while it is not known.
pub(crate) type Lookup<'a> = &'a dyn Fn((&str, &str)) -> Option<Value>;

impl Template {
    /// The id of the resource behind each reference.
    pub fn referred_ids(&self) -> impl Iterator<Item = &String> {
        self.slots.iter().flat_map(Slot::references).map(|reference| &reference.id)
    }

    pub fn resolve(&self, lookup: Lookup) -> Result<Value, String> {
        let mut value = self.value.clone();
        let mut size = Size::within(Limits::default());
        for slot in &self.slots {
            if let Some(target) = value.pointer_mut(&slot.pointer) {
                *target = slot.fill(lookup, &mut size)?;
            }
        }
        Ok(value)
    }
}

impl Slot {
    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.parts.iter().filter_map(|part| match part {
            Part::Reference(reference) => Some(reference),
            Part::Text(_) => None,
        })
    }

    /// A reference that stands alone keeps its type. Among other parts it must be a single value.
    fn fill(&self, lookup: Lookup, size: &mut Size) -> Result<Value, String> {
        let mut text = String::new();
        for part in &self.parts {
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
            if is_unknown(&attribute) {
                let stands_alone = self.parts.len() == 1 && reference.path.len() == 1;
                return Ok(if stands_alone { attribute } else { unknown() });
            }
            let found = reference.follow(&attribute).ok_or_else(|| reference.no_value())?;
            size.add_value(found).map_err(|too_large| too_large.to_string())?;
            match found {
                _ if self.parts.len() == 1 => return Ok(found.clone()),
                Value::String(piece) => text += piece,
                Value::Number(_) | Value::Bool(_) => text += &found.to_string(),
                _ => return Err(reference.no_value()),
            }
        }
        Ok(text.into())
    }
}

impl Part {
    /// What it counts towards the limit on a file's size.
    pub fn bytes(&self) -> usize {
        let text = match self {
            Part::Text(text) => text.len(),
            Part::Reference(Reference { id, path }) => {
                id.len() + path.iter().map(|it| size_of::<String>() + it.len()).sum::<usize>()
            }
        };
        size_of::<Part>() + text
    }
}

impl Reference {
    /// Reads `Name.attribute`, and any path into that.
    pub fn parse(text: &str) -> Option<Self> {
        let (id, rest) = text.split_at(text.find('.')?);
        Some(Reference { id: id.into(), path: Self::parse_path(rest)? })
    }

    /// Reads any number of `.member`, `[0]` and `["any.text"]`.
    pub fn parse_path(mut rest: &str) -> Option<Vec<String>> {
        let mut path = Vec::new();
        while !rest.is_empty() {
            let (segment, after) = if let Some(inside) = rest.strip_prefix('[') {
                let (key, after) = inside.split_once(']')?;
                (key.trim_matches(['"', '\'']), after)
            } else {
                let member = rest.strip_prefix('.')?;
                member.split_at(member.find(['.', '[']).unwrap_or(member.len()))
            };
            if segment.is_empty() {
                return None;
            }
            path.push(segment.to_owned());
            rest = after;
        }
        Some(path)
    }

    /// The part of its attribute that it names.
    fn follow<'a>(&self, attribute: &'a Value) -> Option<&'a Value> {
        self.path[1..].iter().try_fold(attribute, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.get(key),
        })
    }

    fn no_value(&self) -> String {
        format!("${{{}.{}}} has no value to put here", self.id, self.path.join("."))
    }
}
