//! Walks props beside their schema. It forgives what has one clear meaning and reports the rest.

use ekstep_protocol::{is_unknown, pointer};
use serde_json::{Map, Value};

use super::suggest::Guesses;
use super::{Problems, fold, suggest};
use crate::json::map_of;

pub struct Conformed {
    /// The props in their normal spelling, unknown values included.
    pub normal: Value,
    /// The same with blanks for what is unknown or malformed, so that it always deserialises.
    pub filled: Value,
    pub problems: Problems,
}

/// Where the walk is. Few places are ever named in a problem, so a pointer is written only then.
#[derive(Clone, Copy)]
enum Path<'a> {
    Root,
    Member(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl Path<'_> {
    fn pointer(self) -> String {
        match self {
            Path::Root => String::new(),
            Path::Member(parent, key) => pointer::child(&parent.pointer(), key),
            Path::Item(parent, index) => format!("{}/{index}", parent.pointer()),
        }
    }
}

pub fn conform(mut props: Value, schema: &Value) -> Conformed {
    let mut problems = Problems::default();
    if props.is_null() {
        props = Value::Object(Map::new());
    }
    let filled = walk(&mut props, schema, schema, Path::Root, &mut problems);
    Conformed { normal: props, filled: filled.unwrap_or_else(|| blank(schema)), problems }
}

/// Normalises `value` in place and returns its filled form, or nothing if it cannot be used.
/// `schema` is the part of `root` that describes the value.
fn walk(
    value: &mut Value,
    root: &Value,
    schema: &Value,
    path: Path,
    problems: &mut Problems,
) -> Option<Value> {
    if is_unknown(value) {
        problems.unknown(&path.pointer());
        return None;
    }
    let Some(expected) = schema["type"].as_str() else {
        note_unknown(value, path, problems);
        return Some(value.clone());
    };
    let filled = match (expected, &mut *value) {
        ("object", Value::Object(members)) => {
            return Some(object(members, root, schema, path, problems));
        }
        ("array", Value::Array(items)) => {
            let each = |(index, item)| {
                walk(item, root, &schema["items"], Path::Item(&path, index), problems)
                    .unwrap_or_else(|| blank(&schema["items"]))
            };
            Ok(Value::Array(items.iter_mut().enumerate().map(each).collect()))
        }
        _ => scalar(value, expected, schema).inspect(|normal| {
            if value != normal {
                value.clone_from(normal);
            }
        }),
    };
    let within_limits = filled.and_then(|filled| limits(&filled, schema).map(|()| filled));
    within_limits.map_err(|message| problems.malformed(&path.pointer(), message)).ok()
}

/// For a value that may hold anything.
fn note_unknown(value: &Value, path: Path, problems: &mut Problems) {
    match value {
        _ if is_unknown(value) => problems.unknown(&path.pointer()),
        Value::Array(items) => (0..)
            .zip(items)
            .for_each(|(index, it)| note_unknown(it, Path::Item(&path, index), problems)),
        Value::Object(members) => members
            .iter()
            .for_each(|(key, it)| note_unknown(it, Path::Member(&path, key), problems)),
        _ => {}
    }
}

fn object(
    members: &mut Map<String, Value>,
    root: &Value,
    schema: &Value,
    path: Path,
    problems: &mut Problems,
) -> Value {
    let mut filled = Map::new();
    let Some(known) = schema["properties"].as_object() else {
        let inner = &schema["additionalProperties"];
        for (key, value) in members {
            if value.is_null() && inner["type"] == "string" {
                *value = "".into();
            }
            let value = walk(value, root, inner, Path::Member(&path, key), problems);
            filled.insert(key.clone(), value.unwrap_or_else(|| blank(inner)));
        }
        return Value::Object(filled);
    };
    let mut misspelt = Vec::new();
    let given: Vec<_> =
        members.keys().filter_map(|key| Some(known.get_key_value(key)?.0)).collect();
    members.retain(|key, value| {
        let here = Path::Member(&path, key);
        match known.get(key) {
            Some(_) if value.is_null() => return false,
            Some(inner) => {
                filled.extend(walk(value, root, inner, here, problems).map(|v| (key.clone(), v)))
            }
            None if problems.is_full() => {}
            None => {
                let guesses = Guesses::new(key, root, schema, &given);
                let advice = guesses.question().unwrap_or_else(|| {
                    let names: Vec<_> = known.keys().map(String::as_str).collect();
                    format!("expected one of {}", names.join(", "))
                });
                misspelt.extend(guesses.sibling());
                problems.malformed(&here.pointer(), format!("unknown field; {advice}"));
            }
        }
        true
    });
    for name in required(schema) {
        let here = Path::Member(&path, name);
        match (members.contains_key(name), misspelt.contains(&name)) {
            (true, _) => {}
            (false, true) => problems.unknown(&here.pointer()),
            (false, false) => problems.malformed(&here.pointer(), "this is required".into()),
        }
        if !filled.contains_key(name) {
            filled.insert(name.into(), blank(&schema["properties"][name]));
        }
    }
    Value::Object(filled)
}

