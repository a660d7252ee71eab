//! One stack from its creation to its deletion.

use super::lab::*;
use crate::support::*;

#[test]
fn the_manuals_stack_is_created_and_kubectl_shows_that() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.server
        .kubectl(&format!("apply -f {}", root().join("examples/operator/shop.yaml").display()));
    lab.server.kubectl("wait stack/shop --for=condition=Ready --timeout=4m");

    let group = lab.group();
    assert_eq!(
        (&group["status"], &group["tags"]["ekstep::stack"]),
        (&json!("ACTIVE"), &json!(SHOP))
    );
    let table = lab.server.kubectl("get stacks");
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().take(5).collect();
    assert_eq!(row, ["shop", "main", "1", "True", "Reconciled"], "{table}");
    let status = lab.await_reason(SHOP, "Reconciled");
    assert_eq!(
        (holding(&status), &status["lastApply"]["result"]),
        (vec!["Ready"], &json!("1 created"))
    );
    until(|| lab.server.kubectl("events --for stack/shop").contains("Reconciled"));
    assert_contains(
        lab.server.kubectl("events --for stack/shop"),
        &["Plan: 1 to create.", "1 created"],
    );
    let name = lab.fetch("/api/v1/namespaces/default/secrets/shop-outputs")["data"]["group"].take();
    let name = data_encoding::BASE64.decode(name.as_str().unwrap().as_bytes()).unwrap();
    assert_eq!(group["nodegroupName"], String::from_utf8(name).unwrap());
}

#[test]
fn an_unchanged_stack_causes_no_write_to_the_cloud_the_state_or_any_object() {
    let Some((lab, operator)) = Lab::running() else { return };
    let stack = with(following("1.31"), json!({ "outputs": { "name": "${G.nodegroupName}" } }));
    lab.establish(SHOP, stack, json!({ "interval": "1s", "outputsSecret": "out" }));
    operator.await_passes(2);
    let written = || {
        let paths = [
            "/api/v1/namespaces/default/secrets",
            "/apis/events.k8s.io/v1/namespaces/default/events",
        ];
        (
            lab.cloud.writes(),
            lab.states(),
            lab.get(SHOP),
            paths.map(|it| lab.fetch(it)["items"].take()),
        )
    };
    let (before, reads) = (written(), operator.metric("ekstep_cloud_requests_total"));
    operator.await_passes(3);
    assert_eq!(written(), before);
    assert!(operator.metric("ekstep_cloud_requests_total") > reads);
}

#[test]
fn drift_is_corrected_at_the_next_interval() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    lab.retag("team", "other");
    lab.await_status(SHOP, |status| status["lastApply"]["result"] == "1 updated");
    assert_eq!(lab.group()["tags"]["team"], "shop");
}

#[test]
fn drift_that_is_only_reported_stays_until_its_correction_is_approved_and_that_only_once() {
    let Some((lab, operator)) = Lab::running() else { return };
    lab.establish(
        SHOP,
        sized("large"),
        json!({ "drift": "report", "approval": "auto", "interval": "1s" }),
    );
    for _ in 0..2 {
        lab.retag("team", "other");
        let status = lab.await_reason(SHOP, "Drifted");
        assert_eq!(holding(&status), [""; 0]);
        assert_contains(
            &status["pendingPlan"]["text"],
            &["the cloud has drifted", "other -> shop"],
        );
        operator.await_passes(2);
        assert_eq!(lab.group()["tags"]["team"], "other");
        lab.approve(SHOP);
        lab.await_reason(SHOP, "Reconciled");
        assert_eq!(lab.group()["tags"]["team"], "shop");
    }
}

#[test]
fn a_request_has_the_stack_planned_before_its_interval_is_over() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({ "interval": "30d" }));
    lab.retag("team", "other");
    lab.request(SHOP);
    lab.await_reason(SHOP, "Reconciled");
    assert_eq!(lab.group()["tags"]["team"], "shop");
}

