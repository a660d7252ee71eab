//! What a plan says of an upgrade before it begins, and how long the apply then waits.

use super::*;
use crate::support::binary::User;

const OLD_API: &str = "/apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas";

fn with_a_deprecated_call() -> World {
    let world = World::with(&following("1.31"));
    world.cloud().call_deprecated_api(world.now(), "main", OLD_API, "old-operator/v1", "1.32");
    world
}

#[test]
fn each_wave_takes_about_as_long_as_the_plan_says() {
    let at = |version| {
        let props =
            json!({ "scalingConfig": sizes(1, 30, 40), "updateConfig": { "maxUnavailable": 4 } });
        let mut stack = edited(version, "G", props);
        stack["resources"]["G"]["dependsOn"] = json!(["Cni"]);
        stack
    };
    let world = World::with(&at("1.31"));
    let sequence = world.plan(&at("1.33")).sequence;
    let forecasts: Vec<_> =
        sequence.iter().map(|it| (it.forecast.duration_ms / MINUTE, it.forecast.nodes)).collect();
    assert_eq!(forecasts, [(10 + 1 + 41, 30); 2], "control plane, add-on, and then eight batches");
    let start = world.now();
    world.apply(&at("1.33"));
    assert!((world.now() - start).abs_diff(104 * MINUTE) < 3 * MINUTE, "{}", world.now() - start);
}

#[test]
fn the_default_timeout_grows_with_the_batches_and_a_declared_one_stays() {
    let at = |version, unavailable| {
        let props = json!({ "scalingConfig": sizes(1, 30, 40), "updateConfig": { "maxUnavailable": unavailable } });
        edited(version, "G", props)
    };
    // Nodes that take four times as long as usual still fit, and those that never end do not.
    for (unavailable, minutes_a_batch, ending) in
        [(1, 20, None), (10, 20, None), (10, 30, Some("timed-out"))]
    {
        let world = World::with(&at("1.31", unavailable));
        world.cloud().settings_mut().durations.roll_per_node = minutes_a_batch * MINUTE;
        let report = world.attempt(&at("1.32", unavailable), Goal::Apply).unwrap().unwrap();
        let error = report.outcomes.iter().find_map(|it| it.error.as_ref());
        assert_eq!(error.map(|it| it.code.as_str()), ending, "{unavailable} at once");
    }
    let world = World::with(&at("1.31", 1));
    let mut impatient = at("1.32", 1);
    impatient["resources"]["G"]["timeout"] = json!("1h");
    assert_eq!(world.failure(&impatient, Goal::Apply).code, "timed-out");
}

#[test]
fn progress_counts_the_nodes_or_else_goes_by_the_clock() {
    let at = |version| edited(version, "G", json!({ "scalingConfig": sizes(1, 30, 40) }));
    let world = World::with(&at("1.31"));
    world.apply(&at("1.32"));
    assert_contains(world.notes.take().join("\n"), &["12 of 30 nodes, about 90 minutes left"]);

    world.intercept(|call, _| match call.action.as_str() {
        "DescribeAutoScalingGroups" => {
            let body =
                "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>".into();
            Twist::Answer(Ok(ekstep_host::Response { status: 403, headers: vec![], body }))
        }
        _ => Twist::Pass,
    });
    world.apply(&at("1.33"));
    assert_contains(world.notes.take().join("\n"), &["replacing 30 nodes, about 151 minutes left"]);
    assert_eq!(
        world.calls().iter().filter(|it| it.action == "DescribeAutoScalingGroups").count(),
        1
    );
}

#[test]
fn two_minors_of_the_example_with_thirty_nodes_succeed_on_defaults() {
    let user = User::with_example("from-scratch.yaml");
    let last = user.read("s.yaml").replace(
        "minSize: 2, maxSize: 4, desiredSize: 2",
        "minSize: 2, maxSize: 40, desiredSize: 30",
    );
    user.write("s.yaml", last.replace("version: 1.36", "version: 1.34"));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("s.yaml", last);
    // The least policy lets the plan see everything that it warns of.
    user.write("policy.json", user.ok("iam-policy -f s.yaml"));
    let ran = user.run("apply -f s.yaml --simulate --yes --caller-policy policy.json");
    assert_eq!(ran.code, 0, "{}", ran.err);
    assert_contains(&ran.out, &["1. about 2h43m, replacing 32 nodes", "Done: 9 updated."]);
    assert!(!ran.out.contains("could not be read"), "{}", ran.out);
    assert_contains(ran.err, &["System: wave 1 of 2, 12 of 30 nodes, about 90 minutes left"]);
    user.ok("plan -f s.yaml --simulate --detailed-exitcode");
}

