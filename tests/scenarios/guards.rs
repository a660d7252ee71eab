//! What must not be lost when a plan fails half-way, is decided again, or meets a changed cloud.

use crate::support::*;

fn after(id: &str, resource: Value) -> Value {
    with(resource, json!({ "dependsOn": [id] }))
}

#[test]
fn a_protected_cluster_that_was_upgraded_outside_keeps_its_nodes() {
    let guarded = cluster(json!({ "deletionProtection": true }));
    let both = stack(json!({ "C": guarded, "G": inside(group(json!({}))) }));
    let world = World::with(&both);
    world.outside("POST", "/clusters/main/updates", json!({ "version": "1.32" }));
    world.wait(60 * MINUTE);
    for (file, goal) in [(both, Goal::Destroy), (only(entry(json!({}))), Goal::Apply)] {
        assert_contains(world.refusal(&file, goal), &["deletion protection"]);
    }
    assert_eq!(world.group()["status"], "ACTIVE");
}

#[test]
fn what_a_failed_update_still_uses_stays_in_this_run_and_the_next() {
    let using = |id: &str, disk| {
        let user = profile(json!({ "tags": { "uses": format!("${{{id}.nodegroupArn}}") } }));
        stack(
            json!({ "Kept": group(json!({})), "Old": group(json!({ "diskSize": disk })), "User": user }),
        )
    };
    let world = World::with(&using("Old", 20));
    world.twist("TagResource", usize::MAX, || aws_error(403, "AccessDeniedException", "no"));
    for _ in 0..2 {
        assert_eq!(world.failure(&using("Kept", 30), Goal::Apply).code, "access-denied");
        assert_eq!(world.groups().len(), 3, "the old group has gone");
    }
    world.calm();
    world.apply(&using("Kept", 30));
    assert_eq!(world.groups().len(), 2);
}

#[test]
fn nothing_leaves_after_the_work_that_may_take_its_place_has_failed() {
    let world = World::with(&only(identity(json!({}))));
    world.cloud().doom(Doom::NodegroupCreate);
    world.failure(&stack(json!({ "Other": group(json!({})) })), Goal::Apply);
    assert_eq!(world.cloud().pod_identity_associations(world.now()).len(), 1);
}

#[test]
fn a_cluster_is_not_emptied_before_what_it_needs_exists() {
    let before = stack(json!({ "C": cluster(json!({})), "G": inside(group(json!({}))) }));
    let props =
        json!({ "kubernetesNetworkConfig": { "ipFamily": "ipv6" }, "allowReplacement": true });
    for needy in ["C", "G"] {
        let world = World::with(&before);
        let mut next = before.clone();
        next["resources"]["C"] = delete_first(cluster(props.clone()));
        next["resources"]["Needed"] = profile(json!({}));
        next["resources"][needy]["dependsOn"] = json!(["Needed"]);
        world.cloud().doom(Doom::ProfileCreate);
        assert_eq!(world.failure(&next, Goal::Apply).code, "create-failed");
        assert_eq!(world.writes(), ["CreateFargateProfile"]);
        world.apply(&next);
        assert_eq!(world.writes()[0], "CreateFargateProfile");
    }
}

#[test]
fn a_renamed_resource_stays_in_the_state_until_its_new_name_has_adopted_it() {
    let fixed = group(json!({ "nodegroupName": "fixed" }));
    let world = World::with(&stack(json!({ "Old": fixed })));
    let renamed = stack(json!({ "Bad": profile(json!({})), "New": after("Bad", fixed) }));
    world.adopt.set(true);
    world.cloud().doom(Doom::ProfileCreate);
    world.failure(&renamed, Goal::Apply);
    assert_eq!(world.state.snapshot().instances("Old").len(), 1);
    world.destroy(&renamed);
    assert_eq!(world.groups(), [Value::Null; 0]);
}

#[test]
fn what_used_a_renamed_resource_by_its_old_name_is_still_deleted_first() {
    let (fixed, user) = (group(json!({ "nodegroupName": "fixed" })), profile(json!({})));
    let world = World::with(&stack(json!({ "Old": fixed, "User": after("Old", user.clone()) })));
    let bad = after("New", group(json!({})));
    let renamed = stack(json!({ "New": fixed, "Bad": bad, "User": after("Bad", user) }));
    world.adopt.set(true);
    world.twist("CreateNodegroup", 1, || Twist::Crash { delivered: false });
    assert!(world.attempt(&renamed, Goal::Apply).is_none());
    world.calm();
    world.destroy(&stack(json!({ "New": fixed })));
    let writes: Vec<_> = world.calls().into_iter().filter(|call| call.is_write()).collect();
    assert_eq!(world.writes(), ["DeleteFargateProfile", "DeleteNodegroup"]);
    assert!(writes[1].at - writes[0].at >= MINUTE);
}

