//! Stopping between waves, pauses, canaries, and rolling the nodes once.

use ekstep_engine::{Pause, Report, Stop};

use super::*;
use crate::support::binary::User;

#[track_caller]
fn run(world: &World, stack: &Value) -> Report {
    let report = world.attempt(stack, Goal::Apply).unwrap().unwrap();
    assert!(report.succeeded(), "{report:#?}");
    report
}

fn stop(done: usize, of: usize) -> Stop {
    Stop { done, of, flags: Vec::new() }
}

fn numbers(world: &World, stack: &Value) -> Vec<(usize, usize)> {
    world.plan(stack).sequence.iter().map(|wave| (wave.number, wave.of)).collect()
}

#[test]
fn until_wave_stops_there_however_often_it_is_run() {
    let world = watched(&following("1.31"));
    let mut next = with(following("1.34"), json!({ "outputs": { "version": "${C.version}" } }));
    next["resources"]["Later"] = profile(json!({}));
    world.until_wave.set(Some(1));
    for expected in [&["C 1.32", "G 1.32"][..], &[]] {
        let report = run(&world, &next);
        assert_eq!(steps_of_machines(&world), expected);
        assert_eq!((report.stop, &report.outputs["version"]), (Some(stop(1, 3)), &json!("1.32")));
        assert_eq!(numbers(&world, &next), [(2, 3), (3, 3)]);
    }
    world.until_wave.set(Some(2));
    run(&world, &next);
    assert_eq!(
        (steps_of_machines(&world), world.profiles().len()),
        (vec!["C 1.33".into(), "G 1.33".into()], 0)
    );
    world.until_wave.set(Some(3));
    assert_eq!(world.apply(&next).stop, None);
    assert_eq!((world.profiles().len(), world.state.snapshot().upgrade.clone()), (1, None));
}

#[test]
fn a_wave_keeps_its_number_after_a_failure_or_a_crash_within_it() {
    let world = World::with(&following("1.31"));
    world.cloud().doom(Doom::VersionUpdate);
    world.failure(&following("1.33"), Goal::Apply);
    assert_eq!(numbers(&world, &following("1.33")), [(1, 2), (2, 2)]);
    world.intercept(|call, _| match (call.action.as_str(), call.body["version"].as_str()) {
        ("UpdateNodegroupVersion", Some("1.33")) => Twist::Crash { delivered: false },
        _ => Twist::Pass,
    });
    assert!(world.attempt(&following("1.33"), Goal::Apply).is_none());
    assert_eq!(numbers(&world, &following("1.33")), [(2, 2)]);
    assert_eq!(
        numbers(&world, &following("1.34")),
        [(1, 2), (2, 2)],
        "another goal is another upgrade"
    );
}

#[test]
fn a_manual_pause_stops_before_each_wave_of_nodes() {
    let at = |version| paced(version, json!({ "pause": "manual", "canary": "First" }));
    let world = watched(&at("1.31"));
    let runs = [
        (&["C 1.32"][..], Some(1)),
        (&["First 1.32"], Some(2)),
        (&["G 1.32", "C 1.33"], Some(4)),
        (&["First 1.33"], Some(5)),
        (&["G 1.33"], None),
    ];
    for (expected, done) in runs {
        assert_eq!(run(&world, &at("1.33")).stop, done.map(|done| stop(done, 6)));
        assert_eq!(steps_of_machines(&world), expected);
    }
    assert!(!world.plan(&at("1.33")).has_changes());
}

#[test]
fn a_timed_pause_lies_between_the_add_ons_and_the_nodes() {
    let at = |version| with(following(version), json!({ "upgrades": { "pause": "3h" } }));
    let world = watched(&at("1.31"));
    world.apply(&at("1.32"));
    let calls = world.calls();
    let last = |action| calls.iter().rfind(|call| call.action == action).unwrap().at;
    let gap = last("UpdateNodegroupVersion") - last("UpdateAddon");
    assert!((3 * HOUR..3 * HOUR + 5 * MINUTE).contains(&gap), "{gap}");
}

fn interrupt_after(world: &World, stack: &Value, duration: u64) {
    use ekstep_host::Clock;
    world.open(stack, async |workspace| {
        let plan = workspace.plan(Goal::Apply).await.unwrap();
        tokio::select! {
            _ = workspace.apply(plan, Approval::Reviewed) => panic!("it has ended"),
            () = world.wire.clock.sleep(duration) => {}
        }
    });
}