#[test]
fn a_failing_insight_is_a_warning_that_names_the_api_and_its_caller() {
    let world = with_a_deprecated_call();
    let expected =
        ["Deprecated APIs removed in Kubernetes v1.32` is ERROR", OLD_API, "old-operator/v1"];
    assert_contains(warnings(&world, &following("1.33"), "C"), &expected);
    let error = world.failure(&following("1.32"), Goal::Apply);
    assert_contains(json!(error), &["insights with errors", "forceUpdate: true"]);
    assert_eq!(world.writes(), [""; 0]);

    world.wait(30 * DAY);
    assert!(!warnings(&world, &following("1.32"), "C").contains("insight"));
    world.apply(&following("1.32"));
}

#[test]
fn force_update_passes_a_failing_insight() {
    let world = with_a_deprecated_call();
    world.apply(&edited("1.32", "C", json!({ "forceUpdate": true })));
    assert_eq!(world.sent("UpdateClusterVersion"), [json!({ "version": "1.32", "force": true })]);
}

#[test]
fn required_insights_refuse_the_plan_when_they_fail_or_cannot_be_read() {
    let strict = edited("1.32", "C", json!({ "requirePassingInsights": true }));
    assert_contains(
        with_a_deprecated_call().refusal(&strict, Goal::Apply),
        &[OLD_API, "old-operator/v1"],
    );

    let world = World::with(&following("1.31"));
    world.twist("ListInsights", usize::MAX, || {
        aws_error(403, "AccessDeniedException", "not for you")
    });
    assert_contains(world.refusal(&strict, Goal::Apply), &["the insights could not be read"]);
    assert_contains(
        warnings(&world, &following("1.32"), "C"),
        &["insights could not be read", "not for you"],
    );
    world.calm();
    world.apply(&strict);
}

#[test]
fn an_insight_about_a_version_off_the_way_is_left_out_and_one_on_a_later_page_is_not() {
    let world = World::with(&following("1.31"));
    world.cloud().settings_mut().page_size = 1;
    for (api, version) in [("/apis/near", "1.32"), ("/apis/next", "1.33"), ("/apis/far", "1.34")] {
        world.cloud().call_deprecated_api(world.now(), "main", api, "old", version);
    }
    let said = warnings(&world, &following("1.33"), "C");
    assert_contains(&said, &["/apis/near", "/apis/next"]);
    assert!(!said.contains("/apis/far"), "{said}");
}

#[test]
fn the_plan_warns_of_extended_support_and_of_all_that_stays_behind() {
    let at = |version| {
        let mut stack = edited(version, "G", json!({ "version": null }));
        stack["resources"]["Proxy"]["props"]["addonVersion"] = json!("v1.31.0-eksbuild.1");
        stack
    };
    let world = World::with(&at("1.31"));
    let theirs = json!({ "nodegroupName": "theirs", "nodeRole": ROLE, "subnets": ["subnet-0a"] });
    world.outside("POST", "/clusters/main/node-groups", theirs);
    world.outside("POST", "/clusters/main/addons", json!({ "addonName": "metrics-server" }));
    assert_contains(
        warnings(&world, &at("1.32"), "C"),
        &[
            "Kubernetes 1.32 is in extended support",
            "node group theirs is not in this stack, and stays at 1.31",
            "add-on metrics-server is not in this stack",
            "no add-on for coredns",
        ],
    );
    assert_contains(warnings(&world, &at("1.32"), "G"), &["its nodes stay at 1.31"]);
    assert_contains(warnings(&world, &at("1.32"), "Proxy"), &["it stays at v1.31.0-eksbuild.1"]);
    assert_eq!(warnings(&world, &at("1.32"), "Cni"), "");
}

#[test]
fn the_plan_warns_of_a_new_group_in_a_cluster_with_no_cni() {
    let bare = cluster(json!({ "bootstrapSelfManagedAddons": false }));
    let without = stack(json!({ "C": bare, "G": inside(group(json!({}))) }));
    let mut ordered = without.clone();
    ordered["resources"]["Cni"] = inside(addon("vpc-cni", json!({})));
    ordered["resources"]["G"]["dependsOn"] = json!(["Cni"]);
    for world in [World::new(), World::with(&stack(json!({ "C": bare })))] {
        assert_contains(warnings(&world, &without, "G"), &["CNI"]);
        assert_eq!(warnings(&world, &ordered, "G"), "");
    }
    assert_eq!(warnings(&World::new(), &following("1.31"), "G"), "");
}
