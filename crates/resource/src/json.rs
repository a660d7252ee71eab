//! Reading JSON whose shape is not certain. What is missing or of another type counts as empty.

use serde_json::Value;

/// The members of a mapping.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A map of these entries. `collect` compiles a whole sort for each caller that makes a map, which
/// is too much for the component's size limit in this crate, the one that is optimised for speed.
pub(crate) fn map_of<M: Default + Extend<T>, T>(entries: impl Iterator<Item = T>) -> M {
    let mut map = M::default();
    map.extend(entries);
    map
}

/// The items of a list.
pub fn items(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or(&[][..], Vec::as_slice).iter()
}

/// The text of a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The texts of a list, sorted and without repeats.
pub fn set(list: &Value) -> Vec<&str> {
    sorted(items(list).map(text).collect())
}

/// The same for one member of each item.
pub fn set_of<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    sorted(items(list).map(|item| text(&item[key])).collect())
}

/// The texts in order, without repeats and without empty ones.
pub fn sorted(mut texts: Vec<&str>) -> Vec<&str> {
    texts.sort_unstable();
    texts.dedup();
    texts.retain(|text| !text.is_empty());
    texts
}

/// Those of `all` that `others` lacks.
pub fn except<'a>(all: &[&'a str], others: &[&str]) -> Vec<&'a str> {
    all.iter().copied().filter(|it| !others.contains(it)).collect()
}

/// The value, or `default` if it is null.
pub fn or(value: &Value, default: impl Into<Value>) -> Value {
    if value.is_null() { default.into() } else { value.clone() }
}

/// XML has only text. This gives the number or boolean that a text spells, or else the text.
pub fn typed(value: &Value) -> Value {
    match text(value) {
        "true" => true.into(),
        "false" => false.into(),
        digits => digits.parse::<i64>().map_or_else(|_| value.clone(), Value::from),
    }
}

/// A scalar as it is spelt in a form or a message.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