#[test]
fn a_pause_that_an_interruption_cut_off_is_made_by_the_next_apply() {
    let at = |version, pause| with(following(version), json!({ "upgrades": { "pause": pause } }));
    // EKS finishes the add-ons by itself, so that nothing is left of the first wave.
    let world = World::with(&at("1.31", "manual"));
    interrupt_after(&world, &at("1.32", "manual"), 10 * MINUTE + 30_000);
    world.wait(HOUR);
    assert_eq!(numbers(&world, &at("1.32", "manual")), [(2, 2)]);
    assert_eq!(run(&world, &at("1.32", "manual")).stop, Some(stop(1, 2)));
    assert_eq!(world.apply(&at("1.32", "manual")).stop, None);

    interrupt_after(&world, &at("1.33", "3h"), HOUR);
    let start = world.now();
    world.apply(&at("1.33", "3h"));
    assert!(world.now() - start > 3 * HOUR);
}

#[test]
fn a_wait_that_was_cut_off_holds_up_neither_a_rollback_nor_a_manual_pace() {
    let at = |version, pause| paced(version, json!({ "pause": pause, "canary": "First" }));
    let world = World::with(&at("1.31", "3h"));
    interrupt_after(&world, &at("1.32", "3h"), 4 * HOUR);
    let first_pause = |stack| world.plan(&stack).sequence[0].pause;
    assert_eq!(first_pause(at("1.32", "3h")), Some(Pause::For(3 * HOUR)));
    assert_eq!(first_pause(at("1.32", "manual")), None);
    world.request.borrow_mut().rollback = true;
    assert_eq!(first_pause(at("1.31", "3h")), None);
}

#[test]
fn a_canary_that_fails_leaves_the_other_groups_as_they_are() {
    let at = |version, disk_size| {
        let mut stack = paced(version, json!({ "canary": "First" }));
        stack["resources"]["G"]["props"]["diskSize"] = json!(disk_size);
        stack
    };
    for (next, skipped) in [
        (at("1.32", 20), &["G"][..]),
        (at("1.32", 40), &["G"]),
        (at("1.33", 20), &["C", "Cni", "G", "Proxy"]),
    ] {
        let world = watched(&at("1.31", 20));
        // The second run finds the control plane done, and must hold the others back all the same.
        for _ in 0..2 {
            world.cloud().doom(Doom::VersionUpdate);
            let report = world.attempt(&next, Goal::Apply).unwrap().unwrap();
            let mut ids: Vec<_> =
                report.outcomes.iter().filter(|it| it.was_skipped()).map(|it| &it.id).collect();
            ids.sort();
            assert_eq!(ids, skipped);
            assert_eq!(
                world.groups().iter().map(|it| &it["version"]).collect::<Vec<_>>(),
                ["1.31"; 2]
            );
        }
        world.apply(&next);
    }
}

#[test]
fn a_canary_also_goes_first_with_a_new_template_or_as_a_replacement() {
    let at = |volume_size: u32, instance_type| {
        let template = json!({ "id": "${T.launchTemplateId}", "version": "${T.latestVersion}" });
        let nodes = group(json!({ "launchTemplate": template, "instanceTypes": [instance_type] }));
        let template = json!({ "type": "AWS.EC2.LaunchTemplate", "props": { "rootVolume": { "volumeSize": volume_size } } });
        let resources = json!({ "T": template, "G": nodes, "First": nodes });
        with(stack(resources), json!({ "upgrades": { "canary": "First", "pause": "manual" } }))
    };
    let world = World::with(&at(20, "m7i.large"));
    let of = |id: &str| {
        world.groups().into_iter().filter(|it| it["tags"]["ekstep::id"] == id).collect::<Vec<_>>()
    };
    let shape = |id| {
        of(id)
            .iter()
            .map(|it| json!([it["launchTemplate"]["version"], it["instanceTypes"][0]]))
            .collect::<Value>()
    };

    assert_eq!(run(&world, &at(40, "m7i.large")).stop, Some(stop(1, 2)));
    assert_eq!(numbers(&world, &at(40, "m7i.large")), [(2, 2)]);
    assert_eq!(
        [shape("First"), shape("G")],
        [json!([["2", "m7i.large"]]), json!([["1", "m7i.large"]])]
    );
    world.apply(&at(40, "m7i.large"));

    assert_eq!(run(&world, &at(40, "m7a.large")).stop, Some(stop(1, 2)));
    assert_eq!(
        [shape("First"), shape("G")],
        [json!([["2", "m7a.large"]]), json!([["2", "m7i.large"]])]
    );
    world.apply(&at(40, "m7a.large"));
}

