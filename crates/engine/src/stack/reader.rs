//! Turns a node into a template, with the types that a schema asks for and with variables and
//! files filled in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ekstep_protocol::{pointer, unknown};
use serde_json::{Map, Value};

use super::node::{Content, Entry, Node, Place, Style};
use super::problem::{Findings, bare_key};
use super::size::{Size, TooLarge, VALUE_BYTES};
use super::template::{Part, Reference, Secrecy, Slot, Template};
use super::{Environment, text};
use crate::kinds::child_schema;

/// A Secret holds 1 MiB, which takes more as base64.
const LARGEST_FILE_MIB: u64 = 2;

/// What all the values of one stack file draw on.
pub(super) struct Sources<'a> {
    env: Environment<'a>,
    /// Where `${file:…}` starts from.
    folder: PathBuf,
    /// The stack's `clusters`.
    pub clusters: Option<Arc<Node>>,
    /// All that was read so far. An alias is read anew each time, and so are the files that it names.
    pub size: Size,
}

impl<'a> Sources<'a> {
    pub fn new(env: Environment<'a>, file: &str) -> Self {
        let folder = Path::new(file).parent().unwrap_or(Path::new("")).to_owned();
        Sources { env, folder, clusters: None, size: Size::default() }
    }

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
            sources: self,
            findings,
            pointer: at.to_owned(),
            root_length: at.len(),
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

struct Reader<'r, 'a> {
    sources: &'r mut Sources<'a>,
    findings: &'r mut Findings,
    /// From the top of the file to the node in hand.
    pointer: String,
    /// How much of `pointer` leads to the top of the template.
    root_length: usize,
    slots: Vec<Slot>,
}

/// Why text with a `${` in it cannot be read.
enum Fault {
    Invalid(String),
    TooLarge(TooLarge),
}

impl Reader<'_, '_> {
    fn value(&mut self, node: &Node, schema: &Value, outer: Secrecy) -> Result<Value, TooLarge> {
        let secrecy = if schema.get("x-secret").is_some() { Secrecy::Secret } else { outer };
        match node.text() {
            Some(name) if schema["x-connection"] == true => self.cluster(name, node.place, schema),
            _ => self.content(node, schema, secrecy),
        }
    }

