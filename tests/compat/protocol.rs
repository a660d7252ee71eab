//! The members of every call's JSON, and the failure codes.

use ekstep_protocol::{Code, Members, schemas};

use super::surface::{self, Facts};
use super::{frozen, read_facts};
use crate::support::*;

/// The word for each document in a fact, and its type today. Only the JSON is promised, so no fact
/// holds a Rust name.
const DOCUMENTS: [(&str, &str); 7] = [
    ("code", "Code"),
    ("details", "Details"),
    ("diff", "Diff"),
    ("export", "Export"),
    ("input", "Input"),
    ("manifest", "Manifest"),
    ("reading", "Reading"),
];

pub fn current() -> Facts {
    facts_of(&schemas())
}

fn facts_of(schemas: &Members) -> Facts {
    let mut facts = Facts::new();
    for (word, name) in DOCUMENTS {
        surface::schema(word, &plain(&schemas[name], schemas), true, &mut facts);
    }
    facts
}

/// A schema in the form of a kind's: with no references, no unions and no null.
fn plain(schema: &Value, schemas: &Members) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        return plain(&schemas[reference.trim_start_matches("#/protocol/")], schemas);
    }
    if let Some(choices) = schema["anyOf"].as_array() {
        let mut choices = choices.iter().filter(|choice| choice["type"] != "null");
        let only = choices.next().unwrap();
        assert_eq!(choices.next(), None, "facts cannot describe this union: {schema}");
        return plain(only, schemas);
    }
    if let Some(choices) = schema["oneOf"].as_array() {
        let words: Vec<_> =
            choices.iter().map(|choice| choice["const"].as_str().unwrap()).collect();
        return json!({ "type": "string", "enum": words });
    }
    let mut schema = schema.clone();
    if let Some(types) = schema["type"].as_array() {
        schema["type"] = types.iter().find(|name| *name != "null").unwrap().clone();
    }
    for key in ["items", "additionalProperties"] {
        if let Some(inner) = schema.get_mut(key) {
            *inner = plain(inner, schemas);
        }
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for member in properties.values_mut() {
            *member = plain(member, schemas);
        }
    }
    schema
}

#[test]
fn every_released_member_and_code_is_still_there() {
    for file in frozen("protocol.txt") {
        let released = read_facts(&file);
        assert_eq!(surface::breaks(&released, &current()), [""; 0], "{}", file.display());
        for code in released.iter().filter_map(|fact| fact.strip_prefix("code takes ")) {
            let code = code.trim_matches('"');
            assert_eq!(Code::parse(code).map(Code::as_str), Some(code));
        }
    }
}

#[test]
fn a_lost_member_a_lost_code_and_a_new_demand_are_noticed() {
    let mut broken = schemas();
    broken["Options"]["properties"].as_object_mut().unwrap().remove("adopt");
    broken["Code"]["oneOf"].as_array_mut().unwrap().retain(|code| code["const"] != "busy");
    broken["Reading"]["required"] = json!(["state", "facts"]);
    let expected = [
        "lost: code takes \"busy\"",
        "lost: input.options.adopt is boolean",
        "new: reading demands: \"facts\"",
    ];
    let released = read_facts(&frozen("protocol.txt")[0]);
    assert_eq!(surface::breaks(&released, &facts_of(&broken)), expected);
}
