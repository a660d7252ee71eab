//! Edits that Kubernetes takes in a way of its own, and how a plan shows them.

use super::manifests::*;
use super::*;

/// Makes the resources of a stack from a manifest.
pub type Declare<'a> = Box<dyn Fn(&Value) -> Value + 'a>;

/// The same manifest as an object and as a set.
pub fn both_ways(server: &ApiServer) -> [Declare<'_>; 2] {
    [
        Box::new(|manifest| json!({ "It": delete_first(object(manifest.clone())) })),
        Box::new(|manifest| json!({ "It": server.set("m.yaml", std::slice::from_ref(manifest)) })),
    ]
}

#[test]
fn a_job_with_a_new_image_is_planned_as_a_replacement() {
    let Some(server) = ApiServer::start(None) else { return };
    let (old, new) = (job("migrate", "db:1"), job("migrate", "db:2"));
    let said = [
        "containers[web].image: db:1 -> db:2  (forces replacement)",
        "Job/default/migrate is replaced",
    ];
    for (stack, said) in both_ways(&server).iter().zip(said) {
        server.apply(stack(&old));
        let uid = server.live(&old)["metadata"]["uid"].take();
        let mut protected = stack(&new);
        protected["It"]["protect"] = true.into();
        assert_contains(server.plan_fails(protected), &["protected"]);
        assert_contains(server.plan(stack(&new)), &[said]);
        server.apply(stack(&new));
        let live = server.live(&new);
        assert_eq!(live["spec"]["template"]["spec"]["containers"][0]["image"], "db:2");
        assert_ne!(live["metadata"]["uid"], uid);
        server.destroy();
    }
}

#[test]
fn a_job_that_has_ended_and_gone_runs_again_only_when_its_manifest_changes() {
    let Some(server) = ApiServer::start(None) else { return };
    let _controllers = server.start_these_controllers("job,ttl-after-finished,garbagecollector");
    // With nothing to complete, the controller ends it at once.
    let expiring = |image| {
        let ended = edited(job("once", image), "/spec/completions", json!(0));
        edited(ended, "/spec/ttlSecondsAfterFinished", json!(0))
    };
    let runs =
        || server.kubectl("get events --field-selector reason=Completed -o name").lines().count();
    let mut expected = 0;
    for stack in both_ways(&server) {
        for image in ["db:1", "db:2"] {
            let mut resources = stack(&expiring(image));
            resources["It"]["props"]["wait"] = true.into();
            assert_eq!(server.apply(resources.clone())["changed"], true);
            expected += 1;
            server.until(|| server.live(&expiring(image)).is_null() && runs() == expected);
            assert_eq!(server.apply(resources)["changed"], false);
        }
        server.destroy();
    }
    assert_eq!(runs(), 4);
}

#[test]
fn a_job_that_is_being_deleted_after_its_time_to_live_is_not_run_again() {
    let Some(server) = ApiServer::start(None) else { return };
    // Without the garbage collector, the deletion begins and never ends.
    let _controllers = server.start_these_controllers("job,ttl-after-finished");
    let ended = edited(job("once", "db:1"), "/spec/completions", json!(0));
    let expiring = edited(ended, "/spec/ttlSecondsAfterFinished", json!(0));
    for stack in both_ways(&server) {
        let mut resources = stack(&expiring);
        resources["It"]["props"]["wait"] = true.into();
        assert_eq!(server.apply(resources.clone())["changed"], true);
        server.until(|| server.live(&expiring)["metadata"]["deletionTimestamp"].is_string());
        assert_eq!(server.apply(resources.clone())["changed"], false);

        server.kubectl(r#"patch job once --type merge -p {"metadata":{"finalizers":null}}"#);
        server.until(|| server.live(&expiring).is_null());
        assert_eq!(server.apply(resources)["changed"], false);
        server.destroy();
    }
}

#[test]
fn a_workload_can_give_up_its_rolling_update_and_take_it_back() {
    let Some(server) = ApiServer::start(None) else { return };
    let stateful = edited(deployment("db", "db:1"), "/kind", json!("StatefulSet"));
    let cases = [
        (deployment("web", "web:1"), "strategy", "Recreate"),
        (stateful, "updateStrategy", "OnDelete"),
    ];
    for stack in both_ways(&server) {
        for (manifest, member, name) in &cases {
            let strategy = || server.live(manifest)["spec"][member].take();
            let changed =
                edited(manifest.clone(), &format!("/spec/{member}"), json!({ "type": name }));
            server.apply(stack(manifest));
            assert!(strategy()["rollingUpdate"].is_object());
            let plan = server.plan(stack(&changed));
            assert!(
                plan.contains(&format!("type: RollingUpdate -> {name}")) && !plan.contains('!'),
                "{plan}"
            );
            server.apply(stack(&changed));
            assert_eq!(strategy(), json!({ "type": name }));
            server.apply(stack(manifest));
            assert_eq!(strategy()["type"], "RollingUpdate");
            server.destroy();
        }
    }
}

#[test]
fn what_the_server_respells_or_fills_in_is_not_written_again() {
    let Some(server) = ApiServer::start(None) else { return };
    let _controllers = server.start_these_controllers("clusterrole-aggregation");
    server.kubectl("create serviceaccount default");
    let container =
        json!({ "name": "web", "image": "web", "resources": { "limits": { "cpu": "1.0" } } });
    let pod = json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": { "namespace": "default", "name": "web" },
        "spec": { "containers": [container], "tolerations": [] },
    });
    let selector =
        json!({ "matchLabels": { "rbac.authorization.k8s.io/aggregate-to-view": "true" } });
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": { "name": "all" },
        "aggregationRule": { "clusterRoleSelectors": [selector] }, "rules": [],
    });
    let objects = json!({ "Pod": object(pod.clone()), "Role": object(role.clone()) });
    for resources in [objects, json!({ "All": server.set("m.yaml", &[pod.clone(), role.clone()]) })]
    {
        server.apply(resources.clone());
        server.until(|| server.live(&role)["rules"][0].is_object());
        let before = [server.live(&pod), server.live(&role)];
        assert_eq!(server.apply(resources)["changed"], false);
        assert_eq!([server.live(&pod), server.live(&role)], before);
        server.destroy();
    }
}

