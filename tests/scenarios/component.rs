//! The component as a file.

use ekstep_embedded::COMPONENT;
use ekstep_host::Component;

use crate::support::*;

/// Walks the top-level sections. Number 10 holds a component's imports.
#[test]
fn it_imports_nothing() {
    let (mut rest, mut sections) =
        (COMPONENT.strip_prefix(b"\0asm\x0d\0\x01\0").unwrap(), Vec::new());
    while let [id, after @ ..] = rest {
        let digits = after.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
        let size =
            after[..digits].iter().rev().fold(0, |size, byte| size << 7 | usize::from(byte & 0x7f));
        sections.push(*id);
        rest = &after[digits + size..];
    }
    assert!(sections.contains(&11) && !sections.contains(&10), "{sections:?}");
}

#[test]
fn it_stays_small() {
    assert!(COMPONENT.len() < 4 << 20, "{} bytes", COMPONENT.len());
}

#[test]
fn it_is_compiled_once_and_a_damaged_cache_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let load = || {
        Component::load_with_cache(COMPONENT, Some(folder.path())).unwrap();
        let file = folder.path().read_dir().unwrap().next().unwrap().unwrap();
        (file.path(), file.metadata().unwrap().len(), file.metadata().unwrap().modified().unwrap())
    };
    let first = load();
    assert_eq!(load(), first);
    std::fs::write(&first.0, "damaged").unwrap();
    assert_eq!(load().1, first.1);
}

#[test]
fn the_manifest_has_the_props_and_attributes_that_alchemy_has() {
    let kinds = world::COMPONENT.manifest().unwrap()["kinds"].clone();
    let group = "clusterName nodegroupName nodeRole subnets instanceTypes scalingConfig amiType capacityType \
        diskSize labels taints updateConfig version releaseVersion tags";
    let profile = "clusterName fargateProfileName podExecutionRoleArn selectors subnets tags";
    let expected = [
        (NODEGROUP, "props", format!("{group} remoteAccess")),
        (NODEGROUP, "attributes", format!("{group} nodegroupArn status")),
        (PROFILE, "props", profile.to_owned()),
        (PROFILE, "attributes", format!("{profile} fargateProfileArn status")),
    ];
    for (kind, side, names) in expected {
        for name in names.split(' ') {
            assert!(
                kinds[kind][side]["properties"][name]["description"].is_string(),
                "{kind} {side} {name}"
            );
        }
    }
}
