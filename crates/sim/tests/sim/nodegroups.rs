use ekstep_sim::Doom;
use serde_json::json;

use crate::client::*;

#[test]
fn lifecycle_with_server_defaults() {
    let mut client = Client::new();
    client
        .create(json!({ "taints": [{ "key": "k", "value": "", "effect": "NO_EXECUTE" }] }))
        .unwrap();
    assert_eq!(client.group()["status"], "CREATING");
    assert_eq!(client.create(json!({})), refused(IN_USE));
    client.wait(2);
    let group = client.group();
    let defaults = json!({
        "status": "ACTIVE",
        "version": "1.31",
        "releaseVersion": "1.31.7-20250519",
        "amiType": "AL2023_x86_64_STANDARD",
        "capacityType": "ON_DEMAND",
        "instanceTypes": ["t3.medium"],
        "diskSize": 20,
        "scalingConfig": sizes(1, 2, 2),
        "updateConfig": { "maxUnavailable": 1 },
        "taints": [{ "key": "k", "effect": "NO_EXECUTE" }],
    });
    assert_eq!(merged(group.clone(), defaults), group);
    assert!(group["resources"]["autoScalingGroups"][0]["name"].is_string());
    assert_eq!(client.delete(GROUP).unwrap()["nodegroup"]["status"], "DELETING");
    client.wait(4);
    assert_eq!(client.get(GROUP), refused(NOT_FOUND));
}

#[test]
fn invalid_creates_are_refused() {
    let repair =
        json!({ "maxParallelNodesRepairedCount": 1, "maxParallelNodesRepairedPercentage": 5 });
    let pool = json!({ "enabled": true, "poolState": "HIBERNATED" });
    for extra in [
        json!({ "nodegroupName": "-g" }),
        json!({ "nodegroupName": "g".repeat(64) }),
        json!({ "nodeRole": "node" }),
        json!({ "subnets": [] }),
        json!({ "disksize": 20 }),
        json!({ "diskSize": -1 }),
        json!({ "version": "1.32" }),
        json!({ "releaseVersion": "1.30.3-20250103" }),
        json!({ "amiType": "CUSTOM" }),
        json!({ "tags": {} }),
        json!({ "labels": { "a": "" } }),
        json!({ "labels": { "eks.amazonaws.com/a": "b" } }),
        json!({ "taints": [{ "key": "k", "effect": "NoSchedule" }] }),
        json!({ "scalingConfig": { "maxSize": 3 } }),
        json!({ "scalingConfig": sizes(0, 0, 0) }),
        json!({ "scalingConfig": sizes(1, 451, 1) }),
        json!({ "updateConfig": { "maxUnavailable": 3 } }),
        json!({ "updateConfig": { "maxUnavailable": 1, "maxUnavailablePercentage": 1 } }),
        json!({ "nodeRepairConfig": repair }),
        json!({ "amiType": "BOTTLEROCKET_x86_64", "warmPoolConfig": pool }),
    ] {
        assert_eq!(Client::new().create(extra.clone()), refused(INVALID), "{extra}");
    }
}

#[test]
fn a_reserved_label_is_accepted_and_the_nodes_never_join() {
    let mut client =
        Client::with_group(json!({ "labels": { "node-role.kubernetes.io/worker": "true" } }));
    client.wait(19);
    assert_eq!(client.group()["status"], "CREATING");
    client.wait(1);
    let group = client.group();
    assert_eq!(group["status"], "CREATE_FAILED");
    assert_eq!(group["health"]["issues"][0]["code"], "NodeCreationFailure");
    assert_eq!(client.configure(json!({ "scalingConfig": { "minSize": 0 } })), refused(IN_USE));

    let mut client = Client::with_group(json!({ "labels": { "node.kubernetes.io/pool": "a" } }));
    assert_eq!(client.group()["status"], "ACTIVE");
}

#[test]
fn a_minimum_above_the_autoscalers_size_needs_a_new_desired_size() {
    let mut client = Client::with_group(json!({ "scalingConfig": sizes(1, 20, 3) }));
    assert_eq!(client.configure(json!({ "scalingConfig": { "minSize": 12 } })), refused(INVALID));
    client.configure(json!({ "scalingConfig": { "minSize": 12, "desiredSize": 12 } })).unwrap();
    client.wait(1);
    assert_eq!(client.group()["scalingConfig"], sizes(12, 20, 12));
}

