//! Changes made in place.

use std::collections::HashSet;

use crate::support::*;

fn labelled(value: &str) -> Value {
    workers(json!({ "labels": { "colour": value } }))
}

/// A group at 1.31 in a cluster that has moved on to 1.32.
fn behind(props: Value) -> World {
    let world = World::with(&workers(props));
    world.cloud().add_cluster("demo", "1.32");
    world
}

#[test]
fn every_attempt_has_its_own_64_digit_token() {
    let (world, mut tokens) = (World::new(), HashSet::new());
    for colour in ["a", "b", "a", "b"] {
        world.apply(&with(labelled(colour), json!({ "stack": "s", "stage": "t" })));
        assert_eq!(world.group()["labels"]["colour"], colour);
        let write = world.calls().into_iter().find(|call| call.is_write()).unwrap();
        let token = write.body["clientRequestToken"].as_str().unwrap().to_owned();
        assert!(token.len() == 64 && token.bytes().all(|byte| byte.is_ascii_hexdigit()));
        assert!(tokens.insert(token));
    }
}

#[test]
fn an_update_that_never_shows_is_not_called_a_success() {
    let world = World::with(&labelled("a"));
    let body = json!({ "update": { "id": "u", "status": "Successful" } }).to_string();
    let reply = ekstep_host::Response { status: 200, headers: vec![], body: body.into() };
    world.twist("UpdateNodegroupConfig", 99, move || Twist::Answer(Ok(reply.clone())));
    assert_eq!(world.failure(&labelled("b"), Goal::Apply).code, "not-converged");
    assert_eq!(world.calls().iter().filter(|call| call.is_write()).count(), 4);
}

#[test]
fn every_setting_is_set_changed_and_reset() {
    let first = json!({
        "labels": { "keep": "1", "drop": "1" },
        "taints": [{ "key": "a", "value": "1", "effect": "NO_SCHEDULE" }, { "key": "b", "effect": "NO_SCHEDULE" }],
        "updateConfig": { "maxUnavailablePercentage": 25, "updateStrategy": "MINIMAL" },
        "nodeRepairConfig": { "enabled": true, "maxParallelNodesRepairedCount": 2 },
        "warmPoolConfig": { "minSize": 1, "maxGroupPreparedCapacity": 5, "poolState": "Running" },
    });
    let second = json!({
        "labels": { "keep": "2" },
        "taints": [{ "key": "a", "value": "2", "effect": "NO_SCHEDULE" }],
        "updateConfig": { "maxUnavailable": 2 },
        "nodeRepairConfig": { "enabled": true },
        "warmPoolConfig": { "minSize": 2 },
    });
    let world = World::with(&workers(first.clone()));
    assert_eq!(world.group()["warmPoolConfig"]["poolState"], "RUNNING");
    let paths: Vec<_> =
        world.decision(&workers(second.clone())).changes.into_iter().map(|it| it.path).collect();
    let expected = "/labels/drop /labels/keep /taints /updateConfig/maxUnavailable \
        /updateConfig/maxUnavailablePercentage /updateConfig/updateStrategy \
        /nodeRepairConfig/maxParallelNodesRepairedCount /warmPoolConfig/maxGroupPreparedCapacity \
        /warmPoolConfig/minSize /warmPoolConfig/poolState";
    assert_eq!(paths.join(" "), expected);
    world.apply(&workers(second.clone()));
    assert_eq!(world.writes(), ["UpdateNodegroupConfig"]);
    let group = world.group();
    for name in ["labels", "taints", "nodeRepairConfig"] {
        assert_eq!(group[name], second[name]);
    }
    assert_eq!(group["updateConfig"], json!({ "maxUnavailable": 2, "updateStrategy": "DEFAULT" }));
    assert_eq!(
        (&group["warmPoolConfig"]["minSize"], &group["warmPoolConfig"]["poolState"]),
        (&json!(2), &json!("STOPPED"))
    );

    world.apply(&workers(json!({})));
    let group = world.group();
    assert_eq!(
        (&group["updateConfig"]["maxUnavailable"], &group["nodeRepairConfig"]["enabled"]),
        (&json!(1), &json!(false))
    );
    assert!(
        group["warmPoolConfig"].is_null()
            && group["labels"]["keep"].is_null()
            && group["taints"][0].is_null()
    );
}

