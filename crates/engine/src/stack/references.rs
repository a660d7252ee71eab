//! Checks that every reference and `dependsOn` leads to something that fits.

use std::collections::HashMap;

use ekstep_host::typed::Client;
use ekstep_protocol::pointer;
use serde_json::Value;

use super::advice::{Adviser, suggest};
use super::expand::Expanded;
use super::problem::Findings;
use super::template::{Reference, Secrecy, Slot, Template};
use super::{Resource, Stack};
use crate::kinds::child_schema;

pub(super) fn check(stack: &Stack, expanded: &Expanded, client: &Client, findings: &mut Findings) {
    for (name, template) in &stack.outputs {
        check_template(
            stack,
            expanded,
            client,
            template,
            &pointer::child("/outputs", name),
            findings,
        );
    }
    for resource in &stack.resources {
        let at = pointer::child("/resources", &resource.id) + "/props";
        check_template(stack, expanded, client, &resource.props, &at, findings);
        let mut positions = None;
        for id in &resource.settings.depends_on {
            if stack.resource(id).is_none() {
                let message = no_such_resource(stack, id, Secrecy::Open, &mut findings.adviser);
                let position = positions.get_or_insert_with(|| written_positions(resource)).get(id);
                let at = format!("/dependsOn/{}", position.unwrap_or(&0));
                findings.problems.push(resource.problem(&stack.file, &at, message));
            }
        }
    }
}

/// Where each id is in `dependsOn` as it was written, before loops were put in its place.
fn written_positions(resource: &Resource) -> HashMap<String, usize> {
    let written = resource.source.as_ref().and_then(|source| source.value.get("dependsOn"));
    let items = written.into_iter().flat_map(|entry| entry.value.items()).enumerate();
    items.filter_map(|(position, item)| Some((item.text()?.to_owned(), position))).collect()
}

fn check_template(
    stack: &Stack,
    expanded: &Expanded,
    client: &Client,
    template: &Template,
    at: &str,
    findings: &mut Findings,
) {
    for slot in &template.slots {
        for reference in slot.references() {
            let Reference { id, .. } = reference;
            let fault = match stack.resource(id).map(|resource| client.kind(&resource.kind)) {
                None if expanded.switched_off.contains(id) => {
                    Some(format!("`{id}` is left out by its `when`, so this needs the same `when`"))
                }
                None if let Some(items) = expanded.unrolled.get(id) => Some(match items.first() {
                    Some(first) => {
                        format!("`{id}` has `forEach`, so name one item, such as `{first}`")
                    }
                    None => format!("`{id}` has `forEach`, and no items"),
                }),
                None => Some(no_such_resource(stack, id, slot.secrecy, &mut findings.adviser)),
                Some(Ok(kind)) => check_attribute(&kind.attributes, slot, reference).err(),
                // An unknown kind is reported where it is written.
                Some(Err(_)) => None,
            };
            if let Some(message) = fault {
                findings.refuse(&format!("{at}{}", slot.pointer), slot.place, message);
            }
        }
    }
}

fn no_such_resource(stack: &Stack, id: &str, secrecy: Secrecy, adviser: &mut Adviser) -> String {
    let message = match secrecy {
        Secrecy::Open => format!("there is no resource `{id}`"),
        // What looks like a reference may be a part of a password.
        Secrecy::Secret => "a `${…}` here names no resource (`$${` is a literal `${`)".to_owned(),
    };
    adviser.advise(message, id, stack.index.keys().map(String::as_str))
}

fn check_attribute(attributes: &Value, slot: &Slot, reference: &Reference) -> Result<(), String> {
    let mut schema = attributes;
    let mut name = reference.id.clone();
    for key in &reference.path {
        schema = child_schema(schema, key).ok_or_else(|| no_such_member(&name, schema, key))?;
        name.push('.');
        name.push_str(key);
        if schema.get("x-secret").is_some() && slot.secrecy == Secrecy::Open {
            return Err(format!(
                "`{name}` is secret, so only another secret value can refer to it"
            ));
        }
    }
    let is_in_text = slot.parts.len() > 1;
    let expected = if is_in_text { Some("string") } else { slot.expected.as_deref() };
    match (schema["type"].as_str().map(shape), expected.map(shape)) {
        (Some(found), Some(expected)) if found != expected => {
            Err(format!("`{name}` is {found}, but {expected} belongs here"))
        }
        _ => Ok(()),
    }
}

fn no_such_member(name: &str, schema: &Value, key: &str) -> String {
    match schema["properties"].as_object() {
        Some(known) => {
            let advice = suggest(key, known.keys().map(String::as_str));
            format!("`{name}` has no attribute `{key}`; {advice}")
        }
        None => format!("`{name}` has no member `{key}`"),
    }
}

/// The component converts between text, numbers and booleans, so those are one shape.
fn shape(json_type: &str) -> &'static str {
    match json_type {
        "array" => "a list",
        "object" => "a mapping",
        _ => "a single value",
    }
}