#[test]
fn no_crash_lets_a_group_past_a_stop() {
    let at = |version, pause| paced(version, json!({ "pause": pause, "canary": "First" }));
    let cases = (0..10).flat_map(|write| [(write, 0), (write, HOUR)]);
    for ((write, wait), (pause, until_wave)) in
        cases.flat_map(|it| [(it, ("manual", None)), (it, ("none", Some(5)))])
    {
        let world = World::with(&at("1.31", pause));
        world.until_wave.set(until_wave);
        let mut left = write + 1;
        world.intercept(move |call, _| {
            left -= i32::from(call.is_write());
            if call.is_write() && left == 0 {
                Twist::Crash { delivered: true }
            } else {
                Twist::Pass
            }
        });
        let mut taken = Vec::new();
        for _ in 0..8 {
            let report = world.attempt(&at("1.33", pause), Goal::Apply);
            let steps = steps_of_machines(&world);
            let is_alone = |step: &String| step.starts_with('C') || *step == steps[0];
            assert!(
                until_wave.is_some() || steps.iter().all(is_alone),
                "after write {write}: {steps:?}"
            );
            taken.extend(steps);
            if report.is_none() {
                world.wait(wait);
            }
        }
        let all = ["C 1.32", "First 1.32", "G 1.32", "C 1.33", "First 1.33", "G 1.33"];
        assert_eq!(taken, all[..until_wave.unwrap_or(6)], "after write {write}");
    }
}

#[test]
fn until_wave_with_nobody_looking_is_refused_once_an_edit_has_changed_the_numbers() {
    let world = World::with(&following("1.31"));
    world.until_wave.set(Some(1));
    run(&world, &following("1.33"));
    let refusal = world.open(&following("1.34"), async |workspace| {
        workspace.apply(workspace.plan(Goal::Apply).await.unwrap(), Approval::Unattended).await
    });
    assert_contains(refusal.unwrap().unwrap_err(), &["--until-wave may not mean what it did"]);
    assert_eq!(world.writes(), [""; 0]);
    assert_eq!(run(&world, &following("1.34")).stop, Some(stop(1, 2)));
}

fn target(world: &World, ids: &[&str]) {
    world.request.borrow_mut().targets = ids.iter().map(|id| id.to_string()).collect();
}

#[test]
fn a_targeted_apply_leaves_a_stopped_upgrade_on_record() {
    let at = |version| paced(version, json!({ "pause": "manual", "canary": "First" }));
    let world = World::with(&at("1.31"));
    let record = || world.state.snapshot().upgrade.clone().unwrap();
    run(&world, &at("1.32"));
    let before = record();
    target(&world, &["First"]);
    run(&world, &at("1.32"));
    assert_eq!((steps_of_machines(&world), record()), (vec!["First 1.32".into()], before));
    target(&world, &[]);
    assert_eq!(run(&world, &at("1.32")).stop, Some(stop(2, 3)));
    assert_eq!(world.writes(), [""; 0]);

    // The only group that has yet to move is pinned, for the sake of an urgent change.
    let mut resized = at("1.32");
    resized["resources"]["G"]["props"]["version"] = json!("1.31");
    resized["resources"]["G"]["props"]["scalingConfig"] = sizes(1, 2, 9);
    target(&world, &["G"]);
    run(&world, &resized);
    assert_eq!((world.writes(), record().done), (vec!["UpdateNodegroupConfig".into()], 2));
    target(&world, &["First"]);
    assert!(world.attempt(&resized, Goal::Destroy).unwrap().unwrap().succeeded());
    assert_eq!(record().done, 2);
    target(&world, &[]);
    world.destroy(&resized);
    assert_eq!(world.state.snapshot().upgrade, None);
}