    /// A cluster's name stands for its entry, references and all. So the resource depends on what
    /// those refer to, and its state can still reach the cluster once the entry is gone.
    fn cluster(&mut self, name: &str, place: Place, schema: &Value) -> Result<Value, TooLarge> {
        let missing = || format!("there is no cluster `{name}`");
        let clusters = self.sources.clusters.clone().filter(|it| !it.entries().is_empty());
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
        self.sources.size.add(VALUE_BYTES + node.text().map_or(0, str::len))?;
        match &node.content {
            Content::Missing | Content::Null => Ok(Value::Null),
            Content::List(items) => (0..)
                .zip(items)
                .map(|(index, item): (usize, _)| {
                    self.child(&index.to_string(), item, schema, secrecy)
                })
                .collect(),
            Content::Map(_) => self.members(node.entries(), schema, secrecy),
            Content::Scalar(text, _) if text.contains("${") => {
                self.interpolated(text, node.place, schema, secrecy)
            }
            Content::Scalar(text, Style::Plain) if schema["type"] != "string" => {
                Ok(number_or_boolean(text).unwrap_or_else(|| Value::from(&**text)))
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
        let parent_length = self.pointer.len();
        self.pointer += &pointer::child("", key);
        let schema = child_schema(parent_schema, key).unwrap_or(&Value::Null);
        let value = self.value(node, schema, secrecy)?;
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
            self.sources.size.add(entry.key.len())?;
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
        self.sources.size.add(size_of::<super::Problem>() + texts)
    }

    fn interpolated(
        &mut self,
        text: &str,
        place: Place,
        schema: &Value,
        secrecy: Secrecy,
    ) -> Result<Value, TooLarge> {
        let mut parts = match self.split(text) {
            Ok(parts) => parts,
            Err(Fault::Invalid(message)) => return self.refuse(place, &message),
            Err(Fault::TooLarge(too_large)) => return Err(too_large),
        };
        match &mut parts[..] {
            [] => return Ok("".into()),
            [Part::Text(text)] => return Ok(std::mem::take(text).into()),
            _ => {}
        }
        let pointer = self.pointer[self.root_length..].to_owned();
        self.sources.size.add(pointer.len() + parts.len() * size_of::<Part>())?;
        let expected = schema["type"].as_str().map(String::from);
        self.slots.push(Slot { pointer, place, parts, expected, secrecy });
        Ok(Value::Null)
    }

    /// Splits text at its references. Variables and files are read here, and stay plain text.
    fn split(&mut self, text: &str) -> Result<Vec<Part>, Fault> {
        let mut parts = Vec::new();
        let mut rest = text;
        while let Some((before, opened)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                append_text(&mut parts, &format!("{before}${{"));
                rest = opened;
                continue;
            }
            if !before.is_empty() {
                append_text(&mut parts, before);
            }
            let malformed = |fault| malformed(text, text.len() - opened.len(), fault);
            let (inside, after) =
                opened.split_once('}').ok_or_else(|| malformed("is never closed"))?;
            let inside = inside.trim();
            match self.variable_or_file(inside).map_err(Fault::Invalid)? {
                Some(value) => {
                    self.sources.size.add(value.len()).map_err(Fault::TooLarge)?;
                    append_text(&mut parts, &value);
                }
                None => {
                    let reference = Reference::parse(inside).ok_or_else(|| {
                        malformed("is not ${Name.attribute}, ${env:NAME} or ${file:PATH}")
                    })?;
                    parts.push(Part::Reference(reference));
                }
            }
            rest = after;
        }
        if !rest.is_empty() {
            append_text(&mut parts, rest);
        }
        Ok(parts)
    }

    /// The text that `env:NAME` or `file:PATH` stands for. Gives nothing for any other form.
    fn variable_or_file(&self, inside: &str) -> Result<Option<String>, String> {
        let value = match inside.split_once(':') {
            Some(("env", name)) => (self.sources.env)(name)
                .ok_or_else(|| format!("the environment variable {name} is not set"))?,
            Some(("file", path)) => {
                let path = self.sources.folder.join(path);
                text::read_file(&path, LARGEST_FILE_MIB).map_err(|why| match why {
                    text::Unreadable::NotText => {
                        format!("{}: {why}, or give it as base64 in `data`", path.display())
                    }
                    _ => format!("{}: {why}", path.display()),
                })?
            }
            _ => return Ok(None),
        };
        Ok(Some(value))
    }
}

fn append_text(parts: &mut Vec<Part>, text: &str) {
    match parts.last_mut() {
        Some(Part::Text(last)) => last.push_str(text),
        _ => parts.push(Part::Text(text.to_owned())),
    }
}

/// What looks like a broken reference may be a part of a password, so only its line is named.
fn malformed(text: &str, offset: usize, fault: &str) -> Fault {
    let which = if text.trim_end().contains('\n') {
        format!("a `${{` on line {} of this value", text[..offset].lines().count())
    } else {
        "a `${` here".to_owned()
    };
    Fault::Invalid(format!("{which} {fault}; `$${{` is a literal `${{`"))
}

/// What YAML's core schema makes of a plain scalar, unless that is text.
fn number_or_boolean(text: &str) -> Option<Value> {
    let in_radix = |prefix, radix| i64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let whole = || text.parse().ok().or(in_radix("0x", 16)).or(in_radix("0o", 8));
    let fraction = || text.parse::<f64>().ok().filter(|number| number.is_finite());
    match text {
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => whole().map(Value::from).or_else(|| fraction().map(Value::from)),
    }
}
