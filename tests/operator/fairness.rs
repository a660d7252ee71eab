//! One tenant's stacks beside another's.

use super::lab::*;
use crate::support::*;

fn entries(count: usize) -> Value {
    let names: Vec<_> = (0..count).map(|number| format!("r{number}")).collect();
    let principal = json!({ "principalArn": format!("{ROLE}-${{each:key}}") });
    only(with(entry(principal), json!({ "forEach": names })))
}

#[test]
fn upgrades_that_take_days_hold_up_no_other_work_and_no_other_namespace() {
    let Some(lab) = Lab::start() else { return };
    let operator = lab.operator("--plans 2 --applies 2 --disruptions 4");
    let hogs = ["a", "b", "c", "d", "e"].map(|name| format!("blog/{name}"));
    for key in &hogs {
        lab.establish(key, slow_to_roll("1.31.0-20240928"), json!({}));
    }
    for key in &hogs {
        lab.put(key, slow_to_roll("1.31.3-20250103"), json!({ "approval": "auto" }));
    }
    let rolling = || lab.groups().iter().filter(|group| group["status"] == "UPDATING").count();
    until(|| {
        rolling() == 3 && operator.metric(r#"ekstep_queued_stacks{lane="disruption"}"#) == 2.0
    });

    lab.establish("blog/small", entries(1), json!({}));
    lab.establish(SHOP, sized("large"), json!({}));
    lab.establish(SHOP, sized("xlarge"), json!({ "approval": "auto" }));
    assert_eq!(rolling(), 3);
}

#[test]
fn a_stack_past_the_limits_is_refused_before_it_is_built() {
    let Some(lab) = Lab::start() else { return };
    let _operator = lab.operator("--max-resources 5 --max-mib 1");
    let doubling =
        (1..=12).map(|n| (format!("v{n}"), json!(format!("${{var:v{0}}}${{var:v{0}}}", n - 1))));
    let vars = with(json!({ "v0": "x".repeat(1000) }), doubling.collect());
    let bomb = with(workers(json!({ "tags": { "a": "${var:v12}" } })), json!({ "vars": vars }));
    for (file, refusal) in
        [(entries(6), "6 resources pass the limit of 5"), (bomb, "the limit of 1 MiB")]
    {
        lab.put(SHOP, file, json!({}));
        assert_contains(&lab.await_reason(SHOP, "InvalidStack")["problems"], &[refusal]);
    }
    assert_eq!(lab.establish(SHOP, entries(5), json!({}))["resources"], 5);
}
