//! YAML text as JSON. A [`Dialect`] says what its scalars mean, on which readers of YAML disagree.

use std::borrow::Cow;
use std::collections::BTreeMap;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError};
use serde_json::Value;

use crate::Members;

/// What every value weighs besides its text, so that empty ones cannot multiply for free.
const VALUE_WEIGHT: usize = 16;
/// Each takes another pass over the text.
const MOST_LONE_DASHES: usize = 32;
const TOO_LARGE: &str = "the document is too large or too deeply nested";

/// The keys and values of a mapping, in the order in which they are written.
pub type Entries = Vec<(Value, Value)>;

/// How one reader of YAML takes what the syntax leaves open.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// The value of a scalar that has no quotes.
    pub plain: fn(&str) -> Result<Value, String>,
    /// The value of a scalar whose tag, such as `str`, is one of YAML's own.
    pub tagged: fn(&str, &str) -> Result<Value, String>,
    /// The mapping that some entries make.
    pub mapping: fn(Entries) -> Result<Members, String>,
    /// How many lists and mappings may lie within each other.
    pub deepest: usize,
    /// About how many bytes the documents may take once their aliases are expanded.
    pub heaviest: usize,
}

/// One document of a text.
pub struct Document {
    /// Where its content starts, counted from 1.
    pub line: usize,
    /// Null if it is empty.
    pub value: Value,
}

/// A value with what it takes to hold it.
#[derive(Clone)]
struct Node {
    value: Value,
    weight: usize,
    depth: usize,
}

/// A list or a mapping whose end is yet to come.
struct Open {
    anchor: usize,
    children: Vec<Node>,
}

struct Builder {
    dialect: Dialect,
    open: Vec<Open>,
    anchors: BTreeMap<usize, Node>,
    weight: usize,
}

/// Passes each document of `text` to `take`, so that only one is in memory at a time. No error
/// quotes a value, which may be a secret.
pub fn read(
    text: &str,
    dialect: Dialect,
    take: &mut dyn FnMut(Document) -> Result<(), String>,
) -> Result<(), String> {
    let (mut text, mut taken) = (Cow::Borrowed(text), 0);
    for _ in 0..MOST_LONE_DASHES {
        match read_from(&text, taken, dialect, take)? {
            Pass::Ended => return Ok(()),
            Pass::LoneDash { offset, documents } => {
                text.to_mut().replace_range(offset..=offset, "'-'");
                taken = documents;
            }
        }
    }
    Err("too many lists have a lone `-` in brackets; put those in quotes".into())
}

/// How one pass over a text ended.
enum Pass {
    Ended,
    /// The readers that Kubernetes and AWS use take `[cat, -]`, and this parser does not.
    LoneDash {
        offset: usize,
        documents: usize,
    },
}

/// Leaves out the first `taken` documents.
fn read_from(
    text: &str,
    taken: usize,
    dialect: Dialect,
    take: &mut dyn FnMut(Document) -> Result<(), String>,
) -> Result<Pass, String> {
    let mut builder = Builder { dialect, open: Vec::new(), anchors: BTreeMap::new(), weight: 0 };
    let (mut first_line, mut documents) = (1, 0);
    for item in Parser::new_from_str(text) {
        let (event, span) = match item {
            Ok(item) => item,
            Err(error) => return lone_dash(text, &error, documents.max(taken)),
        };
        let line = span.start.line();
        if builder.open.is_empty() {
            first_line = line;
        }
        let ended = builder.take(event).map_err(|why| format!("line {line}: {why}"))?;
        match (ended, builder.open.last_mut()) {
            (Some(node), Some(parent)) => parent.children.push(node),
            (Some(root), None) => {
                documents += 1;
                if documents > taken {
                    take(Document { line: first_line, value: root.value })?;
                }
            }
            (None, _) => {}
        }
    }
    Ok(Pass::Ended)
}

fn lone_dash(text: &str, error: &ScanError, documents: usize) -> Result<Pass, String> {
    let place = error.marker();
    if let (ErrorKind::PlainScalarStartsWithDashFlowIndicator, Some((offset, '-'))) =
        (error.kind(), text.char_indices().nth(place.index()))
    {
        return Ok(Pass::LoneDash { offset, documents });
    }
    let (line, column) = (place.line(), place.col() + 1);
    Err(format!("line {line}, column {column}: this is neither JSON nor YAML: {}", error.info()))
}

impl Builder {
    /// Gives the node that `event` completes, if any.
    fn take(&mut self, event: Event) -> Result<Option<Node>, String> {
        let (anchor, node) = match event {
            Event::Scalar { value: text, style, anchor_id, tag, .. } => {
                let value = match tag.as_deref().map(name_in_yaml) {
                    Some(suffix) => (self.dialect.tagged)(suffix.unwrap_or("str"), &text)?,
                    None if matches!(style, ScalarStyle::Plain { .. }) => {
                        (self.dialect.plain)(&text)?
                    }
                    None => Value::from(&*text),
                };
                let weight = VALUE_WEIGHT + text.len();
                self.spend(weight)?;
                (anchor_id, Node { value, weight, depth: 0 })
            }
            Event::Alias { anchor_id, .. } => {
                let weight = self.anchors.get(&anchor_id).map(|node| node.weight);
                self.spend(weight.ok_or("an alias stands within its own anchor")?)?;
                (0, self.anchors[&anchor_id].clone())
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                self.spend(VALUE_WEIGHT)?;
                self.open.push(Open { anchor: anchor_id, children: Vec::new() });
                return Ok(None);
            }
            Event::SequenceEnd { .. } => self.close(|items| Ok(items.into()))?,
            Event::MappingEnd { .. } => {
                let mapping = self.dialect.mapping;
                self.close(|children| mapping(in_pairs(children)).map(Value::Object))?
            }
            _ => return Ok(None),
        };
        if node.depth + self.open.len() > self.dialect.deepest {
            return Err(TOO_LARGE.into());
        }
        if anchor != 0 {
            self.spend(node.weight)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn close(
        &mut self,
        build: impl FnOnce(Vec<Value>) -> Result<Value, String>,
    ) -> Result<(usize, Node), String> {
        let Open { anchor, children } = self.open.pop().ok_or("this ends what never began")?;
        let weight = VALUE_WEIGHT + children.iter().map(|child| child.weight).sum::<usize>();
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        let value = build(children.into_iter().map(|child| child.value).collect())?;
        Ok((anchor, Node { value, weight, depth }))
    }

    fn spend(&mut self, weight: usize) -> Result<(), String> {
        self.weight = self.weight.saturating_add(weight);
        if self.weight > self.dialect.heaviest { Err(TOO_LARGE.into()) } else { Ok(()) }
    }
}

/// Gives nothing for a tag that an application has made up.
fn name_in_yaml(tag: &granit_parser::Tag) -> Option<&str> {
    (tag.handle() == "tag:yaml.org,2002:").then(|| tag.suffix())
}

fn in_pairs(children: Vec<Value>) -> Entries {
    let mut children = children.into_iter();
    std::iter::from_fn(|| children.next().zip(children.next())).collect()
}

/// The mappings that the value of a `<<` key brings in.
pub fn merged(value: Value) -> Vec<Members> {
    match value {
        Value::Object(members) => vec![members],
        Value::Array(items) => items.into_iter().flat_map(merged).collect(),
        _ => Vec::new(),
    }
}
