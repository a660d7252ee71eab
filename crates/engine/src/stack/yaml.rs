//! YAML or JSON as a tree that remembers where everything was written, and how.
//!
//! Scalars stay text until a schema says what they are, so `1.30` never passes through a float.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ekstep_protocol::pointer::segments;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Tag};

const DEEPEST: usize = 64;
/// What the whole document may weigh with its aliases written out: text, plus a share per value.
const HEAVIEST: usize = 256 << 20;
const VALUE_WEIGHT: usize = 32;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Place {
    pub line: u32,
    pub column: u32,
}

pub(super) struct Node {
    pub place: Place,
    pub content: Content,
}

pub(super) enum Content {
    Null,
    /// Only a plain scalar can be anything but text.
    Scalar {
        text: Box<str>,
        plain: bool,
    },
    List(Box<[Arc<Node>]>),
    Map(Box<[Entry]>),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: Box<str>,
    pub place: Place,
    pub value: Arc<Node>,
}

pub(super) type Complaint = (Place, String);

impl Node {
    pub fn text(&self) -> Option<&str> {
        if let Content::Scalar { text, .. } = &self.content { Some(text) } else { None }
    }

    pub fn entries(&self) -> &[Entry] {
        if let Content::Map(entries) = &self.content { entries } else { &[] }
    }

    /// The entry for `key`, unless its value was left empty.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries()
            .iter()
            .find(|entry| *entry.key == *key && !matches!(entry.value.content, Content::Null))
    }

    /// Where the deepest part of `pointer` that exists was written.
    pub fn find(&self, pointer: &str) -> Option<Place> {
        let (mut node, mut place) = (self, None);
        for segment in segments(pointer) {
            let next = match &node.content {
                Content::List(items) => {
                    segment.parse().ok().and_then(|i: usize| items.get(i)).map(|it| (it, it.place))
                }
                _ => node
                    .entries()
                    .iter()
                    .find(|it| *it.key == segment)
                    .map(|it| (&it.value, it.place)),
            };
            let Some((inner, at)) = next else { break };
            (node, place) = (inner, Some(at));
        }
        place
    }
}

/// Gives the document, if there is one. Faults that leave the rest readable go to `complaints`.
pub(super) fn parse(
    text: &str,
    complaints: &mut Vec<Complaint>,
) -> Result<Option<Arc<Node>>, Complaint> {
    let mut builder =
        Builder { open: Vec::new(), anchors: HashMap::new(), weight: 0, root: None, complaints };
    for item in Parser::new_from_str(&join_surrogates(text)) {
        let (event, span) =
            item.map_err(|error| syntax_error(text, error.marker(), error.info()))?;
        builder.take(event, place(&span.start))?;
    }
    Ok(builder.root)
}

/// JSON writes an emoji as two `\u` escapes, which YAML spells as one `\U`.
fn join_surrogates(text: &str) -> Cow<'_, str> {
    let has_pairs = text.contains("\\ud") || text.contains("\\uD");
    if !has_pairs || serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
        return text.into();
    }
    let (mut joined, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = rest.find('\\') {
        let unit =
            |at: usize| u16::from_str_radix(rest.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
        let units = unit(start).zip(unit(start + 6));
        let first = units.and_then(|(high, low)| char::decode_utf16([high, low]).next()?.ok());
        joined += &rest[..start];
        let length = match first.filter(|c| c.len_utf16() == 2) {
            Some(c) => {
                joined += &format!("\\U{:08X}", u32::from(c));
                12
            }
            None => {
                joined += &rest[start..start + 2];
                2
            }
        };
        rest = &rest[start + length..];
    }
    (joined + rest).into()
}

fn place(marker: &Marker) -> Place {
    Place { line: marker.line() as u32, column: marker.col() as u32 + 1 }
}

fn syntax_error(text: &str, marker: &Marker, info: &str) -> Complaint {
    let line = text.lines().nth(marker.line().saturating_sub(1)).unwrap_or_default();
    let hint = match line.split_once("${") {
        Some((before, _)) if before.contains(['[', '{']) => {
            "; inside [ ] or { }, put a ${…} in quotes"
        }
        _ if text.trim_start().starts_with("```") => "; remove the ``` lines around it",
        _ if text.contains(":\u{A0}") => {
            "; a no-break space follows a colon, where a plain one belongs"
        }
        _ if line.trim_start_matches(' ').starts_with('\t') => "; indent with spaces, not tabs",
        _ => "",
    };
    (place(marker), format!("this is not valid YAML or JSON: {info}{hint}"))
}

struct Builder<'a> {
    open: Vec<Open>,
    anchors: HashMap<usize, Built>,
    weight: usize,
    root: Option<Arc<Node>>,
    complaints: &'a mut Vec<Complaint>,
}

