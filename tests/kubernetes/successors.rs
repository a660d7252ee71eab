//! An object is deleted for its successor's sake only if the server would take that.

use super::changes::both_ways;
use super::manifests::*;
use super::*;

#[test]
fn an_immutable_field_does_not_hide_that_a_policy_denies_the_successor() {
    let Some(server) = ApiServer::start(None) else { return };
    let rule = json!({ "apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["deployments"] });
    server.enforce(
        "plain",
        json!({ "matchConstraints": { "resourceRules": [rule] }, "validations": [{ "expression": "!has(object.metadata.labels)" }] }),
    );
    let stack = |manifest| json!({ "It": delete_first(object(manifest)) });
    let web = deployment("web", "web:1");
    server.apply(stack(web.clone()));
    let labelled = edited(web.clone(), "/metadata/labels", json!({ "a": "b" }));
    server.user.write("s.yaml", in_cluster(stack(labelled.clone())).to_string());
    server.until(|| server.user.run("plan -f s.yaml").code != 0);

    assert_contains(
        server.plan_fails(stack(with_another_selector(labelled))),
        &[
            "would refuse Deployment/default/web: ",
            "deployments/web got",
            "ValidatingAdmissionPolicy",
        ],
    );
    server.apply(stack(with_another_selector(web)));
}

#[test]
fn a_conflict_does_not_hide_that_the_successor_is_invalid() {
    let Some(server) = ApiServer::start(None) else { return };
    let web = edited(deployment("web", "web:1"), "/spec/replicas", json!(2));
    let replace = |manifest| {
        let resources = json!({ "It": delete_first(object(manifest)) });
        server.user.write("s.yaml", in_cluster(resources).to_string());
        "apply -f s.yaml --yes --replace It"
    };
    server.apply(json!({ "It": object(web.clone()) }));
    server.put(edited(bare(&web), "/spec", json!({ "replicas": 5 })));
    let misnamed = edited(web.clone(), "/spec/template/spec/containers/0/name", json!("BAD"));
    assert_contains(server.user.fails(replace(misnamed)), &["would refuse", "\"BAD\""]);
    assert_eq!(server.live(&web)["spec"]["replicas"], 5);
    server.user.ok(replace(web.clone()));
    assert_eq!(server.live(&web)["spec"]["replicas"], 2);
}

#[test]
fn a_job_is_replaced_for_an_edit_that_is_invalid_only_beside_the_old_one() {
    let Some(server) = ApiServer::start(None) else { return };
    let old = job("migrate", "db:1");
    let indexed = edited(old.clone(), "/spec/completionMode", json!("Indexed"));
    for stack in both_ways(&server) {
        server.apply(stack(&old));
        let completing = |count| stack(&edited(indexed.clone(), "/spec/completions", json!(count)));
        assert_contains(server.plan_fails(completing(-1)), &["spec.completions"]);
        server.apply(completing(2));
        assert_eq!(server.live(&old)["spec"]["completionMode"], "Indexed");
        server.destroy();
    }
}

#[test]
fn an_immutable_secret_is_replaced_although_its_value_is_a_word_of_the_refusal() {
    let Some(server) = ApiServer::start(None) else { return };
    for value in ["table", "invalid"] {
        let props = json!({ "immutable": true, "stringData": { "a": value } });
        server.apply(json!({ "It": delete_first(resource("Secret", props)) }));
    }
    assert_eq!(server.get("/api/v1/namespaces/default/secrets/it")["data"]["a"], "aW52YWxpZA==");
}

#[test]
fn a_port_that_the_predecessor_holds_is_only_a_doubt() {
    let Some(server) = ApiServer::start(None) else { return };
    let service = |address: &str| {
        let spec = json!({ "type": "NodePort", "clusterIP": address, "ports": [{ "port": 80, "nodePort": 30080 }] });
        let manifest = json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": "web" }, "spec": spec });
        json!({ "It": delete_first(object(manifest)) })
    };
    server.apply(service("10.96.0.50"));
    assert_contains(server.plan(service("10.96.0.51")), &["1 to replace", "already allocated"]);
    server.apply(service("10.96.0.51"));
}
