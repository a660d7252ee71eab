//! Kubernetes versions, AMI types and AMI releases.

use std::ops::RangeInclusive;

use super::shapes::check_enum;
use crate::error::{Refusal, Result, require};
use crate::world::World;

pub(super) const MINORS: RangeInclusive<u32> = 28..=36;
/// How many minor versions nodes may trail the control plane by.
pub(super) const SKEW_MAX: u32 = 3;
pub(super) const NEWEST_VERSION: &str = "1.36";
pub(super) const CUSTOM: &str = "CUSTOM";

const AMI_TYPES: &[&str] = &[
    "AL2_x86_64",
    "AL2_x86_64_GPU",
    "AL2_ARM_64",
    "AL2023_x86_64_STANDARD",
    "AL2023_x86_64_NEURON",
    "AL2023_x86_64_NVIDIA",
    "AL2023_ARM_64_STANDARD",
    "AL2023_ARM_64_NVIDIA",
    "BOTTLEROCKET_x86_64",
    "BOTTLEROCKET_x86_64_FIPS",
    "BOTTLEROCKET_x86_64_NVIDIA",
    "BOTTLEROCKET_x86_64_NVIDIA_FIPS",
    "BOTTLEROCKET_ARM_64",
    "BOTTLEROCKET_ARM_64_FIPS",
    "BOTTLEROCKET_ARM_64_NVIDIA",
    "BOTTLEROCKET_ARM_64_NVIDIA_FIPS",
    "WINDOWS_CORE_2019_x86_64",
    "WINDOWS_FULL_2019_x86_64",
    "WINDOWS_CORE_2022_x86_64",
    "WINDOWS_FULL_2022_x86_64",
    "WINDOWS_CORE_2025_x86_64",
    "WINDOWS_FULL_2025_x86_64",
    CUSTOM,
];

/// The AMI releases that exist for an AMI type and a Kubernetes version, oldest first. They have
/// the form of the real ones, but are made up.
///
/// ```
/// let releases = ekstep_sim::releases("AL2023_x86_64_STANDARD", "1.31");
/// assert_eq!(releases, ["1.31.0-20240928", "1.31.3-20250103", "1.31.7-20250519"]);
/// ```
pub fn releases(ami_type: &str, version: &str) -> [String; 3] {
    if is_bottlerocket(ami_type) {
        // Bottlerocket's numbers have nothing to do with those of Kubernetes.
        ["1.26.2-360b7a38", "1.32.0-cacc4ce9", "1.40.0-807acc8b"].map(String::from)
    } else if is_windows(ami_type) {
        ["2024.10.08", "2025.01.15", "2025.05.17"].map(|date| format!("{version}-{date}"))
    } else {
        ["0-20240928", "3-20250103", "7-20250519"].map(|build| format!("{version}.{build}"))
    }
}

/// The Amazon Linux release that a test can publish.
pub(crate) fn fourth(version: &str) -> String {
    format!("{version}.9-20250813")
}

/// The releases that exist by now, oldest first.
pub(super) fn published(world: &World, ami_type: &str, version: &str) -> Vec<String> {
    let has_fourth = ami_type.starts_with("AL2") && world.published.contains(version);
    releases(ami_type, version).into_iter().chain(has_fourth.then(|| fourth(version))).collect()
}

/// The release that Systems Manager names.
pub(crate) fn recommended(world: &World, ami_type: &str, version: &str) -> Option<String> {
    choose(world, ami_type, version, None).ok()?;
    let is_withdrawn = ami_type.starts_with("AL2") && world.withdrawn.contains(version);
    published(world, ami_type, version).into_iter().nth_back(is_withdrawn.into())
}

pub(crate) fn is_bottlerocket(ami_type: &str) -> bool {
    ami_type.starts_with("BOTTLEROCKET_")
}

pub(super) fn is_windows(ami_type: &str) -> bool {
    ami_type.starts_with("WINDOWS_")
}

/// The minor number of a Kubernetes version.
pub(super) fn minor(version: &str) -> Result<u32> {
    let minor = version.strip_prefix("1.").and_then(|minor| minor.parse::<u16>().ok());
    minor
        .map(u32::from)
        .filter(|minor| version == format!("1.{minor}"))
        .ok_or_else(|| unsupported(version))
}

pub(super) fn check_offered(world: &World, version: &str) -> Result<()> {
    let is_offered = match &world.real_offers {
        Some(real) => real.kubernetes.is_empty() || real.kubernetes.contains_key(version),
        None => MINORS.contains(&minor(version)?),
    };
    if is_offered { Ok(()) } else { Err(unsupported(version)) }
}

fn unsupported(version: &str) -> Refusal {
    Refusal::invalid(format!("unsupported Kubernetes version {version}"))
}

pub(super) fn default_ami_type(version: &str) -> Result<&'static str> {
    Ok(if minor(version)? >= 30 { "AL2023_x86_64_STANDARD" } else { "AL2_x86_64" })
}

/// The release that was asked for, if it exists, or else by default the newest.
pub(super) fn choose(
    world: &World,
    ami_type: &str,
    version: &str,
    asked: Option<&str>,
) -> Result<String> {
    // A copy of a real account cannot know which releases exist there.
    if world.real_offers.is_some() {
        let [.., newest] = releases(ami_type, version);
        return Ok(asked.map_or(newest, String::from));
    }
    check_enum("amiType", Some(ami_type), AMI_TYPES)?;
    check_offered(world, version)?;
    require!(
        minor(version)? <= 32 || !ami_type.starts_with("AL2_"),
        "AMI Type {ami_type} is only supported for kubernetes versions 1.32 or earlier"
    );
    let known = published(world, ami_type, version);
    let release = asked.or(known.last().map(String::as_str)).unwrap_or_default();
    require!(
        known.iter().any(|known| known == release),
        "Requested release version {release} is not valid for kubernetes version {version}. The \
         simulator has {}.",
        known.join(", ")
    );
    Ok(release.into())
}
