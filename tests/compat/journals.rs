//! The journals that a release recorded, with today's types and component.
//!
//! A later component may use other words, and send other requests where a fault was mended. So these
//! tests ask what a recorded call meant, and not that each step is the same.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ekstep_host::{Replayer, Subject};
use ekstep_protocol::{Diff, Input, Reading};
use serde::Deserialize;

use super::cloud::Family;
use super::frozen;
use crate::support::binary::{Ran, User};
use crate::support::*;

/// A call that succeeded.
pub struct Call {
    name: String,
    subject: Subject,
    input: Value,
    result: Value,
}

/// The text of a journal. A frozen one may be compressed, which makes it a fifteenth of the size.
pub fn read(journal: &Path) -> String {
    let ran = Ran::of(User::new().program("/bin/gzip").arg("-dcf").arg(journal));
    assert_eq!(ran.code, 0, "{}", ran.err);
    ran.out
}

/// The calls of a journal, in the order that they began.
pub fn calls(journal: &Path) -> Vec<Call> {
    let lines: Vec<Value> =
        read(journal).lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let with_result = |start: &Value| {
        let end = lines.iter().find(|it| it["op"] == start["op"] && it["done"].is_object())?;
        let part = |name: &str| start["subject"][name].as_str().unwrap_or_default().to_owned();
        Some(Call {
            name: start["call"].as_str()?.to_owned(),
            subject: Subject {
                kind: part("kind"),
                stack: part("stack"),
                stage: part("stage"),
                id: part("id"),
                instance_id: part("instanceId"),
            },
            input: start["input"].clone(),
            result: end["done"].get("ok")?.clone(),
        })
    };
    lines.iter().filter_map(with_result).collect()
}

/// The attributes that each resource had last.
pub fn attributes_by_id(calls: &[Call]) -> BTreeMap<String, Value> {
    let attributes = |call: &Call| {
        let attributes = match call.name.as_str() {
            "reconcile" => &call.result,
            "read" => call.result.get("attributes")?,
            _ => return None,
        };
        Some((call.subject.id.clone(), attributes.clone()))
    };
    calls.iter().filter_map(attributes).collect()
}

pub fn all() -> Vec<PathBuf> {
    let of_families = Family::ALL.map(|family| format!("{}/journal.jsonl.gz", family.folder()));
    of_families.iter().flat_map(|file| frozen(file)).chain(of_the_simulator()).collect()
}

/// Each release's journal of a run in the simulator. Only that of 0.1.0 is not compressed.
pub fn of_the_simulator() -> Vec<PathBuf> {
    ["journal.jsonl", "journal.jsonl.gz"].into_iter().flat_map(frozen).collect()
}

fn recorded(name: &str) -> Vec<Call> {
    let calls = all().into_iter().flat_map(|journal| calls(&journal));
    let found: Vec<_> = calls.filter(|call| call.name == name).collect();
    assert!(!found.is_empty(), "no journal holds a {name}");
    found
}

#[test]
fn they_hold_every_released_kind_outside_eks() {
    let recorded: BTreeSet<_> =
        recorded("reconcile").into_iter().map(|it| it.subject.kind).collect();
    for file in frozen("surface.txt") {
        let facts = super::read_facts(&file);
        let kinds = facts.iter().filter_map(|fact| fact.strip_suffix(" props is object"));
        let kinds: Vec<_> = kinds.filter(|kind| !kind.starts_with("AWS.EKS.")).collect();
        assert!(kinds.len() >= 14 && kinds.iter().all(|it| recorded.contains(*it)), "{kinds:?}");
    }
}

/// The faults whose mending changed a request, as `docs/replay.md` lists them: the kind and the call,
/// and what today's request has.
const MENDED: [(&str, &str, &str); 4] = [
    ("AWS.EC2.BootstrapData", "reconcile", "content"),
    ("AWS.EKS.Addon", "preflight", "/pod-identity-associations?"),
    ("AWS.EKS.Cluster", "delete", "/capabilities?"),
    ("AWS.EKS.Cluster", "read", "/capabilities?"),
];

