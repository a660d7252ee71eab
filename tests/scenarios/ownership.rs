//! Whose a resource is, and its tags.

use crate::support::*;

fn foreign(world: &World, extra: Value) {
    let body =
        json!({ "nodegroupName": "w", "nodeRole": ROLE, "subnets": ["subnet-0a", "subnet-0b"] });
    world.outside("POST", "/clusters/demo/node-groups", with(body, extra));
    world.wait(5 * MINUTE);
}

fn fixed() -> Value {
    group(json!({ "nodegroupName": "w" }))
}

#[test]
fn an_unowned_group_is_taken_over_only_on_request() {
    let world = World::new();
    foreign(&world, json!({ "instanceTypes": ["m5.large"], "scalingConfig": sizes(1, 7, 9) }));
    let stack = workers(json!({ "nodegroupName": "w", "scalingConfig": sizes(1, 2, 9) }));
    assert_eq!(world.refusal(&stack, Goal::Apply).code, "unowned");
    world.adopt.set(true);
    assert!(world.decision(&stack).adopt);
    world.apply(&stack);
    assert_eq!(world.writes(), ["TagResource"]);
    assert_eq!(
        world.group()["tags"],
        json!({ "ekstep::stack": "shop", "ekstep::stage": "dev", "ekstep::id": "It" })
    );
}

#[test]
fn adoption_compares_immutable_props() {
    let world = World::new();
    foreign(&world, json!({ "diskSize": 80 }));
    world.adopt.set(true);
    let smaller = group(json!({ "nodegroupName": "w", "diskSize": 40 }));
    assert_eq!(world.refusal(&only(smaller.clone()), Goal::Apply).code, "needs-replacement");
    world.apply(&only(delete_first(smaller)));
    assert_eq!(world.group()["diskSize"], 40);
}

#[test]
fn reserved_and_ignored_tags_stay_and_the_limit_is_never_passed() {
    let tagged = |prefix: &str| {
        let tags: Value = (0..46).map(|n| (format!("{prefix}{n}"), "x")).collect();
        with(workers(json!({ "tags": tags })), json!({ "ignoreTags": ["cost:"] }))
    };
    let world = World::with(&tagged("a"));
    for key in ["aws:cloudformation:stack-name", "AWS:other", "cost:centre"] {
        world.force_tag(key, Some("x"));
    }
    world.apply(&tagged("b"));
    let tags = world.group()["tags"].clone();
    assert!(
        tags.as_object().unwrap().len() == 52 && tags["cost:centre"] == "x" && tags["b45"] == "x"
    );

    let problems = world
        .parse(&workers(json!({ "tags": { "ekstep::id": "other" } })).to_string())
        .err()
        .unwrap();
    assert_contains(&problems[0], &["records ownership"]);
}

#[test]
fn a_name_taken_during_the_create_is_not_ours() {
    let world = World::new();
    world.intercept(|call, cloud| {
        if call.is_write() {
            let mut rival = call.clone();
            rival.request.body =
                json!({ "nodegroupName": "w", "nodeRole": ROLE, "subnets": ["subnet-0a"] })
                    .to_string()
                    .into();
            rival.deliver(cloud);
        }
        Twist::Pass
    });
    assert_eq!(world.failure(&only(fixed()), Goal::Apply).code, "unowned");
    world.calm();
    world.adopt.set(true);
    world.destroy(&only(fixed()));
    assert_eq!(world.groups().len(), 1);
}

#[test]
fn stored_identity_wins_over_the_name() {
    let world = World::new();
    let stored = world.reconcile(&fixed(), json!({})).unwrap();
    let unnamed = world.reconcile(&group(json!({})), json!({ "attributes": stored })).unwrap();
    assert_eq!(unnamed["nodegroupArn"], stored["nodegroupArn"]);
    let renamed =
        world.reconcile(&group(json!({ "nodegroupName": "x" })), json!({ "attributes": stored }));
    assert_eq!(renamed.unwrap_err().code, "needs-replacement");

    let delete = || world.run(Verb::Delete, NODEGROUP, json!({ "attributes": stored })).unwrap();
    delete();
    world.reconcile(&fixed(), json!({})).unwrap();
    delete();
    assert_eq!(world.group()["status"], "ACTIVE", "the namesake stays");
}

#[test]
fn a_group_that_lost_its_tags_is_neither_changed_nor_deleted() {
    let world = World::with(&only(fixed()));
    world.force_tag("ekstep::id", None);
    for goal in [Goal::Apply, Goal::Destroy] {
        assert_eq!(world.refusal(&only(fixed()), goal).code, "unowned");
    }
    let error =
        world.run(Verb::Delete, NODEGROUP, json!({ "attributes": world.group() })).unwrap_err();
    assert_eq!(error.code, "unowned");
}

#[test]
fn a_group_that_another_stack_took_over_is_let_go() {
    let world = World::with(&only(fixed()));
    world.force_tag("ekstep::stack", Some("other"));
    world.adopt.set(true);
    world.destroy(&only(fixed()));
    assert_eq!(world.group()["status"], "ACTIVE");
}

#[test]
fn renaming_a_resource_keeps_its_group() {
    let world = World::with(&only(fixed()));
    let renamed = stack(json!({ "Nodes": fixed() }));
    assert_contains(world.refusal(&renamed, Goal::Apply), &["belongs to `It`"]);
    world.adopt.set(true);
    world.apply(&renamed);
    assert_eq!(
        (world.writes(), &world.group()["tags"]["ekstep::id"]),
        (vec!["TagResource".into()], &json!("Nodes"))
    );
}

#[test]
fn a_guard_lets_a_rename_pass_but_not_one_that_replaces() {
    for guard in ["protect", "retain"] {
        let world = World::with(&only(with(fixed(), json!({ guard: true }))));
        world.adopt.set(true);
        let replaced = delete_first(group(json!({ "nodegroupName": "w", "diskSize": 50 })));
        assert_eq!(
            world.refusal(&stack(json!({ "Nodes": replaced })), Goal::Apply).code,
            "protected"
        );
        world.apply(&stack(json!({ "Nodes": fixed() })));
        assert_eq!(world.writes(), ["TagResource"]);
    }
}

#[test]
fn lost_state_and_alchemys_resources_are_found_by_their_tags() {
    let both = with(
        stack(json!({ "A": group(json!({})), "B": profile(json!({})) })),
        json!({ "tagPrefix": "alchemy" }),
    );
    let mut world = World::with(&both);
    assert_eq!(world.group()["tags"]["alchemy::id"], "A");
    world.state = Default::default();
    world.apply(&both);
    assert_eq!(world.writes(), [""; 0]);
    world.destroy(&both);
    assert!(world.groups().is_empty() && world.profiles().is_empty());
}

#[test]
fn two_candidates_for_one_resource_are_named() {
    let mut world = World::with(&workers(json!({})));
    let tags = world.group()["tags"].clone();
    foreign(&world, json!({ "tags": tags }));
    world.state = Default::default();
    let refusal = world.refusal(&workers(json!({})), Goal::Apply);
    assert_eq!(refusal.code, "ambiguous");
    assert_contains(refusal, &[world.groups()[1]["nodegroupName"].as_str().unwrap()]);
}
