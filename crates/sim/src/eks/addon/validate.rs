//! As much of JSON Schema as the add-ons' schemas use.

use serde_json::Value;

/// The first way in which `value` breaks the schema.
pub(super) fn check(schema: &Value, value: &Value) -> Result<(), String> {
    check_at(schema, schema, value, "$")
}

/// Each level of recursion enters the value, whose depth its parser has bounded.
fn check_at(root: &Value, schema: &Value, value: &Value, path: &str) -> Result<(), String> {
    let target = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
    let schema = target.unwrap_or(schema);
    if *schema == false {
        return Err(format!(
            "{path}: is not defined in the schema and the schema does not allow additional properties"
        ));
    }
    let (found, wanted) = (kind(value), &schema["type"]);
    let fits = wanted.as_array().map_or(*wanted == found, |any| any.iter().any(|it| *it == found));
    if !wanted.is_null() && !fits {
        return Err(format!("{path}: {found} found, {wanted} expected"));
    }
    if schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
        return Err(format!("{path}: does not have a value in the enumeration {}", schema["enum"]));
    }
    match value {
        Value::Number(number) => {
            let bound = |name: &str| schema[name].as_f64().zip(number.as_f64());
            if bound("minimum").is_some_and(|(minimum, number)| number < minimum) {
                return Err(format!("{path}: must be at least {}", schema["minimum"]));
            }
            if bound("maximum").is_some_and(|(maximum, number)| number > maximum) {
                return Err(format!("{path}: must be at most {}", schema["maximum"]));
            }
            Ok(())
        }
        Value::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
            check_at(root, &schema["items"], item, &format!("{path}[{index}]"))
        }),
        Value::Object(members) => members.iter().try_for_each(|(name, member)| {
            let schema = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
            check_at(root, schema, member, &format!("{path}.{name}"))
        }),
        _ => Ok(()),
    }
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
