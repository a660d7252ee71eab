//! What a stack can reach, and what it cannot.

use super::lab::*;
use crate::support::*;

fn labelled(value: &str) -> Value {
    workers(json!({ "tags": { "value": value } }))
}

#[test]
fn stacks_of_one_name_in_two_namespaces_have_nothing_in_common() {
    let Some((lab, _operator)) = Lab::running() else { return };
    let both = |size| stack(json!({ "It": group(json!({ "instanceTypes": [size] })) }));
    lab.establish(SHOP, both("m6i.large"), json!({}));
    let first = lab.group();
    // Not even naming the other's state in the file gives its resources.
    let spec = json!({ "approval": "auto", "prune": true, "deletionPolicy": "delete" });
    lab.establish("blog/shop", with(both("m6i.xlarge"), json!({ "stack": SHOP })), spec.clone());
    assert_eq!(lab.groups().len(), 2);
    lab.put("blog/thief", workers(json!({ "nodegroupName": first["nodegroupName"] })), spec);
    assert_contains(&lab.await_reason("blog/thief", "PlanRefused")["problems"], &["(unowned)"]);
    lab.delete("blog/shop");
    until(|| lab.get("blog/shop").is_null());
    assert_eq!(lab.group(), first);
}

#[test]
fn an_account_serves_only_its_namespaces_and_a_change_to_it_counts_at_once() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.account("main", json!({ "namespaces": ["default", "blo"] }));
    lab.put("blog/shop", sized("large"), json!({ "interval": "30d" }));
    let status = lab.await_reason("blog/shop", "NotAllowed");
    assert_eq!((holding(&status), lab.cloud.writes()), (vec!["Stalled"], vec![]));
    lab.account("main", json!({ "namespaces": ["blo*"] }));
    lab.await_reason("blog/shop", "Reconciled");
    lab.server.kubectl("delete account main");
    lab.await_reason("blog/shop", "NotAllowed");
}

#[test]
fn the_accounts_grants_bound_what_a_stack_sends() {
    let Some((lab, _operator)) = Lab::running() else { return };
    let role = only(json!({ "type": "AWS.IAM.Role", "props": { "preset": "node" } }));
    for (name, grants, file, refusal) in [
        (
            "cluster",
            json!({ "allowCluster": ["blog-*"] }),
            sized("large"),
            "the cluster `demo` is not granted",
        ),
        (
            "reads",
            json!({ "allow": ["eks:Describe*", "eks:List*"] }),
            sized("large"),
            "eks:CreateNodegroup is not granted",
        ),
        ("iam", json!({ "allow": ["*"] }), role, "IAM writes to the role"),
    ] {
        let key = format!("default/{name}");
        lab.account(name, grants);
        lab.put(&key, file, json!({ "account": name }));
        let status = lab.await_status(&key, |status| holding(status) == ["Stalled"]);
        assert_contains(&status["problems"], &[refusal]);
    }
    assert_eq!(lab.cloud.writes(), [""; 0]);
}

#[test]
fn a_stack_reaches_none_of_the_operators_environment_files_or_clusters() {
    let Some((lab, operator)) = Lab::running() else { return };
    lab.account("main", json!({ "allow": ["*"] }));
    let kubeconfig = lab.pod.path("kubeconfig").display().to_string();
    let secret = |context: &str| {
        let props =
            json!({ "cluster": { "context": context }, "name": "planted", "namespace": "ekstep" });
        only(json!({ "type": "Kubernetes.Secret", "props": props }))
    };
    let beyond = |header: Value| with(sized("large"), header);
    let source = format!("{kubeconfig}@sha256:{}", "0".repeat(64));
    for (file, refusal) in [
        (labelled("${env:AWS_SECRET_ACCESS_KEY}"), "has no key `AWS_SECRET_ACCESS_KEY`"),
        (labelled("${file:kubeconfig}"), "has no such key"),
        (labelled(&format!("${{file:{kubeconfig}}}")), "has no such key"),
        (secret("test"), "has no context `test`"),
        (secret("in-cluster"), "has no context `in-cluster`"),
        (beyond(json!({ "state": "kubernetes://ekstep" })), "state: the Account decides"),
        (beyond(json!({ "state": "s3://theirs" })), "state: the Account decides"),
        (beyond(json!({ "region": "eu-west-1" })), "region: the Account decides"),
        (beyond(json!({ "assumeRole": ROLE })), "assumeRole: the Account decides"),
        (
            beyond(json!({ "components": { "x": { "source": source, "key": PUBLIC_KEY } } })),
            "components",
        ),
        (labelled("${output:blog/shop.name}"), "cannot be the name of a Stack"),
    ] {
        lab.put(SHOP, file, json!({}));
        let status = lab.await_status(SHOP, |status| holding(status) == ["Stalled"]);
        assert_contains(&status["problems"], &[refusal]);
        assert!(!format!("{status}{}", operator.log()).contains("dummy-secret"));
    }
    assert_eq!((lab.cloud.writes(), lab.states()), (vec![], vec![]));
}

