use std::fs;
use std::path::Path;

use ekstep_sim::{Settings, Stored};
use serde_json::{Value, json};

use crate::client::*;

fn open(dir: &Path) -> Stored {
    Stored::open(dir, Settings::default()).unwrap()
}

fn create(stored: &mut Stored, now: u64, name: &str) {
    let input = group_input(json!({ "nodegroupName": name }));
    assert_eq!(stored.handle(now, &request("POST", GROUPS, input)).unwrap().status, 200);
}

fn read(stored: &mut Stored, now: u64) {
    stored.handle(now, &request("GET", GROUPS, Value::Null)).unwrap();
}

fn names(dir: &Path) -> Value {
    open(dir).cloud_mut().nodegroups(0).iter().map(|it| it["nodegroupName"].clone()).collect()
}

#[test]
fn reading_creates_no_file() {
    let parent = tempfile::tempdir().unwrap();
    let dir = parent.path().join("cloud");
    let mut stored = open(&dir);
    stored.cloud_mut().add_cluster("other", "1.30");
    read(&mut stored, MINUTE);
    stored.save().unwrap();
    assert!(!dir.exists());
}

#[test]
fn the_writes_alone_rebuild_the_cloud() {
    let dir = tempfile::tempdir().unwrap();
    let mut stored = open(dir.path());
    create(&mut stored, MINUTE, "a");
    read(&mut stored, 9 * MINUTE);
    create(&mut stored, 2 * MINUTE, "b");
    stored.cloud_mut().add_cluster("other", "1.30");
    create(&mut stored, 20 * MINUTE, "c");
    read(&mut stored, 30 * MINUTE);
    create(&mut stored, 0, "d");
    assert_eq!(json!(open(dir.path()).cloud_mut()), json!(stored.cloud_mut()));
    assert_eq!(open(dir.path()).time(), 30 * MINUTE);
}

#[test]
fn a_log_cut_anywhere_loses_only_the_unanswered_write() {
    let dir = tempfile::tempdir().unwrap();
    let mut stored = open(dir.path());
    create(&mut stored, 0, "a");
    create(&mut stored, 0, "b");
    let path = dir.path().join("writes.jsonl");
    let log = fs::read(&path).unwrap();
    for length in 0..log.len() {
        fs::write(&path, &log[..length]).unwrap();
        assert_eq!(names(dir.path()), json!(["a"]));
    }
    let mut stored = open(dir.path());
    create(&mut stored, 0, "c");
    create(&mut stored, 0, "d");
    assert_eq!(names(dir.path()), json!(["a", "c", "d"]));
}

#[test]
fn a_kill_between_snapshot_and_truncation_repeats_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let mut stored = open(dir.path());
    create(&mut stored, 0, "a");
    create(&mut stored, 0, "b");
    let path = dir.path().join("writes.jsonl");
    let log = fs::read(&path).unwrap();
    stored.save().unwrap();
    fs::write(&path, log).unwrap();
    assert_eq!(names(dir.path()), json!(["a", "b"]));
}

#[test]
fn work_that_was_seen_to_finish_is_saved() {
    let dir = tempfile::tempdir().unwrap();
    create(&mut open(dir.path()), 0, "a");
    let mut stored = open(dir.path());
    read(&mut stored, 2 * MINUTE);
    stored.save().unwrap();
    assert_eq!(open(dir.path()).cloud_mut().nodegroups(0)[0]["status"], "ACTIVE");
}

#[test]
fn another_format_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("cloud.json"), r#"{"format":9,"writes":1,"cloud":0}"#).unwrap();
    let error = Stored::open(dir.path(), Settings::default()).unwrap_err();
    assert!(error.to_string().contains("has format 9"), "{error}");
}
