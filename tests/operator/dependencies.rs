//! Stacks that need one another.

use super::lab::*;
use crate::support::*;

const BASE: &str = "default/base";

fn base(team: &str) -> Value {
    let outputs = json!({ "cluster": "${It.name}", "team": team });
    with(only(cluster(json!({}))), json!({ "outputs": outputs }))
}

fn on_base() -> Value {
    workers(
        json!({ "clusterName": "${output:base.cluster}", "tags": { "team": "${output:base.team}" } }),
    )
}

#[test]
fn a_stack_waits_for_the_one_whose_outputs_it_uses_and_follows_their_changes() {
    let Some((lab, _operator)) = Lab::running() else { return };
    let rarely = json!({ "interval": "30d" });
    lab.put(SHOP, on_base(), rarely.clone());
    let status = lab.await_reason(SHOP, "AwaitingDependency");
    assert_eq!(holding(&status), ["Reconciling"]);
    assert_contains(&status["conditions"][0]["message"], &["`base` does not exist"]);
    lab.put(BASE, base("one"), rarely.clone());
    lab.await_reason(SHOP, "Reconciled");
    assert_eq!(lab.group()["clusterName"], "main");
    lab.put(BASE, base("two"), rarely);
    until(|| lab.group()["tags"]["team"] == "two");
}

#[test]
fn a_stack_is_not_applied_while_one_that_it_depends_on_is_not_ready() {
    let Some((lab, operator)) = Lab::running() else { return };
    lab.put(BASE, only(entry(json!({}))), json!({ "approval": "always" }));
    lab.put(SHOP, sized("large"), json!({ "dependsOn": ["base"] }));
    lab.await_reason(SHOP, "AwaitingDependency");
    operator.await_passes(2);
    lab.approve(BASE);
    lab.await_reason(SHOP, "Reconciled");
    assert_eq!(lab.cloud.writes(), ["CreateAccessEntry", "CreateNodegroup"]);
}

#[test]
fn stacks_that_depend_on_each_other_are_stalled() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.put(BASE, base("one"), json!({ "dependsOn": ["shop"] }));
    lab.put(SHOP, on_base(), json!({}));
    for key in [BASE, SHOP] {
        assert_contains(&lab.await_reason(key, "InvalidStack")["problems"], &["depends on itself"]);
    }
}

#[test]
fn a_stack_is_destroyed_only_after_those_that_depend_on_it() {
    let Some((lab, _operator)) = Lab::running() else { return };
    let spec = json!({ "approval": "auto", "deletionPolicy": "delete" });
    lab.put(BASE, base("one"), spec.clone());
    lab.establish(SHOP, on_base(), spec);
    lab.delete(BASE);
    let status = lab.await_reason(BASE, "AwaitingDependency");
    assert_contains(&status["conditions"][0]["message"], &["`shop` still depends"]);
    lab.delete(SHOP);
    until(|| lab.get(BASE).is_null());
    assert_eq!(lab.cloud.writes()[2..], ["DeleteNodegroup", "DeleteCluster"]);
}

#[test]
fn a_cycle_among_stacks_that_were_ready_is_stalled_too() {
    let Some((lab, _operator)) = Lab::running() else { return };
    lab.establish(BASE, only(entry(json!({}))), json!({}));
    lab.establish(SHOP, sized("large"), json!({ "dependsOn": ["base"], "interval": "30d" }));
    lab.put(BASE, only(entry(json!({}))), json!({ "dependsOn": ["shop"] }));
    lab.await_reason(BASE, "InvalidStack");
}