#[test]
fn a_taint_changes_its_effect_without_a_gap() {
    let tainted = |effect| workers(json!({ "taints": [{ "key": "a", "effect": effect }] }));
    let world = World::with(&tainted("NO_SCHEDULE"));
    assert_contains(&world.decision(&tainted("NO_EXECUTE")).disruption[0], &["`a`", "evicted"]);
    world.apply(&tainted("NO_EXECUTE"));
    let added =
        json!({ "taints": { "addOrUpdateTaints": [{ "key": "a", "effect": "NO_EXECUTE" }] } });
    let removed =
        json!({ "taints": { "removeTaints": [{ "key": "a", "effect": "NO_SCHEDULE" }] } });
    assert_eq!(world.sent("UpdateNodegroupConfig"), [added, removed]);
}

#[test]
fn drift_is_shown_and_undone() {
    let world = World::with(&labelled("red"));
    let path = format!("/clusters/demo/node-groups/{}", world.group_name());
    world.outside(
        "POST",
        &format!("{path}/update-config"),
        json!({ "labels": { "addOrUpdateLabels": { "colour": "blue" } } }),
    );
    world.wait(MINUTE);
    let decision = world.decision(&labelled("red"));
    assert!(decision.drift && decision.changes[0].from == "blue");
    world.apply(&labelled("red"));

    world.outside("DELETE", &path, Value::Null);
    world.wait(10 * MINUTE);
    let decision = world.decision(&labelled("red"));
    assert!(decision.drift && decision.action == Action::Create);
    world.apply(&labelled("red"));
    assert_eq!(world.group()["labels"]["colour"], "red");
}

#[test]
fn a_failed_roll_says_why_and_can_be_forced() {
    let world = behind(json!({}));
    world.cloud().doom(Doom::VersionUpdate);
    let error = world.failure(&workers(json!({ "version": "1.32" })), Goal::Apply);
    let node = error.details["issues"][0]["resourceIds"][0].as_str().unwrap();
    assert_contains(&error, &["PodEvictionFailure", node]);
    assert_contains(error.hint().unwrap(), &["forceUpdate"]);
    let left = &error.details["attributes"];
    assert_eq!(
        (&*error.code, &left["version"], &left["status"]),
        ("update-failed", &json!("1.31"), &json!("ACTIVE"))
    );

    world.cloud().doom(Doom::VersionUpdate);
    let forced = workers(json!({ "version": "1.32", "forceUpdate": true }));
    assert_contains(
        &world.decision(&forced).disruption[0],
        &["2 nodes will be drained", "against disruption budgets"],
    );
    world.apply(&forced);
    assert_eq!(world.sent("UpdateNodegroupVersion"), [json!({ "version": "1.32", "force": true })]);
}

#[test]
fn a_release_alone_does_not_move_the_kubernetes_version() {
    let world = behind(json!({ "releaseVersion": "1.31.0-20240928" }));
    world.apply(&workers(json!({ "releaseVersion": "1.31.3-20250103" })));
    assert_eq!(
        world.sent("UpdateNodegroupVersion"),
        [json!({ "version": "1.31", "releaseVersion": "1.31.3-20250103" })]
    );
    world.apply(&workers(json!({ "releaseVersion": "1.32.0-20240928" })));
    assert_eq!(world.group()["version"], "1.32");

    let rocket = |release| json!({ "amiType": "BOTTLEROCKET_x86_64", "releaseVersion": release });
    let world = behind(rocket("1.26.2-360b7a38"));
    world.apply(&workers(rocket("1.32.0-cacc4ce9")));
    assert_eq!(world.group()["version"], "1.31");
}

#[test]
fn going_back_or_ahead_of_the_cluster_is_refused_at_plan_time() {
    let world = World::with(&workers(json!({})));
    assert_contains(
        world.refusal(&workers(json!({ "version": "1.30" })), Goal::Apply),
        &["cannot go back from 1.31"],
    );
    assert_contains(
        world.refusal(&workers(json!({ "version": "1.32" })), Goal::Apply),
        &["cannot lead"],
    );
}

