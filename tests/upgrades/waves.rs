//! Upgrading a cluster, and everything in it, by changing one line.

use ekstep_host::Clock;

use super::edited;
use crate::faults::invariants::assert_in_step;
use crate::support::*;

fn guarded(stack: &Value) -> World {
    let world = World::with(stack);
    world.intercept(|call, cloud| {
        assert_in_step(call, cloud);
        Twist::Pass
    });
    world
}

#[test]
fn six_minors_go_one_at_a_time_as_the_plan_shows() {
    let at = |version| edited(version, "G", json!({ "amiType": "AL2023_x86_64_STANDARD" }));
    let world = guarded(&at("1.28"));
    let sequence = world.plan(&at("1.34")).sequence;
    let firsts: Vec<_> =
        sequence.iter().map(|it| json!([it.moves[0].id, it.moves[0].to, it.moves.len()])).collect();
    assert_eq!(
        firsts,
        (29..=34).map(|minor| json!(["C", format!("1.{minor}"), 4])).collect::<Vec<_>>()
    );
    world.apply(&at("1.34"));
    assert_eq!(world.sent("UpdateNodegroupVersion").len(), 6);
}

#[test]
fn pinned_versions_go_along() {
    let pinned = |version, proxy| {
        let mut stack = edited(version, "G", json!({ "version": version }));
        stack["resources"]["Proxy"]["props"]["addonVersion"] = json!(proxy);
        stack
    };
    let world = guarded(&pinned("1.31", "v1.31.0-eksbuild.1"));
    world.apply(&pinned("1.33", "v1.33.3-eksbuild.9"));
    assert_eq!(
        world.sent("UpdateNodegroupVersion"),
        [json!({ "version": "1.32" }), json!({ "version": "1.33" })]
    );
}

#[test]
fn new_groups_and_other_changes_wait_for_the_last_wave() {
    let world = guarded(&following("1.31"));
    let mut next = following("1.33");
    next["resources"]["New"] = inside(group(json!({ "version": "${C.version}" })));
    world.apply(&next);
    assert_eq!(world.sent("CreateNodegroup")[0]["version"], "1.33");
}

#[test]
fn a_failed_stage_halts_the_upgrade_but_not_the_rest_and_the_next_run_catches_up_first() {
    let world = guarded(&following("1.31"));
    let mut next = following("1.34");
    next["resources"]["Free"] = profile(json!({}));
    world.cloud().doom(Doom::VersionUpdate);
    assert_eq!(world.failure(&next, Goal::Apply).code, "update-failed");
    assert_eq!((world.sent("UpdateClusterVersion").len(), world.profiles().len()), (1, 1));
    let first = world.plan(&next).sequence.remove(0).moves;
    assert_eq!(json!(first), json!([{ "id": "G", "path": "/version", "to": "1.32" }]));
    world.apply(&next);
}

#[test]
fn a_failed_group_is_replaced_before_it_can_hold_up_an_upgrade() {
    let world = World::new();
    world.cloud().doom(Doom::NodegroupCreate);
    world.failure(&following("1.30"), Goal::Apply);
    world.apply(&following("1.34"));
    assert_eq!(world.writes()[..3], ["CreateNodegroup", "DeleteNodegroup", "UpdateClusterVersion"]);
}

#[test]
fn an_add_on_that_has_vanished_is_back_before_the_nodes_need_it() {
    let world = World::with(&following("1.30"));
    world.outside("DELETE", "/clusters/main/addons/vpc-cni", Value::Null);
    world.wait(10 * MINUTE);
    world.apply(&following("1.32"));
    assert_eq!(world.writes()[..2], ["CreateAddon", "UpdateClusterVersion"]);
}

#[test]
fn a_group_that_is_going_or_gone_is_not_too_old_for_an_upgrade() {
    let replaced = |version| edited(version, "G", json!({ "diskSize": 30 }));
    for wait in [0, 10 * MINUTE] {
        let world = World::with(&following("1.30"));
        let old = format!("/clusters/main/node-groups/{}", world.group_name());
        world.cloud().doom(Doom::NodegroupCreate);
        world.failure(&replaced("1.30"), Goal::Apply);
        assert_contains(world.refusal(&replaced("1.34"), Goal::Apply), &["1.30 are too old"]);
        world.outside("DELETE", &old, Value::Null);
        world.wait(wait);
        world.apply(&replaced("1.34"));
        assert_eq!(world.group()["version"], "1.34");
    }
}