fn scalar(value: &Value, expected: &str, schema: &Value) -> Result<Value, String> {
    let converted = match (expected, value) {
        ("string", Value::String(text)) => return choose(text, schema),
        // A fraction has already lost its trailing zeros: 1.30 would become 1.3.
        ("string", Value::Number(number)) if number.is_f64() => {
            return Err(format!("expected text, found the number {number}; put it in quotes"));
        }
        ("string", Value::Number(_) | Value::Bool(_)) => return choose(&value.to_string(), schema),
        ("integer", Value::Number(number)) => {
            let whole = number.as_f64().filter(|number| number.fract() == 0.0);
            whole.map(|number| Value::from(number as i64))
        }
        ("integer", Value::String(text)) => text.trim().parse::<i64>().ok().map(Value::from),
        ("boolean", Value::Bool(_)) => Some(value.clone()),
        ("boolean", Value::String(text)) => match fold(text).as_str() {
            "true" | "yes" | "on" => Some(true.into()),
            "false" | "no" | "off" => Some(false.into()),
            _ => None,
        },
        _ => None,
    };
    converted.ok_or_else(|| {
        let wanted = match expected {
            "string" => "text",
            "integer" => "a whole number",
            "boolean" => "true or false",
            "array" => "a list",
            _ => "a mapping",
        };
        let found = match value {
            Value::Null => "nothing".to_owned(),
            Value::Array(_) => "a list".to_owned(),
            Value::Object(_) => "a mapping".to_owned(),
            _ => value.to_string().chars().take(60).collect(),
        };
        format!("expected {wanted}, found {found}")
    })
}

/// `enum` lists all the legal values, and `examples` the known ones of a list that keeps growing.
fn choose(text: &str, schema: &Value) -> Result<Value, String> {
    let listed = schema.get("enum").or(schema.get("examples")).and_then(Value::as_array);
    let choices = listed.into_iter().flatten().filter_map(Value::as_str);
    let exact = choices.clone().find(|choice| *choice == text);
    match exact.or_else(|| choices.clone().find(|choice| fold(choice) == fold(text))) {
        Some(choice) => Ok(choice.into()),
        None if schema.get("enum").is_none() => Ok(text.into()),
        None => Err(format!("`{text}` is not allowed; {}", suggest(text, choices))),
    }
}

fn limits(value: &Value, schema: &Value) -> Result<(), String> {
    let (size, low, high, unit) = match value {
        Value::Number(number) => (number.as_i64().unwrap_or(i64::MAX), "minimum", "maximum", ""),
        Value::Array(items) => (items.len() as i64, "minItems", "maxItems", " items"),
        Value::String(text) => {
            (text.chars().count() as i64, "minLength", "maxLength", " characters")
        }
        _ => return Ok(()),
    };
    // Every integer of the AWS API has 32 bits.
    let low = schema[low].as_i64().unwrap_or(i32::MIN.into());
    let high = schema[high].as_i64().unwrap_or(i32::MAX.into());
    match size {
        0 if low > 0 && !unit.is_empty() => Err("this cannot be empty".to_owned()),
        _ if size < low => Err(format!("expected at least {low}{unit}, found {size}")),
        _ if size > high => Err(format!("expected at most {high}{unit}, found {size}")),
        _ => Ok(()),
    }
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn blank(schema: &Value) -> Value {
    match schema["type"].as_str() {
        Some("string") => schema["enum"].get(0).cloned().unwrap_or_else(|| "".into()),
        Some("integer") => 0.into(),
        Some("boolean") => false.into(),
        Some("array") => Value::Array(Vec::new()),
        Some("object") => {
            let member = |name: &str| (name.to_owned(), blank(&schema["properties"][name]));
            Value::Object(map_of(required(schema).map(member)))
        }
        _ => Value::Null,
    }
}
