//! Values and their changes as a plan shows them: on one line while that is easy to read, and
//! otherwise indented.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use ekstep_engine::is_secret;
use ekstep_protocol::is_unknown;
use serde_json::{Map, Value};
use similar::{ChangeTag, TextDiff};

use crate::safe;

/// A longer list or mapping gets a line for each of its parts.
const LONGEST_INLINE: usize = 72;
/// Nobody reviews more than this of one value. `--json` has all of it.
const MOST_LINES: usize = 200;
const LONGEST_LINE: usize = 2000;

/// A value on one line, in the style of YAML.
pub fn show(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        _ if is_unknown(value) => "(known after apply)".into(),
        _ if is_secret(value) => "(secret)".into(),
        Value::Null => "(none)".into(),
        Value::String(text) if !text.is_empty() && !text.contains([' ', ',', '"', '(']) => {
            safe(text)
        }
        Value::Array(items) => format!("[{}]", join(items.iter().map(show).collect())),
        Value::Object(members) => {
            let member = |(key, value): (&String, _)| format!("{}: {}", safe(key), show(value));
            format!("{{{}}}", join(set_members(members).map(member).collect()))
        }
        _ => safe(&value.to_string()),
    }
}

fn set_members(members: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    members.iter().filter(|(_, value)| !value.is_null())
}

fn is_collection(value: &Value) -> bool {
    (value.is_array() || value.is_object()) && !is_unknown(value)
}

fn is_long(value: &Value) -> bool {
    is_collection(value) && show(value).chars().count() > LONGEST_INLINE
}

fn is_nested(value: &Value) -> bool {
    match value {
        _ if is_unknown(value) => false,
        Value::Array(items) => items.iter().any(is_collection),
        Value::Object(members) => !members.is_empty(),
        _ => false,
    }
}

fn indented(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("  {line}"))
}

/// The lines of `name: value`.
pub fn field(name: &str, value: &Value) -> Vec<String> {
    if !is_long(value) {
        return vec![format!("{name}: {}", shortened(show(value)))];
    }
    [format!("{name}:")].into_iter().chain(indented(abridged(block(value)))).collect()
}

fn shortened(mut line: String) -> String {
    if let Some((end, _)) = line.char_indices().nth(LONGEST_LINE) {
        let cut = line.split_off(end).chars().count();
        line += &format!("… ({cut} more characters; see --json)");
    }
    line
}

fn abridged(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MOST_LINES + 1 {
        lines.truncate(MOST_LINES);
        lines.push("… (more lines; see --json)".into());
    }
    lines
}

fn block(value: &Value) -> Vec<String> {
    match value {
        _ if !is_long(value) => vec![shortened(show(value))],
        Value::Object(members) => {
            set_members(members).flat_map(|(key, it)| field(&safe(key), it)).collect()
        }
        _ => value
            .as_array()
            .into_iter()
            .flatten()
            .flat_map(|item| marked("•", block(item)))
            .collect(),
    }
}

/// Puts a mark before the first line, and keeps the others under that line's text.
fn marked(mark: &str, lines: Vec<String>) -> Vec<String> {
    let mark = |(index, line)| format!("{} {line}", if index == 0 { mark } else { " " });
    lines.into_iter().enumerate().map(mark).collect()
}

/// The lines of a field's change. In an indented diff, `+` marks what comes and `-` what goes.
pub fn change(name: &str, from: &Value, to: &Value) -> Vec<String> {
    let has_lines = |value: &Value| value.as_str().is_some_and(|it| it.trim_end().contains('\n'));
    let is_hard_to_read =
        [from, to].into_iter().any(|it| is_nested(it) || is_long(it) || has_lines(it));
    match parts(from, to).filter(|lines| is_hard_to_read && !lines.is_empty()) {
        Some(lines) => [format!("{name}:")].into_iter().chain(indented(abridged(lines))).collect(),
        None => vec![format!("{name}: {} -> {}", shortened(show(from)), shortened(show(to)))],
    }
}

/// The parts that differ, unless the two values have no parts to compare.
fn parts(from: &Value, to: &Value) -> Option<Vec<String>> {
    if let (Value::String(old), Value::String(new)) = (from, to) {
        let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(old, new);
        let edits = diff.iter_all_changes().filter(|line| line.tag() != ChangeTag::Equal);
        let shown = |line: &str| shortened(safe(line.strip_suffix('\n').unwrap_or(line)));
        return Some(edits.map(|line| format!("{} {}", line.tag(), shown(line.value()))).collect());
    }
    let both = |is: fn(&Value) -> bool| {
        [from, to].into_iter().all(|it| it.is_null() || (is(it) && !is_unknown(it)))
    };
    if both(Value::is_array) {
        let [old, new] = [from, to].map(|list| list.as_array().map_or(&[][..], Vec::as_slice));
        let only_in = |items: &[Value], others: &[Value], mark| {
            let others: HashSet<_> = others.iter().collect();
            let own = items.iter().filter(|item| !others.contains(item));
            own.flat_map(|item| marked(mark, block(item))).collect::<Vec<_>>()
        };
        return Some([only_in(old, new, "-"), only_in(new, old, "+")].concat());
    }
    let keys = [from, to].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let member = |key: &String| match (&from[key], &to[key]) {
        (old, new) if old == new => Vec::new(),
        (Value::Null, new) => marked("+", field(&safe(key), new)),
        (old, Value::Null) => marked("-", field(&safe(key), old)),
        (old, new) => marked("~", change(&safe(key), old, new)),
    };
    both(Value::is_object)
        .then(|| keys.collect::<BTreeSet<_>>().into_iter().flat_map(member).collect())
}
