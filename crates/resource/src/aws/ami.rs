//! The machine images that EKS publishes for nodes.

use crate::syntax::Minor;

/// The AMI types known today. EKS keeps adding to them.
pub const AMI_TYPES: &[&str] = &[
    "AL2023_x86_64_STANDARD",
    "AL2023_ARM_64_STANDARD",
    "AL2023_x86_64_NEURON",
    "AL2023_x86_64_NVIDIA",
    "AL2023_ARM_64_NVIDIA",
    "AL2_x86_64",
    "AL2_x86_64_GPU",
    "AL2_ARM_64",
    "BOTTLEROCKET_x86_64",
    "BOTTLEROCKET_ARM_64",
    "BOTTLEROCKET_x86_64_FIPS",
    "BOTTLEROCKET_ARM_64_FIPS",
    "BOTTLEROCKET_x86_64_NVIDIA",
    "BOTTLEROCKET_ARM_64_NVIDIA",
    "BOTTLEROCKET_x86_64_NVIDIA_FIPS",
    "BOTTLEROCKET_ARM_64_NVIDIA_FIPS",
    "WINDOWS_CORE_2019_x86_64",
    "WINDOWS_FULL_2019_x86_64",
    "WINDOWS_CORE_2022_x86_64",
    "WINDOWS_FULL_2022_x86_64",
    "WINDOWS_CORE_2025_x86_64",
    "WINDOWS_FULL_2025_x86_64",
    "CUSTOM",
];

/// Where AWS publishes the newest release of an AMI type. It does not for Windows.
pub fn release_parameter(ami: Option<&str>, minor: Minor) -> Option<String> {
    let ami =
        ami.unwrap_or(if minor < Minor(30) { "AL2_x86_64" } else { "AL2023_x86_64_STANDARD" });
    let arch = if ami.contains("_ARM_64") { "arm64" } else { "x86_64" };
    let variant = |word: &str, text| if ami.contains(word) { text } else { "" };
    let family = match ami.split('_').next()? {
        "AL2023" => {
            format!("amazon-linux-2023/{arch}/{}", ami.rsplit('_').next()?.to_ascii_lowercase())
        }
        "AL2" => format!("amazon-linux-2{}{}", variant("ARM", "-arm64"), variant("GPU", "-gpu")),
        "BOTTLEROCKET" => {
            let flavour = [variant("NVIDIA", "-nvidia"), variant("FIPS", "-fips")].concat();
            return Some(format!(
                "/aws/service/bottlerocket/aws-k8s-{minor}{flavour}/{arch}/latest/image_version"
            ));
        }
        _ => return None,
    };
    Some(format!("/aws/service/eks/optimized-ami/{minor}/{family}/recommended/release_version"))
}

/// Where AWS publishes the newest AMI of `1.31`, or of `1.31/AL2023_x86_64_NVIDIA`.
pub fn image_parameter(version: &str, is_arm: bool) -> Option<String> {
    let usual = if is_arm { "AL2023_ARM_64_STANDARD" } else { "AL2023_x86_64_STANDARD" };
    let (minor, ami) = version.split_once('/').unwrap_or((version, usual));
    let release = release_parameter(
        Some(ami).filter(|ami| AMI_TYPES.contains(ami)).or(Some("")),
        Minor::parse(minor)?,
    )?;
    Some(format!("{}/image_id", release.rsplit_once('/')?.0))
}