#[test]
fn a_dependency_that_only_the_file_reverses_is_destroyed_in_the_order_that_was_applied() {
    let (first, second, third) = (group(json!({})), profile(json!({})), entry(json!({})));
    let world = World::with(&stack(
        json!({ "A": first, "B": after("A", second.clone()), "C": after("B", third.clone()) }),
    ));
    world.destroy(&stack(json!({ "A": after("B", first), "B": second, "C": after("B", third) })));
    assert_eq!(world.writes(), ["DeleteAccessEntry", "DeleteFargateProfile", "DeleteNodegroup"]);
}

#[test]
fn a_cycle_of_old_and_new_dependencies_does_not_disturb_the_order_beside_it() {
    let (base, one, other) = (entry(json!({})), group(json!({})), profile(json!({})));
    let needs = |resource: &Value, ids| with(resource.clone(), json!({ "dependsOn": ids }));
    let world = World::with(&stack(json!({
        "A": base, "B": needs(&one, json!(["A"])), "C": needs(&other, json!(["A", "B"])),
    })));
    world.destroy(&stack(json!({
        "A": base, "B": needs(&one, json!(["A", "C"])), "C": needs(&other, json!(["A"])),
    })));
    assert_eq!(world.writes(), ["DeleteFargateProfile", "DeleteNodegroup", "DeleteAccessEntry"]);
}

/// The cluster's name comes from a tag, whose new value is not known before the apply.
fn named_by_a_tag(name: &str, member: Value) -> Value {
    let own = cluster(json!({ "name": "${Source.tags.name}", "allowReplacement": true }));
    stack(json!({ "Source": profile(json!({ "tags": { "name": name } })), "C": own, "It": member }))
}

#[test]
fn a_cluster_that_turns_out_to_need_replacing_still_spares_what_is_retained_in_it() {
    let retained = with(inside(addon("vpc-cni", json!({}))), json!({ "retain": true }));
    let world = World::with(&named_by_a_tag("main", retained.clone()));
    let next = named_by_a_tag("next", retained);
    assert_eq!(world.plan(&next).decisions[0].action, Action::MayReplace);
    assert_contains(world.failure(&next, Goal::Apply), &["`It` is retained, but would be lost"]);
    assert_eq!(world.writes(), ["TagResource"]);
}

#[test]
fn a_cluster_that_turns_out_to_need_replacing_is_refused_while_it_holds_a_strangers_group() {
    let world = World::with(&named_by_a_tag("main", inside(group(json!({})))));
    let theirs = json!({ "nodegroupName": "theirs", "nodeRole": ROLE, "subnets": ["subnet-0a"] });
    world.outside("POST", "/clusters/main/node-groups", theirs);
    let next = named_by_a_tag("next", inside(group(json!({}))));
    assert_contains(world.failure(&next, Goal::Apply), &["it holds main/theirs"]);
    assert_eq!(world.writes(), ["TagResource"]);
}

#[test]
fn a_name_that_turns_out_to_be_another_resources_is_refused() {
    let both = |name: &str| {
        stack(json!({
            "Source": profile(json!({ "tags": { "name": name } })),
            "Fixed": group(json!({ "nodegroupName": "taken" })),
            "It": group(json!({ "nodegroupName": "${Source.tags.name}" })),
        }))
    };
    let world = World::with(&both("free"));
    world.adopt.set(true);
    assert_contains(
        world.failure(&both("taken"), Goal::Apply),
        &["`Fixed` also declares demo/taken"],
    );
    assert_eq!(world.writes(), ["TagResource"]);
}

#[test]
fn a_resource_is_not_replaced_by_one_that_lives_in_it() {
    let world = World::with(&only(cluster(json!({}))));
    let resident = only(entry(json!({ "clusterName": "main" })));
    assert_contains(world.refusal(&resident, Goal::Apply), &["`It` is still declared in it"]);
}

#[test]
fn a_protected_add_on_does_not_give_up_a_pod_identity() {
    let cni = |associations: Value| {
        let addon = addon("vpc-cni", json!({ "podIdentityAssociations": associations }));
        only(with(addon, json!({ "protect": true })))
    };
    let identity = |role: &str| json!([{ "serviceAccount": "aws-node", "roleArn": role }]);
    let world = World::with(&cni(identity(ROLE)));
    assert_contains(world.refusal(&cni(json!([])), Goal::Apply), &["demo/vpc-cni/aws-node"]);
    world.apply(&cni(identity(&format!("{ROLE}2"))));
}
