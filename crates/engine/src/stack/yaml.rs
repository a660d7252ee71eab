//! Parses YAML or JSON into a tree of nodes.
//!
//! No schema says yet which text is secret, so no message here quotes a value.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Span, Tag};

use super::node::{Content, Entry, Mapping, Node, Place, Style};
use super::problem::Findings;
use super::size::{Size, VALUE_BYTES};

pub(super) const DEEPEST: usize = 64;

/// The parser's id for a value that has no anchor.
const NO_ANCHOR: usize = 0;

/// The tags that YAML itself defines, each written after `!!`.
const STANDARD_TAGS: &str =
    "binary bool float int map merge null omap pairs seq set str timestamp value";

/// A fault after which the rest of the file cannot be read.
pub(super) struct Fatal {
    pub place: Place,
    pub message: String,
}

impl Fatal {
    fn new(place: Place, message: impl ToString) -> Self {
        Fatal { place, message: message.to_string() }
    }
}

/// Gives the one document. Faults that leave the rest readable go to `findings`.
/// `if_empty` is what to say of a text that holds no document.
pub(super) fn parse(
    text: &str,
    if_empty: &str,
    findings: &mut Findings,
) -> Result<Arc<Node>, Fatal> {
    // The parser would take a NUL for the end, and the resources after it for deleted.
    if let Some((before, _)) = text.split_once('\0') {
        let place = Place { line: 1 + before.matches('\n').count() as u32, column: 0 };
        return Err(Fatal::new(place, "this line holds a NUL character"));
    }
    // The `copy` command of Windows ends a file with Ctrl-Z.
    let text = text.trim_end_matches('\u{1A}');
    let mut builder = Builder {
        open: Vec::new(),
        anchors: HashMap::new(),
        size: Size::within(findings.limits),
        root: None,
        findings,
    };
    for item in Parser::new_from_str(&join_surrogates(text)) {
        let (event, span) = item.map_err(|error| syntax_error(text, &error))?;
        builder.take(event, span)?;
    }
    builder.root.ok_or_else(|| Fatal::new(Place::default(), if_empty))
}

pub(super) fn too_deep() -> String {
    format!("values are nested deeper than the limit of {DEEPEST}")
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

fn syntax_error(text: &str, error: &ScanError) -> Fatal {
    // This is the only message of the parser that quotes the file.
    let cause = match error.info() {
        info if info.starts_with("unexpected character") => {
            "text that starts with this character needs quotes"
        }
        info => info,
    };
    let line = text.lines().nth(error.marker().line().saturating_sub(1)).unwrap_or_default();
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
    Fatal::new(place(error.marker()), format!("this is not valid YAML or JSON: {cause}{hint}"))
}

struct Builder<'a> {
    /// The lists and mappings that have begun and not ended, outermost first.
    open: Vec<Collection>,
    anchors: HashMap<usize, Built>,
    /// What the document would hold with its aliases written out.
    size: Size,
    root: Option<Arc<Node>>,
    findings: &'a mut Findings,
}

struct Collection {
    place: Place,
    anchor: usize,
    /// Items, or keys and values in turn.
    children: Vec<Arc<Node>>,
    bytes_before: usize,
    deepest_child: usize,
}

/// A node, with what each alias of it counts towards the limits.
#[derive(Clone)]
struct Built {
    node: Arc<Node>,
    bytes: usize,
    depth: usize,
}

