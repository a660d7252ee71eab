//! The chart, and what other people's tools make of the operator.

use std::path::Path;

use super::lab::*;
use crate::support::binary::Ran;
use crate::support::*;

#[test]
fn the_charts_pods_pass_the_restricted_standard_and_their_flags_are_the_operators() {
    let Some(lab) = Lab::start() else { return };
    lab.server.kubectl("label namespace ekstep pod-security.kubernetes.io/enforce=restricted");
    let deployments = lab.fetch("/apis/apps/v1/namespaces/ekstep/deployments")["items"].take();
    let [_, east] = &deployments.as_array().unwrap()[..] else { panic!("{deployments}") };
    let pod = &east["spec"]["template"]["spec"];
    let metadata = json!({ "name": "one", "namespace": "ekstep" });
    lab.server.put(json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod }));

    let arguments = |containers: &str| -> Vec<String> {
        serde_json::from_value(pod[containers][0]["args"].clone()).unwrap()
    };
    assert_eq!(arguments("containers"), ["run", "--listen=0.0.0.0:8080", "--shard=east"]);
    let compile = |cache: &Path| {
        let mut command = lab.pod.program(binary::EKSTEP.to_owned() + "-operator");
        Ran::of(command.args(arguments("initContainers")).env("EKSTEP_CACHE_DIR", cache))
    };
    assert_eq!(compile(&cache()).code, 0);
    assert_contains(compile(&lab.pod.path("kubeconfig/cache")).err, &["must be a folder"]);
}

#[test]
fn the_service_account_may_do_no_more_than_the_operator_needs() {
    let Some(lab) = Lab::start() else { return };
    let may = |what: &str| {
        let line = format!("auth can-i --as system:serviceaccount:ekstep:ekstep-operator {what}");
        lab.server.try_kubectl(&line, "").out.trim() == "yes"
    };
    assert!(may("get secrets -n default"));
    for what in [
        "get secrets -n blog",
        "list secrets -n default",
        "delete secrets -n default",
        "update accounts",
        "create stacks",
        "delete stacks",
        "update leases/other -n ekstep",
        "create pods -n ekstep",
    ] {
        assert!(!may(what), "{what}");
    }
    let chart = root().join("charts/ekstep-operator");
    lab.helm(&format!("upgrade ekstep {} -n ekstep --set tenantNamespaces={{*}}", chart.display()));
    until(|| may("get secrets -n blog"));
}

/// Helm judges an object by the same library as Flux does.
#[test]
fn helm_waits_for_a_stack_until_it_is_ready_and_fails_for_one_that_is_not() {
    let Some((lab, _operator)) = Lab::running() else { return };
    let user = &lab.server.user;
    std::fs::create_dir_all(user.path("app/templates")).unwrap();
    user.write("app/Chart.yaml", "{ apiVersion: v2, name: app, version: 1.0.0 }");
    let declare = |file: Value| {
        let spec = json!({ "account": "main", "stack": file });
        let object = json!({ "apiVersion": "ekstep.dev/v1alpha1", "kind": "Stack", "metadata": { "name": "shop" }, "spec": spec });
        user.write("app/templates/stack.yaml", format!("{object:#}"));
    };
    declare(sized("large"));
    lab.helm("install app app --wait --timeout 4m");
    assert_eq!(lab.group()["status"], "ACTIVE");
    declare(json!({ "resources": {} }));
    lab.helm("upgrade app app");
    lab.await_reason(SHOP, "InvalidStack");
    assert_contains(lab.try_helm("upgrade app app --wait --timeout 15s").err, &["status: Failed"]);
}

#[test]
fn promtool_accepts_the_metrics_the_manual_lists_them_and_each_log_line_is_json() {
    let Some(promtool) = tool("prometheus/usr/bin/promtool") else { return };
    let Some((lab, operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    operator.await_passes(1);
    let metrics = operator.metrics();
    assert_contains(
        &metrics,
        &[r#"ekstep_stack_condition{name="shop",namespace="default",type="Ready"} 1"#],
    );
    lab.pod.write("metrics", &metrics);
    let input = std::fs::File::open(lab.pod.path("metrics")).unwrap();
    let ran = Ran::of(lab.pod.program(promtool).args(["check", "metrics"]).stdin(input));
    assert_eq!(ran.code, 0, "{}", ran.err);
    let names = metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
    let manual = std::fs::read_to_string(root().join("docs/operator-admin.md")).unwrap();
    assert_contains(manual, &names.collect::<Vec<_>>());

    let lines: Vec<Value> =
        operator.log().lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let created = lines.iter().find(|line| line["message"] == "created").unwrap();
    assert_eq!((&created["resource"], &created["span"]["stack"]), (&json!("It"), &json!("shop")));
}

#[test]
fn a_replica_is_alive_at_once_and_ready_only_when_it_can_use_its_lease() {
    let Some((lab, leader)) = Lab::running() else { return };
    until(|| leader.leads());
    let (standby, forbidden) = (lab.operator(""), lab.operator("--shard west"));
    let status =
        |operator: &Operator, path| operator.ask(path).map(|reply| reply[9..12].to_owned());
    until(|| status(&standby, "/readyz").as_deref() == Some("200"));
    assert!(!standby.leads());
    until(|| forbidden.log().contains("the Lease cannot be used"));
    assert_eq!(
        ["/healthz", "/readyz"].map(|path| status(&forbidden, path).unwrap()),
        ["200", "503"]
    );
}

#[test]
fn a_leader_without_the_definitions_says_so_and_is_not_ready() {
    let Some(lab) = Lab::start() else { return };
    lab.server.kubectl("delete crd stacks.ekstep.dev");
    let operator = lab.operator("");
    until(|| operator.log().contains("the definitions are not installed"));
    assert_contains(operator.ask("/readyz").unwrap(), &["503"]);
    lab.server.kubectl(&format!(
        "apply --server-side -f {}",
        root().join("charts/ekstep-operator/crds").display()
    ));
    until(|| operator.ask("/readyz").unwrap().starts_with("HTTP/1.1 200"));
}
