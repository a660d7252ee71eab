//! What has the stack's tags, and is in neither the file nor the state.

use std::sync::Arc;

use crate::support::binary::User;
use crate::support::*;

fn nodes_and(other: Value) -> Value {
    stack(json!({ "It": group(json!({})), "Left": other }))
}

/// `other` has been applied and has left the file, and the state is lost.
fn world_with_stray(other: Value) -> World {
    let mut world = World::brisk();
    world.apply(&nodes_and(other));
    world.state = Arc::default();
    world
}

fn strays(world: &World) -> Vec<String> {
    world.plan(&workers(json!({}))).strays.into_iter().map(|stray| stray.id).collect()
}

#[test]
fn a_stray_of_any_kind_in_a_cluster_is_pending_until_it_is_pruned() {
    let none = || json!({});
    let kinds =
        [entry(none()), identity(none()), profile(none()), group(none()), addon("vpc-cni", none())];
    for other in kinds {
        let (world, rest) = (world_with_stray(other.clone()), workers(none()));
        let plan = world.plan(&rest);
        assert!(plan.has_changes() && !plan.has_work(), "{other}");
        assert_eq!(json!(plan.strays[0].kind), other["type"]);

        assert!(world.attempt(&rest, Goal::Apply).unwrap().unwrap().succeeded());
        assert_eq!(world.writes(), [""; 0]);
        assert_eq!(strays(&world), ["Left"], "an apply does not hide it");

        world.request.borrow_mut().prune = true;
        world.apply(&rest);
        assert_eq!(crate::faults::invariants::ours(&world), world.groups());
        world.request.take();
        world.plan(&rest);
        assert_eq!(world.calls().len(), 1, "the state is trusted again");
    }
}

#[test]
fn prune_searches_although_the_state_looks_whole() {
    let mut world = World::with(&workers(json!({})));
    let earlier = world.copy_of_state();
    world.apply(&nodes_and(entry(json!({}))));
    world.state = earlier;
    assert_eq!(strays(&world), [""; 0]);
    world.request.borrow_mut().prune = true;
    world.apply(&workers(json!({})));
    assert_eq!(world.writes(), ["DeleteAccessEntry"]);
}

#[test]
fn another_stack_or_stage_has_no_part_in_a_prune() {
    let mut world = World::brisk();
    for other in [json!({ "stack": "other" }), json!({ "stage": "prod" })] {
        world.apply(&with(stack(json!({ "Left": group(json!({})) })), other));
        world.state = Arc::default();
    }
    world.request.borrow_mut().prune = true;
    world.apply(&workers(json!({})));
    world.destroy(&workers(json!({})));
    assert_eq!(world.groups().len(), 2);
}

#[test]
fn what_retain_released_is_no_stray_even_without_a_state() {
    let retained = nodes_and(with(entry(json!({})), json!({ "retain": true })));
    let mut world = World::with(&retained);
    world.apply(&workers(json!({})));
    world.state = Arc::default();
    world.request.borrow_mut().prune = true;
    world.apply(&workers(json!({})));
    assert_eq!(world.writes(), [""; 0]);

    // Declaring it again takes it back, and it is then like any other resource.
    world.apply(&nodes_and(entry(json!({}))));
    assert_eq!(world.writes(), ["UntagResource"]);
    world.request.take();
    world.state = Arc::default();
    assert_eq!(strays(&world), ["Left"]);
}

#[test]
fn what_is_declared_again_after_retain_is_replaced_like_any_other() {
    for name in [json!({}), json!({ "nodegroupName": "web" })] {
        let retained = only(with(group(name.clone()), json!({ "retain": true })));
        let world = World::with(&retained);
        world.destroy(&retained);
        let larger = group(with(name, json!({ "diskSize": 50 })));
        world.apply(&only(with(larger, json!({ "deleteBeforeReplace": true }))));
        assert_eq!(world.writes(), ["DeleteNodegroup", "CreateNodegroup"]);
    }
}

#[test]
fn a_run_that_died_while_letting_go_does_not_outrank_the_file() {
    let retained = only(with(group(json!({})), json!({ "retain": true })));
    let world = World::with(&retained);
    world.twist("TagResource", 1, || Twist::Crash { delivered: true });
    assert!(world.attempt(&retained, Goal::Destroy).is_none());
    assert_eq!(world.group()["tags"]["ekstep::freed"], "true");
    world.destroy(&workers(json!({})));
    assert_eq!(world.writes(), ["DeleteNodegroup"]);
}

#[test]
fn a_search_that_iam_denies_is_a_warning() {
    let world = world_with_stray(entry(json!({})));
    world.twist("ListAccessEntries", 99, || aws_error(403, "AccessDeniedException", "not you"));
    let plan = world.plan(&workers(json!({})));
    assert!(!plan.has_changes());
    assert_contains(
        plan.warnings.concat(),
        &["could not search for AWS.EKS.AccessEntry in cluster demo", "not you"],
    );
}

#[test]
fn a_destroy_fails_while_a_stray_lives_on() {
    let world = world_with_stray(entry(json!({})));
    let error = world.failure(&workers(json!({})), Goal::Destroy);
    assert_eq!(error.code, "stray");
    assert_eq!(world.writes(), ["DeleteNodegroup"]);
    world.request.borrow_mut().prune = true;
    world.destroy(&workers(json!({})));
    assert_eq!(world.writes(), ["DeleteAccessEntry"]);
}

#[test]
fn the_command_names_a_stray_and_counts_it_as_pending() {
    let mut user = User::with(&nodes_and(entry(json!({}))));
    let _cloud = served::Served::start(&mut user, 2000.0);
    user.ok("apply -f s.yaml --yes --time-scale 2000 --state lost");
    user.write("s.yaml", workers(json!({})).to_string());

    let ran = user.run("plan -f s.yaml --detailed-exitcode");
    assert_eq!(ran.code, 2);
    assert_contains(ran.out, &["! Left AWS.EKS.AccessEntry: stray", "role/team/dev", "--prune"]);
    let stray = &user.json("plan -f s.yaml")["strays"][0];
    assert_eq!(json!([stray["id"], stray["double"]]), json!(["Left", false]));
    assert_contains(
        user.fails("destroy -f s.yaml --yes --time-scale 2000"),
        &["Left", "has this stack's tags, and still exists"],
    );
    user.ok("destroy -f s.yaml --yes --prune");
}