#[test]
fn each_call_sends_the_same_requests_unless_a_fault_was_mended() {
    let replayer = Replayer::new(world::COMPONENT.clone()).requests_only();
    let lifecycles = frozen("lifecycles").into_iter().flat_map(|it| it.read_dir().unwrap());
    let mut met = BTreeSet::new();
    for journal in all().into_iter().chain(lifecycles.map(|entry| entry.unwrap().path())) {
        // Each call is replayed on its own, so that one which differs hides no other.
        let text = read(&journal);
        let (header, rest) = text.split_once('\n').unwrap();
        let mut calls = BTreeMap::<_, (Value, String)>::new();
        for line in rest.lines() {
            let entry: Value = serde_json::from_str(line).unwrap();
            let (_, lines) = calls.entry(entry["op"].as_u64()).or_insert((entry, header.into()));
            *lines += &format!("\n{line}");
        }
        for (start, lines) in calls.values() {
            let replay = replayer.run(lines.as_bytes()).unwrap();
            let Some(divergence) = replay.divergence else { continue };
            let today = json!(Vec::from_iter(divergence.differences.iter().map(|it| &it.replayed)));
            let mended = MENDED.iter().find(|(kind, call, part)| {
                start["subject"]["kind"] == *kind
                    && start["call"] == *call
                    && today.to_string().contains(part)
            });
            met.insert(*mended.unwrap_or_else(|| panic!("{}: {divergence}", journal.display())));
        }
    }
    assert_eq!(met, BTreeSet::from(MENDED));
}

#[test]
fn the_command_replays_the_kubernetes_journal_by_its_requests() {
    let user = User::new();
    user.write("run.jsonl", read(&frozen("kubernetes/journal.jsonl.gz")[0]));
    assert_eq!(user.run("replay run.jsonl").code, 1);
    assert_contains(user.ok("replay run.jsonl --requests-only"), &["The same requests: "]);
}

#[test]
fn the_first_releases_journal_of_the_simulator_replays_to_its_end() {
    let replay = User::new().json(&format!("replay {}", frozen("journal.jsonl")[0].display()));
    assert_eq!(replay["divergence"], Value::Null);
}

#[test]
fn their_inputs_and_results_fit_the_protocols_types() {
    for name in ["diff", "read", "preflight", "reconcile"] {
        for call in recorded(name) {
            Input::deserialize(&call.input).unwrap();
        }
    }
    for call in recorded("diff") {
        Diff::deserialize(&call.result).unwrap();
    }
    for call in recorded("read") {
        Reading::deserialize(&call.result).unwrap();
    }
}

#[test]
fn props_are_normalised_as_they_were() {
    let host = World::new().host;
    for Call { subject, input, result, .. } in recorded("check") {
        assert_eq!(host.check(&subject.kind, &input), Ok(result), "{}", subject.kind);
    }
}

#[test]
fn each_diff_has_the_same_action_and_all_its_members() {
    let host = World::new().host;
    for Call { subject, input, result, .. } in recorded("diff") {
        let today = host.diff(&subject, &input).unwrap();
        assert_eq!(today["action"], result["action"], "{}: {today:#}", subject.id);
        // An older engine reads these without a default.
        for (name, _) in result.as_object().unwrap().iter().filter(|(_, value)| !value.is_null()) {
            assert!(today.get(name).is_some(), "the diff of {} lacks `{name}`", subject.id);
        }
    }
}

/// As under `terraform plan -refresh=false`, which passes stored attributes with their `$` members.
#[test]
fn stored_attributes_compare_as_unchanged_without_a_read() {
    let host = World::new().host;
    for Call { subject, input, result, .. } in recorded("reconcile") {
        let props = &input["props"];
        let input = json!({ "props": props, "olds": props, "attributes": result });
        let diff = host.diff(&subject, &input).unwrap_or_else(|it| panic!("{}: {it}", subject.id));
        assert_eq!(diff["action"], "noop", "{}: {diff:#}", subject.id);
    }
}
