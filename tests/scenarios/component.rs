//! The component as a file.

use std::path::PathBuf;

use ekstep_embedded::COMPONENT;

use crate::support::binary::{Ran, User};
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
    if option_env!("EKSTEP_QUICK").is_some() {
        return eprintln!("SKIPPED: the limit is that of the optimised component");
    }
    assert!(COMPONENT.len() < 4 << 20, "{} bytes", COMPONENT.len());
}

/// A user with a cache of their own, which holds one small component. Also gives that file.
fn with_own_cache() -> (User, PathBuf) {
    let user = User::new();
    user.write("c.wasm", rogue::sending("GET", "/").build());
    inspect(&user);
    let file = user.path("cache").read_dir().unwrap().next().unwrap().unwrap().path();
    (user, file)
}

#[track_caller]
fn inspect(user: &User) {
    let ran = Ran::of(user.command("inspect c.wasm").env("EKSTEP_CACHE_DIR", "cache"));
    assert_contains(ran.out + &ran.err, &["eks:DescribeCluster"]);
}

#[test]
fn it_is_compiled_only_once() {
    let (user, file) = with_own_cache();
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
    std::fs::File::open(&file).unwrap().set_modified(long_ago).unwrap();
    inspect(&user);
    assert_eq!(file.metadata().unwrap().modified().unwrap(), long_ago);
}

#[test]
fn damage_anywhere_in_the_cache_is_noticed_and_mended() {
    let (user, file) = with_own_cache();
    let sound = std::fs::read(&file).unwrap();
    let mut damaged = vec![Vec::new(), b"damaged".to_vec(), sound[..sound.len() - 1].to_vec()];
    let piece = sound.len().div_ceil(12);
    for start in (0..sound.len()).step_by(piece) {
        let mut zeroed = sound.clone();
        zeroed[start..sound.len().min(start + piece)].fill(0);
        damaged.push(zeroed);
    }
    for bytes in damaged {
        std::fs::write(&file, bytes).unwrap();
        inspect(&user);
        assert!(std::fs::read(&file).unwrap() == sound);
    }
}

#[test]
fn machine_code_beside_the_program_is_used_unless_others_can_write_it() {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let (mut user, cached) = with_own_cache();
    let installed = user.path("prefix/lib/ekstep").join(cached.file_name().unwrap());
    fs::create_dir_all(user.path("prefix/bin")).unwrap();
    fs::create_dir_all(installed.parent().unwrap()).unwrap();
    fs::rename(&cached, &installed).unwrap();
    // A file that this process had open for writing could be refused as busy when it is run.
    let copied = Ran::of(user.program("/bin/cp").args([binary::EKSTEP, "prefix/bin"]));
    assert_eq!(copied.code, 0, "{}", copied.err);
    user.switch_to(user.path("prefix/bin/ekstep"), "");
    let compiles = || {
        inspect(&user);
        fs::remove_file(&cached).is_ok()
    };
    let paths: Vec<_> = installed.ancestors().take(4).collect();
    let set_mode = |path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    paths.iter().for_each(|path| set_mode(path, 0o755));
    assert!(!compiles());

    for (path, mode) in paths.iter().flat_map(|path| [(path, 0o775), (path, 0o757)]) {
        set_mode(path, mode);
        assert!(compiles(), "{path:?} has the mode {mode:o}");
        set_mode(path, 0o755);
    }
    for path in &paths {
        let owner = path.metadata().unwrap().uid();
        // Only root can give a file away.
        if owner == 0 {
            chown(path, Some(1), None).unwrap();
            assert!(compiles(), "{path:?} belongs to another user");
            chown(path, Some(owner), None).unwrap();
        }
    }
    assert!(!compiles());
    fs::write(&installed, "damaged").unwrap();
    assert!(compiles());
}

#[cfg(target_os = "linux")]
#[test]
fn many_resources_are_applied_at_once_in_a_limited_address_space() {
    let groups: Value = (0..20).map(|n| (format!("G{n}"), group(json!({})))).collect();
    let user = User::with(&stack(groups));
    let script = r#"ulimit -v 4194304 && exec "$0" apply -f s.yaml --simulate --yes"#;
    let ran = Ran::of(user.program("/bin/sh").args(["-c", script, env!("CARGO_BIN_EXE_ekstep")]));
    assert_eq!(ran.code, 0, "{}", ran.err);
    assert_eq!(user.json("list AWS.EKS.Nodegroup --simulate").as_array().unwrap().len(), 20);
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
