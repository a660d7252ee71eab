//! Sharing a group's size with an autoscaler.

use crate::support::*;

fn sized(scaling: Value) -> Value {
    workers(json!({ "scalingConfig": scaling }))
}

#[test]
fn an_apply_leaves_the_autoscalers_size() {
    let world = World::with(&sized(sizes(1, 2, 20)));
    world.autoscale(8);
    assert!(!world.plan(&sized(sizes(1, 2, 20))).has_changes());
    world.apply(&workers(
        json!({ "scalingConfig": sizes(1, 2, 20), "labels": { "a": "b" }, "tags": { "t": "1" } }),
    ));
    assert_eq!(
        world.sent("UpdateNodegroupConfig"),
        [json!({ "labels": { "addOrUpdateLabels": { "a": "b" } } })]
    );
    assert_eq!(world.group()["scalingConfig"], sizes(1, 8, 20));
}

#[test]
fn the_policy_decides_when_the_size_is_sent() {
    for (policy, unchanged, changed) in [("onChange", 8, 3), ("enforce", 2, 3), ("initial", 8, 8)] {
        let stack = |size| {
            workers(json!({ "scalingConfig": sizes(1, size, 20), "desiredSizePolicy": policy }))
        };
        let world = World::with(&stack(2));
        assert_eq!(world.group()["scalingConfig"]["desiredSize"], 2);
        world.autoscale(8);
        for (declared, expected) in [(2, unchanged), (3, changed)] {
            world.apply(&stack(declared));
            assert_eq!(world.group()["scalingConfig"]["desiredSize"], expected, "{policy}");
        }
    }
}

#[test]
fn the_size_is_clamped_into_new_bounds() {
    let world = World::with(&sized(json!({ "minSize": 1, "maxSize": 20 })));
    world.autoscale(3);
    let raised = sized(json!({ "minSize": 12, "maxSize": 20 }));
    assert_eq!(world.decision(&raised).disruption, [""; 0]);
    world.apply(&raised);
    assert_eq!(
        world.sent("UpdateNodegroupConfig"),
        [json!({ "scalingConfig": { "minSize": 12, "desiredSize": 12 } })]
    );

    let lowered = sized(json!({ "minSize": 1, "maxSize": 5 }));
    assert_contains(&world.decision(&lowered).disruption[0], &["7 nodes will be ended"]);
    world.apply(&lowered);
    assert_eq!(world.group()["scalingConfig"], sizes(1, 5, 5));
}

#[test]
fn a_partial_config_converges() {
    let world = World::with(&sized(json!({ "maxSize": 4 })));
    assert_eq!(world.group()["scalingConfig"], sizes(1, 1, 4));
    let steps = [
        (json!({ "minSize": 6 }), sizes(6, 6, 6)),
        (json!({ "desiredSize": 9 }), sizes(6, 9, 9)),
        (json!({ "maxSize": 2 }), sizes(2, 2, 2)),
        (json!({ "desiredSize": 0 }), sizes(0, 0, 2)),
    ];
    for (declared, expected) in steps {
        world.apply(&sized(declared));
        assert_eq!(world.group()["scalingConfig"], expected);
    }
}

#[test]
fn an_autoscaler_that_moves_between_read_and_write_is_caught_up_with() {
    let world = World::with(&sized(sizes(1, 2, 20)));
    let (name, mut moved) = (world.group_name(), false);
    world.intercept(move |call, cloud| {
        if call.is_write() && !std::mem::replace(&mut moved, true) {
            cloud.autoscale(call.at, "demo", &name, 15);
        }
        Twist::Pass
    });
    world.apply(&sized(sizes(1, 2, 10)));
    assert_eq!(world.group()["scalingConfig"], sizes(1, 10, 10));
}

#[test]
fn a_size_is_sent_once_even_if_the_autoscaler_answers_at_once() {
    let world = World::with(&sized(sizes(1, 2, 20)));
    let name = world.group_name();
    world.intercept(move |call, cloud| {
        cloud.autoscale(call.at, "demo", &name, 9);
        Twist::Pass
    });
    world.apply(&sized(sizes(1, 4, 20)));
    assert_eq!(world.writes(), ["UpdateNodegroupConfig"]);
}

#[test]
fn resuming_a_roll_does_not_send_the_size_again() {
    let world = World::with(&sized(sizes(1, 2, 20)));
    world.cloud().add_cluster("demo", "1.32");
    world.twist("UpdateNodegroupVersion", 1, || Twist::Crash { delivered: false });
    let next = workers(json!({ "scalingConfig": sizes(1, 3, 20), "version": "1.32" }));
    assert!(world.attempt(&next, Goal::Apply).is_none());
    world.autoscale(7);
    world.apply(&next);
    assert_eq!(world.group()["scalingConfig"]["desiredSize"], 7);
}

#[test]
fn an_undeclared_maximum_makes_room_for_a_wide_roll() {
    let wide = |count| workers(json!({ "updateConfig": { "maxUnavailable": count } }));
    assert!(World::with(&wide(2)).sent("CreateNodegroup")[0]["scalingConfig"].is_null());
    let world = World::with(&wide(5));
    world.apply(&wide(7));
    assert_eq!(world.group()["scalingConfig"], sizes(1, 2, 7));
}
