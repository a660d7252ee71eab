//! `list`, and writing resources down as a stack file would declare them.

use std::collections::BTreeMap;

use ekstep_machine::try_join_all;
use ekstep_protocol::{Claim, Export, Health, Owner, StackStage};
use serde_json::Value;

use super::claim;
use super::erased::{Instance, Kind, Sighting};
use super::read::reading_of;
use crate::aws::rest::compact;
use crate::call::Call;
use crate::error::{Result, to_json};
use crate::input::Untyped;
use crate::place::Place;
use crate::resource::{Declaration, Naming, Nesting};
use crate::tags::Tags;

/// A resource that a search came upon.
pub(super) struct Found {
    pub instance: Box<dyn Instance>,
    pub sighting: Sighting,
}

pub(super) async fn list(kind: &dyn Kind, call: &Call, input: Untyped) -> Result<Value> {
    let meta = kind.meta();
    let places = match (call.options.cluster.as_deref(), meta.nesting) {
        (Some(name), Nesting::Cluster) => vec![Place::named(name)],
        (Some(_), Nesting::Standalone | Nesting::UnderClusters)
            if !matches!(meta.naming, Naming::Routed) =>
        {
            Vec::new()
        }
        (cluster, _) => kind.candidates(call, cluster).await?,
    };
    if let Some(wanted) = &call.options.owned_by {
        return owned(kind, call, &input, places, wanted).await;
    }
    let mut listed = Vec::new();
    for Found { instance, mut sighting } in observe_all(kind, call, &input, places).await? {
        if !call.options.export {
            if let Value::Object(members) = &mut sighting.attributes {
                members.retain(|name, _| !name.starts_with('$'));
            }
            listed.push(sighting.attributes);
        } else if sighting.facts.health != Health::Deleting
            && let Some(resource) = export(call, &*instance, &sighting).await?
        {
            listed.push(to_json(&resource));
        }
    }
    Ok(listed.into())
}

/// A reading of each resource whose tags name the `wanted` stack and stage.
async fn owned(
    kind: &dyn Kind,
    call: &Call,
    input: &Untyped,
    places: Vec<Place>,
    wanted: &StackStage,
) -> Result<Value> {
    let is_of_the_stack = |tags: &Tags| !call.owner().is_outside(Some(wanted), tags);
    // Only the readings are kept, so that a large stack fits the sandbox's memory.
    let read = async |place| -> Result<Option<Value>> {
        let instance = kind.instance(Untyped { place: Some(place), ..input.clone() })?;
        let sighting = instance.observe(call).await?;
        let ours = sighting.filter(|it| it.facts.marks.tags().is_some_and(is_of_the_stack));
        Ok(ours.map(|sighting| to_json(&reading_of(call, sighting, Claim::Ours))))
    };
    Ok(try_join_all(places.into_iter().map(read)).await?.into_iter().flatten().collect())
}

/// Looks at each place. What has gone since it was listed is left out.
pub(super) async fn observe_all(
    kind: &dyn Kind,
    call: &Call,
    input: &Untyped,
    places: Vec<Place>,
) -> Result<Vec<Found>> {
    let observe = async |place| -> Result<Option<Found>> {
        let instance = kind.instance(Untyped { place: Some(place), ..input.clone() })?;
        Ok(instance.observe(call).await?.map(|sighting| Found { instance, sighting }))
    };
    Ok(try_join_all(places.into_iter().map(observe)).await?.into_iter().flatten().collect())
}

/// The resource as a stack file would declare it, unless it is not for users to manage.
pub(super) async fn export(
    call: &Call,
    instance: &dyn Instance,
    Sighting { attributes, facts }: &Sighting,
) -> Result<Option<Export>> {
    let Some(Declaration { title, mut props }) = instance.export(call).await? else {
        return Ok(None);
    };
    let meta = instance.meta();
    for key in meta.fields.keys {
        props[key] = attributes[key].clone();
    }
    if let Some(tags) = facts.marks.tags().filter(|_| props.get("tags").is_none()) {
        props["tags"] = to_json(&call.owner().declarable(tags));
    }
    let Value::Object(props) = compact(props) else { return Ok(None) };
    // These props may refer to these attributes of the cluster, where the two are equal.
    let links = meta.cluster_key().map(|key| {
        BTreeMap::from([(key.into(), "name".into()), ("version".into(), "version".into())])
    });
    Ok(Some(Export {
        title,
        props,
        first: meta.fields.keys.iter().map(ToString::to_string).collect(),
        links,
        owner: claim::owner(call, facts).map(|Owner { stack, stage, id }| [stack, stage, id]),
    }))
}
