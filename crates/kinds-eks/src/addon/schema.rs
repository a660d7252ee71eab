//! Checks configuration against an add-on's JSON Schema.
//!
//! It knows the keywords that add-ons use to give shape. Any other, such as `pattern`, is left for
//! EKS to judge: a full validator would outweigh the rest of the component.

use std::cell::Cell;

use ekstep_protocol::pointer;
use ekstep_resource::props::suggest;
use serde_json::Value;

/// A schema may refer to itself, and comes from the cloud.
const DEEPEST: usize = 100;
const MOST_VISITS: usize = 200_000;

/// Each fault, with a JSON Pointer into `value`.
pub(super) fn faults(value: &Value, schema: &Value) -> Vec<(String, String)> {
    let mut found = Vec::new();
    Validator { root: schema, visits: Cell::new(0) }.visit(value, schema, "", 0, &mut found);
    found
}

struct Validator<'a> {
    root: &'a Value,
    visits: Cell<usize>,
}

impl Validator<'_> {
    fn visit(
        &self,
        value: &Value,
        schema: &Value,
        path: &str,
        depth: usize,
        found: &mut Vec<(String, String)>,
    ) {
        if depth > DEEPEST || self.visits.replace(self.visits.get() + 1) > MOST_VISITS {
            return;
        }
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let referred =
            schema["$ref"].as_str().and_then(|it| self.root.pointer(it.strip_prefix('#')?));
        for other in referred.into_iter().chain(list("allOf")) {
            self.visit(value, other, path, depth + 1, found);
        }
        for keyword in ["anyOf", "oneOf"] {
            let attempt = |option| {
                let mut faults = Vec::new();
                self.visit(value, option, path, depth + 1, &mut faults);
                faults
            };
            found.extend(list(keyword).map(attempt).min_by_key(Vec::len).unwrap_or_default());
        }
        if let Some(message) = own_fault(value, schema) {
            return found.push((path.to_owned(), message));
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            self.visit(item, &schema["items"], &format!("{path}/{index}"), depth + 1, found);
        }
        let Some(members) = value.as_object() else { return };
        let missing =
            list("required").filter_map(Value::as_str).filter(|name| !members.contains_key(*name));
        found.extend(
            missing.map(|name| (pointer::child(path, name), "this is required".to_owned())),
        );
        for (key, member) in members {
            match (schema["properties"].get(key), &schema["additionalProperties"]) {
                (None, _) if schema.get("patternProperties").is_some() => {}
                (None, Value::Bool(false)) => {
                    let known = schema["properties"]
                        .as_object()
                        .into_iter()
                        .flatten()
                        .map(|(name, _)| name.as_str());
                    found.push((
                        pointer::child(path, key),
                        format!("unknown field; {}", suggest(key, known)),
                    ));
                }
                (Some(inner), _) | (None, inner) => {
                    self.visit(member, inner, &pointer::child(path, key), depth + 1, found)
                }
            }
        }
    }
}

fn own_fault(value: &Value, schema: &Value) -> Option<String> {
    let types =
        schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let types: Vec<_> = types.iter().filter_map(Value::as_str).collect();
    let is = |name: &&str| match *name {
        "string" => value.is_string(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => value.is_null(),
    };
    if !types.is_empty() && !types.iter().any(is) {
        let needs_quotes = types.contains(&"string") && (value.is_number() || value.is_boolean());
        return Some(format!(
            "expected {}{}",
            types.join(" or "),
            if needs_quotes { "; put it in quotes" } else { "" }
        ));
    }
    if let Some(choices) = schema["enum"].as_array().filter(|choices| !choices.contains(value)) {
        return Some(format!(
            "expected one of {}",
            choices.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
        ));
    }
    let number = value.as_f64()?;
    let low = schema["minimum"]
        .as_f64()
        .filter(|low| number < *low)
        .map(|_| format!("expected at least {}", schema["minimum"]));
    low.or(schema["maximum"]
        .as_f64()
        .filter(|high| number > *high)
        .map(|_| format!("expected at most {}", schema["maximum"])))
}
