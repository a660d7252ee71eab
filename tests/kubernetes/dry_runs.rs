//! A plan that the server has checked.

use super::manifests::*;
use super::*;

#[test]
fn what_the_server_would_refuse_fails_the_plan_before_anything_is_written() {
    let Some(server) = ApiServer::start(None) else { return };
    let (web, first) = (deployment("web", "web:1"), config_map("default", "first"));
    let misspelt = edited(web.clone(), "/spec/replica", json!(2));
    let in_new_namespace = edited(misspelt.clone(), "/metadata/namespace", json!("shop"));
    let stacks = |manifest: &Value| {
        let objects = [first.clone(), namespace("shop"), manifest.clone()];
        let [first, home, it] = objects.clone().map(object);
        [
            json!({ "First": first, "Home": home, "It": it }),
            json!({ "All": server.set("m.yaml", &objects) }),
        ]
    };
    let cases = [
        (misspelt, ".spec.replica: field not declared in schema"),
        (in_new_namespace, ".spec.replica: field not declared in schema"),
        (edited(web.clone(), "/spec/replicas", json!(-1)), "spec.replicas: Invalid value: -1"),
        (config_map("nowhere", "a"), "namespaces \"nowhere\" not found"),
    ];
    for (manifest, cause) in cases {
        for resources in stacks(&manifest) {
            assert_contains(server.fails(resources), &["the cluster would refuse", cause]);
            assert!(server.live(&first).is_null() && server.live(&namespace("shop")).is_null());
        }
    }
}

#[test]
fn a_conflict_and_an_immutable_field_fail_the_plan_of_a_set() {
    let Some(server) = ApiServer::start(None) else { return };
    let web = edited(deployment("web", "web:1"), "/spec/replicas", json!(2));
    let set =
        |manifest: &Value| json!({ "All": server.set("m.yaml", std::slice::from_ref(manifest)) });
    server.apply(set(&web));
    assert_contains(
        server.plan_fails(set(&with_another_selector(web.clone()))),
        &["spec.selector: ", "field is immutable"],
    );

    server.put(edited(bare(&web), "/spec", json!({ "replicas": 5 })));
    assert_contains(
        server.plan_fails(set(&web)),
        &["conflict with \"other\": .spec.replicas", "force: true"],
    );
    let forced = edited(set(&web), "/All/props/force", json!(true));
    assert_contains(server.plan(forced.clone()), &["spec.replicas: 5 -> 2"]);
    server.apply(forced);
}

#[test]
fn a_conflict_fails_the_plan_of_an_object_only_once_that_is_edited() {
    let Some(server) = ApiServer::start(None) else { return };
    let web = edited(deployment("web", "web:1"), "/spec/replicas", json!(2));
    server.apply(json!({ "It": object(web.clone()) }));
    server.put(edited(bare(&web), "/spec", json!({ "replicas": 5 })));
    assert_contains(
        server.plan(json!({ "It": object(web.clone()) })),
        &["spec.replicas: 5 -> 2", "conflict with"],
    );
    let scaled = edited(web, "/spec/replicas", json!(3));
    assert_contains(server.plan_fails(json!({ "It": object(scaled) })), &["conflict with"]);
}

#[test]
fn an_immutable_field_of_an_object_asks_for_consent_to_replace_it() {
    let Some(server) = ApiServer::start(None) else { return };
    let web = deployment("web", "web:1");
    server.apply(json!({ "It": object(web.clone()) }));
    assert_contains(
        server.plan_fails(json!({ "It": object(with_another_selector(web)) })),
        &["must be replaced", "deleteBeforeReplace"],
    );
}

#[test]
fn a_claim_on_a_volume_is_never_replaced_for_the_sake_of_a_field() {
    let Some(server) = ApiServer::start(None) else { return };
    let claim = |class: &str| {
        let spec = json!({ "accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": { "requests": { "storage": "1Gi" } } });
        let manifest = json!({ "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": { "name": "data" }, "spec": spec });
        json!({ "It": delete_first(object(manifest)) })
    };
    server.apply(claim("gp2"));
    assert_contains(server.plan_fails(claim("gp3")), &["the cluster would refuse", "immutable"]);
}

