//! Facts for a component that speaks the protocol of 0.1.0, which spreads them over `read` and `diff`.

use ekstep_protocol::{
    Claim, Diff, Facts, Health, Input, Members, ObjectId, Owner, Presence, Reading, pointer,
    unknown,
};
use serde_json::Value;

use super::{Client, details};
use crate::{Error, Subject};

pub(super) fn add_objects(kind: &str, diff: &mut Diff) {
    diff.objects = diff.address.iter().map(|address| ObjectId::new(kind, address)).collect();
    diff.containers = diff.parent.iter().map(|parent| parent.object()).collect();
}

/// Fails if no `diff` of the resource succeeds, because its guards would then be unknown.
pub(super) fn facts(
    client: &Client,
    subject: &Subject,
    input: &Input,
    reading: &Reading,
) -> Result<Facts, Error> {
    let diff = diff_despite_problems(client, subject, input, reading)?;
    let stables = &client.kind(&subject.kind)?.stables;
    let is_stored = match (&input.attributes, &reading.attributes) {
        (Some(stored), Some(now)) => stables.iter().all(|name| stored[name] == now[name]),
        _ => false,
    };
    let claim = match (reading.state, is_stored, &reading.owner) {
        (Presence::Owned, ..) => Claim::Ours,
        (_, true, None) => Claim::Untagged,
        (_, true, Some(_)) => Claim::Taken,
        (_, false, _) => Claim::Foreign,
    };
    let health = match (diff.leaving, diff.broken) {
        (true, _) => Health::Deleting,
        (false, true) => Health::Failed,
        (false, false) => Health::Healthy,
    };
    Ok(Facts {
        identity: None,
        owner: reading.owner.as_deref().and_then(parse_owner),
        claim,
        released: false,
        objects: reading.address.iter().map(|it| ObjectId::new(&subject.kind, it)).collect(),
        containers: diff.containers,
        health,
        undeletable: diff.undeletable,
        loss: diff.removal,
    })
}

/// Props may no longer fit what exists, as a version does after an upgrade from outside, or they may
/// only name the resource, as those of an import do. The facts do not depend on such props, so a
/// second try leaves them out, or takes them as unknown where they are needed.
fn diff_despite_problems(
    client: &Client,
    subject: &Subject,
    input: &Input,
    reading: &Reading,
) -> Result<Diff, Error> {
    let mut input = Input { attributes: reading.attributes.clone(), ..input.clone() };
    client.diff(subject, &input).or_else(|error| {
        let required = client.kind(&subject.kind)?.props["required"].as_array();
        let given: Vec<_> =
            input.props.as_object().into_iter().flat_map(Members::keys).cloned().collect();
        for problem in details(&error)?.problems {
            let name = pointer::segments(&problem.path).next();
            if let (Value::Object(props), Some(name)) = (&mut input.props, name) {
                let is_required = required.is_some_and(|all| all.iter().any(|it| *it == name));
                if is_required || !given.contains(&name) {
                    props.insert(name, unknown());
                } else {
                    props.remove(&name);
                }
            }
        }
        client.diff(subject, &input).map_err(|_| error)
    })
}

/// Reads back the words that [`Owner`] is displayed as.
fn parse_owner(words: &str) -> Option<Owner> {
    let (id, rest) = words.strip_prefix('`')?.split_once("` in stack `")?;
    let (stack, stage) = rest.strip_suffix('`')?.split_once("`, stage `")?;
    Some(Owner { stack: stack.into(), stage: stage.into(), id: id.into() })
}
