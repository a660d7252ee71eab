//! JSON Schemas, generated from the Rust types and flattened so that hosts can walk them simply:
//! no references, no unions, and one `type` per value.

use std::any::TypeId;
use std::cell::RefCell;
use std::rc::Rc;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::Value;

thread_local! {
    static BUILT: RefCell<Vec<(TypeId, Rc<Value>)>> = RefCell::default();
}

/// Closed, so that a misspelt prop is an error. Built once per instance.
pub(crate) fn props_schema<T: JsonSchema + 'static>() -> Rc<Value> {
    BUILT.with_borrow_mut(|built| {
        if let Some((_, schema)) = built.iter().find(|(id, _)| *id == TypeId::of::<T>()) {
            return schema.clone();
        }
        let schema = Rc::new(generate(T::json_schema, true));
        built.push((TypeId::of::<T>(), schema.clone()));
        schema
    })
}

/// Without limits or enums, because the cloud may report anything.
pub(crate) fn attributes_schema<T: JsonSchema>() -> Value {
    generate(T::json_schema, false)
}

fn generate(build: fn(&mut SchemaGenerator) -> Schema, strict: bool) -> Value {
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
