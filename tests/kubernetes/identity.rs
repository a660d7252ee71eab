//! Which object a resource is, and whose.

use super::manifests::*;
use super::*;

pub fn kinds_of_one_name_in_two_groups_are_two_objects(server: &ApiServer) {
    let groups = ["one.example.com", "two.example.com"];
    let [one, two] = groups.map(|group| gateway(group, "default", "main"));
    for group in groups {
        server.define(definition(group));
    }
    let exist = || [&one, &two].map(|manifest| server.get(&path(manifest)).is_object());
    let built_in = json!({ "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": { "name": "main" } });
    let result = server.apply(
        json!({ "One": object(one.clone()), "Role": object(built_in), "Two": object(two.clone()) }),
    );
    let mut addresses: Vec<_> =
        result["resources"].as_array().unwrap().iter().map(|it| it["address"].as_str()).collect();
    addresses.sort();
    let expected = [
        "context:test/Gateway.one.example.com/default/main",
        "context:test/Gateway.two.example.com/default/main",
        "context:test/Role/main",
    ];
    assert_eq!(addresses, expected.map(Some));

    server.apply(json!({ "One": object(one.clone()) }));
    assert_eq!(exist(), [true, false]);
    // Neither a new id nor the same one takes the other group's object for its own.
    server.apply(json!({ "Two": object(two.clone()) }));
    assert_eq!(exist(), [false, true]);
    server.apply(json!({ "Two": object(one.clone()) }));
    assert_eq!(exist(), [true, false]);
    server.destroy();
}

pub fn what_another_stack_adopted_is_left_alone(server: &ApiServer) {
    let (world, _) = crashes::tapped(server);
    let manifest = config_map("default", "adopted");
    let props = json!({ "cluster": { "context": "test" }, "manifest": manifest });
    let run = |verb, input| world.run(verb, "Kubernetes.Object", input);
    let stored = json!({ "props": props, "attributes": run(Verb::Reconcile, json!({ "props": props })).unwrap() });
    let claim = |input: &Value| run(Verb::Read, input.clone()).unwrap()["facts"]["claim"].take();
    assert_eq!(claim(&stored), "ours");

    server.kubectl("annotate configmap adopted ekstep/id-");
    assert_eq!(claim(&stored), "untagged");

    let other =
        with(in_cluster(json!({ "It": object(manifest.clone()) })), json!({ "stack": "other" }));
    server.user.write("other.yaml", other.to_string());
    server.user.ok("apply -f other.yaml --state adopter --yes --adopt");
    assert_eq!(claim(&stored), "taken");
    assert_eq!(claim(&json!({ "props": props })), "foreign");
    let adopted = server.get(&path(&manifest));
    assert_eq!(run(Verb::Delete, stored.clone()).unwrap_err().code, "unowned");
    assert_eq!(server.get(&path(&manifest)), adopted);

    // The first stack takes it back, so the second forgets it even when told to adopt.
    server.user.write("s.yaml", in_cluster(json!({ "It": object(manifest.clone()) })).to_string());
    server.user.ok("apply -f s.yaml --yes --adopt");
    let taken_back = server.get(&path(&manifest));
    server.user.ok("destroy -f other.yaml --state adopter --yes --adopt");
    assert_eq!(server.get(&path(&manifest)), taken_back);

    server.destroy();
    server.put(manifest.clone());
    assert_eq!(claim(&stored), "foreign");
    run(Verb::Delete, with(stored, json!({ "options": { "adopt": true } }))).unwrap();
    assert!(server.get(&path(&manifest)).is_object());
}