#[test]
fn a_long_roll_is_waited_out_and_a_timeout_is_resumable() {
    let upgraded = group(json!({ "scalingConfig": sizes(1, 10, 10), "version": "1.32" }));
    let world = behind(json!({ "scalingConfig": sizes(1, 10, 10) }));
    let started = world.now();
    let error =
        world.failure(&only(with(upgraded.clone(), json!({ "timeout": "5m" }))), Goal::Apply);
    assert_eq!(error.code, "timed-out");
    assert_contains(error, &["after 5m"]);
    let joined = world.decision(&only(upgraded.clone()));
    assert!(
        joined.changes.iter().all(|change| !change.path.starts_with("/scalingConfig")),
        "the surge is no drift"
    );
    world.apply(&only(upgraded));
    assert_eq!(world.writes(), [""; 0]);
    assert!(world.now() - started > 50 * MINUTE && world.group()["version"] == "1.32");
}

#[test]
fn an_update_waits_for_a_competing_one() {
    let world = World::with(&labelled("a"));
    let mut competed = false;
    world.intercept(move |call, cloud| {
        if call.is_write() && !std::mem::replace(&mut competed, true) {
            let mut rival = call.clone();
            rival.request.body =
                json!({ "labels": { "addOrUpdateLabels": { "rival": "x" } } }).to_string().into();
            assert_eq!(rival.deliver(cloud).status, 200);
        }
        Twist::Pass
    });
    world.apply(&labelled("b"));
    assert_eq!(world.group()["labels"], json!({ "colour": "b" }));
}

#[test]
fn adding_or_removing_a_taint_alone_is_a_change() {
    let (plain, tainted) = (
        workers(json!({})),
        workers(json!({ "taints": [{ "key": "a", "effect": "NO_SCHEDULE" }] })),
    );
    let world = World::with(&plain);
    for stack in [tainted, plain] {
        assert_eq!(world.decision(&stack).changes[0].path, "/taints");
        world.apply(&stack);
    }
}

#[test]
fn a_warm_pools_limit_is_lifted_only_where_there_is_one_to_lift() {
    let pool = |config| workers(json!({ "warmPoolConfig": config }));
    let world = World::with(&pool(json!({ "maxGroupPreparedCapacity": 5 })));
    for config in [json!({ "enabled": false }), json!({ "minSize": 1 })] {
        world.apply(&pool(config));
        assert!(
            world.sent("UpdateNodegroupConfig")[0]["warmPoolConfig"]["maxGroupPreparedCapacity"]
                .is_null()
        );
    }
}

#[test]
fn tags_reach_the_auto_scaling_group_and_leave_it() {
    let version =
        |propagate: bool, tags: Value| workers(json!({ "propagateTags": propagate, "tags": tags }));
    let world = World::with(&version(true, json!({ "team": "a", "cost": "<1 & 2>" })));
    let name =
        world.group()["resources"]["autoScalingGroups"][0]["name"].as_str().unwrap().to_owned();
    let ask = |form: String| {
        let headers = vec![("content-type".into(), "application/x-www-form-urlencoded".into())];
        let (service, method, path) = ("autoscaling".into(), "POST".into(), "/".into());
        let request = ekstep_sim::Request {
            service,
            method,
            path,
            headers,
            body: format!("Version=2011-01-01&{form}").into(),
        };
        String::from_utf8(world.cloud().handle(world.now(), &request).body).unwrap()
    };
    let keys = || {
        let tags = ask(format!(
            "Action=DescribeTags&Filters.member.1.Name=auto-scaling-group&Filters.member.1.Values.member.1={name}"
        ));
        tags.split("<Key>")
            .skip(1)
            .map(|rest| rest.split('<').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let tag = |action: &str, key: &str| {
        let members = [
            format!("ResourceId={name}"),
            "ResourceType=auto-scaling-group".into(),
            format!("Key={key}"),
            "PropagateAtLaunch=true".into(),
        ];
        ask(format!("Action={action}&Tags.member.1.{}", members.join("&Tags.member.1.")))
    };
    assert_eq!(keys(), ["cost", "team"]);
    tag("CreateOrUpdateTags", "autoscaler");
    tag("DeleteTags", "team");
    assert!(world.decision(&version(true, json!({ "team": "a", "cost": "<1 & 2>" }))).drift);
    world.apply(&version(true, json!({ "team": "a" })));
    assert_eq!(keys(), ["autoscaler", "team"]);
    world.apply(&version(false, json!({ "team": "a" })));
    assert_eq!(keys(), ["autoscaler"]);
}
