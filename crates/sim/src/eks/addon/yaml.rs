//! One YAML document as a JSON value.

use std::collections::BTreeMap;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::{Map, Number, Value};

const DEPTH_MAX: usize = 64;
/// How much JSON text anchors and aliases may copy, since a short document can multiply them.
const COPIED_BYTES_MAX: usize = 1 << 20;

/// A sequence or mapping that has begun and not yet ended.
struct Open {
    anchor: usize,
    is_mapping: bool,
    /// For a mapping, keys and values in turn.
    items: Vec<Value>,
    depth: usize,
}

pub(super) fn parse(text: &str) -> Result<Value, String> {
    let mut open: Vec<Open> = Vec::new();
    let mut anchors: BTreeMap<usize, (Value, usize)> = BTreeMap::new();
    let (mut document, mut copied) = (None, 0);
    for event in Parser::new_from_str(text) {
        let (event, _) = event.map_err(|error| error.to_string())?;
        let (is_mapping, is_alias) =
            (matches!(event, Event::MappingStart(..)), matches!(event, Event::Alias(_)));
        let (anchor, (value, depth)) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                open.push(Open { anchor, is_mapping, items: Vec::new(), depth: 0 });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Open { anchor, is_mapping, items, depth } = open.pop().ok_or("stray end")?;
                (anchor, (if is_mapping { mapping(items)? } else { items.into() }, depth + 1))
            }
            Event::Scalar(text, style, anchor, tag) => {
                let is_text =
                    style != ScalarStyle::Plain || tag.is_some_and(|it| it.suffix == "str");
                (anchor, (if is_text { text.into() } else { plain(&text) }, 0))
            }
            Event::Alias(anchor) => (0, anchors.get(&anchor).ok_or("unknown alias")?.clone()),
            _ => continue,
        };
        if anchor != 0 || is_alias {
            copied += value.to_string().len();
        }
        if copied > COPIED_BYTES_MAX || open.len() + depth > DEPTH_MAX {
            return Err("the document is too large or too deep".into());
        }
        if anchor != 0 {
            anchors.insert(anchor, (value.clone(), depth));
        }
        if let Some(parent) = open.last_mut() {
            parent.items.push(value);
            parent.depth = parent.depth.max(depth);
        } else if document.replace(value).is_some() {
            return Err("there is more than one document".into());
        }
    }
    Ok(document.unwrap_or_default())
}

fn mapping(items: Vec<Value>) -> Result<Value, String> {
    let (mut members, mut items) = (Map::new(), items.into_iter());
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        let key = match key {
            Value::String(key) => key,
            Value::Array(_) | Value::Object(_) => return Err("a key is not a scalar".into()),
            scalar => scalar.to_string(),
        };
        if members.insert(key.clone(), value).is_some() {
            return Err(format!("the key '{key}' appears twice"));
        }
    }
    Ok(members.into())
}

/// An unquoted scalar, whose type depends on how it looks.
fn plain(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => {
            let integer = text.parse::<i64>().ok().map(Number::from);
            let number = integer.or_else(|| Number::from_f64(text.parse().ok()?));
            number.map_or_else(|| text.into(), Value::Number)
        }
    }
}