#[test]
fn a_plan_names_the_field_within_a_list_and_summarises_a_large_create() {
    let Some(server) = ApiServer::start(None) else { return };
    let field =
        |n| (format!("f{n}"), json!({ "type": "string", "description": "word ".repeat(30) }));
    let schema = json!({ "type": "object", "properties": (0..1000).map(field).collect::<Value>() });
    let large =
        edited(definition("example.com"), "/spec/versions/0/schema/openAPIV3Schema", schema);
    let script = |line: &str| {
        edited(config_map("default", "a"), "/data/a", json!(format!("set -e\n{line}\nexit 0\n")))
    };
    for stack in both_ways(&server) {
        let plan = server.plan(stack(&large));
        assert!(plan.contains("doors.example.com") && plan.len() < 600, "{plan}");

        server.apply(stack(&deployment("web", "web:a")));
        let variable = json!([{ "name": "LEVEL", "value": "debug" }]);
        let edit =
            edited(deployment("web", "web:b"), "/spec/template/spec/containers/1/env", variable);
        let plan = server.plan(stack(&edit));
        assert_contains(
            &plan,
            &["containers[web].image: web:a -> web:b\n", "containers[proxy].env[LEVEL]:"],
        );
        assert!(!plan.contains("envoy") && !plan.contains("ekstep/"), "{plan}");
        server.destroy();

        server.apply(stack(&script("echo one")));
        let plan = server.plan(stack(&script("echo two")));
        assert!(
            plan.contains("- echo one\n      + echo two\n") && !plan.contains("exit 0"),
            "{plan}"
        );
        server.destroy();
    }
}

#[test]
fn an_object_whose_version_is_no_longer_served_is_found_under_another() {
    let Some(server) = ApiServer::start(None) else { return };
    let door = gateway("example.com", "default", "front");
    let serving = |first: bool| {
        let mut both = definition("example.com");
        let version = both["spec"]["versions"][0].take();
        both["spec"]["versions"] = json!([
            with(version.clone(), json!({ "served": first })),
            with(version, json!({ "name": "v2", "storage": false })),
        ]);
        server.put(both);
        server.until(|| server.get("/apis/example.com/v1").is_object() == first);
    };
    let count = || server.get("/apis/example.com/v2/doors")["items"].as_array().unwrap().len();
    for stack in both_ways(&server) {
        serving(true);
        server.apply(stack(&door));
        serving(false);
        assert_contains(
            server.plan_fails(stack(&door)),
            &["does not serve the kind Gateway in example.com/v1"],
        );
        assert_eq!(count(), 1);
        server.destroy();
        assert_eq!(count(), 0);
    }
}

#[test]
fn deleting_a_definition_says_that_every_object_of_its_kind_goes() {
    let Some(server) = ApiServer::start(None) else { return };
    let warning = "every object of the kind that it defines is deleted too";
    let kept = config_map("default", "kept");
    for stack in both_ways(&server) {
        server.apply(stack(&definition("example.com")));
        assert_contains(server.plan(json!({ "Other": object(kept.clone()) })), &[warning]);
        server.destroy();
    }
    server
        .apply(json!({ "All": server.set("m.yaml", &[definition("example.com"), kept.clone()]) }));
    assert_contains(server.plan(json!({ "All": server.set("m.yaml", &[kept]) })), &[warning]);
}
