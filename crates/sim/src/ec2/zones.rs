//! Availability zones. Their names differ from account to account, and their ids do not.

use serde_json::{Value, json};

use super::describe::{Listing, matching};
use crate::error::Result;
use crate::params::Params;
use crate::service::Action;
use crate::settings::Settings;
use crate::world::World;

pub(super) const ACTIONS: &[Action] =
    &[Action::new("DescribeAvailabilityZones", &["Filter"], describe)];

/// The zones in which EKS runs no control plane.
pub(crate) const WITHOUT_EKS: [&str; 3] = ["use1-az3", "usw1-az2", "cac1-az3"];

/// The name and the id of each zone.
fn all(settings: &Settings) -> impl Iterator<Item = (String, String)> {
    let region = &settings.region;
    let mut short = region.clone();
    for direction in ["north", "south", "east", "west", "central"] {
        short = short.replace(direction, &direction[..1]);
    }
    let short = short.replace('-', "");
    let named = ('a'..='z').zip(&settings.zone_numbers);
    named.map(move |(letter, number)| (format!("{region}{letter}"), format!("{short}-az{number}")))
}

/// The id of the zone with this name.
pub(super) fn id(settings: &Settings, name: &str) -> Option<String> {
    all(settings).find(|(known, _)| known == name).map(|(_, id)| id)
}

fn describe(world: &mut World, params: &Params) -> Result<Value> {
    const LISTING: Listing = Listing {
        member: "availabilityZoneInfo",
        filters: &[("state", "zoneState"), ("zone-type", "zoneType"), ("zone-id", "zoneId")],
    };
    let shown = all(&world.settings).map(|(name, id)| {
        json!({
            "zoneName": name,
            "zoneId": id,
            "zoneState": "available",
            "zoneType": "availability-zone",
            "optInStatus": "opt-in-not-required",
            "regionName": world.settings.region,
        })
    });
    matching(params, &LISTING, shown.collect())
}
