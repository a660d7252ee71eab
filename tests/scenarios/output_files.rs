//! The flags that write a file, and what they may write over.

use std::fs;

use crate::support::binary::User;
use crate::support::*;

/// Each is followed by the file's name.
const WRITERS: [&str; 4] = [
    "plan -f s.yaml --simulate --record",
    "component --out",
    "import --cluster demo --simulate --out",
    "kubeconfig --cluster demo --simulate --out",
];

fn applied() -> User {
    let user = User::with(&workers(json!({})));
    user.ok("apply -f s.yaml --simulate --yes");
    user
}

#[test]
fn no_flag_writes_over_the_stack_file_or_the_state() {
    let user = applied();
    for file in ["s.yaml", ".ekstep/simulated/state.db"] {
        let before = fs::read(user.path(file)).unwrap();
        for writer in WRITERS {
            assert_contains(user.fails(&format!("{writer} {file}")), &[file]);
            assert!(fs::read(user.path(file)).unwrap() == before, "{writer} changed {file}");
        }
    }
}

#[test]
fn no_flag_takes_the_name_of_an_empty_or_absent_file_of_the_state() {
    let user = applied();
    for file in [".ekstep/state.db", ".ekstep/simulated/../simulated/writes.jsonl"] {
        for writer in WRITERS {
            assert_contains(user.fails(&format!("{writer} {file}")), &["is a file of the state"]);
        }
    }
    assert!(!user.path(".ekstep/state.db").exists());
    assert_eq!(user.read(".ekstep/simulated/writes.jsonl"), "");
}

#[test]
fn a_journal_replaces_an_earlier_journal_whole() {
    let user = User::with(&workers(json!({})));
    user.ok("apply -f s.yaml --simulate --yes --record j.jsonl");
    user.ok("plan -f s.yaml --simulate --record j.jsonl");
    assert!(!user.read("j.jsonl").contains("reconcile"));
    assert_contains(user.ok("replay j.jsonl"), &["Identical:"]);
}

#[cfg(unix)]
#[test]
fn a_journal_is_private_even_in_a_file_that_was_not() {
    use std::os::unix::fs::PermissionsExt;
    let user = User::with(&workers(json!({})));
    user.write("j.jsonl", "");
    fs::set_permissions(user.path("j.jsonl"), PermissionsExt::from_mode(0o644)).unwrap();
    user.ok("plan -f s.yaml --simulate --record j.jsonl");
    assert_eq!(user.path("j.jsonl").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_component_replaces_an_earlier_component() {
    let user = User::new();
    user.write("c.wasm", b"\0asm\x0d\0\x01\0");
    user.ok("component --out c.wasm");
    assert!(fs::read(user.path("c.wasm")).unwrap() == ekstep_embedded::COMPONENT);
}
