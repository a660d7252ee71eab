//! `DescribeClusterVersions`. What a version's support is doesn't depend on the time.

use serde_json::{Value, json};

use super::PLATFORM_VERSION;
use crate::eks::call::Call;
use crate::eks::releases::{MINORS, NEWEST_VERSION};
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

const OLDEST_STANDARD: u32 = 31;
/// The oldest version's release, in epoch seconds. Another follows every four months.
const FIRST_RELEASE: u64 = 1_695_686_400;
const MONTH_SECONDS: u64 = 30 * 24 * 60 * 60;

pub(super) fn describe(_: &mut Eks, world: &mut World, call: &Call) -> Result<Value> {
    let statuses = ["unsupported", "standard-support", "extended-support"];
    check_enum("status", call.param("status"), &statuses)?;
    let statuses = ["UNSUPPORTED", "STANDARD_SUPPORT", "EXTENDED_SUPPORT"];
    check_enum("versionStatus", call.param("versionStatus"), &statuses)?;
    // It adds the unsupported versions, of which there are none.
    call.flag("includeAll")?;
    let default_only = call.flag("defaultOnly")?;
    let minors = MINORS.map(|minor| (format!("1.{minor}"), minor)).collect();
    paging::page_with(world, call, "clusterVersions", &minors, |version, &minor| {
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
        let released = FIRST_RELEASE + u64::from(minor - MINORS.start()) * 4 * MONTH_SECONDS;
        is_wanted.then(|| {
            json!({
                "clusterVersion": version,
                "clusterType": "eks",
                "defaultPlatformVersion": PLATFORM_VERSION,
                "defaultVersion": version == NEWEST_VERSION,
                "kubernetesPatchVersion": format!("{version}.9"),
                "releaseDate": released,
                "endOfStandardSupportDate": released + 14 * MONTH_SECONDS,
                "endOfExtendedSupportDate": released + 26 * MONTH_SECONDS,
                "status": status,
                "versionStatus": version_status,
            })
        })
    })
}
