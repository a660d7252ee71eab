//! `protect` and `retain` hold against every way of losing an object. The real namespace controller
//! and garbage collector run here, so a guard that lets something through does lose it.

use super::manifests::*;
use super::*;

const GUARDS: [&str; 2] = ["protect", "retain"];

#[test]
fn scenarios() {
    let Some(server) = ApiServer::start(None) else { return };
    let _controllers = server.start_controllers();
    let group = "held.example.com";
    for (holder, content) in [
        (namespace("held"), config_map("held", "kept")),
        (definition(group), gateway(group, "default", "kept")),
    ] {
        what_holds_a_guarded_object_stays(&server, &holder, &content);
    }
    a_namespace_that_is_renamed_keeps_its_guarded_objects(&server);
    a_guard_counts_in_a_destroy_under_a_new_id(&server);
    a_namespace_keeps_what_another_stack_has_adopted(&server);
    a_namespace_is_not_replaced_by_an_object_in_it(&server);
    what_a_declared_resource_patches_or_reads_stays(&server);
    the_owner_of_a_guarded_object_stays(&server);
    a_guarded_object_is_never_made_absent(&server);
    a_second_name_for_the_cluster_gets_round_no_guard(&server);
    a_guarded_service_keeps_its_load_balancer(&server);
    the_built_in_parts_are_guarded_too(&server);
    a_namespace_that_kubernetes_keeps_is_refused_before_it_is_emptied(&server);
}

impl ApiServer {
    /// Checks that `command` is refused by a guard at plan time, and that `kept` is untouched.
    #[track_caller]
    fn refuses(&self, command: &str, resources: Value, kept: &Value) {
        let before = self.get(&path(kept));
        self.user.write("s.yaml", in_cluster(resources).to_string());
        let ran = self.user.run(&format!("{command} -f s.yaml --yes --json --time-scale 10"));
        let result: Value = serde_json::from_str(&ran.out).unwrap();
        assert_eq!(result["errors"][0]["code"], "protected", "{ran:?}");
        assert!(before.is_object());
        assert_eq!(self.get(&path(kept)), before);
    }

    /// Lifts every guard by applying `resources`, and destroys them.
    #[track_caller]
    fn clear(&self, resources: Value) {
        self.apply(resources);
        self.user.ok("destroy -f s.yaml --yes --time-scale 10");
    }
}

fn what_holds_a_guarded_object_stays(server: &ApiServer, holder: &Value, content: &Value) {
    let (owner, inside) = (object(holder.clone()), object(content.clone()));
    let absent = in_mode("absent", object(bare(holder)));
    let other = object(config_map("default", "other"));
    for guard in GUARDS {
        let kept = guarded(guard, inside.clone());
        let both = json!({ "Holder": owner, "It": after("Holder", kept.clone()) });
        server.apply(both.clone());
        server.refuses("destroy", both, content);
        for resources in [
            json!({ "It": kept }),
            json!({ "Other": other }),
            json!({ "Holder": absent, "It": kept }),
            json!({ "Holder": absent }),
            json!({ "Holder": guarded("retain", owner.clone()), "Sweep": in_mode("absent", object(bare(content))) }),
        ] {
            server.refuses("apply", resources, content);
        }
    }
    // A resource that stays declared needs no guard to keep what holds it.
    let unguarded = json!({ "Holder": owner, "It": after("Holder", inside.clone()) });
    server.apply(unguarded.clone());
    server.refuses("apply", json!({ "It": inside }), content);
    server.refuses("apply", json!({ "Holder": absent, "It": inside }), content);
    server.clear(unguarded);
    assert!(server.get(&path(holder)).is_null());

    // The holder is somebody else's, and the resource that would delete it is new.
    server.put(holder.clone());
    server.apply(json!({ "It": guarded("protect", inside.clone()) }));
    let sweeping = json!({ "It": guarded("protect", inside.clone()), "Sweep": absent });
    server.refuses("apply", sweeping, content);
    server.clear(json!({ "It": inside }));
}