#[test]
fn an_impossible_upgrade_is_refused_before_any_write_with_the_choices() {
    let left_behind = |version| edited(version, "G", json!({ "version": null }));
    let world = World::with(&left_behind("1.30"));
    let cases = [
        (left_behind("1.99"), "choose from 1.30, 1.31, 1.32, 1.33, 1.34"),
        (left_behind("1.29"), "cannot go back from 1.30"),
        (
            left_behind("1.34"),
            "nodes at 1.30 are too old for a cluster at 1.34, which needs 1.31 to 1.34",
        ),
        (edited("1.31", "G", json!({ "version": "1.32" })), "cannot lead"),
        (
            edited("1.34", "Proxy", json!({ "addonVersion": null })),
            "is not offered for Kubernetes 1.34; choose from default",
        ),
    ];
    for (stack, reason) in cases {
        assert_contains(world.refusal(&stack, Goal::Apply), &[reason]);
    }
    assert_contains(
        World::with(&following("1.29")).refusal(&following("1.33"), Goal::Apply),
        &["Amazon Linux 2 ends"],
    );
    world.outside(
        "POST",
        "/clusters/main/node-groups",
        json!({ "nodegroupName": "theirs", "nodeRole": ROLE, "subnets": ["subnet-0a"] }),
    );
    assert_contains(
        world.refusal(&following("1.34"), Goal::Apply),
        &["node group theirs is at 1.30"],
    );
}

#[test]
fn a_host_without_stages_still_goes_minor_by_minor_and_stops_at_the_skew() {
    let world = World::new();
    world.reconcile(&cluster(json!({ "version": "1.30" })), json!({})).unwrap();
    world.outside(
        "POST",
        "/clusters/main/node-groups",
        json!({ "nodegroupName": "old", "nodeRole": ROLE, "subnets": ["subnet-0a"] }),
    );
    assert_contains(
        world.reconcile(&cluster(json!({ "version": "1.34" })), json!({})).unwrap_err(),
        &["node group old"],
    );
    assert_eq!(world.sent("UpdateClusterVersion").len(), 3);
}

#[test]
fn release_latest_picks_up_a_new_ami() {
    let latest = json!({ "releaseVersion": "latest" });
    let world = World::with(&workers(latest.clone()));
    let release = world.cloud().publish_release("1.31");
    assert_eq!(world.decision(&workers(latest.clone())).changes[0].to, release);
    world.reconcile(&group(latest.clone()), json!({ "attributes": world.group() })).unwrap();
    assert_eq!(world.group()["releaseVersion"], release);
    for (ami, instance) in [
        ("BOTTLEROCKET_ARM_64_FIPS", "m7g.large"),
        ("AL2_x86_64_GPU", "g5.xlarge"),
        ("AL2023_ARM_64_NVIDIA", "g5g.xlarge"),
    ] {
        let world = World::with(&workers(with(
            latest.clone(),
            json!({ "amiType": ami, "instanceTypes": [instance] }),
        )));
        assert_eq!(
            world.sent("CreateNodegroup")[0]["releaseVersion"],
            ekstep_sim::releases(ami, "1.31")[2]
        );
    }
}

#[test]
fn aws_auth_keeps_working_until_the_last_stage() {
    let world = guarded(&following("1.31"));
    world.apply(&edited("1.33", "C", json!({ "accessConfig": { "authenticationMode": "API" } })));
    let own: Vec<_> =
        world.writes().into_iter().filter(|action| action.contains("Cluster")).collect();
    assert_eq!(own, ["UpdateClusterVersion", "UpdateClusterConfig", "UpdateClusterVersion"]);
}

#[test]
fn release_latest_stays_on_the_groups_own_version() {
    let world = World::with(&workers(json!({})));
    world.cloud().add_cluster("demo", "1.32");
    world
        .reconcile(
            &group(json!({ "releaseVersion": "latest" })),
            json!({ "attributes": world.group() }),
        )
        .unwrap();
    assert_eq!(world.writes(), [""; 0]);
}

#[test]
fn an_upgraded_cluster_can_start_to_refer_to_a_new_resource() {
    let world = guarded(&following("1.31"));
    let mut next = edited("1.33", "C", json!({ "tags": { "uses": "${New.fargateProfileArn}" } }));
    next["resources"]["New"] = profile(json!({}));
    world.apply(&next);
    let clusters = world.cloud().clusters(world.now());
    let upgraded = clusters.iter().find(|it| it["name"] == "main").unwrap();
    assert_eq!(upgraded["version"], "1.33");
    assert_eq!(upgraded["tags"]["uses"], world.profiles()[0]["fargateProfileArn"]);
}

