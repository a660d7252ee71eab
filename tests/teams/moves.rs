//! `movedFrom`.

use std::sync::Arc;

use crate::support::*;

fn autoscaled() -> Value {
    group(json!({ "scalingConfig": sizes(1, 2, 50) }))
}

fn moved(resource: Value, from: impl Into<Value>) -> Value {
    with(resource, json!({ "movedFrom": from.into() }))
}

/// The group `Old`, which has grown to 30 nodes.
fn grown() -> World {
    let world = World::with(&stack(json!({ "Old": autoscaled() })));
    world.autoscale(30);
    world
}

#[track_caller]
fn assert_only_the_id_changes(world: &World, stack: &Value, id: &str) {
    let mut expected = world.group();
    world.apply(stack);
    assert_eq!(world.writes(), ["TagResource"]);
    expected["tags"]["ekstep::id"] = json!(id);
    assert_eq!(world.group(), expected);
}

#[test]
fn a_move_changes_no_node() {
    let (world, renamed) = (grown(), only(moved(autoscaled(), "Old")));
    let decision = world.decision(&renamed);
    assert_eq!((decision.action, decision.moved_from.as_deref()), (Action::Update, Some("Old")));
    assert_only_the_id_changes(&world, &renamed, "It");
    assert!(!world.plan(&only(autoscaled())).has_changes(), "the key may then be removed");
}

#[test]
fn a_move_needs_no_state() {
    let mut world = grown();
    world.state = Arc::default();
    assert_only_the_id_changes(&world, &only(moved(autoscaled(), "Old")), "It");
}

#[test]
fn a_stale_state_learns_of_a_move_that_another_has_made() {
    let (mut world, renamed) = (grown(), only(moved(autoscaled(), "Old")));
    let stale = world.copy_of_state();
    world.apply(&renamed);
    world.state = stale;
    world.apply(&renamed);
    assert_eq!(world.writes(), [""; 0]);
}

#[test]
fn a_resource_moves_into_a_loop() {
    let looped = with(moved(autoscaled(), json!({ "a": "Old" })), json!({ "forEach": ["a"] }));
    assert_only_the_id_changes(&grown(), &only(looped), "It/a");
}

#[test]
fn a_crash_at_any_step_of_a_move_loses_nothing() {
    let renamed = only(moved(autoscaled(), "Old"));
    for (step, delivered) in (0..6).flat_map(|step| [(step, false), (step, true)]) {
        let world = grown();
        let (name, mut calls) = (world.group_name(), 0..);
        world.intercept(move |_, _| {
            if calls.next() == Some(step) { Twist::Crash { delivered } } else { Twist::Pass }
        });
        world.attempt(&renamed, Goal::Apply);
        world.calm();
        world.apply(&renamed);
        assert_eq!(world.group_name(), name, "step {step}");
    }
}

#[test]
fn a_new_id_without_a_move_is_warned_of() {
    let warnings = grown().decision(&only(autoscaled())).warnings.concat();
    assert_contains(warnings, &["not even its size", "add `movedFrom: Old`"]);
}

#[test]
fn a_move_with_nothing_to_move_creates() {
    let world = World::with(&only(moved(autoscaled(), "Old")));
    assert_eq!(world.writes(), ["CreateNodegroup"]);
}

#[test]
fn a_moved_resource_keeps_its_guard() {
    let guarded = with(autoscaled(), json!({ "protect": true }));
    let world = World::with(&stack(json!({ "Old": guarded })));
    let renamed = only(moved(guarded, "Old"));
    assert_eq!(world.refusal(&renamed, Goal::Destroy).code, "protected");
    world.apply(&renamed);
    assert_eq!(
        world.refusal(&stack(json!({ "Other": entry(json!({})) })), Goal::Apply).code,
        "protected"
    );
}

#[test]
fn every_kind_in_eks_moves_by_its_tag_alone() {
    let all = |prefix: &str, from: Option<&str>| {
        let none = || json!({});
        let kinds = [
            cluster(none()),
            group(none()),
            profile(none()),
            addon("vpc-cni", none()),
            entry(none()),
            identity(none()),
        ];
        let resources = kinds.into_iter().enumerate().map(|(index, resource)| {
            let from = from.map(|from| format!("{from}{index}"));
            (format!("{prefix}{index}"), moved(resource, from))
        });
        stack(resources.collect())
    };
    let world = World::brisk();
    world.apply(&all("Old", None));
    world.apply(&all("New", Some("Old")));
    assert_eq!(world.writes(), ["TagResource"; 6]);
}

#[test]
fn a_move_onto_an_id_that_is_in_use_is_refused() {
    let user = binary::User::with(&stack(json!({ "Old": autoscaled(), "It": autoscaled() })));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("s.yaml", only(moved(autoscaled(), "Old")).to_string());
    assert_contains(user.fails("apply -f s.yaml --simulate --yes"), &["the state holds both"]);
}

#[test]
fn the_least_policy_covers_the_name_that_the_old_id_generated() {
    let user = binary::User::with(&only(moved(autoscaled(), "Old")));
    assert_contains(
        user.ok("iam-policy -f s.yaml"),
        &["demo/shop-Old-dev-*", "demo/shop-It-dev-*"],
    );
}