fn a_namespace_that_is_renamed_keeps_its_guarded_objects(server: &ApiServer) {
    let kept = config_map("first", "kept");
    let secret = resource("Secret", json!({ "namespace": "${Home.name}" }));
    let stack = |name, it: &Value| json!({ "Home": object(namespace(name)), "It": it });
    let inside = object(config_map("${Home.name}", "kept"));
    for guard in GUARDS {
        let it = guarded(guard, inside.clone());
        server.apply(stack("first", &it));
        server.refuses("apply", stack("second", &it), &kept);
    }
    // The old namespace is still deleted as its owner, although the new one is only to be read.
    let reading = json!({
        "Home": in_mode("read", object(namespace("default"))),
        "It": guarded("retain", object(kept.clone())),
    });
    server.refuses("apply", reading, &kept);
    server.apply(stack("first", &inside));
    server.clear(stack("first", &secret));
}

fn a_guard_counts_in_a_destroy_under_a_new_id(server: &ApiServer) {
    let stack = |home: &str, id: &str, guard| {
        let inside = object(config_map(&format!("${{{home}.name}}"), "kept"));
        json!({ home: object(namespace("renamed")), id: with(inside, guard) })
    };
    server.apply(stack("Home", "Old", json!({})));
    for guard in GUARDS {
        let renamed = stack("Place", "New", json!({ guard: true }));
        server.refuses("destroy", renamed, &config_map("renamed", "kept"));
    }
    server.clear(stack("Home", "Old", json!({})));
}

fn a_namespace_keeps_what_another_stack_has_adopted(server: &ApiServer) {
    let (home, theirs) = (object(namespace("shared")), config_map("shared", "theirs"));
    let both = json!({ "Home": home, "It": after("Home", object(theirs.clone())) });
    server.apply(both.clone());
    server.kubectl("annotate --overwrite -n shared configmap theirs ekstep/stack=other");
    server.refuses("destroy", both, &theirs);
    server.clear(json!({ "Home": home }));
}

fn a_namespace_is_not_replaced_by_an_object_in_it(server: &ApiServer) {
    let home = json!({ "It": object(namespace("own")) });
    server.apply(home.clone());
    server.refuses("apply", json!({ "It": object(config_map("own", "new")) }), &namespace("own"));
    server.clear(home);
}

fn what_a_declared_resource_patches_or_reads_stays(server: &ApiServer) {
    let theirs = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "used", "namespace": "default" } });
    server.put(theirs.clone());
    // It is the same object whether or not its namespace is spelt out.
    let sweep = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "used" } });
    for mode in ["patch", "read"] {
        let user = resource("Secret", json!({ "name": "used", "mode": mode }));
        server.apply(json!({ "It": user }));
        let sweeping = json!({ "It": user, "Sweep": in_mode("absent", object(sweep.clone())) });
        server.refuses("apply", sweeping, &theirs);
        server.clear(json!({ "It": user }));
    }
}

fn the_owner_of_a_guarded_object_stays(server: &ApiServer) {
    let (parent, child) = (config_map("default", "parent"), config_map("default", "child"));
    let mut owned = child.clone();
    owned["metadata"]["ownerReferences"] = json!([
        { "apiVersion": "v1", "kind": "ConfigMap", "name": "parent", "uid": "${Parent.uid}" },
    ]);
    let both = |it| json!({ "Parent": object(parent.clone()), "It": it });
    let retained = both(guarded("retain", object(owned.clone())));
    server.apply(retained.clone());
    server.refuses("destroy", retained, &child);
    server.clear(both(object(owned)));
}

fn a_guarded_object_is_never_made_absent(server: &ApiServer) {
    let manifest = config_map("default", "precious");
    let (it, absent) = (object(manifest.clone()), in_mode("absent", object(manifest.clone())));
    for guard in GUARDS {
        server.apply(json!({ "It": guarded(guard, it.clone()) }));
        server.refuses("apply", json!({ "It": guarded(guard, absent.clone()) }), &manifest);
        server.refuses("apply", json!({ "Renamed": absent }), &manifest);
    }
    server.apply(json!({ "It": it }));
    server.apply(json!({ "It": absent }));
    assert!(server.get(&path(&manifest)).is_null());
    // With nothing left to delete, a guard has nothing to refuse.
    server.apply(json!({ "It": guarded("retain", absent) }));
    server.destroy();
}