#[test]
fn values_come_from_the_stacks_own_namespace_and_those_of_secrets_are_shown_nowhere() {
    let Some((lab, operator)) = Lab::running() else { return };
    let utf16: Vec<u8> = "\u{FEFF}from-a-file".encode_utf16().flat_map(u16::to_le_bytes).collect();
    lab.server.user.write("note.txt", utf16);
    lab.server
        .kubectl("create configmap plain --from-literal=TOKEN=overridden --from-file=note.txt");
    lab.server.kubectl("create secret generic hidden -n blog --from-literal=TOKEN=of-the-blog");
    let file =
        workers(json!({ "tags": { "token": "${env:TOKEN}", "note": "${file:./note.txt}" } }));
    let sources = json!([
        { "kind": "ConfigMap", "name": "plain" },
        { "kind": "Secret", "name": "hidden" },
        { "kind": "Secret", "name": "absent", "optional": true },
    ]);
    lab.put(SHOP, file, json!({ "valuesFrom": sources, "approval": "always" }));
    assert_contains(
        &lab.await_reason(SHOP, "AwaitingDependency")["problems"],
        &["`hidden` does not exist"],
    );

    lab.server.kubectl("create secret generic hidden --from-literal=TOKEN=swordfish");
    assert_contains(&lab.approve(SHOP)["text"], &["token: (secret)", "note: from-a-file"]);
    lab.await_reason(SHOP, "Reconciled");
    assert_eq!(lab.group()["tags"]["token"], "swordfish");
    let shown = format!("{}{}{}", lab.get(SHOP), lab.server.kubectl("events"), operator.log());
    assert!(!shown.contains("swordfish"), "{shown}");
}

#[test]
fn a_stack_beside_the_operator_can_neither_read_nor_overwrite_its_secrets() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.account("main", json!({ "namespaces": ["*"] }));
    lab.establish(SHOP, sized("large"), json!({}));
    let state = lab.states().remove(0);
    let metadata = json!({ "name": "token", "namespace": "ekstep", "annotations": { "kubernetes.io/service-account.name": "ekstep-operator" } });
    lab.server.put(json!({ "apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token", "metadata": metadata }));
    for (spec, refusal) in [
        (json!({ "valuesFrom": [{ "kind": "Secret", "name": "token" }] }), "no stack may read"),
        (
            json!({ "valuesFrom": [{ "kind": "Secret", "name": state["name"] }] }),
            "no stack may read",
        ),
        (json!({ "outputsSecret": state["name"] }), "is not this stack's"),
    ] {
        lab.put("ekstep/spy", only(entry(json!({}))), spec);
        assert_contains(&lab.await_reason("ekstep/spy", "NotAllowed")["problems"], &[refusal]);
    }
    assert!(lab.states().contains(&state));
}

#[test]
fn a_namespace_that_the_chart_does_not_name_is_told_so() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.put(
        "blog/shop",
        sized("large"),
        json!({ "valuesFrom": [{ "kind": "Secret", "name": "any" }] }),
    );
    assert_contains(
        &lab.await_reason("blog/shop", "NotAllowed")["problems"],
        &["tenantNamespaces"],
    );
}

#[test]
fn a_stack_reaches_into_an_eks_cluster_as_its_account_and_within_its_grants() {
    let Some(mut lab) = Lab::start() else { return };
    let Some((managed, _iam)) = crate::kubernetes::eks::start(|_| (), || true) else { return };
    lab.pod.set("AWS_ENDPOINT_URL", managed.user.endpoint());
    let _operator = lab.operator("");
    lab.account("main", json!({ "allow": ["eks", "kubernetes"], "allowNamespace": ["default"] }));
    lab.server.kubectl("create secret generic hidden --from-literal=TOKEN=swordfish");
    let secret_in = |namespace: &str| {
        let place = json!({ "cluster": { "eks": "demo" }, "name": "copy", "namespace": namespace });
        let props = with(place, json!({ "stringData": { "token": "${env:TOKEN}" } }));
        only(json!({ "type": "Kubernetes.Secret", "props": props }))
    };
    let spec =
        json!({ "valuesFrom": [{ "kind": "Secret", "name": "hidden" }], "approval": "always" });
    lab.put(SHOP, secret_in("kube-system"), spec.clone());
    assert_contains(
        &lab.await_reason(SHOP, "PlanRefused")["problems"],
        &["`kube-system` is not granted"],
    );

    lab.put(SHOP, secret_in("default"), spec);
    lab.approve(SHOP);
    lab.await_reason(SHOP, "Reconciled");
    let path = "/api/v1/namespaces/default/secrets/copy";
    assert_eq!(
        (&managed.get(path)["data"]["token"], lab.fetch(path)),
        (&json!("c3dvcmRmaXNo"), Value::Null)
    );
    assert!(!lab.server.user.ok("state show It --state kubernetes://ekstep").contains("swordfish"));
}
