//! Every status has an outcome.

use crate::support::*;

fn fixed() -> Value {
    group(json!({ "nodegroupName": "w" }))
}

fn degrade(world: &World, issue: Option<&str>) {
    let name = world.group_name();
    assert!(world.cloud().degrade(world.now(), "demo", &name, issue));
}

#[test]
fn a_failed_create_gives_its_reason_and_is_never_a_success() {
    let world = World::new();
    world.cloud().doom(Doom::NodegroupCreate);
    let error = world.failure(&only(fixed()), Goal::Apply);
    let instance = world.group()["health"]["issues"][0]["resourceIds"][0].clone();
    assert_contains(&error, &["CREATE_FAILED", "NodeCreationFailure", instance.as_str().unwrap()]);
    assert_contains(error.hint().unwrap(), &["CNI"]);
    assert_eq!(world.reconcile(&fixed(), json!({})).unwrap_err().code, "create-failed");
    assert_contains(world.refusal(&only(fixed()), Goal::Apply), &["CREATE_FAILED"]);
    world.apply(&only(delete_first(fixed())));
    assert_eq!(world.group()["status"], "ACTIVE");
}

#[test]
fn a_create_in_flight_is_joined() {
    let world = World::new();
    world.failure(&only(with(group(json!({})), json!({ "timeout": "10s" }))), Goal::Apply);
    world.apply(&workers(json!({ "labels": { "a": "b" } })));
    assert_eq!(world.writes(), ["UpdateNodegroupConfig"]);
}

#[test]
fn a_group_that_is_being_deleted_is_made_again() {
    let world = World::with(&only(fixed()));
    world.outside("DELETE", "/clusters/demo/node-groups/w", Value::Null);
    world.apply(&only(fixed()));
    assert_eq!(world.writes(), ["CreateNodegroup"]);
    world.outside("DELETE", "/clusters/demo/node-groups/w", Value::Null);
    assert_eq!(world.reconcile(&fixed(), json!({})).unwrap()["status"], "ACTIVE");
}

#[test]
fn a_degraded_group_is_updated_with_a_warning() {
    let world = World::with(&workers(json!({})));
    degrade(&world, Some("AsgInstanceLaunchFailures"));
    assert_contains(&world.decision(&workers(json!({}))).warnings[0], &["DEGRADED"]);
    let started = world.now();
    world.apply(&workers(json!({ "labels": { "a": "b" } })));
    assert!(world.now() - started < 2 * MINUTE);
    assert_contains(world.notes.borrow().join("\n"), &["AsgInstanceLaunchFailures"]);
}

#[test]
fn a_group_that_degrades_under_an_update_fails_it() {
    let world = World::with(&only(fixed()));
    world.intercept(|call, cloud| {
        if call.action == "DescribeUpdate" {
            cloud.degrade(call.at, "demo", "w", Some("InsufficientFreeAddresses"));
        }
        Twist::Pass
    });
    let error = world
        .failure(&workers(json!({ "nodegroupName": "w", "labels": { "a": "b" } })), Goal::Apply);
    assert_eq!(error.code, "degraded");
}

#[test]
fn a_degraded_successor_keeps_its_predecessor_alive_under_any_id() {
    for ids in [["It", "It"], ["New", "New"], ["New", "Newer"]] {
        let world = World::with(&only(fixed()));
        world.intercept(|call, cloud| {
            cloud.degrade(call.at, "demo", "next", Some("AsgInstanceLaunchFailures"));
            Twist::Pass
        });
        world.adopt.set(true);
        let next = ids.map(|id| stack(json!({ id: group(json!({ "nodegroupName": "next" })) })));
        for file in &next {
            assert_eq!(world.failure(file, Goal::Apply).code, "degraded");
            assert_eq!(world.groups().len(), 2);
        }
        world.calm();
        world.cloud().degrade(world.now(), "demo", "next", None);
        world.apply(&next[1]);
        assert_eq!(world.group_name(), "next");
    }
}

#[test]
fn a_failed_delete_is_noticed_and_can_be_retried() {
    let world = World::with(&only(fixed()));
    world.cloud().doom(Doom::NodegroupDelete);
    let started = world.now();
    let error = world.failure(&only(fixed()), Goal::Destroy);
    assert!(error.code == "delete-failed" && world.now() - started < 10 * MINUTE);
    assert_contains(&error, &[world.group()["health"]["issues"][0]["code"].as_str().unwrap()]);
    assert_eq!(world.reconcile(&fixed(), json!({})).unwrap_err().code, "delete-failed");
    world.destroy(&only(fixed()));
    assert!(world.groups().is_empty());
}

#[test]
fn a_delete_waits_for_a_running_roll() {
    let world = World::with(&only(fixed()));
    world.outside("POST", "/clusters/demo/node-groups/w/update-version", json!({}));
    world.destroy(&only(fixed()));
    assert!(
        world.groups().is_empty()
            && world.calls().iter().any(|call| call.is_write() && !call.accepted())
    );
}

#[test]
fn a_status_that_is_new_to_us_is_waited_on_and_named() {
    let world = World::with(&only(fixed()));
    let rename = |reply: &mut ekstep_host::Response| {
        reply.body =
            String::from_utf8_lossy(&reply.body).replace("\"ACTIVE\"", "\"HIBERNATING\"").into();
    };
    world.twist("DescribeNodegroup", usize::MAX, move || Twist::Edit(rename));
    let started = world.now();
    assert_contains(world.failure(&only(fixed()), Goal::Apply), &["still HIBERNATING after 60m"]);
    assert_eq!(world.now() - started, 60 * MINUTE);
}