pub fn read_and_diff_name_the_same_objects(server: &ApiServer) {
    let (world, _) = crashes::tapped(server);
    let group = "facts.example.com";
    // The `objects` and `containers` of a resource, which is created on the way.
    let facts = |kind: &str, props: Value| {
        let kind = format!("Kubernetes.{kind}");
        let input = json!({ "props": with(json!({ "cluster": { "context": "test" } }), props) });
        let ids = |result: &Value| {
            ["objects", "containers"].map(|key| result[key].as_array().cloned().unwrap_or_default())
        };
        let diff = |input: &Value| ids(&world.host.diff(&world::subject(&kind), input).unwrap());
        let before = diff(&input);
        let attributes = world.run(Verb::Reconcile, &kind, input.clone()).unwrap();
        let stored = with(input, json!({ "attributes": attributes }));
        assert_eq!(diff(&stored), before);
        // An object that exists has further ids, which no props could spell.
        let read = ids(&world.run(Verb::Read, &kind, stored).unwrap()["facts"]);
        for (read, planned) in read.iter().zip(&before) {
            assert!(planned.iter().all(|id| read.contains(id)), "{read:?} {planned:?}");
            assert_eq!(read.is_empty(), planned.is_empty(), "{read:?}");
        }
        before
    };
    let [home, around_home] = facts("Object", json!({ "manifest": namespace("facts") }));
    let [defined, _] = facts("Object", json!({ "manifest": definition(group) }));
    let [_, around_gateway] = facts("Object", json!({ "manifest": gateway(group, "facts", "a") }));
    assert!(around_home.is_empty() && around_gateway.len() == 2);
    assert!(around_gateway.contains(&home[0]));
    assert!(defined.iter().any(|id| around_gateway.contains(id)));

    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "a", "namespace": "facts" } });
    let [owned, around_secret] = facts("Secret", json!({ "name": "a", "namespace": "facts" }));
    assert_eq!((owned.len(), &around_secret), (1, &home));
    assert_eq!(facts("Object", json!({ "manifest": secret })), [owned.clone(), home.clone()]);
    for mode in ["read", "patch"] {
        let [objects, containers] = facts("Object", json!({ "manifest": secret, "mode": mode }));
        assert!(objects.is_empty() && containers.len() == 2, "{containers:?}");
        assert!(containers.contains(&home[0]) && containers.contains(&owned[0]));
    }
    let absent = json!({ "manifest": secret, "mode": "absent" });
    assert!(facts("Object", absent).iter().all(Vec::is_empty));
}

#[test]
fn a_new_resource_says_what_it_may_delete_and_which_cluster_holds_it() {
    let world = World::new();
    let diff = |kind: &str, props| {
        let props = with(json!({ "cluster": { "eks": "main" } }), props);
        let subject = world::subject(&format!("Kubernetes.{kind}"));
        world.host.diff(&subject, &json!({ "props": props })).unwrap()
    };
    let input = json!({ "props": cluster(json!({}))["props"] });
    let cluster = world.host.diff(&world::subject("AWS.EKS.Cluster"), &input).unwrap();
    let objects = |name| {
        diff("Object", json!({ "manifest": bare(&reconcilers::daemon_set(name)) }))["objects"]
            .take()
    };
    let absent = json!({ "manifest": reconcilers::daemon_set("any"), "mode": "absent" });
    for (kind, props, name, count) in [
        ("Object", absent, "any", 1),
        ("KubeProxy", json!({ "disabled": true }), "kube-proxy", 1),
        ("VpcCni", json!({ "disabled": true }), "aws-node", 4),
    ] {
        let result = diff(kind, props);
        let deletes = result["deletes"].as_array().unwrap();
        assert!(deletes.len() == count && deletes.contains(&objects(name)[0]), "{result}");
        assert_eq!(result["containers"], cluster["objects"]);
        assert!(result["containers"][0].is_string() && result["objects"].is_null());
    }
    assert!(diff("AwsAuth", json!({}))["deletes"].is_null());
}

pub fn an_old_id_is_forgotten_after_a_run_that_failed_half_way(server: &ApiServer) {
    let absent = in_mode("absent", object(bare(&config_map("default", "unwanted"))));
    // No controller runs, so this passes the plan and never becomes ready.
    let mut failing = with(object(reconcilers::daemon_set("failing")), json!({ "timeout": "10s" }));
    failing["props"]["wait"] = json!(true);
    server.apply(json!({ "Old": absent }));
    let half_way =
        json!({ "New": absent, "Failing": with(failing, json!({ "dependsOn": "New" })) });
    server.user.write("s.yaml", in_cluster(half_way).to_string());
    assert_contains(
        server.user.fails("apply -f s.yaml --yes --time-scale 10"),
        &["`Failing` did not finish"],
    );
    server.apply(json!({ "New": absent }));
    server.user.ok("plan -f s.yaml --detailed-exitcode");
    server.destroy();
}
