//! Writing YAML as a person would: short values on one line, and an anchor for a long one that repeats.

use std::collections::HashMap;

use serde_json::Value;

const WIDTH: usize = 90;
/// A shorter value reads better repeated than as an alias.
const WORTH_AN_ANCHOR: usize = 20;

pub(crate) struct Writer {
    pub text: String,
    /// By one-line form, the values that repeat, with their anchor once it is written.
    repeated: HashMap<String, Option<String>>,
}

impl Writer {
    /// `props` are all that will be written, so that repeats are known from the start.
    pub fn new<'a>(props: impl Iterator<Item = (&'a String, &'a Value)>) -> Self {
        let mut counts = HashMap::<_, usize>::new();
        let is_name = |value: &Value| value.as_str().is_some_and(|text| !text.contains("${"));
        for (_, value) in props.filter(|(_, value)| {
            is_name(value) || value.as_array().is_some_and(|all| all.iter().all(is_name))
        }) {
            *counts.entry(inline(value, false)).or_default() += 1;
        }
        let repeated =
            counts.into_iter().filter(|(text, count)| *count > 1 && text.len() >= WORTH_AN_ANCHOR);
        Writer { text: String::new(), repeated: repeated.map(|(text, _)| (text, None)).collect() }
    }

    pub fn heading(&mut self, level: usize, key: &str) {
        self.text += &format!("{}{}:\n", "  ".repeat(level), scalar(key, false));
    }

    pub fn entry(&mut self, level: usize, key: &str, value: &Value) {
        let (indent, mut line) = ("  ".repeat(level), inline(value, false));
        let anchors = self.repeated.values().flatten();
        let earlier = anchors
            .filter(|name| name.trim_end_matches(|c: char| c.is_ascii_digit()) == key)
            .count();
        match (self.repeated.get_mut(&line), value) {
            (Some(Some(anchor)), _) => line = format!("*{anchor}"),
            (Some(anchor), _) if key.chars().all(|c| c.is_ascii_alphabetic()) => {
                let name =
                    if earlier == 0 { key.to_owned() } else { format!("{key}{}", earlier + 1) };
                line = format!("&{} {line}", anchor.insert(name));
            }
            (_, Value::Object(members))
                if indent.len() + key.len() + line.len() > WIDTH && !members.is_empty() =>
            {
                self.heading(level, key);
                return members.iter().for_each(|(key, value)| self.entry(level + 1, key, value));
            }
            (_, Value::Array(items))
                if indent.len() + key.len() + line.len() > WIDTH && !items.is_empty() =>
            {
                self.heading(level, key);
                return items.iter().for_each(|item| self.item(level + 1, item));
            }
            _ => {}
        }
        self.text += &format!("{indent}{}: {line}\n", scalar(key, false));
    }

    fn item(&mut self, level: usize, value: &Value) {
        let (dash, line) = (self.text.len() + 2 * level, inline(value, false));
        match value
            .as_object()
            .filter(|members| !members.is_empty() && 2 * level + line.len() > WIDTH)
        {
            Some(members) => {
                members.iter().for_each(|(key, value)| self.entry(level + 1, key, value));
                self.text.replace_range(dash..=dash, "-");
            }
            None => self.text += &format!("{}- {line}\n", "  ".repeat(level)),
        }
    }
}

fn inline(value: &Value, nested: bool) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::String(text) => scalar(text, nested),
        Value::Array(items) => {
            format!("[{}]", join(items.iter().map(|item| inline(item, true)).collect()))
        }
        Value::Object(members) if !members.is_empty() => {
            let member = |(key, value): (&String, _)| {
                format!("{}: {}", scalar(key, true), inline(value, true))
            };
            format!("{{ {} }}", join(members.iter().map(member).collect()))
        }
        other => other.to_string(),
    }
}

/// Plain only where every YAML reader takes it for this very text.
fn scalar(text: &str, nested: bool) -> String {
    let is_word = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"]
        .iter()
        .any(|it| text.eq_ignore_ascii_case(it));
    let is_safe = |c: char| {
        c.is_ascii_alphanumeric() || "-_./".contains(c) || (!nested && ":${}".contains(c))
    };
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphabetic() || (!nested && c == '$'));
    if starts_well && text.chars().all(is_safe) && !text.ends_with(':') && !is_word {
        return text.to_owned();
    }
    // JSON's quoting is YAML's too, but for a few characters that YAML wants escaped as well.
    let needs_escape = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
    };
    Value::from(text)
        .to_string()
        .chars()
        .map(|c| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() })
        .collect()
}
