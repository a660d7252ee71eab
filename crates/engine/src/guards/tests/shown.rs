use ekstep_protocol::unknown;
use serde_json::{Value, json};

use super::*;
use crate::guards::Shown;
use crate::{Change, Move};

fn change(path: &str, from: Value, to: Value) -> Change {
    Change { path: path.into(), from, to, action: Action::Update }
}

fn updated(changes: &[Change]) -> Decision {
    Decision { action: Action::Update, changes: changes.into(), ..kept("It", "it") }
}

fn made(props: Value) -> Decision {
    let instance = Box::new(old("it", When::Never).instance);
    created("It", "it").with(|it| it.work = Work::Reconcile { instance, props: props.into() })
}

fn extras(shown: &Decision, revised: &Decision) -> Vec<String> {
    Shown::of(shown).extras(revised, &revised.changes, &["/size".into()])
}

/// Whether a plan that showed one change allows another.
fn covers(shown: Change, revised: Change) -> bool {
    extras(&updated(&[shown]), &updated(&[revised])).is_empty()
}

#[test]
fn a_further_field_is_named_unless_an_autoscaler_moves_it() {
    let label = change("/labels/a", Value::Null, json!("b"));
    let more =
        [label.clone(), change("/size", json!(7), json!(2)), change("/c", json!(1), Value::Null)];
    assert_eq!(extras(&updated(&[label]), &updated(&more)), ["c: 1 -> (none)"]);
    assert!(extras(&updated(&more), &kept("It", "it")).is_empty());
}

#[test]
fn a_value_must_start_and_end_as_shown() {
    let shown = || change("/a", json!(1), json!(2));
    assert!(covers(shown(), shown()));
    assert!(!covers(shown(), change("/a", json!(5), json!(2))));
    assert!(!covers(shown(), change("/a", json!(1), json!(3))));
    assert!(!covers(shown(), change("/a/b", json!(1), json!(2))));
}

#[test]
fn a_value_that_is_yet_to_be_known_may_follow_a_smaller_one_but_no_larger() {
    let pending = |from: &Value| change("/a", from.clone(), unknown());
    for (small, large) in
        [(json!([1]), json!([1, 2])), (json!({ "a": 1 }), json!({ "a": 1, "b": 2 }))]
    {
        assert!(covers(pending(&large), pending(&small)));
        assert!(!covers(pending(&small), pending(&large)));
        let emptied = |from: &Value| change("/a", from.clone(), Value::Null);
        assert!(!covers(emptied(&large), emptied(&small)));
    }
    assert!(covers(pending(&json!(1)), pending(&json!(2))));
}

#[test]
fn an_unknown_value_stands_only_for_its_own_place() {
    let to = |path, to| change(path, Value::Null, to);
    assert!(covers(to("/a", unknown()), to("/a/b", json!(1))));
    assert!(!covers(to("/a", unknown()), to("/b", json!(1))));
    assert!(covers(to("/a", json!([unknown(), 1])), to("/a", json!([1, 2, 3]))));
    assert!(!covers(to("/a", json!([{ "b": unknown() }])), to("/a", json!([{ "b": 1, "c": 1 }]))));
    assert!(!covers(to("/a", json!([1, 2])), to("/a", json!([1]))));
    assert!(!covers(to("/a", json!([1, 2])), to("/a", json!([2, 1]))));
    assert!(!covers(to("/a", json!(["b"])), to("/a", json!(["c"]))));
}

#[test]
fn a_create_must_have_been_shown_with_the_same_props() {
    let shown = made(json!({ "version": "1", "role": unknown() }));
    assert!(extras(&shown, &made(json!({ "version": "1", "role": "r" }))).is_empty());
    let other = made(json!({ "version": "2", "role": "r" }));
    assert_eq!(extras(&shown, &other), [r#"version: "2" in place of "1""#]);
    assert_eq!(extras(&updated(&[]), &other), ["it is gone or broken, and is made again"]);
}

#[test]
fn an_adoption_or_an_update_without_fields_must_have_been_shown() {
    let adopted = Decision { adopt: true, ..updated(&[]) };
    assert!(extras(&adopted, &adopted).is_empty());
    assert_eq!(extras(&updated(&[]), &adopted).len(), 1);
    assert_eq!(extras(&kept("It", "it"), &updated(&[])), ["it is updated"]);
    assert!(extras(&kept("It", "it"), &kept("It", "it")).is_empty());
}

#[test]
fn each_move_of_a_wave_was_shown_even_for_a_resource_that_ends_unchanged() {
    let step = Move { id: "It".into(), path: "/version".into(), to: json!("1.32") };
    let all = Shown::in_plan(&[kept("It", "it"), kept("Idle", "idle")], [step].iter());
    assert_eq!(Vec::from_iter(all.keys()), ["It"]);
    let allows = |changes: &[Change]| all["It"].extras(&updated(changes), changes, &[]).is_empty();
    assert!(allows(&[]));
    assert!(allows(&[change("/version", json!("1.31"), json!("1.32"))]));
    assert!(!allows(&[change("/version", json!("1.31"), json!("1.33"))]));
    assert!(!allows(&[change("/other", json!("1.31"), json!("1.32"))]));
}

#[test]
fn a_value_agrees_part_by_part_whatever_the_signature_of_a_presigned_url() {
    let url = |signature: &str| format!("https://b/k?X-Amz-Signature={}", signature.repeat(64));
    let to = |url: String| change("/a", Value::Null, json!({ "urls": [url] }));
    assert!(covers(to(url("a")), to(url("b"))));
    assert!(!covers(to(url("a")), to(url("a").replace("/k", "/other"))));
}

#[test]
fn the_digest_of_a_secret_is_not_quoted() {
    let sealed = change("/a", Value::Null, json!("ekstep-secret:digest"));
    assert_eq!(extras(&updated(&[]), &updated(&[sealed])), ["a: (none) -> (secret)"]);
}

#[test]
fn a_create_may_become_an_update_only_of_something_untagged() {
    let found = |is_untagged, size: i32| Decision {
        action: Action::Update,
        changes: vec![change("/a", Value::Null, json!(size))],
        ..made(json!({ "a": size })).with(|it| it.is_untagged = is_untagged)
    };
    let shown = made(json!({ "a": 1 }));
    assert!(extras(&shown, &found(true, 1)).is_empty());
    assert_eq!(extras(&shown, &found(true, 2)), ["a: 2 in place of 1"]);
    assert_eq!(extras(&shown, &found(false, 1)), ["a: (none) -> 1"]);
    assert_eq!(extras(&updated(&[]), &found(true, 1)), ["a: (none) -> 1"]);
}
