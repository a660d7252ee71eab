//! Documents inside values, such as an add-on's configuration: a mapping, JSON text or YAML text.

use std::collections::BTreeMap;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Value};

const DEEPEST: usize = 48;
/// With aliases expanded. Real configurations have a few hundred.
const MOST_VALUES: usize = 50_000;

/// Reads a document, or says why it cannot. The result is always a mapping: no document is an empty
/// one.
pub fn parse(value: &Value) -> Result<Value, String> {
    let parsed = match value {
        Value::String(text) => serde_json::from_str(text).or_else(|_| yaml(text))?,
        other => other.clone(),
    };
    match parsed {
        Value::Null => Ok(Value::Object(Map::new())),
        Value::Object(_) => Ok(parsed),
        _ => Err("expected a mapping, or JSON or YAML text that holds one".into()),
    }
}

/// A list or mapping being read: its anchor, and its children so far.
struct Open(usize, Vec<Value>);

/// Reads YAML text as JSON, within limits on its size and depth.
pub fn yaml(text: &str) -> Result<Value, String> {
    let (mut open, mut root) = (Vec::<Open>::new(), Value::Null);
    let (mut anchors, mut budget) = (BTreeMap::<usize, Value>::new(), MOST_VALUES);
    let too_big = || "the document is too large or too deeply nested".to_owned();
    for item in Parser::new_from_str(text) {
        let (event, _) = item.map_err(|error| format!("this is neither JSON nor YAML: {error}"))?;
        let (anchor, value) = match event {
            Event::Scalar(text, style, anchor, _) => (anchor, scalar(&text, style)),
            Event::Alias(anchor) => (0, anchors.get(&anchor).cloned().unwrap_or_default()),
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _)
                if open.len() < DEEPEST =>
            {
                open.push(Open(anchor, Vec::new()));
                continue;
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => return Err(too_big()),
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open(anchor, children)) = open.pop() else { continue };
                (
                    anchor,
                    if event == Event::SequenceEnd {
                        Value::Array(children)
                    } else {
                        mapping(&children)?
                    },
                )
            }
            _ => continue,
        };
        // Counting every level again overstates the size a little, and bounds the depth too.
        budget = budget
            .checked_sub(size(&value, open.len()).ok_or_else(too_big)?)
            .ok_or_else(too_big)?;
        if anchor != 0 {
            anchors.insert(anchor, value.clone());
        }
        match open.last_mut() {
            Some(Open(_, children)) => children.push(value),
            None => root = value,
        }
    }
    Ok(root)
}

fn size(value: &Value, depth: usize) -> Option<usize> {
    let items = value.as_array().into_iter().flatten();
    let inner = items.chain(value.as_object().into_iter().flat_map(Map::values));
    let own = 1 + value.as_str().map_or(0, |text| text.len() / 100);
    (depth <= DEEPEST)
        .then(|| inner.map(|it| size(it, depth + 1)).sum::<Option<usize>>())?
        .map(|sum| sum + own)
}

fn scalar(text: &str, style: ScalarStyle) -> Value {
    match text {
        _ if style != ScalarStyle::Plain => text.into(),
        "" | "~" | "Null" | "NULL" => Value::Null,
        "True" | "TRUE" => true.into(),
        "False" | "FALSE" => false.into(),
        _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    }
}

fn mapping(children: &[Value]) -> Result<Value, String> {
    let (mut members, mut merged) = (Map::new(), Vec::new());
    for [key, value] in children.as_chunks().0 {
        let key = key.as_str().map_or_else(|| key.to_string(), String::from);
        if key == "<<" {
            merged.extend(value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        } else if members.insert(key.clone(), value.clone()).is_some() {
            return Err(format!("the document has the key `{key}` twice"));
        }
    }
    for (key, value) in merged.into_iter().filter_map(Value::as_object).flatten() {
        members.entry(key).or_insert_with(|| value.clone());
    }
    Ok(Value::Object(members))
}