#[test]
fn spelling_out_a_default_is_no_change_and_giving_up_a_field_is_one() {
    let Some(server) = ApiServer::start(None) else { return };
    let web = deployment("web", "web:1");
    let spelt_out = edited(web.clone(), "/spec/revisionHistoryLimit", json!(10));
    server.apply(json!({ "It": object(web.clone()) }));
    assert_contains(server.plan(json!({ "It": object(spelt_out.clone()) })), &["No changes"]);
    server.destroy();
    server.apply(json!({ "It": object(spelt_out) }));
    assert_contains(
        server.plan(json!({ "It": object(web) })),
        &["spec.revisionHistoryLimit: 10 -> (none)"],
    );
}

#[test]
fn a_caller_who_may_only_read_gets_a_warning_and_a_plan_that_another_can_apply() {
    let Some(server) = ApiServer::start(None) else { return };
    server.kubectl("create clusterrole reader --verb get --resource namespaces,deployments.apps");
    server.kubectl("create clusterrolebinding reader --clusterrole reader --user reader");
    let stack = |image| {
        let sidecar = json!([{ "name": image, "image": "x" }]);
        let web = |name| {
            edited(deployment(name, image), "/spec/template/spec/initContainers", sidecar.clone())
        };
        json!({ "It": object(web("one")), "All": server.set("m.yaml", &[web("two"), web("three")]) })
    };
    server.apply(stack("a"));
    let refused = server.user.ok("plan -f s.yaml --allow kubernetes:Get --detailed-exitcode");
    assert_contains(refused, &["kubernetes:DryRun is not granted", "No changes"]);

    server.log_in(json!({ "token": "admin-token", "as": "reader" }));
    server.user.write("s.yaml", in_cluster(stack("b")).to_string());
    let plan = server.user.ok("plan -f s.yaml --out plan.json");
    assert_contains(
        &plan,
        &["containers[web].image: a -> b", "cannot patch resource", "(and so for 1 more)"],
    );
    assert_eq!(plan.matches("only compares fields").count(), 2, "{plan}");
    server.log_in(json!({ "token": "admin-token" }));
    server.user.ok("apply --plan plan.json");
    server.user.ok("plan -f s.yaml --detailed-exitcode");
}

#[test]
fn a_plan_stores_nothing_in_the_cluster() {
    let Some(server) = ApiServer::start(None) else { return };
    let stack = |image| json!({ "All": server.set("m.yaml", &[deployment("web", image), job(image, image)]) });
    server.apply(stack("a"));
    let workloads = || server.kubectl("get deployments,jobs -o json --show-managed-fields");
    let before = workloads();
    server.user.write("s.yaml", in_cluster(stack("b")).to_string());
    server.user.ok("plan -f s.yaml --record j.jsonl");
    assert_contains(server.user.read("j.jsonl"), &["deployments/web?", "jobs/b?", "&dryRun=All"]);
    assert_eq!(workloads(), before);
    server.user.ok("replay j.jsonl");
}

#[test]
fn an_invalid_value_is_never_taken_for_an_immutable_field() {
    let Some(server) = ApiServer::start(None) else { return };
    let stack = |label: &str| {
        let labelled = |manifest| edited(manifest, "/metadata/labels", json!({ "a": label }));
        let it = delete_first(object(labelled(config_map("default", "a"))));
        json!({ "It": it, "All": server.set("m.yaml", &[labelled(job("once", "x"))]) })
    };
    server.apply(stack("fine"));
    let error = server.plan_fails(stack("so: field is immutable"));
    assert_contains(error, &["would refuse ConfigMap/default/a", "would refuse Job/default/once"]);
}

#[test]
fn a_status_that_is_an_ordinary_field_is_applied() {
    let Some(server) = ApiServer::start(None) else { return };
    let door =
        |status| edited(gateway("example.com", "default", "a"), "/status", json!({ "a": status }));
    let stack =
        |status| json!({ "All": server.set("m.yaml", &[definition("example.com"), door(status)]) });
    server.apply(stack(1));
    assert_contains(server.plan(stack(2)), &["status.a: 1 -> 2"]);
    server.apply(stack(2));
    assert_eq!(server.live(&door(2))["status"]["a"], 2);
}
