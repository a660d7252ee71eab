//! JSON Schemas, generated from the Rust types and flattened so that hosts can walk them simply:
//! no references, no unions, and one `type` per value.

use std::cell::RefCell;
use std::rc::Rc;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::Value;

thread_local! {
    static PARSED: RefCell<Vec<(&'static str, Rc<Value>)>> = RefCell::default();
}

/// A schema of props, as the text that the build generated.
#[derive(Clone, Copy)]
pub struct Schema(pub &'static str);

impl Schema {
    /// Parses it once per instance.
    pub fn parsed(self) -> Rc<Value> {
        PARSED.with_borrow_mut(|parsed| {
            if let Some((_, schema)) = parsed.iter().find(|(text, _)| std::ptr::eq(*text, self.0)) {
                return schema.clone();
            }
            let schema = Rc::<Value>::new(serde_json::from_str(self.0).unwrap_or_default());
            parsed.push((self.0, schema.clone()));
            schema
        })
    }
}

/// The schema of a kind's props. It is closed, so that a misspelt prop is an error.
pub fn props_schema<T: JsonSchema>() -> Value {
    generate(T::json_schema, true)
}

/// The schema of a kind's attributes. It has no limits or enums, because the cloud may report
/// anything.
pub fn attributes_schema<T: JsonSchema>() -> Value {
    generate(T::json_schema, false)
}

fn generate(build: fn(&mut SchemaGenerator) -> schemars::Schema, strict: bool) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    let mut schema = build(&mut settings.into_generator()).to_value();
    tidy(&mut schema, strict);
    schema
}

fn tidy(schema: &mut Value, strict: bool) {
    let Value::Object(keywords) = schema else { return };
    if let Some(Value::Array(types)) = keywords.get("type") {
        let only = types.iter().find(|name| *name != "null").cloned().unwrap_or_default();
        keywords.insert("type".into(), only);
    }
    if let Some(Value::String(text)) = keywords.get_mut("description") {
        *text = text.replace('\n', " ");
    }
    if let Some(Value::Array(choices)) = keywords.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    let noise = ["format", "default"];
    let limits = ["enum", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength"];
    keywords.retain(|key, _| !noise.contains(&&**key) && (strict || !limits.contains(&&**key)));
    if strict && keywords.contains_key("properties") {
        keywords.insert("additionalProperties".into(), false.into());
    }
    for (key, value) in keywords {
        match (key.as_str(), value) {
            ("properties", Value::Object(all)) => all.values_mut().for_each(|v| tidy(v, strict)),
            ("items" | "additionalProperties", inner) => tidy(inner, strict),
            _ => {}
        }
    }
}
