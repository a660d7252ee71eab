//! The tables of `docs/component.md` are generated from the protocol's schemas. `./x bless` writes
//! them again.

use ekstep_protocol::{Code, Members};

use crate::support::*;

/// Everything after this line of the page is generated.
const MARKER: &str = "<!-- The rest is generated from the protocol's schemas by ./x bless. -->\n";
/// The types that a call takes or gives. The types that these refer to follow each.
const ROOTS: [&str; 7] = ["Input", "Reading", "Diff", "Export", "Manifest", "Details", "Code"];

fn description(schema: &Value) -> String {
    let text = schema["description"].as_str().unwrap_or_else(|| panic!("undocumented: {schema}"));
    text.replace('\n', " ")
}

/// Words for the type of a member. Adds the names of the types that it refers to.
fn type_name(schema: &Value, referred: &mut Vec<String>) -> String {
    if let Some(reference) = schema["$ref"].as_str() {
        let name = reference.strip_prefix("#/protocol/").unwrap();
        referred.push(name.into());
        return format!("[{name}](#{})", name.to_lowercase());
    }
    let mut alternatives = Vec::new();
    if let Some(all) = schema["anyOf"].as_array() {
        alternatives.extend(all.iter().map(|it| type_name(it, referred)));
    } else if let Some(types) = schema["type"].as_array() {
        for name in types {
            let mut alternative = schema.clone();
            alternative["type"] = name.clone();
            alternatives.push(type_name(&alternative, referred));
        }
    }
    match schema["type"].as_str() {
        _ if !alternatives.is_empty() => alternatives.join(" or "),
        Some("array") => format!("list of {}", type_name(&schema["items"], referred)),
        Some("object") if schema["additionalProperties"].is_object() => {
            format!("map of {}", type_name(&schema["additionalProperties"], referred))
        }
        other => other.unwrap_or("any").to_owned(),
    }
}

fn members(schema: &Value, members: &Members, referred: &mut Vec<String>) -> String {
    let mut table = String::from("\n| Member | Type | Meaning |\n|---|---|---|\n");
    for (name, member) in members {
        let required = schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
        let mark = if required { ", required" } else { "" };
        let type_name = type_name(member, referred);
        table += &format!("| `{name}` | {type_name}{mark} | {} |\n", description(member));
    }
    table
}

fn values(values: &[Value]) -> String {
    let mut table = String::from("\n| Value | Meaning |\n|---|---|\n");
    for value in values {
        table += &format!("| `{}` | {} |\n", value["const"].as_str().unwrap(), description(value));
    }
    table
}

fn codes(values: &[Value]) -> String {
    let mut table = String::from("\n| Code | A retry can help | Meaning |\n|---|---|---|\n");
    for value in values {
        let code = Code::parse(value["const"].as_str().unwrap()).unwrap();
        let helps = if code.is_transient() { "yes" } else { "no" };
        table += &format!("| `{code}` | {helps} | {} |\n", description(value));
    }
    table
}

/// Takes a type out of `unwritten`, and returns its section with those of the types that it uses.
fn sections(name: &str, unwritten: &mut Members) -> String {
    let Some(schema) = unwritten.remove(name) else { return String::new() };
    let mut referred = Vec::new();
    let table = match (schema["properties"].as_object(), schema["oneOf"].as_array()) {
        (Some(properties), _) => members(&schema, properties, &mut referred),
        (_, Some(all)) if name == "Code" => codes(all),
        (_, Some(all)) => values(all),
        _ => format!("\nIt is a {}.\n", type_name(&schema, &mut referred)),
    };
    let mut text = format!("\n### {name}\n\n{}\n{table}", description(&schema));
    for name in referred {
        text += &sections(&name, unwritten);
    }
    text
}

#[test]
fn the_tables_are_current() {
    let path = root().join("docs/component.md");
    let stored = std::fs::read_to_string(&path).unwrap();
    let mut page = format!("{}{MARKER}", stored.split_once(MARKER).unwrap().0);
    let mut unwritten = ekstep_protocol::schemas();
    for name in ROOTS {
        page += &sections(name, &mut unwritten);
    }
    assert_eq!(unwritten.keys().collect::<Vec<_>>(), [""; 0], "add these to ROOTS");
    if blessing() {
        std::fs::write(&path, &page).unwrap();
    } else {
        assert!(stored == page, "component.md is stale: run ./x bless");
    }
}
