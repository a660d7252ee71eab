//! Checks that every reference and `dependsOn` leads to something that fits.

use ekstep_host::typed::Client;
use ekstep_protocol::pointer;
use serde_json::Value;

use super::Stack;
use super::advice::{Adviser, suggest};
use super::problem::Findings;
use super::template::{Reference, Secrecy, Slot, Template};
use crate::kinds::child_schema;

pub(super) fn check(stack: &Stack, client: &Client, findings: &mut Findings) {
    for (name, template) in &stack.outputs {
        check_template(stack, client, template, &pointer::child("/outputs", name), findings);
    }
    for resource in &stack.resources {
        let at = pointer::child("/resources", &resource.id) + "/props";
        check_template(stack, client, &resource.props, &at, findings);
        for (position, id) in resource.settings.depends_on.iter().enumerate() {
            if stack.resource(id).is_none() {
                let message = no_such_resource(stack, id, Secrecy::Open, &mut findings.adviser);
                let at = format!("/dependsOn/{position}");
                findings.problems.push(resource.problem(&stack.file, &at, message));
            }
        }
    }
}

fn check_template(
    stack: &Stack,
    client: &Client,
    template: &Template,
    at: &str,
    findings: &mut Findings,
) {
    for slot in &template.slots {
        for reference in slot.references() {
            let Reference { id, .. } = reference;
            let fault = match stack.resource(id).map(|resource| client.kind(&resource.kind)) {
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
