//! References, order, values not yet known, and failures among neighbours.

use crate::support::*;

#[test]
fn a_resource_is_made_after_what_it_needs_and_deleted_before() {
    let both = stack(
        json!({ "It": profile(json!({ "tags": { "group": "of ${G.nodegroupName}" } })), "G": group(json!({})) }),
    );
    let world = World::new();
    assert!(ekstep_protocol::is_unknown(&world.decision(&both).props().unwrap()["tags"]["group"]));
    world.apply(&both);
    assert_eq!(world.writes(), ["CreateNodegroup", "CreateFargateProfile"]);
    assert_eq!(world.profiles()[0]["tags"]["group"], format!("of {}", world.group_name()));
    world.destroy(&both);
    assert_eq!(world.writes(), ["DeleteFargateProfile", "DeleteNodegroup"]);
}

#[test]
fn dependents_move_to_a_successor_before_the_old_one_goes() {
    let both = |disk| {
        let follower = profile(
            json!({ "clusterName": "${G.clusterName}", "tags": { "group": "${G.nodegroupArn}" } }),
        );
        stack(json!({ "It": follower, "G": group(json!({ "diskSize": disk })) }))
    };
    let world = World::with(&both(20));
    assert_eq!(
        world.decision(&both(30)).action,
        Action::Update,
        "the cluster's name is known early"
    );
    world.apply(&both(30));
    assert_eq!(world.writes(), ["CreateNodegroup", "TagResource", "DeleteNodegroup"]);
}

#[test]
fn an_unknown_immutable_value_may_replace_and_is_settled_at_apply() {
    let both = |leader| {
        stack(
            json!({ "G": group(leader), "It": group(json!({ "instanceTypes": "${G.instanceTypes}" })) }),
        )
    };
    let world = World::with(&both(json!({})));
    for (leader, creates) in
        [(json!({ "diskSize": 30 }), 1), (json!({ "instanceTypes": ["m5.large"] }), 2)]
    {
        assert_eq!(world.decision(&both(leader.clone())).action, Action::MayReplace);
        world.apply(&both(leader));
        assert_eq!((world.sent("CreateNodegroup").len(), world.groups().len()), (creates, 2));
    }
}

#[test]
fn a_failure_stops_its_dependents_and_removals_but_no_other_work() {
    let world = World::with(&stack(json!({ "Old": profile(json!({})) })));
    world.cloud().doom(Doom::NodegroupCreate);
    let resources = json!({
        "Bad": group(json!({})),
        "After": with(group(json!({})), json!({ "dependsOn": ["Bad"] })),
        "Free": profile(json!({})),
    });
    let report = world.attempt(&stack(resources), Goal::Apply).unwrap().unwrap();
    let ends: Vec<_> = report
        .outcomes
        .iter()
        .map(|it| (&*it.id, it.error.as_ref().map(|error| &*error.code)))
        .collect();
    assert_eq!(
        ends,
        [
            ("Free", None),
            ("Bad", Some("create-failed")),
            ("After", Some("skipped")),
            ("Old", Some("skipped"))
        ]
    );
    assert_eq!(world.profiles().len(), 2);
}

#[test]
fn a_renamed_resource_is_up_before_its_old_self_goes() {
    let world = World::with(&workers(json!({})));
    world.apply(&stack(json!({ "Nodes": group(json!({})) })));
    let writes: Vec<_> = world.calls().into_iter().filter(|call| call.is_write()).collect();
    assert!(writes[1].action == "DeleteNodegroup" && writes[1].at - writes[0].at >= 2 * MINUTE);
}

#[test]
fn a_renamed_resource_stays_while_its_new_self_is_missing() {
    let world = World::with(&workers(json!({})));
    let old = world.group();
    world.cloud().doom(Doom::NodegroupCreate);
    world.failure(&stack(json!({ "Nodes": group(json!({})) })), Goal::Apply);
    assert!(world.groups().contains(&old));
}

#[test]
fn a_new_guard_is_recorded_even_if_a_dependency_fails() {
    let world = World::with(&workers(json!({})));
    world.cloud().doom(Doom::ProfileCreate);
    let guarded = with(group(json!({})), json!({ "protect": true, "dependsOn": "Bad" }));
    world.failure(&stack(json!({ "It": guarded, "Bad": profile(json!({})) })), Goal::Apply);
    assert_eq!(
        world.refusal(&stack(json!({ "Bad": profile(json!({})) })), Goal::Apply).code,
        "protected"
    );
}

#[test]
fn an_output_that_leads_nowhere_is_an_error() {
    let broken = with(workers(json!({})), json!({ "outputs": { "it": "${It.tags.nope}" } }));
    let world = World::new();
    assert_contains(world.failure(&broken, Goal::Apply), &["output `it`", "It.tags.nope"]);
    assert_contains(world.refusal(&broken, Goal::Apply), &["output `it`"]);
}

#[test]
fn independent_resources_are_worked_on_at_once() {
    let world = World::new();
    let started = world.now();
    world.apply(&stack((0..30).map(|n| (format!("G{n}"), group(json!({})))).collect()));
    assert!(world.now() - started < 3 * MINUTE);
    assert_eq!(world.calls().iter().filter(|call| call.action == "DescribeCluster").count(), 1);
}
