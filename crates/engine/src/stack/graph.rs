//! Which resources depend on which: references that lead nowhere, cycles, and a working order.

use std::collections::BTreeSet;

use ekstep_host::typed::Client;
use ekstep_protocol::pointer::{self, field_name};

use super::problem::suggest;
use super::template::{Reference, Slot};
use super::{Problem, Resource, Stack};
use crate::kinds::inner;

/// Checks every reference, and completes each `depends_on` with the resources referred to.
pub(super) fn link(stack: &mut Stack, client: &Client, problems: &mut Vec<Problem>) {
    let mut check_slots = |stack: &Stack, slots: &[Slot], at: String| {
        for slot in slots {
            for message in
                slot.references().filter_map(|it| check_reference(stack, client, slot, it).err())
            {
                problems.push(Problem::new(
                    &stack.file,
                    slot.place,
                    field_name(&format!("{at}{}", slot.pointer)),
                    message,
                ));
            }
        }
    };
    for (name, template) in &stack.outputs {
        check_slots(stack, &template.slots, pointer::child("/outputs", name));
    }
    for resource in &stack.resources {
        check_slots(
            stack,
            &resource.props.slots,
            pointer::child("/resources", &resource.id) + "/props",
        );
    }
    for resource in &stack.resources {
        for (position, id) in resource.settings.depends_on.iter().enumerate() {
            if let Err(message) = find(stack, id) {
                problems.push(resource.problem(
                    &stack.file,
                    &format!("/dependsOn/{position}"),
                    message,
                ));
            }
        }
    }
    for resource in &mut stack.resources {
        let referred =
            resource.props.slots.iter().flat_map(Slot::references).map(|it| it.id.clone());
        let all: BTreeSet<_> = resource.settings.depends_on.drain(..).chain(referred).collect();
        resource.settings.depends_on =
            all.into_iter().filter(|id| stack.index.contains_key(id)).collect();
    }
}

/// Makes each resource depend on the container that it lives in, even if it names that by a
/// literal. Then looks for cycles, and lists each resource's dependents.
pub(super) fn complete(
    stack: &mut Stack,
    homes: Vec<(String, String)>,
    problems: &mut Vec<Problem>,
) {
    for (id, container) in homes {
        let depends_on = &mut stack.resources[stack.index[&id]].settings.depends_on;
        depends_on.extend((!depends_on.contains(&container)).then_some(container));
    }
    for index in 0..stack.resources.len() {
        let id = stack.resources[index].id.clone();
        for dependency in stack.resources[index].settings.depends_on.clone() {
            stack.resources[stack.index[&dependency]].dependents.push(id.clone());
        }
    }
    for cycle in walk(stack).1 {
        let names: Vec<_> =
            cycle.iter().chain(cycle.first()).map(|resource| resource.id.as_str()).collect();
        problems.push(cycle[0].problem(
            &stack.file,
            "",
            format!("dependency cycle: {}", names.join(" -> ")),
        ));
    }
}

fn find<'a>(stack: &'a Stack, id: &str) -> Result<&'a Resource, String> {
    let advice = || suggest(id, stack.index.keys().map(String::as_str));
    stack.resource(id).ok_or_else(|| format!("there is no resource `{id}`; {}", advice()))
}

fn check_reference(
    stack: &Stack,
    client: &Client,
    slot: &Slot,
    reference: &Reference,
) -> Result<(), String> {
    // An unknown kind is reported where it is written.
    let Ok(kind) = client.kind(&find(stack, &reference.id)?.kind) else { return Ok(()) };
    let (mut schema, mut name) = (&kind.attributes, reference.id.clone());
    for key in &reference.path {
        schema = inner(schema, key).ok_or_else(|| match schema["properties"].as_object() {
            Some(known) => format!(
                "`{name}` has no attribute `{key}`; {}",
                suggest(key, known.keys().map(String::as_str))
            ),
            None => format!("`{name}` has no member `{key}`"),
        })?;
        name = format!("{name}.{key}");
        if schema.get("x-secret").is_some() && !slot.takes_secrets {
            return Err(format!(
                "`{name}` is secret, so only another secret value can refer to it"
            ));
        }
    }
    let shape = |json_type: &str| match json_type {
        "array" => "a list",
        "object" => "a mapping",
        _ => "a single value",
    };
    let expected = if slot.parts.len() > 1 { Some("string") } else { slot.expected.as_deref() };
    match (schema["type"].as_str().map(shape), expected.map(shape)) {
        (Some(found), Some(expected)) if found != expected => {
            Err(format!("`{name}` is {found}, but {expected} belongs here"))
        }
        _ => Ok(()),
    }
}

/// Every resource, each after those it depends on as far as cycles allow.
pub(super) fn in_order(stack: &Stack) -> Vec<&Resource> {
    walk(stack).0
}

/// A depth-first walk without recursion, as a chain may be as long as the stack. Also returns the
/// first few cycles.
fn walk(stack: &Stack) -> (Vec<&Resource>, Vec<Vec<&Resource>>) {
    #[derive(Clone, Copy, PartialEq)]
    enum Mark {
        New,
        OnPath(usize),
        Done,
    }
    let resources = &stack.resources;
    let (mut marks, mut order, mut cycles) =
        (vec![Mark::New; resources.len()], Vec::new(), Vec::new());
    for root in 0..resources.len() {
        let (mut path, mut next) = (Vec::new(), Some(root));
        while next.is_some() || !path.is_empty() {
            match next.map(|index| (index, marks[index])) {
                Some((index, Mark::New)) => {
                    marks[index] = Mark::OnPath(path.len());
                    path.push((index, resources[index].settings.depends_on.iter()));
                }
                Some((_, Mark::OnPath(start))) if cycles.len() < 20 => {
                    cycles
                        .push(path[start..].iter().map(|(index, _)| &resources[*index]).collect());
                }
                Some(_) => {}
                None => {
                    if let Some((index, _)) = path.pop() {
                        marks[index] = Mark::Done;
                        order.push(&resources[index]);
                    }
                }
            }
            next = path.last_mut().and_then(|(_, rest)| rest.next()).map(|id| stack.index[id]);
        }
    }
    (order, cycles)
}
