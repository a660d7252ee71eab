//! The one lifecycle of every kind: where a resource is, whose it is, and what may be done to it.

pub(crate) mod claim;
mod compare;
pub(crate) mod erased;
mod list;
mod read;
mod write;

use ekstep_protocol::{Members, has_unknown};
use serde_json::Value;

pub(crate) use self::compare::{compare, diff};
use self::erased::{Instance, Kind, Sighting};
use crate::call::{Call, SECOND_LOOK_MS};
use crate::error::{Result, to_text};
use crate::facts::Identity;
use crate::input::Untyped;
use crate::operation::Verb;
use crate::place::Place;
use crate::resource::Consistency;

/// Runs an operation, and gives its result as JSON text.
pub(crate) async fn run(kind: &dyn Kind, call: &Call, mut input: Untyped) -> Result<String> {
    if !matches!(call.verb, Verb::List | Verb::Preflight) {
        input.place = Place::locate(kind.meta(), &call.subject, &input.props, &input.attributes)?;
    }
    let result = match call.verb {
        Verb::Read => return Ok(to_text(&read::read(kind, call, input).await?)),
        Verb::Preflight => kind.instance(input)?.preflight(call).await.map(|()| Value::Null),
        Verb::Reconcile => write::reconcile(kind, call, input).await,
        Verb::Delete => write::delete(kind, call, input).await.map(|()| Value::Null),
        Verb::List => list::list(kind, call, input).await,
    };
    Ok(to_text(&result?))
}

/// Observes a resource, which the host expects to be there if it has stored attributes.
async fn look(call: &Call, instance: &dyn Instance) -> Result<Option<Sighting>> {
    if instance.input().attributes.is_null() {
        instance.observe(call).await
    } else {
        expect(call, instance).await
    }
}

/// Observes a resource that should be there. Forgetting one because of a stale read would orphan
/// it, so a surprise gets a second look.
pub(crate) async fn expect(call: &Call, instance: &dyn Instance) -> Result<Option<Sighting>> {
    let first = instance.observe(call).await?;
    let is_as_expected = first.as_ref().is_some_and(|Sighting { facts, .. }| {
        !matches!(facts.identity, Identity::Lost(_)) && !claim::is_another(instance, facts)
    });
    if is_as_expected || instance.meta().consistency == Consistency::Strong {
        return Ok(first);
    }
    call.io.sleep(SECOND_LOOK_MS).await;
    instance.observe(call).await
}

/// Puts values in place of the props' aliases.
fn pin(instance: &mut dyn Instance, resolved: &Members) -> Result<()> {
    if resolved.is_empty() {
        return Ok(());
    }
    let mut input = instance.input().clone();
    if input.filled.is_null() {
        input.filled = input.props.clone();
    }
    // The typed props have no room for an unknown value, so they keep the alias.
    let mut known = resolved.clone();
    known.retain(|_, value| !has_unknown(value));
    pin_in(&mut input.filled, &known);
    pin_in(&mut input.props, resolved);
    for path in resolved.keys().filter(|path| !known.contains_key(*path)) {
        input.unknown.add(path);
    }
    instance.retype(input)
}

fn pin_in(props: &mut Value, resolved: &Members) {
    for (pointer, value) in resolved {
        if let Some(alias) = props.pointer_mut(pointer) {
            alias.clone_from(value);
        }
    }
}