struct Open {
    place: Place,
    anchor: usize,
    children: Vec<Arc<Node>>,
    weight_before: usize,
    depth: usize,
}

#[derive(Clone)]
struct Built {
    node: Arc<Node>,
    weight: usize,
    depth: usize,
}

impl Builder<'_> {
    fn take(&mut self, event: Event, place: Place) -> Result<(), Complaint> {
        let (anchor, built) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.check_tag(tag.as_deref(), place);
                let plain =
                    style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                let weight = VALUE_WEIGHT + text.len();
                self.weight += weight;
                let content = match &*text {
                    "" | "~" | "null" | "Null" | "NULL" if plain => Content::Null,
                    _ => Content::Scalar { text: text.into(), plain },
                };
                (anchor, Built { node: Arc::new(Node { place, content }), weight, depth: 0 })
            }
            Event::Alias(anchor) => {
                let built = self
                    .anchors
                    .get(&anchor)
                    .ok_or((place, "this alias is inside its own anchor".into()))?;
                self.weight += built.weight;
                (0, built.clone())
            }
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                self.check_tag(tag.as_deref(), place);
                self.open.push(Open {
                    place,
                    anchor,
                    children: Vec::new(),
                    weight_before: self.weight,
                    depth: 0,
                });
                self.weight += VALUE_WEIGHT;
                return self.within_limits(place, 0);
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(open) = self.open.pop() else { return Ok(()) };
                let content = match event {
                    Event::SequenceEnd => Content::List(open.children.into()),
                    _ => Content::Map(self.mapping(&open.children).into()),
                };
                let node = Arc::new(Node { place: open.place, content });
                (
                    open.anchor,
                    Built { node, weight: self.weight - open.weight_before, depth: open.depth + 1 },
                )
            }
            _ => return Ok(()),
        };
        self.within_limits(place, built.depth)?;
        if anchor != 0 {
            self.anchors.insert(anchor, built.clone());
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.depth = parent.depth.max(built.depth);
                parent.children.push(built.node);
            }
            None if matches!(built.node.content, Content::Null) => {}
            None if self.root.is_none() => self.root = Some(built.node),
            None => {
                return Err((
                    built.node.place,
                    "a stack file holds one document, and this is a second".into(),
                ));
            }
        }
        Ok(())
    }

    fn within_limits(&self, place: Place, depth: usize) -> Result<(), Complaint> {
        if self.open.len() + depth > DEEPEST {
            return Err((place, format!("values are nested deeper than the limit of {DEEPEST}")));
        }
        if self.weight > HEAVIEST {
            return Err((
                place,
                "with its aliases expanded, the file passes the limit of 256 MiB".into(),
            ));
        }
        Ok(())
    }

    fn check_tag(&mut self, tag: Option<&Tag>, place: Place) {
        if let Some(tag) = tag.filter(|tag| !tag.is_yaml_core_schema()) {
            let message = format!(
                "the tag `{tag}` means nothing here; a reference is written ${{Name.attribute}}"
            );
            self.complaints.push((place, message));
        }
    }

    /// Pairs keys with values. Written keys win over merged ones, and earlier merges over later.
    fn mapping(&mut self, children: &[Arc<Node>]) -> Vec<Entry> {
        let (mut entries, mut merged) = (Vec::with_capacity(children.len() / 2), Vec::new());
        let mut lines = HashMap::new();
        for [key, value] in children.as_chunks().0 {
            match (&key.content, &value.content) {
                (Content::Scalar { text, plain: true }, Content::List(maps)) if **text == *"<<" => {
                    merged.extend(maps)
                }
                (Content::Scalar { text, plain: true }, _) if **text == *"<<" => merged.push(value),
                (Content::Scalar { text, .. }, _) => match lines.insert(&**text, key.place.line) {
                    None => entries.push(Entry {
                        key: text.clone(),
                        place: key.place,
                        value: value.clone(),
                    }),
                    Some(line) => self
                        .complaints
                        .push((key.place, format!("duplicate key `{text}`, also on line {line}"))),
                },
                _ => self.complaints.push((key.place, "a key must be text".into())),
            }
        }
        let mut taken: HashSet<_> = lines.into_keys().collect();
        for source in merged {
            if !matches!(source.content, Content::Map(_)) {
                self.complaints
                    .push((source.place, "`<<` merges a mapping, or a list of mappings".into()));
            }
            entries
                .extend(source.entries().iter().filter(|entry| taken.insert(&entry.key)).cloned());
        }
        entries
    }
}