#[test]
fn what_a_halted_upgrade_skips_names_the_group_that_failed_and_the_version_reached() {
    let world = guarded(&following("1.31"));
    world.cloud().doom(Doom::VersionUpdate);
    let report = world.attempt(&following("1.34"), Goal::Apply).unwrap().unwrap();
    let skipped: Vec<_> = report.outcomes.iter().filter(|it| it.was_skipped()).collect();
    assert!(!skipped.is_empty());
    for outcome in skipped {
        let parts = ["because `G` did not finish", "`C` at version 1.32"];
        assert_contains(outcome.error.as_ref().unwrap(), &parts);
    }
}

#[test]
fn a_wave_that_the_cluster_has_passed_leaves_its_version_alone() {
    const KIND: &str = "AWS.EKS.Cluster";
    let world = World::new();
    let attributes = world.reconcile(&cluster(json!({ "version": "1.32" })), json!({})).unwrap();
    let props = cluster(json!({ "version": "1.31" }))["props"].take();
    let last = json!({ "props": props, "attributes": attributes });
    let diff = |input| world.host.diff(&world::subject(KIND), input);
    assert_contains(diff(&last).unwrap_err(), &["cannot go back from 1.32 to 1.31"]);

    let wave = with(last.clone(), json!({ "options": { "interim": true } }));
    let verdict = diff(&wave).unwrap();
    assert_eq!([&verdict["action"], &verdict["attributes"]["version"]], ["noop", "1.32"]);
    world.run(Verb::Preflight, KIND, wave.clone()).unwrap();
    assert_eq!(world.run(Verb::Reconcile, KIND, wave).unwrap()["version"], "1.32");
    assert_eq!(world.writes(), [""; 0]);
}

#[test]
fn an_upgrade_that_eks_finishes_between_the_plan_and_its_apply_is_carried_on() {
    let world = guarded(&following("1.31"));
    world.outside("POST", "/clusters/main/updates", json!({ "version": "1.32" }));
    let report = world.open(&following("1.33"), async |workspace| {
        let plan = workspace.plan(Goal::Apply).await.unwrap();
        world.wire.clock.sleep(60 * MINUTE).await;
        workspace.apply(plan, Approval::Reviewed).await.unwrap()
    });
    assert!(report.as_ref().unwrap().succeeded(), "{report:#?}");
    assert_eq!(world.sent("UpdateClusterVersion"), [json!({ "version": "1.33" })]);
    assert_eq!(world.group()["version"], "1.33");
}

#[test]
fn what_an_interrupted_replacement_left_stays_until_its_user_has_moved_on() {
    let stack = |version, namespace| {
        let mut stack = following(version);
        stack["resources"]["Used"] = inside(identity(json!({ "namespace": namespace })));
        let tags = json!({ "uses": "${Used.associationArn}" });
        stack["resources"]["User"] = inside(entry(json!({ "tags": tags })));
        stack
    };
    let world = World::with(&stack("1.31", "old"));
    world.twist("CreatePodIdentityAssociation", 1, || Twist::Crash { delivered: true });
    assert!(world.attempt(&stack("1.31", "new"), Goal::Apply).is_none());
    world.apply(&stack("1.32", "new"));
    let mut writes = world.writes();
    writes.retain(|it| ["TagResource", "DeletePodIdentityAssociation"].contains(&it.as_str()));
    assert_eq!(writes, ["TagResource", "DeletePodIdentityAssociation"]);
}

#[test]
fn a_resource_that_is_refused_between_waves_is_not_changed_by_the_older_plan() {
    let stack = |version, disk_size| {
        let mut stack = following(version);
        stack["resources"]["Elsewhere"] = group(json!({ "diskSize": disk_size }));
        stack
    };
    let world = World::with(&stack("1.31", 20));
    let elsewhere = world.groups().into_iter().find(|it| it["clusterName"] == "demo").unwrap();
    world.intercept(move |call, cloud| {
        if call.action == "UpdateClusterVersion" {
            cloud.force_tag(
                elsewhere["nodegroupArn"].as_str().unwrap(),
                "ekstep::stack",
                Some("theirs"),
            );
        }
        Twist::Pass
    });
    assert_eq!(world.failure(&stack("1.33", 40), Goal::Apply).code, "unowned");
    assert_eq!(world.sent("CreateNodegroup"), [Value::Null; 0]);
}
