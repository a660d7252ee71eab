//! Reading the objects of a kind: one, a cluster's, or all.

use ekstep_machine::{Io, try_join_all};
use ekstep_resource::aws::eks::cluster_names;
use ekstep_resource::aws::rest::{NO_ROUTE, Rest};
use ekstep_resource::aws::{optional, unless_forbidden};
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Result};
use ekstep_resource::place::Place;
use ekstep_resource::resource::Nesting;
use serde_json::Value;

use crate::collection::{EksKind, PathKey};
use crate::object::Object;

/// The cluster that an object is in, or that it is.
pub(crate) fn cluster_of(place: &Place) -> &str {
    place.cluster.as_deref().unwrap_or(&place.name)
}

/// The props that make up a name, each with its part of that name.
pub(crate) fn name_parts<K: EksKind>(name: &str) -> impl Iterator<Item = (&'static str, &str)> {
    let keys = K::META.name_keys();
    keys.iter().copied().zip(name.splitn(keys.len(), '/'))
}

pub(crate) async fn describe<K: EksKind>(io: &Io, place: &Place) -> Result<Option<Object<K>>> {
    let cluster = cluster_of(place);
    if !matches!(K::COLLECTION.path_key, PathKey::Id(_)) || place.id.is_some() {
        return fetch(io, cluster, place.id.as_ref().unwrap_or(&place.name)).await;
    }
    let mut listing = K::COLLECTION.listing(cluster);
    for (key, part) in name_parts::<K>(&place.name) {
        listing = listing.query(key, part);
    }
    // An emulator may ignore the filter.
    let listed = listed::<K>(io, cluster, listing).await?;
    match listed.into_iter().rfind(|it| it.name == place.name).and_then(|it| it.id) {
        Some(id) => fetch(io, cluster, &id).await,
        None => Ok(None),
    }
}

/// `key` is what stands for the object in its path.
pub(crate) async fn fetch<K: EksKind>(
    io: &Io,
    cluster: &str,
    key: &str,
) -> Result<Option<Object<K>>> {
    let request = K::COLLECTION.describing(cluster, key);
    let whole = async {
        let mut object = request.fetch(io, &Object::decode).await?;
        K::complete(io, &mut object).await?;
        Ok(object)
    };
    if_any(whole.await)
}

/// The places of the kind's objects in one cluster, or in all.
pub(crate) async fn places<K: EksKind>(io: &Io, cluster: Option<&str>) -> Result<Vec<Place>> {
    let inside =
        async |cluster: &str| listed::<K>(io, cluster, K::COLLECTION.listing(cluster)).await;
    if let Some(cluster) = cluster {
        return inside(cluster).await;
    }
    let clusters = cluster_names(io).await?;
    if K::META.nesting == Nesting::Cluster {
        return Ok(clusters.into_iter().map(Place::named).collect());
    }
    Ok(try_join_all(clusters.iter().map(|cluster| inside(cluster))).await?.concat())
}

/// The same for a kind that the policies and hosts of 0.1.0 do not allow listing. An import goes on
/// without it.
pub(crate) async fn newer_places<K: EksKind>(
    call: &Call,
    cluster: Option<&str>,
) -> Result<Vec<Place>> {
    let listed = places::<K>(&call.io, cluster).await;
    if !call.options.export {
        return listed;
    }
    Ok(unless_forbidden(listed)?.unwrap_or_else(|| {
        call.io.warn(format!("any {} is left out, because listing is not allowed", K::META.noun));
        Vec::new()
    }))
}

/// The attributes of the kind's objects in a cluster. Any of them, or the whole cluster, may vanish
/// on the way.
pub(crate) async fn members<K: EksKind>(io: &Io, cluster: &str) -> Result<Vec<K::Attributes>> {
    let places = places::<K>(io, Some(cluster)).await?;
    let objects = try_join_all(places.iter().map(|place| describe::<K>(io, place))).await?;
    Ok(objects.into_iter().flatten().map(|object| object.attributes).collect())
}

async fn listed<K: EksKind>(io: &Io, cluster: &str, listing: Rest) -> Result<Vec<Place>> {
    let place = |item: &Value| {
        let (name, id) = match K::COLLECTION.path_key {
            PathKey::Name => (item.as_str()?.to_owned(), None),
            PathKey::TypedName(key) => (item[key].as_str()?.to_owned(), None),
            PathKey::Associated => (item["name"].as_str()?.to_owned(), None),
            PathKey::Id(key) => (K::META.name_in(item)?, Some(item[key].as_str()?.to_owned())),
        };
        Some(Place { cluster: Some(cluster.into()), name, id })
    };
    match listing.pages_of(io, K::COLLECTION.list_key, &place).await {
        // An emulator that has no such kind holds none of it.
        Err(error) if error.code == Code::Rejected && error.message.contains(NO_ROUTE) => {
            Ok(Vec::new())
        }
        // A cluster that is gone holds nothing.
        items => Ok(if_any(items)?.unwrap_or_default()),
    }
}

/// A cluster that authenticates by ConfigMap alone refuses even to say that it has no access entries.
fn if_any<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error)
            if error.code == Code::Rejected && error.message.contains("authentication mode") =>
        {
            Ok(None)
        }
        other => optional(other),
    }
}