#[test]
fn a_suspended_stack_is_left_alone_until_it_is_resumed() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    lab.put(SHOP, sized("xlarge"), json!({ "suspend": true, "approval": "auto" }));
    lab.await_reason(SHOP, "Suspended");
    let writes = lab.cloud.writes();
    lab.request(SHOP);
    assert_eq!(holding(&lab.await_reason(SHOP, "Suspended")), [""; 0]);
    assert_eq!(lab.cloud.writes(), writes);

    lab.patch(SHOP, json!({ "spec": { "suspend": false } }));
    lab.await_reason(SHOP, "Reconciled");
    assert_eq!(lab.group()["instanceTypes"], json!(["m6i.xlarge"]));
}

#[test]
fn suspending_stops_an_apply_and_releases_its_state() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, slow_to_roll("1.31.0-20240928"), json!({}));
    lab.put(SHOP, slow_to_roll("1.31.3-20250103"), json!({ "approval": "auto" }));
    until(|| lab.group()["status"] == "UPDATING");
    lab.patch(SHOP, json!({ "spec": { "suspend": true } }));
    lab.await_reason(SHOP, "Suspended");
    let state = "--state kubernetes://ekstep --stack default/shop";
    assert_contains(lab.server.user.ok(&format!("state unlock {state}")), &["is not locked"]);
    assert_eq!(lab.server.user.json(&format!("state history {state}"))[0]["result"], "interrupted");
}

#[test]
fn deleting_the_object_keeps_the_resources_for_the_next_of_its_name() {
    let Some((lab, operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    let writes = lab.cloud.writes();
    lab.delete(SHOP);
    assert_eq!(lab.get(SHOP), Value::Null);
    until(|| !operator.metrics().contains(r#"name="shop""#));
    assert_eq!(lab.establish(SHOP, sized("large"), json!({}))["resources"], 1);
    assert_eq!((lab.cloud.writes(), lab.groups().len()), (writes, 1));
}

#[test]
fn with_the_policy_to_delete_the_resources_and_the_state_go_once_that_is_approved() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({ "deletionPolicy": "delete" }));
    lab.delete(SHOP);
    lab.await_reason(SHOP, "AwaitingApproval");
    assert_eq!(lab.group()["status"], "ACTIVE");
    assert_contains(&lab.approve(SHOP)["text"], &["1 to delete"]);
    until(|| lab.get(SHOP).is_null());
    assert_eq!((lab.groups(), lab.states()), (vec![], vec![]));
}

#[test]
fn a_deletion_that_waits_ends_without_loss_when_the_policy_is_changed_to_retain() {
    let Some((lab, _operator)) = Lab::running() else { return };
    let protected = only(with(group(json!({})), json!({ "protect": true })));
    lab.establish(SHOP, protected, json!({ "deletionPolicy": "delete", "approval": "auto" }));
    lab.delete(SHOP);
    assert_contains(&lab.await_reason(SHOP, "PlanRefused")["problems"], &["protected"]);
    lab.patch(SHOP, json!({ "spec": { "deletionPolicy": "retain" } }));
    until(|| lab.get(SHOP).is_null());
    assert_eq!(lab.group()["status"], "ACTIVE");
}

#[test]
fn an_object_that_has_only_planned_for_an_earlier_ones_resources_still_deletes_them() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    lab.delete(SHOP);
    lab.put(SHOP, sized("xlarge"), json!({ "deletionPolicy": "delete" }));
    lab.await_reason(SHOP, "AwaitingApproval");
    lab.delete(SHOP);
    assert_contains(&lab.approve(SHOP)["text"], &["1 to delete"]);
    until(|| lab.get(SHOP).is_null());
    assert_eq!(lab.groups().len(), 0);
}

#[test]
fn a_finalizer_that_somebody_drops_comes_back_at_once() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({ "deletionPolicy": "delete", "interval": "30d" }));
    lab.patch(SHOP, json!({ "metadata": { "finalizers": null } }));
    until(|| lab.get(SHOP)["metadata"]["finalizers"] == json!(["ekstep.dev/destroy"]));
}