#[test]
fn updates_run_one_at_a_time_and_leave_the_autoscaler_alone() {
    let mut client = Client::with_group(json!({ "scalingConfig": sizes(1, 9, 2) }));
    let begun =
        client.configure(json!({ "labels": { "addOrUpdateLabels": { "a": "b" } } })).unwrap();
    assert_eq!(client.roll(json!({})), refused(IN_USE));
    assert_eq!(client.delete(GROUP), refused(IN_USE));
    assert_eq!(client.group()["labels"], json!({}));
    assert!(client.cloud.autoscale(client.now, "demo", "g", 50));
    client.wait(1);
    assert_eq!(client.update(&begun)["status"], "Successful");
    assert_eq!(client.group()["labels"], json!({ "a": "b" }));
    assert_eq!(client.group()["scalingConfig"], sizes(1, 9, 9));
    let id = begun["update"]["id"].as_str().unwrap();
    assert_eq!(client.get(&format!("/clusters/demo/updates/{id}")), refused(NOT_FOUND));
    assert_eq!(
        client.get("/clusters/demo/updates?nodegroupName=g"),
        Ok(json!({ "updateIds": [id] }))
    );
}

#[test]
fn one_call_cannot_remove_and_add_a_taint_key() {
    let old = json!({ "key": "k", "effect": "NO_SCHEDULE" });
    let new = json!({ "key": "k", "effect": "NO_EXECUTE" });
    let mut client = Client::with_group(json!({ "taints": [old] }));
    let both = json!({ "taints": { "addOrUpdateTaints": [new], "removeTaints": [old] } });
    assert_eq!(client.configure(both), refused(INVALID));
    assert_eq!(client.configure(json!({ "taints": {} })), refused(INVALID));
    client.configure(json!({ "taints": { "addOrUpdateTaints": [new] } })).unwrap();
    client.wait(1);
    assert_eq!(client.group()["taints"], json!([old, new]));
}

#[test]
fn a_warm_pool_is_merged_until_it_is_disabled() {
    let mut client = Client::with_group(json!({ "warmPoolConfig": { "enabled": true } }));
    client.configure(json!({ "warmPoolConfig": { "minSize": 2 } })).unwrap();
    client.wait(1);
    let pool =
        json!({ "enabled": true, "minSize": 2, "poolState": "STOPPED", "reuseOnScaleIn": false });
    assert_eq!(client.group()["warmPoolConfig"], pool);
    client.configure(json!({ "warmPoolConfig": { "enabled": false } })).unwrap();
    client.wait(1);
    assert_eq!(client.group().get("warmPoolConfig"), None);
}

#[test]
fn a_degraded_group_takes_updates_and_stays_degraded() {
    let mut client = Client::with_group(json!({}));
    client.cloud.degrade(client.now, "demo", "g", Some("AsgInstanceLaunchFailures"));
    client.configure(json!({ "scalingConfig": { "minSize": 0 } })).unwrap();
    client.wait(1);
    assert_eq!(client.group()["status"], "DEGRADED");
    client.cloud.degrade(client.now, "demo", "g", None);
    assert_eq!(client.group()["status"], "ACTIVE");
}

#[test]
fn a_failed_delete_can_be_tried_again() {
    let mut client = Client::with_group(json!({}));
    client.cloud.doom(Doom::NodegroupDelete);
    client.delete(GROUP).unwrap();
    client.wait(4);
    assert_eq!(client.group()["status"], "DELETE_FAILED");
    client.delete(GROUP).unwrap();
    client.wait(4);
    assert!(client.cloud.nodegroups(client.now).is_empty());
}

#[test]
fn an_abandoned_create_does_not_touch_its_successor() {
    let mut client = Client::new();
    client.cloud.doom(Doom::NodegroupCreate);
    client.create(json!({})).unwrap();
    client.delete(GROUP).unwrap();
    client.wait(21);
    client.create(json!({})).unwrap();
    client.wait(1);
    assert_eq!(client.group()["status"], "CREATING");
    client.wait(1);
    assert_eq!(client.group()["status"], "ACTIVE");
}

#[test]
fn roles_must_be_the_accounts_and_must_have_propagated() {
    let mut client = Client::new();
    let foreign = json!({ "nodeRole": "arn:aws:iam::999999999999:role/node" });
    assert_eq!(client.create(foreign), refused("AccessDeniedException"));
    client.cloud.new_role(ROLE, client.now + MINUTE);
    assert_eq!(client.create(json!({})), refused(INVALID));
    client.wait(1);
    client.create(json!({})).unwrap();
}

#[test]
fn the_quota_counts_groups() {
    let mut client = Client::with_group(json!({}));
    let quotas = &mut client.cloud.settings_mut().quotas;
    assert!(quotas.set("groups", 1).unwrap_err().to_string().contains("nodegroups-per-cluster"));
    quotas.set("nodegroups-per-cluster", 1).unwrap();
    let second = client.create(json!({ "nodegroupName": "h" }));
    assert_eq!(second, refused("ResourceLimitExceededException"));
}
