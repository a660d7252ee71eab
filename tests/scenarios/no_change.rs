//! Things that look different and mean the same.

use crate::support::*;

#[track_caller]
fn assert_same(before: Value, after: Value) {
    let world = World::with(&only(before));
    assert_eq!(world.decision(&only(after.clone())).changes, []);
    world.apply(&only(after));
    assert_eq!(world.writes(), [""; 0]);
}

#[test]
fn sets_have_no_order() {
    assert_same(group(json!({})), group(json!({ "subnets": ["subnet-0b", "subnet-0a"] })));
    let access = |groups| {
        group(json!({ "remoteAccess": { "ec2SshKey": "k", "sourceSecurityGroups": groups } }))
    };
    assert_same(access(["sg-1", "sg-2"]), access(["sg-2", "sg-1"]));
    let spot = |types| group(json!({ "capacityType": "SPOT", "instanceTypes": types }));
    assert_same(spot(["m5.large", "m6i.large"]), spot(["m6i.large", "m5.large"]));
    assert_same(
        profile(
            json!({ "selectors": [{ "namespace": "a" }, { "namespace": "b", "labels": { "x": "1" } }] }),
        ),
        profile(
            json!({ "selectors": [{ "namespace": "b", "labels": { "x": "1" } }, { "namespace": "a", "labels": {} }] }),
        ),
    );
}

#[test]
fn on_demand_types_are_ordered() {
    let types = |types| workers(json!({ "instanceTypes": types }));
    let world = World::with(&types(["m5.large", "m6i.large"]));
    assert_eq!(world.decision(&types(["m6i.large", "m5.large"])).action, Action::Replace);
}

#[test]
fn writing_out_a_default_or_dropping_it_changes_nothing() {
    let defaults = group(json!({
        "diskSize": 20,
        "instanceTypes": ["t3.medium"],
        "capacityType": "ON_DEMAND",
        "amiType": "AL2023_x86_64_STANDARD",
        "version": "1.31",
        "updateConfig": { "maxUnavailable": 1, "updateStrategy": "DEFAULT" },
        "nodeRepairConfig": { "enabled": false },
        "warmPoolConfig": { "enabled": false },
        "labels": {},
        "taints": [],
    }));
    assert_same(group(json!({})), defaults.clone());
    assert_same(defaults, group(json!({})));
    let windows =
        |disk: Value| group(json!({ "amiType": "WINDOWS_CORE_2022_x86_64", "diskSize": disk }));
    assert_same(windows(json!(50)), windows(Value::Null));
    assert_same(
        profile(json!({})),
        profile(json!({ "subnets": ["subnet-0c", "subnet-0a", "subnet-0b"] })),
    );
}

#[test]
fn an_empty_taint_value_and_an_unset_strategy_settle() {
    let with_taint = |taint| {
        group(json!({ "taints": [taint], "updateConfig": { "maxUnavailablePercentage": 50 } }))
    };
    assert_same(
        with_taint(json!({ "key": "a", "value": "", "effect": "NO_SCHEDULE" })),
        with_taint(json!({ "key": "a", "effect": "NoSchedule" })),
    );
}

#[test]
fn an_unchanged_resource_costs_one_call() {
    let both = stack(json!({ "A": group(json!({})), "B": profile(json!({})) }));
    let world = World::with(&both);
    world.apply(&both);
    let actions: Vec<_> = world.calls().into_iter().map(|call| call.action).collect();
    assert_eq!(actions, ["DescribeNodegroup", "DescribeFargateProfile"]);
}
