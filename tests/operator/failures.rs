//! Bad input, and the difference between stalling and trying again.

use super::lab::*;
use crate::support::server::Server;
use crate::support::*;

#[test]
fn an_invalid_stack_is_stalled_with_every_problem_and_changes_nothing() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    let before = (lab.cloud.writes(), lab.states());
    let resources =
        json!({ "A": group(json!({ "diskSiz": 1 })), "B": { "type": "AWS.EKS.Nodegrop" } });
    let file = with(stack(resources), json!({ "state": "/tmp" }));
    lab.put(SHOP, file, json!({ "interval": "often", "approval": "auto", "vars": { "size": 1 } }));
    let status = lab.await_reason(SHOP, "InvalidStack");
    assert_eq!(holding(&status), ["Stalled"]);
    let problems = [
        "spec.interval",
        "resources.A.props.diskSiz",
        "resources.B.type",
        "`size`",
        "state: the Account",
    ];
    assert_contains(&status["problems"], &problems);
    assert_eq!((lab.cloud.writes(), lab.states()), before);
}

#[test]
fn no_kind_of_empty_stack_deletes_anything() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    let writes = lab.cloud.writes();
    let left_out = |key: &str, value: Value| only(with(group(json!({})), json!({ key: value })));
    let empty =
        [json!({}), json!({ "resources": {} }), json!(""), json!("# nothing"), json!([]), json!(0)];
    for file in
        empty.into_iter().chain([left_out("when", json!(false)), left_out("forEach", json!([]))])
    {
        lab.put(SHOP, file, json!({ "approval": "auto" }));
        lab.await_reason(SHOP, "InvalidStack");
    }
    assert_eq!(lab.cloud.writes(), writes);
}

#[test]
fn a_file_given_as_text_has_its_stage_its_vars_and_line_numbers() {
    let Some((lab, _operator)) = Lab::running() else { return };
    let resource = group(
        json!({ "labels": "${var:labels}", "tags": { "of": "${stack:name}-${aws:account}" } }),
    );
    let text =
        format!("vars:\n  labels:\nstages: {{ prod: {{}} }}\nresources:\n  It: {resource}\n");
    lab.put(SHOP, json!(text), json!({ "stage": "prod" }));
    assert_contains(
        &lab.await_reason(SHOP, "InvalidStack")["problems"],
        &["spec.stack:5:", "`labels` has no value"],
    );

    lab.establish(
        SHOP,
        json!(text),
        json!({ "stage": "prod", "vars": { "labels": { "a": "b" } } }),
    );
    let group = lab.group();
    assert_eq!(group["labels"], json!({ "a": "b" }));
    assert_eq!(
        (&group["tags"]["ekstep::stage"], &group["tags"]["of"]),
        (&json!("prod"), &json!("shop-123456789012"))
    );
}

#[test]
fn another_stage_is_refused_because_it_would_make_everything_again() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(SHOP, sized("large"), json!({}));
    lab.put(SHOP, sized("large"), json!({ "stage": "prod" }));
    assert_contains(
        &lab.await_reason(SHOP, "InvalidStack")["problems"],
        &["stage `dev`", "stage `prod`"],
    );
    assert_eq!(lab.groups().len(), 1);
}

#[test]
fn a_stack_that_was_never_valid_can_be_deleted_whatever_its_policy() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.put(SHOP, json!({}), json!({ "deletionPolicy": "delete" }));
    lab.await_reason(SHOP, "InvalidStack");
    assert_eq!(lab.get(SHOP)["metadata"]["finalizers"], json!(["ekstep.dev/destroy"]));
    lab.delete(SHOP);
    until(|| lab.get(SHOP).is_null());
}

#[test]
fn an_apply_that_fails_for_good_is_not_repeated_until_somebody_asks() {
    let Some((lab, operator)) = Lab::running() else { return };
    lab.cloud.with(|cloud, _| cloud.doom(Doom::NodegroupCreate));
    lab.put(SHOP, sized("large"), json!({ "approval": "auto", "interval": "1s" }));
    let status = lab.await_reason(SHOP, "ApplyFailed");
    assert_eq!(holding(&status), ["Stalled"]);
    assert_contains(&status["problems"], &["It: ", "NodeCreationFailure", "(create-failed)"]);
    operator.await_passes(3);
    assert_eq!(lab.cloud.writes(), ["CreateNodegroup"]);
    assert_eq!(lab.get(SHOP)["status"]["problems"], status["problems"]);

    lab.request(SHOP);
    lab.await_reason(SHOP, "Reconciled");
    assert_eq!(lab.group()["status"], "ACTIVE");
}

#[test]
fn a_refused_plan_is_made_again_at_each_interval() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.put(SHOP, workers(json!({ "clusterName": "later" })), json!({}));
    assert_eq!(holding(&lab.await_reason(SHOP, "PlanRefused")), ["Stalled"]);
    lab.cloud.with(|cloud, _| cloud.add_cluster("later", "1.31"));
    lab.await_reason(SHOP, "Reconciled");
}

#[test]
fn a_cloud_that_is_away_is_tried_again_and_stalls_nothing() {
    let Some(mut lab) = Lab::start() else { return };
    let away = Server::start(|_| ("503 Service Unavailable".into(), String::new()));
    lab.pod.set("AWS_ENDPOINT_URL", &away.url());
    let operator = lab.operator("");
    lab.put(SHOP, sized("large"), json!({ "interval": "30d" }));
    let status = lab.await_reason(SHOP, "Retrying");
    assert_eq!(holding(&status), ["Reconciling"]);
    assert_contains(&status["problems"], &["(unavailable)"]);
    operator.await_passes(2);
}

#[test]
fn a_failed_apply_is_remembered_while_its_stack_waits_for_something_else() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish("default/base", only(entry(json!({}))), json!({}));
    lab.cloud.with(|cloud, _| cloud.doom(Doom::NodegroupCreate));
    lab.put(
        SHOP,
        sized("large"),
        json!({ "approval": "auto", "interval": "1s", "dependsOn": ["base"] }),
    );
    let (failed, writes) = (lab.await_reason(SHOP, "ApplyFailed"), lab.cloud.writes());
    lab.patch("default/base", json!({ "spec": { "suspend": true } }));
    lab.await_reason(SHOP, "AwaitingDependency");
    lab.patch("default/base", json!({ "spec": { "suspend": false } }));
    assert_eq!(lab.await_reason(SHOP, "ApplyFailed")["problems"], failed["problems"]);
    assert_eq!(lab.cloud.writes(), writes);
}

#[test]
fn an_output_that_no_secret_can_hold_is_refused_before_anything_is_made() {
    let Some((lab, _operator)) = Lab::running() else { return };
    let file = with(sized("large"), json!({ "outputs": { "a b": "c" } }));
    lab.put(SHOP, file, json!({ "outputsSecret": "out" }));
    assert_contains(
        &lab.await_reason(SHOP, "InvalidStack")["problems"],
        &["`a b` cannot be a key"],
    );
    assert_eq!(lab.cloud.writes(), [""; 0]);
}