fn a_second_name_for_the_cluster_gets_round_no_guard(server: &ApiServer) {
    server.kubectl("config set-context alias --cluster c --user u");
    let by_alias = |mut resource: Value| {
        resource["props"]["cluster"] = json!({ "context": "alias" });
        resource
    };
    let content = config_map("aliased", "kept");
    let (home, it) = (by_alias(object(namespace("aliased"))), object(content.clone()));
    let protected = guarded("protect", it.clone());
    let both = json!({ "Home": home, "It": after("Home", protected.clone()) });
    server.apply(both.clone());
    server.refuses("apply", json!({ "It": protected }), &content);
    let sweep = by_alias(in_mode("absent", object(bare(&content))));
    server.refuses("apply", with(both, json!({ "Sweep": sweep })), &content);
    server.clear(json!({ "Home": home, "It": after("Home", it) }));
}

fn a_guarded_service_keeps_its_load_balancer(server: &ApiServer) {
    let manifest = |service_type: Value| {
        let spec = json!({ "type": service_type, "ports": [{ "port": 80 }] });
        let metadata = json!({ "name": "web", "namespace": "default" });
        json!({ "apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec })
    };
    let as_service = |service_type| {
        let props = json!({ "name": "web", "port": { "port": 80 }, "waitForAddress": false });
        resource("Service", with(props, json!({ "type": service_type })))
    };
    let as_object = |service_type| object(manifest(service_type));
    for kind in [&as_service as &dyn Fn(Value) -> Value, &as_object] {
        let protected = |service_type| json!({ "It": guarded("protect", kind(service_type)) });
        server.apply(protected(json!("LoadBalancer")));
        for service_type in [json!("NodePort"), Value::Null] {
            server.refuses("apply", protected(service_type), &manifest(Value::Null));
        }
        server.clear(json!({ "It": kind(json!("NodePort")) }));
    }
}

fn the_built_in_parts_are_guarded_too(server: &ApiServer) {
    let [cni, proxy] = ["aws-node", "kube-proxy"].map(reconcilers::daemon_set);
    let mut eni_configs = definition("crd.k8s.amazonaws.com");
    eni_configs["metadata"]["name"] = "eniconfigs.crd.k8s.amazonaws.com".into();
    eni_configs["spec"]["names"] = json!({ "kind": "ENIConfig", "plural": "eniconfigs" });
    eni_configs["spec"]["scope"] = "Cluster".into();
    eni_configs["spec"]["versions"][0]["name"] = "v1alpha1".into();
    for manifest in [&cni, &proxy, &eni_configs] {
        server.put(manifest.clone());
    }
    let zone = json!({ "apiVersion": "crd.k8s.amazonaws.com/v1alpha1", "kind": "ENIConfig", "metadata": { "name": "a" } });
    let configured =
        json!({ "env": { "A": "1" }, "eniConfigs": { "a": { "subnet": "subnet-1" } } });
    let protected = |props| json!({ "Cni": guarded("protect", resource("VpcCni", props)) });
    let beside = |other| with(protected(configured.clone()), json!({ "Other": other }));
    let no_proxy = resource("KubeProxy", json!({ "disabled": true }));

    server.apply(protected(configured.clone()));
    server.refuses("apply", protected(json!({ "env": { "A": "1" } })), &zone);
    server.refuses("apply", protected(json!({ "disabled": true })), &cni);
    for manifest in [&cni, &eni_configs] {
        server.refuses("apply", beside(in_mode("absent", object(bare(manifest)))), manifest);
    }
    server.refuses("apply", beside(guarded("protect", no_proxy.clone())), &proxy);
    let patched = json!({ "Patch": in_mode("patch", object(bare(&proxy))), "Proxy": no_proxy });
    server.refuses("apply", with(protected(configured.clone()), patched), &proxy);
    server.clear(json!({ "Cni": resource("VpcCni", configured) }));
}

fn a_namespace_that_kubernetes_keeps_is_refused_before_it_is_emptied(server: &ApiServer) {
    let content = config_map("kube-public", "inside");
    let both = |home| json!({ "Home": home, "It": after("Home", object(content.clone())) });
    let home = object(namespace("kube-public"));
    server.user.write("s.yaml", in_cluster(both(home.clone())).to_string());
    server.user.ok("apply -f s.yaml --yes --adopt");
    server.refuses("destroy", both(home.clone()), &content);
    server.clear(both(guarded("retain", home)));
}