#[test]
fn a_target_cannot_pass_any_canary() {
    let at = |version| {
        let mut stack = paced(version, json!({ "canary": ["First", "Second"] }));
        stack["resources"]["Second"] = stack["resources"]["First"].clone();
        stack
    };
    let world = World::with(&at("1.31"));
    world.until_wave.set(Some(1));
    run(&world, &at("1.32"));
    world.until_wave.set(None);
    let mut without = at("1.32");
    without["resources"].as_object_mut().unwrap().remove("G");
    for stack in [at("1.32"), without] {
        for (ids, canary) in [(&["G"][..], "First"), (&["G", "First"], "Second")] {
            target(&world, ids);
            assert_contains(
                world.refusal(&stack, Goal::Apply),
                &[&format!("the canary `{canary}`, which is left out")],
            );
        }
    }
    for (ids, moved) in [
        (&["Second"][..], &["Second 1.32"][..]),
        (&["First", "Second", "G"], &["First 1.32", "G 1.32"]),
    ] {
        target(&world, ids);
        run(&world, &at("1.32"));
        assert_eq!(steps_of_machines(&world), moved);
    }
}

#[test]
fn groups_that_come_and_go_outside_an_upgrade_take_no_waves() {
    let mut stack = paced("1.31", json!({ "pause": "manual", "canary": "First" }));
    let world = World::with(&stack);
    stack["resources"]["New"] = stack["resources"].as_object_mut().unwrap().remove("G").unwrap();
    let plan = world.plan(&stack);
    assert_eq!((plan.sequence, plan.warnings), (vec![], vec![]));
}

#[test]
fn a_canary_that_is_new_is_made_before_the_others_move() {
    let world = watched(&following("1.31"));
    let next = paced("1.32", json!({ "canary": "First" }));
    assert_eq!(world.plan(&next).warnings, [""; 0]);
    let further = paced("1.33", json!({ "canary": "First" }));
    assert_eq!(world.plan(&further).warnings, ["no canary goes before `G` in this plan"]);
    world.until_wave.set(Some(2));
    run(&world, &next);
    assert_eq!(
        (steps_of_machines(&world), &world.sent("CreateNodegroup")[0]["version"]),
        (vec!["C 1.32".into()], &json!("1.32"))
    );
    world.until_wave.set(None);
    world.apply(&next);
}

#[test]
fn a_group_that_gives_way_to_one_of_another_id_waits_for_its_wave_too() {
    let at = |version, ids: [&str; 2]| {
        let mut stack = with(
            following(version),
            json!({ "upgrades": { "pause": "manual", "canary": ids[0] } }),
        );
        let nodes = stack["resources"].as_object_mut().unwrap().remove("G").unwrap();
        ids.iter().for_each(|id| stack["resources"][id] = nodes.clone());
        stack
    };
    for canary in ["First", "NewFirst"] {
        let world = World::with(&at("1.31", ["First", "Blue"]));
        let next = at("1.32", [canary, "Green"]);
        for done in [1, 2] {
            assert_eq!(run(&world, &next).stop, Some(stop(done, 3)));
            assert_eq!(world.sent("DeleteNodegroup").len(), 0);
        }
        assert_eq!(world.apply(&next).stop, None);
        world.destroy(&next);
    }
}

#[test]
fn waves_that_an_edit_has_joined_are_numbered_anew() {
    let world = World::with(&paced("1.31", json!({})));
    run(&world, &paced("1.32", json!({ "pause": "manual", "canary": "First" })));
    assert_eq!(numbers(&world, &paced("1.32", json!({ "pause": "manual" }))), [(1, 1)]);
}

#[test]
fn a_stop_names_the_replacement_that_is_still_to_come() {
    let at = |version| paced(version, json!({ "pause": "manual", "canary": "First" }));
    let world = World::with(&at("1.31"));
    world.request.borrow_mut().replace = vec!["First".into(), "G".into()];
    assert_eq!(run(&world, &at("1.32")).stop.unwrap().flags, ["--replace First", "--replace G"]);
    assert_eq!(run(&world, &at("1.32")).stop.unwrap().flags, ["--replace G"]);
}

#[test]
fn a_change_that_replaces_no_node_is_not_paced() {
    let at = |version, label| {
        let mut stack = paced(version, json!({ "pause": "manual", "canary": "First" }));
        for id in ["G", "First"] {
            stack["resources"][id]["props"] = with(
                stack["resources"][id]["props"].take(),
                json!({ "version": "1.31", "labels": { "a": label } }),
            );
        }
        stack
    };
    let world = World::with(&at("1.31", "old"));
    assert_eq!(world.apply(&at("1.32", "new")).stop, None);
    world.request.borrow_mut().roll = vec!["First".into(), "G".into()];
    assert_eq!(run(&world, &at("1.32", "new")).stop, None);
    assert_eq!(world.sent("UpdateNodegroupVersion").len(), 2);
}

