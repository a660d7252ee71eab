//! `state.db`, as people copy it, mount it and damage it.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::support::binary::{Ran, User};
use crate::support::*;

const FOLDER: &str = ".ekstep/simulated";
const FILE: &str = ".ekstep/simulated/state.db";

fn applied() -> User {
    let outputs = json!({ "outputs": { "name": "${It.nodegroupName}" } });
    let user = User::with(&with(workers(json!({ "nodegroupName": "web" })), outputs));
    user.ok("apply -f s.yaml --simulate --yes");
    user
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Runs the binary with no right to write the state. Root may write anything, so it steps down.
fn run_read_only(user: &User, line: &str) -> Ran {
    set_mode(&user.path(""), 0o755);
    set_mode(&user.path(".ekstep"), 0o755);
    for file in fs::read_dir(user.path(FOLDER)).unwrap() {
        set_mode(&file.unwrap().path(), 0o444);
    }
    set_mode(&user.path(FOLDER), 0o555);
    // Another user may not be able to reach the build's folder, or to use its cache.
    if !user.path("ekstep").exists() {
        fs::copy(env!("CARGO_BIN_EXE_ekstep"), user.path("ekstep")).unwrap();
        Command::new("cp").arg("-R").arg(cache()).arg(user.path("cache")).status().unwrap();
    }
    let mut command = user.program(user.path("ekstep"));
    command.args(line.split(' ')).env("EKSTEP_CACHE_DIR", user.path("cache"));
    if fs::metadata(user.path("")).unwrap().uid() == 0 {
        Command::new("chown").args(["-R", "65534"]).arg(user.path("cache")).status().unwrap();
        command.uid(65534).gid(65534);
    }
    let ran = Ran::of(&mut command);
    set_mode(&user.path(FOLDER), 0o755);
    ran
}

#[test]
fn a_read_only_folder_can_be_planned_from_but_not_applied_to() {
    let user = applied();
    assert_contains(run_read_only(&user, "plan -f s.yaml --simulate").out, &["No changes"]);
    assert_eq!(run_read_only(&user, "output name --simulate").out, "web\n");
    let ran = run_read_only(&user, "destroy -f s.yaml --simulate --yes");
    assert_eq!(ran.code, 1);
    assert_contains(ran.err, &["Permission denied"]);
}

#[test]
fn a_read_only_folder_that_the_first_release_wrote_can_be_read() {
    let user = User::new();
    fs::create_dir_all(user.path(FOLDER)).unwrap();
    fs::copy(root().join("tests/compat/0.1.0/simulated/state.db"), user.path(FILE)).unwrap();
    let ran = run_read_only(&user, "output --simulate --json");
    assert_eq!(ran.code, 0, "{}", ran.err);
    assert_ne!(serde_json::from_str::<Value>(&ran.out).unwrap(), json!({}));
}

#[test]
fn the_file_alone_is_the_whole_state_after_ctrl_c() {
    let user = User::with(&workers(json!({})));
    let mut apply = user.start("apply -f s.yaml --simulate --yes --time-scale 0.1");
    apply.await_line("creating node group");
    let interrupt = format!("kill -INT {}", apply.0.id());
    assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    apply.0.wait().unwrap();
    fs::create_dir_all(user.path("copy/simulated")).unwrap();
    for name in ["state.db", "cloud.json"] {
        fs::copy(user.path(FOLDER).join(name), user.path("copy/simulated").join(name)).unwrap();
    }
    assert_contains(user.ok("destroy -f s.yaml --simulate --yes --state copy"), &["1 deleted"]);
}

#[test]
fn an_emptied_or_cut_file_is_refused_and_left_as_it_is() {
    let user = applied();
    let whole = fs::read(user.path(FILE)).unwrap();
    for length in [0, 100, whole.len() / 2, whole.len() - 1] {
        user.write(FILE, &whole[..length]);
        for line in ["plan -f s.yaml", "apply -f s.yaml --yes", "destroy -f s.yaml --yes", "output"]
        {
            assert_contains(user.fails(&format!("{line} --simulate")), &["is damaged"]);
        }
        assert_eq!(fs::read(user.path(FILE)).unwrap(), whole[..length]);
    }
}

#[test]
fn the_file_is_private_even_if_it_was_not_before() {
    let user = applied();
    let mode = || fs::metadata(user.path(FILE)).unwrap().mode() & 0o777;
    assert_eq!(mode(), 0o600);
    set_mode(&user.path(FILE), 0o644);
    user.ok("destroy -f s.yaml --simulate --yes");
    assert_eq!(mode(), 0o600);
}
