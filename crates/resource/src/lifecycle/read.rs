//! `read`: finding a resource, and reporting the facts about it.

use ekstep_protocol::{self as protocol, Claim, Health, Members, Presence, Reading, Upstream};

use super::erased::{Instance, Kind, Sighting};
use super::list::{Found, export, observe_all};
use super::{claim, look, pin};
use crate::aws::eks::CLUSTER_KIND;
use crate::call::{Call, SECOND_LOOK_MS};
use crate::error::{Code, Error, Result};
use crate::input::Untyped;
use crate::resource::{Consistency, Naming};
use crate::sizing::current_size;

pub(super) async fn read(kind: &dyn Kind, call: &Call, input: Untyped) -> Result<Reading> {
    let mut instance = kind.instance(input)?;
    let mut resolved = Members::new();
    if !call.options.facts_only {
        resolved = instance.resolve_before_observing(call).await?;
        pin(&mut *instance, &resolved)?;
    }
    let mut sighting = None;
    if instance.input().place.is_some() {
        if call.options.interrupted && kind.meta().consistency == Consistency::Eventual {
            // What was sent just before the interruption may not show yet.
            call.io.sleep(SECOND_LOOK_MS).await;
        }
        sighting = look(call, &*instance).await?;
        if sighting.is_none()
            && let Some(found) = discover(kind, call, instance.input()).await?
        {
            instance = found.instance;
            sighting = Some(found.sighting);
        }
    }
    if !call.options.facts_only {
        resolved.extend(instance.resolve(call).await?);
    }
    let reading = match sighting {
        Some(sighting) => report(call, &*instance, sighting).await?,
        None => Reading::absent(),
    };
    Ok(Reading { resolved, ..reading })
}

async fn report(call: &Call, instance: &dyn Instance, sighting: Sighting) -> Result<Reading> {
    let mut reading = Reading::absent();
    if call.options.holds {
        reading.holds = instance.holds(call).await?;
    }
    if call.options.export {
        reading.export = export(call, instance, &sighting).await?;
    }
    let claim = claim::judge(call, instance, &sighting.facts);
    Ok(Reading {
        holds: reading.holds,
        export: reading.export,
        ..reading_of(call, sighting, claim)
    })
}

pub(super) fn reading_of(call: &Call, sighting: Sighting, claim: Claim) -> Reading {
    let Sighting { attributes, facts } = sighting;
    let owner = claim::owner(call, &facts);
    let released = claim::is_released(call, &facts);
    Reading {
        state: if claim == Claim::Ours { Presence::Owned } else { Presence::Unowned },
        attributes: Some(attributes),
        address: facts.footprint.address,
        owner: owner.as_ref().map(ToString::to_string),
        facts: Some(protocol::Facts {
            identity: facts.identity.id().map(String::from),
            owner,
            claim,
            released,
            objects: facts.footprint.objects,
            containers: facts.footprint.containers,
            health: facts.health,
            undeletable: facts.undeletable,
            loss: Some(facts.loss),
        }),
        ..Reading::absent()
    }
}

/// Finds the subject's resource by its tags, when its instance id is lost or was another tool's.
async fn discover(kind: &dyn Kind, call: &Call, input: &Untyped) -> Result<Option<Found>> {
    let meta = kind.meta();
    let Naming::Generated(rule) = meta.naming else { return Ok(None) };
    let cluster = input.place.as_ref().and_then(|place| place.cluster.as_deref());
    let is_to_be_made = |planned: &Upstream| {
        cluster.is_some_and(|name| planned.attributes["name"] == name)
            && planned.attributes["arn"].is_null()
    };
    let is_unplaced = input.attributes.is_null() && meta.generates_name(&input.props);
    if !call.options.discover || !is_unplaced || input.upstream(CLUSTER_KIND).any(is_to_be_made) {
        return Ok(None);
    }

    let mut places = kind.candidates(call, cluster).await?;
    places.retain(|place| rule.could_generate(&call.subject, &place.name));
    let mut found = observe_all(kind, call, input, places).await?;
    found.retain(|Found { sighting: Sighting { facts, .. }, .. }| {
        // Only tags tie a resource of another instance id to this subject.
        facts.marks.tags().is_some_and(|tags| call.owner().owns(tags))
            && facts.health != Health::Deleting
    });
    let is_held = |it: &Found| !claim::is_released(call, &it.sighting.facts);
    if found.iter().any(is_held) {
        found.retain(is_held);
    }
    if call.options.creating {
        // The resource that is being created succeeds the one that carries the load.
        return Ok(found.into_iter().max_by_key(|Found { sighting, .. }| {
            (sighting.facts.health == Health::Healthy, current_size(&sighting.attributes))
        }));
    }
    if found.len() <= 1 {
        return Ok(found.pop());
    }
    let names: Vec<_> =
        found.iter().filter_map(|it| meta.name_in(&it.sighting.attributes)).collect();
    let message = format!("several {}s have this resource's tags: {}", meta.noun, names.join(", "));
    let key = meta.name_keys().join("` and `");
    Err(Error::new(Code::Ambiguous, message)
        .hint(format!("set `{key}` to the one to keep, or delete the others")))
}
