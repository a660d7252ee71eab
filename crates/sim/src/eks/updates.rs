//! Update records, the only place where a failed update shows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::call::{Call, Route};
use super::shapes::{Issue, timestamp};
use super::{Eks, paging};
use crate::error::{Refusal, Result};
use crate::ids;
use crate::replica::{items, millis, text};
use crate::world::World;

pub(super) const ROUTES: &[Route] = &[
    Route::new("DescribeUpdate", "GET", "/clusters/*/updates/*", describe).query(&[
        "nodegroupName",
        "addonName",
        "capabilityName",
    ]),
    Route::new("ListUpdates", "GET", "/clusters/*/updates", list).query(&[
        "nodegroupName",
        "addonName",
        "capabilityName",
        "maxResults",
        "nextToken",
    ]),
];

/// What an update was asked to do, as pairs of `UpdateParamType` and value.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Params(Vec<(String, String)>);

impl Params {
    pub fn add(&mut self, kind: &str, value: Option<impl ToString>) {
        self.0.extend(value.map(|value| (kind.into(), value.to_string())));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Update {
    kind: String,
    params: Params,
    created_at: u64,
    ended: bool,
    error: Option<Issue>,
}

/// One resource's updates, by id. They go when the resource goes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Updates(BTreeMap<String, Update>);

impl Updates {
    /// Records an update in progress and returns its id.
    pub fn begin(&mut self, world: &mut World, kind: &str, params: Params) -> String {
        let id = ids::uuid(world.seed());
        let update =
            Update { kind: kind.into(), params, created_at: world.now, ended: false, error: None };
        self.0.insert(id.clone(), update);
        id
    }

    /// Takes over an update that has succeeded.
    pub fn copy(&mut self, shown: &Value) {
        let params = items(&shown["params"]).map(|it| (text(&it["type"]), text(&it["value"])));
        let (kind, created_at) = (text(&shown["type"]), millis(&shown["createdAt"]));
        if shown["status"] == "Successful" {
            let update = Update {
                kind,
                params: Params(params.collect()),
                created_at,
                ended: true,
                error: None,
            };
            self.0.insert(text(&shown["id"]), update);
        }
    }

    /// The type of the latest update of these types that has succeeded, and when it began.
    pub fn latest_success(&self, kinds: &[&str]) -> Option<(&str, u64)> {
        let succeeded = self.0.values().filter(|it| it.ended && it.error.is_none());
        let latest =
            succeeded.filter(|it| kinds.contains(&&*it.kind)).max_by_key(|it| it.created_at)?;
        Some((&latest.kind, latest.created_at))
    }

    pub fn end(&mut self, id: &str, error: Option<Issue>) {
        if let Some(update) = self.0.get_mut(id) {
            (update.ended, update.error) = (true, error);
        }
    }

    /// The response of `DescribeUpdate`, and of the call that began the update.
    pub fn response(&self, id: &str) -> Result<Value> {
        let update = self.0.get(id);
        let update =
            update.ok_or_else(|| Refusal::not_found(format!("No update found for ID: {id}")))?;
        let status = match (update.ended, &update.error) {
            (false, _) => "InProgress",
            (true, None) => "Successful",
            (true, Some(_)) => "Failed",
        };
        let params = update.params.0.iter();
        let params = params.map(|(kind, value)| json!({ "type": kind, "value": value }));
        let errors = update.error.iter().map(|error| {
            json!({
                "errorCode": error.code,
                "errorMessage": error.message,
                "resourceIds": error.resource_ids,
            })
        });
        Ok(json!({ "update": {
            "id": id,
            "status": status,
            "type": update.kind,
            "params": params.collect::<Value>(),
            "createdAt": timestamp(update.created_at),
            "errors": errors.collect::<Value>(),
        }}))
    }
}

fn describe(eks: &mut Eks, _: &mut World, call: &Call) -> Result<Value> {
    owner(eks, call)?.response(call.label(1))
}

fn list(eks: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    paging::page(world, call, "updateIds", &owner(eks, call)?.0)
}

/// Without a query that names a resource, only the cluster's own updates are searched.
fn owner<'a>(eks: &'a mut Eks, call: &Call) -> Result<&'a Updates> {
    let cluster = eks.cluster(call.label(0))?;
    if let Some(name) = call.param("capabilityName") {
        return Ok(&cluster.capability(name)?.updates);
    }
    match (call.param("nodegroupName"), call.param("addonName")) {
        (Some(_), Some(_)) => Err(Refusal::invalid("Give nodegroupName or addonName, not both.")),
        (Some(name), None) => Ok(&cluster.nodegroup(name)?.updates),
        (None, Some(name)) => Ok(&cluster.addons.get(name)?.updates),
        (None, None) => Ok(&cluster.updates),
    }
}
