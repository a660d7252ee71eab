//! `--target`, `--replace` and `roll`.

use crate::support::binary::User;
use crate::support::*;

fn target(world: &World, ids: &[&str]) {
    world.request.borrow_mut().targets = ids.iter().map(|&id| id.into()).collect();
}

fn shop() -> Value {
    stack(json!({
        "C": cluster(json!({})),
        "Nodes": with(inside(group(json!({}))), json!({ "forEach": ["a", "b"] })),
        "Access": entry(json!({})),
    }))
}

#[test]
fn an_apply_takes_in_what_its_target_needs_and_nothing_else() {
    let world = World::brisk();
    target(&world, &["Nodes/a"]);
    world.apply(&shop());
    assert_eq!(world.writes(), ["CreateCluster", "CreateNodegroup"]);
    target(&world, &["Nodes"]);
    world.apply(&shop());
    assert_eq!(world.writes(), ["CreateNodegroup"]);
}

#[test]
fn a_destroy_takes_in_what_needs_its_target_and_nothing_else() {
    let world = World::brisk();
    world.apply(&shop());
    target(&world, &["C"]);
    world.destroy(&shop());
    assert_eq!(world.writes(), ["DeleteNodegroup", "DeleteNodegroup", "DeleteCluster"]);
}

#[test]
fn a_resource_that_left_the_file_stays_unless_it_is_a_target() {
    let world = World::with(&stack(json!({ "It": group(json!({})), "Left": entry(json!({})) })));
    target(&world, &["It"]);
    world.apply(&workers(json!({})));
    assert_eq!(world.writes(), [""; 0]);
    target(&world, &["Left"]);
    assert!(world.attempt(&workers(json!({})), Goal::Apply).unwrap().unwrap().succeeded());
    assert_eq!(world.writes(), ["DeleteAccessEntry"]);
}

#[test]
fn a_target_is_not_replaced_under_a_resource_that_uses_it() {
    let pair = |disk: u32| {
        let user = entry(json!({ "tags": { "group": "${It.nodegroupName}" } }));
        stack(json!({ "It": group(json!({ "diskSize": disk })), "User": user }))
    };
    let world = World::with(&pair(20));
    target(&world, &["It"]);
    let error = world.refusal(&pair(50), Goal::Apply);
    assert_contains(json!(error), &["`User` depends on it", "add --target User"]);
}

#[test]
fn a_misspelt_target_is_refused() {
    let world = World::new();
    target(&world, &["Acess"]);
    assert_contains(world.refusal(&shop(), Goal::Apply), &["`Acess`", "did you mean `Access`"]);
}

#[test]
fn a_forced_replacement_starts_at_the_current_size_and_goes_first() {
    let stack = workers(json!({ "scalingConfig": sizes(1, 2, 9) }));
    let world = World::with(&stack);
    world.autoscale(7);
    let old = world.group_name();
    world.request.borrow_mut().replace = vec!["It".into()];
    assert!(world.attempt(&stack, Goal::Apply).unwrap().unwrap().succeeded());
    assert_eq!(world.writes(), ["CreateNodegroup", "DeleteNodegroup"]);
    assert_ne!(world.group_name(), old);
    assert_eq!(world.group()["scalingConfig"]["desiredSize"], 7);
    world.request.take();
    assert!(!world.plan(&stack).has_changes());
}

#[test]
fn a_forced_replacement_meets_every_guard() {
    let refused = [
        (with(group(json!({})), json!({ "protect": true })), "protected"),
        (group(json!({ "nodegroupName": "web" })), "deleteBeforeReplace"),
        (cluster(json!({})), "--replace"),
    ];
    for (resource, cause) in refused {
        let world = World::with(&only(resource.clone()));
        world.request.borrow_mut().replace = vec!["It".into()];
        assert_contains(json!(world.refusal(&only(resource), Goal::Apply)), &[cause]);
    }
}

#[test]
fn a_roll_replaces_the_nodes_and_refuses_pending_edits() {
    let world = World::with(&workers(json!({})));
    world.request.borrow_mut().roll = vec!["It".into()];
    let decision = world.decision(&workers(json!({})));
    assert_contains(decision.disruption.concat(), &["node"]);
    assert!(world.attempt(&workers(json!({})), Goal::Apply).unwrap().unwrap().succeeded());
    assert_eq!(world.writes(), ["UpdateNodegroupVersion"]);

    let edited = workers(json!({ "labels": { "a": "b" } }));
    assert_contains(world.refusal(&edited, Goal::Apply), &["it has changes pending"]);
    world.request.take();
    assert!(!world.plan(&workers(json!({}))).has_changes());
}

#[test]
fn a_roll_keeps_a_pinned_release() {
    let world = World::with(&workers(json!({})));
    let release = world.group()["releaseVersion"].clone();
    let pinned = workers(json!({ "releaseVersion": release }));
    world.apply(&pinned);
    world.request.borrow_mut().roll = vec!["It".into()];
    assert!(world.attempt(&pinned, Goal::Apply).unwrap().unwrap().succeeded());
    assert_eq!(world.sent("UpdateNodegroupVersion")[0]["releaseVersion"], release);
}

#[test]
fn the_commands_pass_their_ids_on() {
    let user = User::with_example("quickstart.yaml");
    assert_contains(user.ok("apply -f s.yaml --simulate --yes --target Batch"), &["2 created"]);
    let plan = user.ok("plan -f s.yaml --simulate --replace Workers");
    assert_contains(plan, &["Workers AWS.EKS.Nodegroup: replace", "as --replace asks"]);
    assert_contains(user.ok("roll Workers -f s.yaml --simulate --yes"), &["1 updated"]);
    assert_contains(
        user.fails("roll Batch -f s.yaml --simulate --yes"),
        &["cannot roll the nodes of AWS.EKS.FargateProfile"],
    );
}
