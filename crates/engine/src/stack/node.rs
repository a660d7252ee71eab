//! A YAML document as a tree that remembers where everything was written, and how.
//!
//! Scalars stay text until a schema says what they are, so `1.30` never passes through a float.

use std::sync::Arc;

use ekstep_protocol::pointer;
use serde_json::Value;

use super::template::Part;

/// A line and a column, both from 1. The default stands for the file as a whole.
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
    /// What YAML gives a key that no colon follows, as in `{ team:web }`. It counts as null.
    Missing,
    Null,
    Scalar(Box<str>, Style),
    List(Box<[Arc<Node>]>),
    Map(Box<Mapping>),
    /// After expansion: text that refers to other resources.
    Referring(Box<[Part]>),
    /// After expansion: what only the cloud or another stack's state can tell.
    Unknown,
    /// After expansion: why a `${…}` has no value. That is a problem only if the value is used.
    Faulty(Box<str>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// It may stand for a number or a boolean.
    Plain,
    /// It is text whatever it holds, as when it is in quotes.
    Text,
}

pub(super) struct Mapping {
    /// In the order of the file.
    entries: Vec<Entry>,
    /// Their positions, sorted by key. Each problem looks up its place, and there may be as many
    /// problems as entries.
    by_key: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: Box<str>,
    pub place: Place,
    pub value: Arc<Node>,
}

impl Mapping {
    pub fn new(entries: Vec<Entry>) -> Self {
        let mut by_key: Vec<_> = (0..entries.len()).collect();
        by_key.sort_unstable_by_key(|&position| &entries[position].key);
        Mapping { entries, by_key }
    }
}

impl Entry {
    pub fn with_value(&self, value: Arc<Node>) -> Self {
        Entry { key: self.key.clone(), place: self.place, value }
    }

    /// Whether no colon follows the key, which is nearly always a slip.
    pub fn is_bare(&self) -> bool {
        matches!(self.value.content, Content::Missing)
    }
}

impl Node {
    pub fn new(place: Place, content: Content) -> Arc<Self> {
        Arc::new(Node { place, content })
    }

    pub fn of_text(place: Place, text: &str) -> Arc<Self> {
        Node::new(place, Content::Scalar(text.into(), Style::Text))
    }

    pub fn of_entries(place: Place, entries: Vec<Entry>) -> Arc<Self> {
        Node::new(place, Content::Map(Box::new(Mapping::new(entries))))
    }

    pub fn of_json(place: Place, value: &Value) -> Arc<Self> {
        let node = |value| Node::of_json(place, value);
        match value {
            Value::Null => Node::new(place, Content::Null),
            Value::String(text) => Node::of_text(place, text),
            Value::Array(items) => {
                Node::new(place, Content::List(items.iter().map(node).collect()))
            }
            Value::Object(members) => {
                let entry = |(key, value): (&String, _)| Entry {
                    key: (**key).into(),
                    place,
                    value: node(value),
                };
                Node::of_entries(place, members.iter().map(entry).collect())
            }
            other => Node::new(place, Content::Scalar(other.to_string().into(), Style::Plain)),
        }
    }

    /// Its items, if it is a list.
    pub fn items(&self) -> &[Arc<Node>] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Missing | Content::Null)
    }

    pub fn text(&self) -> Option<&str> {
        if let Content::Scalar(text, _) = &self.content { Some(text) } else { None }
    }

    pub fn entries(&self) -> &[Entry] {
        if let Content::Map(mapping) = &self.content { &mapping.entries } else { &[] }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        let Content::Map(mapping) = &self.content else { return None };
        let Mapping { entries, by_key } = &**mapping;
        let found = by_key.binary_search_by_key(&key, |&position| &*entries[position].key).ok()?;
        Some(&entries[by_key[found]])
    }

    /// The entry for `key`, unless its value was left empty.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entry(key).filter(|entry| !entry.value.is_null())
    }

    /// Where the deepest part of `pointer` that exists was written.
    pub fn find(&self, pointer: &str) -> Option<Place> {
        let mut node = self;
        let mut place = None;
        for segment in pointer::segments(pointer) {
            let Some((child, child_place)) = node.child(&segment) else { break };
            node = child;
            place = Some(child_place);
        }
        place
    }

    /// An item with its own place, or a member with the place of its key.
    pub fn child(&self, segment: &str) -> Option<(&Arc<Node>, Place)> {
        if let Content::List(items) = &self.content {
            let item = items.get(segment.parse::<usize>().ok()?)?;
            return Some((item, item.place));
        }
        self.entry(segment).map(|entry| (&entry.value, entry.place))
    }
}
