//! Going back by one minor.

use super::*;

/// A world that has just gone from `at("1.31")` to `at("1.32")`, and whose next runs may go back.
fn upgraded(at: impl Fn(&'static str) -> Value) -> World {
    let world = watched(&at("1.31"));
    world.apply(&at("1.32"));
    world.request.borrow_mut().rollback = true;
    world
}

#[test]
fn the_nodes_go_first_then_the_add_ons_and_the_control_plane_last() {
    let world = upgraded(following);
    let sequence = world.plan(&following("1.31")).sequence;
    let ids: Vec<Vec<_>> =
        sequence.iter().map(|it| it.moves.iter().map(|it| &it.id).collect()).collect();
    assert_eq!(json!(ids), json!([["G"], ["Cni", "Proxy"], ["C"]]));
    assert!(
        !warnings(&world, &following("1.31"), "C").contains("insight"),
        "it mends those itself"
    );
    world.apply(&following("1.31"));
    let mut taken = steps(&world);
    taken[1..3].sort();
    assert_eq!(taken, ["G 1.31", "kube-proxy v1.31.0", "vpc-cni v1.19.0", "C 1.31"]);
    world.request.borrow_mut().rollback = false;
    assert!(!world.plan(&following("1.31")).has_changes());
}

#[test]
fn a_rollback_does_not_pause_and_takes_all_groups_at_once() {
    let world = upgraded(following);
    let at = |version| paced(version, json!({ "pause": "manual", "canary": "First" }));
    world.apply(&at("1.32"));
    assert_eq!(world.plan(&at("1.31")).sequence[0].moves.len(), 2);
    assert_eq!(world.apply(&at("1.31")).stop, None);
}

#[test]
fn an_upgrade_that_is_paused_before_its_nodes_goes_back_without_touching_them() {
    let at = |version| with(following(version), json!({ "upgrades": { "pause": "manual" } }));
    let world = watched(&at("1.31"));
    assert!(world.attempt(&at("1.32"), Goal::Apply).unwrap().unwrap().stop.is_some());
    world.request.borrow_mut().rollback = true;
    world.apply(&at("1.31"));
    assert_eq!(steps_of_machines(&world), ["C 1.31"]);
    assert_eq!(world.state.snapshot().upgrade, None);
}

#[test]
fn nodes_that_lag_go_forward_only_after_the_control_plane_has_gone_back_and_at_the_usual_pace() {
    let at = |version| paced(version, json!({ "rollNodes": "once", "canary": "First" }));
    let world = watched(&at("1.31"));
    world.until_wave.set(Some(2));
    world.attempt(&at("1.34"), Goal::Apply).unwrap().unwrap();
    world.until_wave.set(None);
    world.request.borrow_mut().rollback = true;
    world.apply(&at("1.32"));
    assert_eq!(steps_of_machines(&world), ["C 1.32", "First 1.32", "G 1.32"]);
}

#[test]
fn a_stopped_rollback_says_that_it_needs_the_flag_again() {
    let user = binary::User::with(&following("1.31"));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("next.yaml", following("1.32").to_string());
    user.ok("apply -f next.yaml --simulate --yes");
    assert_contains(
        user.ok("apply -f s.yaml --simulate --yes --rollback --until-wave 1"),
        &["apply with --rollback."],
    );
    assert_contains(
        user.ok("status -f s.yaml --simulate"),
        &["A rollback is under way", "`apply --rollback`"],
    );
}

#[test]
fn nodes_that_are_still_on_their_way_up_are_waited_for_and_taken_back_first() {
    let world = World::with(&following("1.31"));
    world.twist("UpdateNodegroupVersion", 1, || Twist::Crash { delivered: true });
    assert!(world.attempt(&following("1.32"), Goal::Apply).is_none());
    world.intercept(|call, cloud| {
        assert_within_skew(call, cloud);
        Twist::Pass
    });
    world.request.borrow_mut().rollback = true;
    let mut without = following("1.31");
    without["resources"].as_object_mut().unwrap().remove("G");
    assert_contains(world.refusal(&without, Goal::Apply), &["is being updated"]);
    assert_contains(warnings(&world, &following("1.31"), "G"), &["must end first"]);
    let replaced = world.plan(&edited("1.31", "G", json!({ "diskSize": 40 })));
    assert_eq!(replaced.sequence[0].moves[0].id, "G");
    // The plan could not show where the work under way would take the add-ons.
    world.approval.set(Approval::Unattended);
    world.apply(&following("1.31"));
    assert_eq!(steps_of_machines(&world), ["G 1.31", "C 1.31"]);
}

#[test]
fn an_add_on_that_is_still_on_its_way_up_goes_back_before_its_cluster() {
    let at = |version| {
        let mut stack = following(version);
        stack["resources"].as_object_mut().unwrap().retain(|id, _| ["C", "Proxy"].contains(&&**id));
        stack
    };
    let world = World::with(&at("1.31"));
    world.twist("UpdateAddon", 1, || Twist::Crash { delivered: true });
    assert!(world.attempt(&at("1.32"), Goal::Apply).is_none());
    world.request.borrow_mut().rollback = true;
    world.apply(&at("1.31"));
    assert_eq!(steps(&world), ["kube-proxy v1.31.0", "C 1.31"]);
}

#[test]
fn what_eks_would_not_take_back_is_refused_before_anything_moves() {
    let world = upgraded(following);
    let refusal = |stack: &Value| world.refusal(stack, Goal::Apply);
    assert_contains(refusal(&following("1.30")), &["goes back by one minor, to 1.31"]);
    let standard = edited("1.31", "C", json!({ "upgradePolicy": { "supportType": "STANDARD" } }));
    assert_contains(refusal(&standard), &["1.31 is in extended support"]);
    assert_contains(
        refusal(&edited("1.31", "G", json!({ "version": null }))),
        &["must go back to 1.31"],
    );
    assert_contains(refusal(&edited("1.31", "G", json!({ "version": "1.32" }))), &["cannot lead"]);
    let pinned = edited("1.31", "Proxy", json!({ "addonVersion": "v1.32.0-eksbuild.1" }));
    assert_contains(refusal(&pinned), &["is not offered for Kubernetes 1.31"]);
    for (id, reason) in
        [("G", "must go back to 1.31 or be deleted"), ("Proxy", "take it back or delete it first")]
    {
        let mut without = following("1.31");
        without["resources"].as_object_mut().unwrap().remove(id);
        assert_contains(refusal(&without), &[reason]);
    }

    world.request.borrow_mut().rollback = false;
    assert_contains(refusal(&following("1.31")), &["without `--rollback`"]);
    world.request.borrow_mut().rollback = true;
    world.request.borrow_mut().targets = vec!["C".into()];
    assert_contains(refusal(&following("1.31")), &["must go back to 1.31"]);
    world.request.borrow_mut().targets.clear();

    world.wait(7 * DAY);
    assert_contains(refusal(&following("1.31")), &["began 7 days ago"]);
    assert_contains(
        refusal(&edited("1.32", "G", json!({ "version": "1.31" }))),
        &["began 7 days ago"],
    );
}

#[test]
fn a_cluster_goes_back_only_to_where_its_last_upgrade_began() {
    let world = World::with(&following("1.32"));
    world.request.borrow_mut().rollback = true;
    assert_contains(
        world.refusal(&following("1.31"), Goal::Apply),
        &["it has never been upgraded"],
    );
    world.apply(&following("1.34"));
    world.apply(&following("1.33"));
    assert_contains(
        world.refusal(&following("1.32"), Goal::Apply),
        &["rolled back since its last upgrade"],
    );
}

#[test]
fn a_saved_plan_that_has_outlived_the_window_moves_nothing() {
    use ekstep_host::Clock;
    let world = upgraded(following);
    let report = world.open(&following("1.31"), async |workspace| {
        let plan = workspace.plan(Goal::Apply).await.unwrap();
        world.wire.clock.sleep(7 * DAY).await;
        workspace.apply(plan, Approval::Reviewed).await.unwrap()
    });
    assert_contains(json!(report.unwrap().outcomes), &["began 7 days ago"]);
    assert_eq!(world.writes(), [""; 0]);
}

#[test]
fn the_plan_warns_if_the_nodes_may_outlast_the_window() {
    let at = |version| edited(version, "G", json!({ "scalingConfig": sizes(1, 30, 40) }));
    let world = upgraded(at);
    world.wait(7 * DAY - 4 * HOUR);
    assert_contains(warnings(&world, &at("1.31"), "C"), &["the nodes may need longer"]);
}

#[test]
fn a_group_that_eks_will_not_take_back_is_replaced_ahead_of_its_cluster() {
    let world = upgraded(following);
    world.twist("UpdateNodegroupVersion", 1, || {
        aws_error(400, "InvalidParameterException", "no going back")
    });
    assert_contains(
        json!(world.failure(&following("1.31"), Goal::Apply)),
        &["no going back", "--replace"],
    );
    assert_eq!(world.writes(), [""; 0]);

    world.request.borrow_mut().replace = vec!["G".into()];
    let report = world.attempt(&following("1.31"), Goal::Apply).unwrap().unwrap();
    assert!(report.succeeded(), "{report:#?}");
    let order = [
        "CreateNodegroup",
        "DeleteNodegroup",
        "UpdateAddon",
        "UpdateAddon",
        "UpdateClusterVersion",
    ];
    assert_eq!(
        (world.writes(), &world.group()["version"]),
        (order.map(String::from).into(), &json!("1.31"))
    );
}

#[test]
fn a_rollback_survives_a_crash_around_each_write() {
    for (write, delivered) in (0..4).flat_map(|write| [(write, false), (write, true)]) {
        let world = upgraded(following);
        let mut left = write + 1;
        world.intercept(move |call, cloud| {
            assert_within_skew(call, cloud);
            left -= i32::from(call.is_write());
            if call.is_write() && left == 0 { Twist::Crash { delivered } } else { Twist::Pass }
        });
        assert!(world.attempt(&following("1.31"), Goal::Apply).is_none());
        world.apply(&following("1.31"));
        assert_eq!(world.group()["version"], "1.31");
    }
}

#[test]
fn one_cluster_goes_back_while_another_goes_on() {
    let at = |version, other| {
        let mut stack = following(version);
        stack["resources"]["D"] = cluster(json!({ "name": "other", "version": other }));
        stack["resources"]["H"] =
            group(json!({ "clusterName": "${D.name}", "version": "${D.version}" }));
        stack
    };
    let world = upgraded(|version| at(version, "1.31"));
    world.apply(&at("1.31", "1.33"));
    let versions: Vec<_> = world.groups().iter().map(|it| it["version"].clone()).collect();
    assert_eq!(
        (versions, world.sent("UpdateNodegroupVersion").len()),
        (vec![json!("1.31"), json!("1.33")], 3)
    );
}

#[test]
fn a_pinned_add_on_goes_back_with_a_warning_and_the_cni_through_each_minor() {
    let at = |version| only(addon("vpc-cni", json!({ "addonVersion": version })));
    let world = World::with(&at("v1.19.0-eksbuild.1"));
    assert_contains(warnings(&world, &at("v1.17.0-eksbuild.1"), "It"), &["older"]);
    world.apply(&at("v1.17.0-eksbuild.1"));
    assert_eq!(steps(&world), ["vpc-cni v1.18.2", "vpc-cni v1.17.0"]);
}
