//! Reading the keys that are ekstep's own, as opposed to props.

use ekstep_protocol::pointer;

use super::advice::suggest;
use super::node::{Content, Node, Place};
use super::problem::{Findings, bare_key};

/// Names end up as the values of ownership tags, which bounds their length.
pub(super) const LONGEST_NAME: usize = 256;
const LONGEST_DURATION_MS: u64 = 48 * 3_600_000;

/// Each method notes what is wrong and goes on, so that one run reports every problem. `at` is
/// always a JSON Pointer from the top of the file.
impl Findings {
    pub fn is_mapping(&mut self, node: &Node, at: &str) -> bool {
        match &node.content {
            Content::Map(_) => return true,
            Content::Faulty(message) => self.refuse(at, node.place, &**message),
            _ => self.refuse(at, node.place, "expected a mapping"),
        }
        false
    }

    /// The mapping under `key`, if there is one.
    pub fn mapping<'n>(&mut self, parent: &'n Node, at: &str, key: &str) -> Option<&'n Node> {
        let node = &*parent.get(key)?.value;
        self.is_mapping(node, &pointer::child(at, key)).then_some(node)
    }

    /// Keys that start with `x-` are free, as a home for anchors.
    pub fn check_keys(&mut self, node: &Node, at: &str, known: &[&str]) {
        for entry in node.entries() {
            let key = &*entry.key;
            let is_allowed = known.contains(&key) || key.starts_with("x-") || key == "$schema";
            match (is_allowed, entry.is_bare()) {
                (true, false) => {}
                (true, true) => self.warn(at, entry.place, bare_key(entry)),
                (false, true) => self.refuse(at, entry.place, bare_key(entry)),
                (false, false) => {
                    let message = format!("unknown field; {}", suggest(key, known.iter().copied()));
                    self.refuse(&pointer::child(at, key), entry.place, message);
                }
            }
        }
    }

    fn scalar(&mut self, node: &Node, at: &str) -> Option<String> {
        let message = match &node.content {
            Content::Scalar(text, _) => return Some(text.to_string()),
            Content::Faulty(message) => message,
            Content::Unknown => {
                "this must be known offline, so it cannot refer to the cloud or another stack"
            }
            _ => "expected one value that refers to no resource",
        };
        self.refuse(at, node.place, message);
        None
    }

    pub fn text(&mut self, parent: &Node, at: &str, key: &str) -> Option<String> {
        self.scalar(&parent.get(key)?.value, &pointer::child(at, key))
    }

    /// The text under `key`, as `parse` reads it or refuses it.
    pub fn parsed<T>(
        &mut self,
        parent: &Node,
        at: &str,
        key: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let (place, text) = (parent.get(key)?.place, self.text(parent, at, key)?);
        parse(&text).map_err(|why| self.refuse(&pointer::child(at, key), place, why)).ok()
    }

    pub fn flag(&mut self, parent: &Node, at: &str, key: &str) -> bool {
        let parse = |text: &str| parse_flag(text).ok_or_else(|| expected("true or false", text));
        self.parsed(parent, at, key, parse).unwrap_or(false)
    }

    /// A list of text. One value alone is a list of one.
    pub fn list(&mut self, parent: &Node, at: &str, key: &str) -> Vec<String> {
        let Some(entry) = parent.get(key) else { return Vec::new() };
        let items = match &entry.value.content {
            Content::List(items) => items,
            _ => std::slice::from_ref(&entry.value),
        };
        let at = pointer::child(at, key);
        items.iter().filter_map(|item| self.scalar(item, &at)).collect()
    }

    pub fn name(&mut self, parent: &Node, at: &str, key: &str, longest: usize) -> Option<String> {
        let name = self.text(parent, at, key)?;
        self.check_name(&name, longest, &pointer::child(at, key), parent.get(key)?.place);
        Some(name)
    }

    pub fn check_name(&mut self, name: &str, longest: usize, at: &str, place: Place) {
        if !(1..=longest).contains(&name.chars().count()) || name.contains(char::is_control) {
            self.refuse(at, place, format!("a name takes 1 to {longest} printable characters"));
        }
    }
}

pub(super) fn expected(what: &str, found: &str) -> String {
    format!("expected {what}, found `{found}`")
}

pub(super) fn parse_flag(text: &str) -> Option<bool> {
    match &*text.to_ascii_lowercase() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

pub(super) fn parse_duration_ms(text: &str) -> Option<u64> {
    let duration_ms = u64::try_from(humantime::parse_duration(text).ok()?.as_millis()).ok();
    duration_ms.filter(|ms| (1000..=LONGEST_DURATION_MS).contains(ms))
}
