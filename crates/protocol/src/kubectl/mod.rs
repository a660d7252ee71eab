//! Reading Kubernetes manifests as kubectl reads them. A host that seals their Secrets and the
//! component that applies them must agree on what they say.

mod secrets;

use data_encoding::BASE64;
use serde_json::Value;

pub use self::secrets::{is_data_key, is_secret, member_with_values, require_sealed};
use crate::Members;
use crate::yaml::{self, Dialect, Document, Entries};

/// The most that one text may hold.
pub const LARGEST_MIB: usize = 16;
/// JSON's readers give up at 128 levels, and attributes hold an object some levels down.
const DEEPEST: usize = 110;

/// What the schema of a prop says about the manifests in it, as `x-manifests`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manifests {
    /// A mapping, or a text with one object.
    One,
    /// A text, or a list of texts, with any number of objects.
    Many,
}

impl Manifests {
    /// Gives nothing for a prop that holds no manifests.
    pub fn in_prop(schema: &Value) -> Option<Self> {
        match schema["x-manifests"].as_str()? {
            "one" => Some(Manifests::One),
            "many" => Some(Manifests::Many),
            _ => None,
        }
    }
}

/// Passes each object of `text` to `take`, with the items of a `List` in its place. Each has an
/// `apiVersion`, a `kind` and a name. An error says where it is, and quotes no value.
pub fn read(text: &str, take: &mut dyn FnMut(Value) -> Result<(), String>) -> Result<(), String> {
    let text = text.trim_start_matches('\u{feff}');
    let mut take =
        |Document { line, value }| unpack(value, take).map_err(|why| format!("line {line}: {why}"));
    if let Some(first) = first_of_json(text) {
        return read_json(text, first, &mut take);
    }
    // JSON is spared this, because a host that rewrites a text as JSON may make it longer.
    if text.len() > LARGEST_MIB << 20 {
        return Err(format!("this is larger than the limit of {LARGEST_MIB} MiB"));
    }
    let heaviest = (8 << 20) + 8 * text.len();
    yaml::read(text, Dialect { plain, tagged, mapping, deepest: DEEPEST, heaviest }, &mut take)
}

/// The server leaves out a field at its zero value.
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => value.is_null() || *value == false || *value == 0 || *value == "",
    }
}

/// A whole number with a leading zero, such as the file mode `0400`.
pub fn octal(text: &str) -> Option<Value> {
    let digits = text.trim_start_matches(['+', '-']).strip_prefix('0')?;
    digits.bytes().all(|digit| digit.is_ascii_digit()).then(|| whole_number(text))?
}

type JsonStream<'t> = serde_json::StreamDeserializer<'t, serde_json::de::StrRead<'t>, Value>;

/// JSON objects may follow each other with nothing between them, which YAML does not allow.
fn first_of_json(text: &str) -> Option<(Value, JsonStream<'_>)> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter();
    let first = text.trim_start().starts_with('{').then(|| stream.next())??.ok()?;
    let rest = text[stream.byte_offset()..].trim_start();
    (rest.is_empty() || rest.starts_with('{')).then_some((first, stream))
}

fn read_json(
    text: &str,
    (first, mut stream): (Value, JsonStream),
    take: &mut dyn FnMut(Document) -> Result<(), String>,
) -> Result<(), String> {
    let (mut next, mut line, mut counted) = (Some(Ok(first)), 1, 0);
    while let Some(parsed) = next {
        let value = parsed.map_err(|error: serde_json::Error| {
            format!("line {}, column {}: this is not JSON", error.line(), error.column())
        })?;
        let piece = &text[counted..stream.byte_offset()];
        let content = piece.trim_start();
        line += piece[..piece.len() - content.len()].matches('\n').count();
        take(Document { line, value })?;
        line += content.matches('\n').count();
        counted = stream.byte_offset();
        next = stream.next();
    }
    Ok(())
}

/// kubectl takes whatever has `items` for a list, and the items of a `PodList` for Pods.
fn unpack(
    mut value: Value,
    take: &mut dyn FnMut(Value) -> Result<(), String>,
) -> Result<(), String> {
    let items = match &mut value {
        Value::Null => return Ok(()),
        Value::Object(members) => members.remove("items"),
        _ => return Err("expected a Kubernetes object, which is a mapping".into()),
    };
    let items = match items {
        Some(Value::Array(items)) => items,
        Some(Value::Null) => Vec::new(),
        Some(_) => return Err("expected `items` to be a list".into()),
        None => return require_names(&value).and_then(|()| take(value)),
    };
    let kind = value["kind"].as_str().unwrap_or_default().trim_end_matches("List");
    for mut item in items {
        if item.is_object() && item["kind"].is_null() && item["apiVersion"].is_null() {
            (item["kind"], item["apiVersion"]) = (kind.into(), value["apiVersion"].clone());
        }
        unpack(item, take)?;
    }
    Ok(())
}

fn require_names(object: &Value) -> Result<(), String> {
    let names = [
        ("apiVersion", &object["apiVersion"]),
        ("kind", &object["kind"]),
        ("metadata.name", &object["metadata"]["name"]),
    ];
    match names.into_iter().find(|(_, value)| value.as_str().is_none_or(str::is_empty)) {
        Some((name, _)) => Err(format!("this object needs `{name}`, as text")),
        None => Ok(()),
    }
}

/// kubectl's reader follows YAML 1.1, except that it has no numbers in base 60.
fn plain(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            false.into()
        }
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF"
        | "-.inf" | "-.Inf" | "-.INF" => return Err("JSON has no such number".into()),
        _ if text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            let digits = text.replace('_', "");
            whole_number(&digits).or_else(|| fraction(&digits)).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    })
}

fn whole_number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') {
        0i64.checked_sub_unsigned(size).map(Value::from)
    } else {
        Some(size.into())
    }
}

/// On its way through JSON, `1.0` becomes the whole number 1.
fn fraction(text: &str) -> Option<Value> {
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let is_whole = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
    Some(if is_whole { (number as i64).into() } else { number.into() })
}

fn tagged(tag: &str, text: &str) -> Result<Value, String> {
    match tag {
        "bool" | "float" | "int" | "null" => plain(text),
        "binary" => {
            let compact: String = text.split_whitespace().collect();
            let bytes = BASE64.decode(compact.as_bytes()).map_err(|_| "this is not base64")?;
            Ok(String::from_utf8_lossy(&bytes).into())
        }
        _ => Ok(text.into()),
    }
}

/// The last value of a key wins, even where `<<` brings it in.
fn mapping(entries: Entries) -> Result<Members, String> {
    let mut members = Members::new();
    for (key, value) in entries {
        match key {
            Value::String(key) if key == "<<" && (value.is_object() || value.is_array()) => {
                members.extend(yaml::merged(value).into_iter().rev().flatten());
            }
            Value::String(key) => drop(members.insert(key, value)),
            Value::Bool(_) | Value::Number(_) => drop(members.insert(key.to_string(), value)),
            _ => return Err("a key in this mapping is not text; is it a template?".into()),
        }
    }
    Ok(members)
}
