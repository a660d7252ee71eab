//! `DescribeClusterVersions`.
//!
//! The dates are AWS's. The statuses are those of December 2026 and don't depend on the time. A
//! version whose support has ended still reads as extended, so that old stacks can be tried.

use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::PLATFORM_VERSION;
use crate::eks::call::Call;
use crate::eks::releases::{MINORS, NEWEST_VERSION, minor};
use crate::eks::shapes::check_enum;
use crate::eks::{Eks, paging};
use crate::error::Result;
use crate::world::World;

pub(super) const QUERY: &[&str] = &[
    "clusterType",
    "clusterVersions",
    "defaultOnly",
    "includeAll",
    "status",
    "versionStatus",
    "maxResults",
    "nextToken",
];

const OLDEST_STANDARD: u32 = 35;

/// For each version from the oldest on: its release, and the end of its standard support. Its
/// extended support ends on the same day a year later.
const DATES: [(&str, &str); 9] = [
    ("2023-09-26", "2024-11-26"),
    ("2024-01-23", "2025-03-23"),
    ("2024-05-23", "2025-07-23"),
    ("2024-09-26", "2025-11-26"),
    ("2025-01-23", "2026-03-23"),
    ("2025-05-29", "2026-07-29"),
    ("2025-10-02", "2026-12-02"),
    ("2026-01-27", "2027-03-27"),
    ("2026-06-02", "2027-08-02"),
];

pub(super) fn is_extended(world: &World, version: &str) -> bool {
    match &world.real_offers {
        Some(real) => real.kubernetes.get(version).is_some_and(|it| it == "EXTENDED_SUPPORT"),
        None => minor(version).is_ok_and(|minor| minor < OLDEST_STANDARD),
    }
}

/// The start of a day, some years later, in epoch seconds.
fn epoch_seconds(date: &str, years_later: u32) -> Option<u64> {
    let (year, rest) = date.split_once('-')?;
    let time = format!("{}-{rest}T00:00:00Z", year.parse::<u32>().ok()? + years_later);
    Some(humantime::parse_rfc3339(&time).ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs())
}

pub(super) fn describe(_: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let statuses = ["unsupported", "standard-support", "extended-support"];
    check_enum("status", call.param("status"), &statuses)?;
    let statuses = ["UNSUPPORTED", "STANDARD_SUPPORT", "EXTENDED_SUPPORT"];
    check_enum("versionStatus", call.param("versionStatus"), &statuses)?;
    // It adds the unsupported versions, of which there are none.
    call.flag("includeAll")?;
    let default_only = call.flag("defaultOnly")?;
    let minors = MINORS.zip(DATES).map(|it| (format!("1.{}", it.0), it)).collect();
    paging::page_with(
        world,
        call,
        "clusterVersions",
        &minors,
        |version, &(minor, (released, standard_until))| {
            let (status, version_status) = if minor >= OLDEST_STANDARD {
                ("standard-support", "STANDARD_SUPPORT")
            } else {
                ("extended-support", "EXTENDED_SUPPORT")
            };
            let is_wanted = (version == NEWEST_VERSION || !default_only)
                && call.admits("clusterType", "eks")
                && call.admits("clusterVersions", version)
                && call.admits("status", status)
                && call.admits("versionStatus", version_status);
            is_wanted.then(|| {
                json!({
                    "clusterVersion": version,
                    "clusterType": "eks",
                    "defaultPlatformVersion": PLATFORM_VERSION,
                    "defaultVersion": version == NEWEST_VERSION,
                    "kubernetesPatchVersion": format!("{version}.9"),
                    "releaseDate": epoch_seconds(released, 0),
                    "endOfStandardSupportDate": epoch_seconds(standard_until, 0),
                    "endOfExtendedSupportDate": epoch_seconds(standard_until, 1),
                    "status": status,
                    "versionStatus": version_status,
                })
            })
        },
    )
}