#[test]
fn nodes_roll_once_unless_they_would_fall_too_far_behind() {
    let cases = [
        ("1.32", &["C 1.31", "C 1.32", "G 1.32"][..]),
        ("1.33", &["C 1.31", "C 1.32", "C 1.33", "G 1.33"]),
        ("1.35", &["C 1.31", "C 1.32", "C 1.33", "G 1.33", "C 1.34", "C 1.35", "G 1.35"]),
    ];
    for upgrades in [json!({ "rollNodes": "once" }), json!({ "rollNodes": "once", "pause": "1m" })]
    {
        let at = |version| with(following(version), json!({ "upgrades": upgrades }));
        for (version, expected) in cases {
            let world = watched(&at("1.30"));
            let planned: u64 =
                world.plan(&at(version)).sequence.iter().map(|it| it.forecast.nodes).sum();
            world.apply(&at(version));
            assert_eq!(steps_of_machines(&world), expected);
            assert_eq!(planned as usize, 2 * world.sent("UpdateNodegroupVersion").len());
        }
    }
}

#[test]
fn slips_in_the_settings_are_refused_offline() {
    let cases = [
        (json!({ "pause": "soon" }), "expected none, manual, or a duration"),
        (json!({ "pause": "49h" }), "from 1s to 48h"),
        (json!({ "canary": "Frist" }), "did you mean `First`"),
        (json!({ "canary": ["First", "Cni"] }), "`Cni` is AWS.EKS.Addon"),
        (json!({ "rollNodes": true }), "expected eachMinor or once"),
        (json!({ "canaries": "First" }), "unknown field"),
        (json!("manual"), "expected a mapping"),
    ];
    for (upgrades, expected) in cases {
        let problems = World::new().parse(&paced("1.31", upgrades).to_string()).err().unwrap();
        assert_contains(&problems[0].message, &[expected]);
    }
}

#[test]
fn the_settings_take_variables_loops_and_groups_that_a_stage_leaves_out() {
    let at = |version| {
        let mut stack =
            paced(version, json!({ "pause": "${var:pause}", "canary": ["First", "Absent"] }));
        stack["vars"] = json!({ "pause": "none" });
        stack["resources"]["Absent"] =
            with(stack["resources"]["G"].clone(), json!({ "when": false }));
        stack["resources"]["First"]["forEach"] = json!(["a", "b"]);
        stack
    };
    let sequence = World::with(&at("1.31")).plan(&at("1.32")).sequence;
    let ids: Vec<_> = sequence[1].moves.iter().map(|it| &it.id).collect();
    assert_eq!(
        (ids, sequence[1].pause),
        (vec![&"First/a".to_owned(), &"First/b".to_owned()], None)
    );
}

#[test]
fn the_command_says_where_a_stopped_upgrade_stands() {
    let user = User::with(&following("1.31"));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("s.yaml", following("1.33").to_string());
    user.ok("plan -f s.yaml --simulate --out p");
    let applied = user.json("apply --plan p --simulate --until-wave 1");
    assert_eq!(
        [&applied["ok"], &applied["stopped"]],
        [&json!(true), &json!({ "done": 1, "of": 2, "flags": [] })]
    );

    let standing = "An upgrade is under way, with 1 of 2 waves done.";
    assert_contains(user.ok("status -f s.yaml --simulate"), &[standing, "C version -> 1.33"]);
    assert_contains(
        user.ok("plan -f s.yaml --simulate --format markdown"),
        &[standing, "2. about"],
    );
    assert_contains(user.ok("state history -f s.yaml --simulate"), &["1 of 2 waves done"]);
    let upgrade = user.json("status -f s.yaml --simulate")["upgrade"].take();
    assert_eq!(
        json!([upgrade["done"], upgrade["of"], upgrade["next"][0]["to"]]),
        json!([1, 2, "1.33"])
    );
    let wave = user.json("plan -f s.yaml --simulate")["waves"][0].take();
    assert_eq!(
        json!([wave["number"], wave["of"], wave["nodes"], wave["durationMs"]]),
        json!([2, 2, 2, 21 * MINUTE])
    );

    // Its user may also decide to stay where it is.
    user.write("s.yaml", following("1.32").to_string());
    user.ok("apply -f s.yaml --simulate --yes");
    assert_eq!(user.json("status -f s.yaml --simulate")["upgrade"], Value::Null);
}
