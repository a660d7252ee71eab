//! The cloud moves between the plan and the apply.

use std::io::{Read, Write};
use std::process::Stdio;

use ekstep_engine::Report;
use ekstep_sim::Cloud;

use crate::support::binary::{Running, User};
use crate::support::served::{Served, call_eks};
use crate::support::*;

const UPDATE: &str = "/clusters/demo/node-groups/web/update-config";

fn web(props: Value) -> Value {
    workers(with(json!({ "nodegroupName": "web", "scalingConfig": sizes(1, 2, 9) }), props))
}

fn labelled() -> Value {
    web(json!({ "labels": { "team": "shop" } }))
}

fn taint() -> Value {
    json!({ "taints": { "addOrUpdateTaints": [{ "key": "drain", "effect": "NO_SCHEDULE" }] } })
}

/// Plans, lets `meanwhile` happen, and applies that plan.
fn apply_after(world: &World, stack: &Value, meanwhile: impl FnOnce()) -> Report {
    let plan = world.plan(stack);
    meanwhile();
    world.wait(10 * MINUTE);
    world.open(stack, async |it| it.apply(plan, world.approval.get()).await).unwrap().unwrap()
}

#[track_caller]
fn assert_stopped(world: &World, report: &Report, parts: &[&str]) {
    let error = report.outcomes.iter().find_map(|it| it.error.as_ref()).expect("a failure");
    assert_eq!(error.code, "plan-changed", "{error:#?}");
    assert_contains(json!(error), parts);
    assert_eq!(world.writes(), [""; 0]);
}

#[test]
fn a_taint_that_the_plan_did_not_show_is_not_removed() {
    let world = World::with(&web(json!({})));
    let report = apply_after(&world, &labelled(), || drop(world.outside("POST", UPDATE, taint())));
    assert_stopped(&world, &report, &["which did not show this", "taints", "drain"]);
    assert_eq!(world.group()["taints"][0]["key"], "drain");
    world.apply(&labelled());
}

#[test]
fn a_tag_that_the_plan_did_not_show_is_not_removed() {
    let world = World::with(&web(json!({})));
    let report = apply_after(&world, &labelled(), || world.force_tag("cost", Some("42")));
    assert_stopped(&world, &report, &["tags.cost"]);
}

#[test]
fn a_limit_that_somebody_has_raised_is_not_brought_down_to_the_planned_one() {
    let world = World::with(&web(json!({})));
    let raise =
        || drop(world.outside("POST", UPDATE, json!({ "scalingConfig": sizes(1, 40, 50) })));
    let report = apply_after(&world, &web(json!({ "scalingConfig": sizes(1, 2, 10) })), raise);
    assert_stopped(&world, &report, &["scalingConfig.maxSize: 50 -> 10"]);
}

#[test]
fn a_group_that_was_deleted_meanwhile_is_not_made_again() {
    let world = World::with(&web(json!({})));
    let delete = || drop(world.outside("DELETE", "/clusters/demo/node-groups/web", Value::Null));
    assert_stopped(&world, &apply_after(&world, &labelled(), delete), &["is made again"]);
}

#[test]
fn only_the_resource_that_moved_is_stopped() {
    let world = World::with(&web(json!({})));
    let mut both = labelled();
    both["resources"]["Access"] = entry(json!({}));
    let report = apply_after(&world, &both, || drop(world.outside("POST", UPDATE, taint())));
    assert!(!report.succeeded());
    assert_eq!(world.writes(), ["CreateAccessEntry"]);
}

#[test]
fn an_autoscalers_move_is_no_change() {
    for policy in ["onChange", "enforce"] {
        let stack = |props| web(with(json!({ "desiredSizePolicy": policy }), props));
        let world = World::with(&stack(json!({})));
        let next = stack(json!({ "labels": { "team": "shop" } }));
        assert!(apply_after(&world, &next, || world.autoscale(7)).succeeded(), "{policy}");
        let size = &world.group()["scalingConfig"]["desiredSize"];
        assert_eq!(size, if policy == "enforce" { 2 } else { 7 });
    }
}

#[test]
fn doing_less_than_the_plan_showed_is_no_change() {
    let world = World::with(&web(json!({})));
    let label = json!({ "labels": { "addOrUpdateLabels": { "team": "shop" } } });
    let report = apply_after(&world, &labelled(), || drop(world.outside("POST", UPDATE, label)));
    assert!(report.succeeded(), "{report:#?}");
    assert_eq!(world.writes(), [""; 0]);
}

#[test]
fn an_unattended_apply_carries_on_and_says_what_else_it_changes() {
    let world = World::with(&web(json!({})));
    world.approval.set(Approval::Unattended);
    let report = apply_after(&world, &labelled(), || drop(world.outside("POST", UPDATE, taint())));
    assert!(report.succeeded(), "{report:#?}");
    assert_contains(world.notes.borrow().concat(), &["beyond the plan", "taints"]);
    assert!(!world.plan(&labelled()).has_changes());
}

#[test]
fn the_answer_to_the_question_binds_the_apply() {
    let mut user = User::with(&web(json!({})));
    let cloud = Served::start(&mut user, 2000.0);
    user.ok("apply -f s.yaml --yes --time-scale 2000");
    user.write("s.yaml", labelled().to_string());
    let mut command = user.command("apply -f s.yaml --time-scale 2000");
    let mut apply = Running(command.stdin(Stdio::piped()).spawn().unwrap());

    let mut said = Vec::new();
    let mut log = apply.0.stderr.take().unwrap();
    while !said.ends_with(b"[y/N] ") {
        let mut byte = [0];
        log.read_exact(&mut byte).unwrap();
        said.extend(byte);
    }
    cloud.with(|cloud, now| call_eks(cloud, now, "POST", UPDATE, taint()));
    while cloud.with(Cloud::nodegroups)[0]["taints"][0].is_null() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    apply.0.stdin.take().unwrap().write_all(b"y\n").unwrap();
    assert_contains(std::io::read_to_string(log).unwrap(), &["did not show this", "drain"]);
    assert_eq!(apply.0.wait().unwrap().code(), Some(1));
    let group = &cloud.with(Cloud::nodegroups)[0];
    assert_eq!(json!([group["taints"][0]["key"], group["labels"]["team"]]), json!(["drain", null]));
}