impl Builder<'_> {
    fn take(&mut self, event: Event, span: Span) -> Result<(), Fatal> {
        let place = place(&span.start);
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.check_tag(tag.as_deref(), place);
                let is_plain =
                    style == ScalarStyle::Plain && tag.as_ref().is_none_or(|it| it.suffix != "str");
                let content = match &*text {
                    _ if !is_plain => Content::Scalar(text.as_ref().into(), Style::Text),
                    "" if anchor != NO_ANCHOR => {
                        let message =
                            "this anchor has no value; text that starts with `&` needs quotes";
                        self.findings.warn("", place, message);
                        Content::Null
                    }
                    // An empty value has the span of its colon, which is empty. Without a colon it
                    // has that of the comma or brace that follows the key.
                    "" if tag.is_none() && !span.is_empty() => Content::Missing,
                    "" | "~" | "null" | "Null" | "NULL" => Content::Null,
                    plain => Content::Scalar(plain.into(), Style::Plain),
                };
                let bytes = VALUE_BYTES + text.len();
                self.count(place, bytes, 0)?;
                self.add(anchor, Built { node: Arc::new(Node { place, content }), bytes, depth: 0 })
            }
            Event::Alias(anchor) => {
                let Some(built) = self.anchors.get(&anchor).cloned() else {
                    return Err(Fatal::new(place, "this alias is inside its own anchor"));
                };
                self.count(place, built.bytes, built.depth)?;
                self.add(NO_ANCHOR, built)
            }
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                self.check_tag(tag.as_deref(), place);
                self.open.push(Collection {
                    place,
                    anchor,
                    children: Vec::new(),
                    bytes_before: self.size.bytes(),
                    deepest_child: 0,
                });
                self.count(place, VALUE_BYTES, 0)
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(ended) = self.open.pop() else { return Ok(()) };
                let content = match event {
                    Event::SequenceEnd => Content::List(ended.children.into()),
                    _ => Content::Map(Box::new(self.mapping(&ended.children))),
                };
                let built = Built {
                    node: Arc::new(Node { place: ended.place, content }),
                    bytes: self.size.bytes() - ended.bytes_before,
                    depth: ended.deepest_child + 1,
                };
                self.add(ended.anchor, built)
            }
            _ => Ok(()),
        }
    }

    /// Counts a value of this size and depth towards the limits.
    fn count(&mut self, place: Place, bytes: usize, depth: usize) -> Result<(), Fatal> {
        if self.open.len() + depth > DEEPEST {
            return Err(Fatal::new(place, too_deep()));
        }
        self.size.add(bytes).map_err(|too_large| Fatal::new(place, too_large))
    }

    /// Puts a finished node in the collection that is open, or makes it the document.
    fn add(&mut self, anchor: usize, built: Built) -> Result<(), Fatal> {
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, built.clone());
        }
        match self.open.last_mut() {
            Some(parent) => {
                parent.deepest_child = parent.deepest_child.max(built.depth);
                parent.children.push(built.node);
            }
            // A `---` at the end of a file begins an empty document.
            None if built.node.is_null() => {}
            None if self.root.is_none() => self.root = Some(built.node),
            None => {
                let message = "the file must hold one document, and this is a second";
                return Err(Fatal::new(built.node.place, message));
            }
        }
        Ok(())
    }

    /// An unquoted password that starts with `!` is read as a tag, so the tag is never shown.
    fn check_tag(&mut self, tag: Option<&Tag>, place: Place) {
        let is_standard = |tag: &Tag| {
            tag.is_yaml_core_schema() && STANDARD_TAGS.split(' ').any(|name| name == tag.suffix)
        };
        if !tag.is_none_or(is_standard) {
            let message = "a YAML tag means nothing here; text that starts with `!` needs quotes, \
                and a reference is written ${Name.attribute}";
            self.findings.refuse("", place, message);
        }
    }

    /// Pairs keys with values. Written keys win over merged ones, and earlier merges over later.
    fn mapping(&mut self, children: &[Arc<Node>]) -> Mapping {
        let mut entries = Vec::with_capacity(children.len() / 2);
        let mut merged = Vec::new();
        let mut line_of = HashMap::new();
        for [key, value] in children.as_chunks().0 {
            let Content::Scalar(text, style) = &key.content else {
                self.findings.refuse("", key.place, "a key must be text");
                continue;
            };
            if **text == *"<<" && *style == Style::Plain {
                match &value.content {
                    Content::List(sources) => merged.extend(sources),
                    _ => merged.push(value),
                }
                continue;
            }
            let entry = Entry { key: text.clone(), place: key.place, value: value.clone() };
            let Some(line) = line_of.insert(&**text, key.place.line) else {
                entries.push(entry);
                continue;
            };
            // A bare key may be what follows a comma in a password.
            let name = if entry.is_bare() { String::new() } else { format!(" `{text}`") };
            self.findings.refuse(
                "",
                key.place,
                format!("duplicate key{name}, also on line {line}"),
            );
        }
        let mut taken: HashSet<_> = line_of.into_keys().collect();
        for source in merged {
            if !matches!(source.content, Content::Map(_)) {
                let message = "`<<` merges a mapping, or a list of mappings";
                self.findings.refuse("", source.place, message);
            }
            entries
                .extend(source.entries().iter().filter(|entry| taken.insert(&entry.key)).cloned());
        }
        Mapping::new(entries)
    }
}
