use super::*;

pub const AWS_AUTH: &str = "/api/v1/namespaces/kube-system/configmaps/aws-auth";
const DAEMON_SETS: &str = "/apis/apps/v1/namespaces/kube-system/daemonsets";

pub fn an_object_is_found_through_discovery(server: &ApiServer) {
    let version = json!({ "name": "v1alpha1", "served": true, "storage": true, "schema": { "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } } });
    let spec = json!({ "group": "crd.k8s.amazonaws.com", "scope": "Cluster", "names": { "kind": "ENIConfig", "plural": "eniconfigs" }, "versions": [version] });
    let definition = json!({ "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": { "name": "eniconfigs.crd.k8s.amazonaws.com" }, "spec": spec });
    let manifest = |name| json!({ "apiVersion": "crd.k8s.amazonaws.com/v1alpha1", "kind": "ENIConfig", "metadata": { "name": name }, "spec": { "subnet": "a" } });
    let object =
        |name, mode| resource("Object", json!({ "manifest": manifest(name), "mode": mode }));
    assert_contains(
        server.fails(json!({ "It": object("one", "own") })),
        &["does not serve the kind ENIConfig"],
    );
    let defined =
        with(resource("Object", json!({ "manifest": definition })), json!({ "retain": true }));
    let both = |it| json!({ "Crd": defined, "It": with(it, json!({ "dependsOn": "Crd" })) });
    let exists = |name| {
        server.get(&format!("/apis/crd.k8s.amazonaws.com/v1alpha1/eniconfigs/{name}")).is_object()
    };
    server.apply(both(object("one", "own")));
    server.apply(both(object("two", "own")));
    assert!(!exists("one") && exists("two"));
    server.destroy();
    server.put(manifest("stray"));
    server.apply(json!({ "It": object("stray", "absent") }));
    assert!(!exists("two") && !exists("stray"));
    server.destroy();
}

pub fn daemon_set(name: &str) -> Value {
    let container =
        json!({ "name": name, "image": "x", "env": [{ "name": "BUILT_IN", "value": "1" }] });
    let spec = json!({ "selector": { "matchLabels": { "a": name } }, "template": { "metadata": { "labels": { "a": name } }, "spec": { "containers": [container] } } });
    json!({ "apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": { "name": name, "namespace": "kube-system" }, "spec": spec })
}

pub fn the_cni_and_kube_proxy(server: &ApiServer) {
    for name in ["aws-node", "kube-proxy"] {
        server.put(daemon_set(name));
    }
    let helms = json!({ "name": "aws-node", "namespace": "kube-system", "annotations": { "meta.helm.sh/release-name": "cni" } });
    server.put(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": helms }));
    let cni = |props| json!({ "Cni": resource("VpcCni", props) });
    let state = || {
        let env =
            server.kubectl("get daemonset aws-node -n kube-system -o jsonpath={..env[*].name}");
        format!(
            "{env} | {}",
            server.kubectl("get eniconfigs -o jsonpath={.items[*].metadata.name}")
        )
    };
    let zone = json!({ "subnet": "subnet-1" });
    server.apply(cni(
        json!({ "env": { "A": "1", "B": "1" }, "eniConfigs": { "a": zone, "b": zone } }),
    ));
    assert_eq!(state(), "BUILT_IN A B | a b");
    assert_contains(
        server.fails(cni(json!({ "env": { "BUILT_IN": "2" } }))),
        &["conflict with \"other\"", "BUILT_IN"],
    );
    server.apply(cni(json!({ "env": { "B": "2" }, "eniConfigs": { "b": zone } })));
    assert_eq!(state(), "BUILT_IN B | b");
    server.apply(cni(json!({})));
    assert_eq!(state(), "BUILT_IN | ");
    server.apply(with(
        cni(json!({ "disabled": true })),
        json!({ "Proxy": resource("KubeProxy", json!({ "disabled": true })) }),
    ));
    assert_eq!(server.get(DAEMON_SETS)["items"], json!([]));
    assert!(server.get("/api/v1/namespaces/kube-system/serviceaccounts/aws-node").is_object());
    server.destroy();
}

pub fn roles(names: &[&str]) -> Value {
    let roles: Value = names
        .iter()
        .map(|name| {
            (format!("arn:aws:iam::123456789012:role/{name}"), json!({ "groups": ["devs"] }))
        })
        .collect();
    json!({ "Auth": resource("AwsAuth", json!({ "roles": roles })) })
}

pub fn aws_auth_keeps_the_entries_of_others(server: &ApiServer) {
    let theirs = format!(
        "- rolearn: {ROLE}\n  username: system:node:{{{{EC2PrivateDNSName}}}}\n  groups: [system:nodes]\n"
    );
    server.put(json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "aws-auth", "namespace": "kube-system" }, "data": { "mapRoles": theirs } }));
    let mapped =
        |name: &str| server.get(AWS_AUTH)["data"]["mapRoles"].as_str().unwrap().contains(name);
    assert_contains(server.fails(roles(&["node"])), &["another tool has an entry"]);
    server.apply(roles(&["alice", "bob"]));
    let labelled =
        json!({ "Bob": { "arn": "arn:aws:iam::123456789012:role/bob", "groups": ["devs"] } });
    server.apply(json!({ "Auth": resource("AwsAuth", json!({ "roles": labelled })) }));
    assert_eq!(
        ["system:node:{{EC2PrivateDNSName}}", "alice", "bob"].map(mapped),
        [true, false, true]
    );
    let write = |text: &Value| {
        server.put(json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "aws-auth", "namespace": "kube-system" }, "data": { "mapRoles": text } }))
    };
    let whole = server.get(AWS_AUTH)["data"]["mapRoles"].take();
    write(&json!("- [broken"));
    assert_contains(server.user.fails("destroy -f s.yaml --yes"), &["not a YAML list"]);
    write(&whole);
    server.destroy();
    assert_eq!(["role/node", "bob"].map(mapped), [true, false]);
}

#[test]
fn disabling_the_cni_spares_only_what_a_helm_release_has_annotated_and_says_so() {
    let Some(server) = ApiServer::start(None) else { return };
    let mut of_eks = daemon_set("aws-node");
    of_eks["metadata"]["labels"] = json!({ "app.kubernetes.io/managed-by": "Helm" });
    let annotations = json!({ "meta.helm.sh/release-name": "my-cni" });
    let metadata =
        json!({ "name": "aws-node", "namespace": "kube-system", "annotations": annotations });
    let of_helm = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata });
    server.put(of_eks.clone());
    server.put(of_helm.clone());
    let disabled = json!({ "Cni": resource("VpcCni", json!({ "disabled": true })) });
    assert_contains(
        server.plan(disabled.clone()),
        &["ServiceAccount/kube-system/aws-node stays, because the Helm release `my-cni`"],
    );
    server.apply(disabled);
    assert!(server.live(&of_eks).is_null() && server.live(&of_helm).is_object());
}
