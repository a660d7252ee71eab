//! The facts that `read` reports about the EKS kinds, on which every engine's guards rest.

use crate::support::*;

const CLUSTER: &str = "AWS.EKS.Cluster";

/// Reads a resource as written in a stack, with the attributes that a host has stored.
#[track_caller]
fn facts(world: &World, resource: &Value, attributes: &Value) -> Value {
    let input = json!({ "props": resource["props"], "attributes": attributes });
    world.run(Verb::Read, resource["type"].as_str().unwrap(), input).unwrap()["facts"].take()
}

/// A world that holds the resource, and the resource's attributes.
fn holding(resource: &Value) -> (World, Value) {
    let world = World::brisk();
    let attributes = world.reconcile(resource, json!({})).unwrap();
    (world, attributes)
}

/// One resource of each kind, with the attribute that holds its ARN, and its address.
fn each_kind() -> [(Value, &'static str, &'static str); 6] {
    [
        (cluster(json!({})), "arn", "main"),
        (group(json!({ "nodegroupName": "web" })), "nodegroupArn", "demo/web"),
        (profile(json!({ "fargateProfileName": "web" })), "fargateProfileArn", "demo/web"),
        (addon("vpc-cni", json!({})), "addonArn", "demo/vpc-cni"),
        (entry(json!({})), "accessEntryArn", "demo/arn:aws:iam::123456789012:role/team/dev"),
        (identity(json!({})), "associationArn", "demo/shop/web"),
    ]
}

#[test]
fn every_kind_says_what_it_is_whose_it_is_and_what_holds_it() {
    for (resource, arn, address) in each_kind() {
        let (world, attributes) = holding(&resource);
        let kind = resource["type"].as_str().unwrap();
        let mut facts = facts(&world, &resource, &attributes);
        assert!(facts.as_object_mut().unwrap().remove("loss").unwrap().is_string());
        let mut containers = Vec::from_iter((kind != CLUSTER).then_some("AWS.EKS.Cluster demo"));
        let role = format!("ARN {}", resource["props"]["principalArn"].as_str().unwrap_or(ROLE));
        containers.extend((!kind.ends_with("Addon")).then_some(&*role));
        if [CLUSTER, NODEGROUP, PROFILE].contains(&kind) {
            containers.extend(["EC2 subnet-0a", "EC2 subnet-0b"]);
        }
        // A profile that names no subnets has all those of its cluster.
        containers.extend((kind == PROFILE).then_some("EC2 subnet-0c"));
        let expected = json!({
            "identity": attributes[arn],
            "owner": { "stack": "shop", "stage": "dev", "id": "It" },
            "claim": "ours",
            "objects": [format!("{kind} {address}")],
            "containers": containers,
            "health": "healthy",
            "undeletable": null,
        });
        assert_eq!(facts, expected);
    }
}

#[test]
fn every_kind_tells_lost_tags_from_another_owner_and_from_another_object() {
    for (resource, arn, _) in each_kind() {
        let (world, attributes) = holding(&resource);
        let tag = |value| {
            assert!(world.cloud().force_tag(
                attributes[arn].as_str().unwrap(),
                "ekstep::id",
                value
            ));
        };
        tag(None);
        assert_eq!(facts(&world, &resource, &attributes)["claim"], "untagged");
        tag(Some("Other"));
        assert_eq!(facts(&world, &resource, &attributes)["claim"], "taken");
        let earlier = with(attributes.clone(), json!({ arn: "arn:aws:eks:earlier" }));
        assert_eq!(facts(&world, &resource, &earlier)["claim"], "foreign");
    }
}

#[test]
fn deletion_protection_is_reported_even_when_the_props_no_longer_fit() {
    let protected = cluster(json!({ "deletionProtection": true }));
    let (world, stored) = holding(&protected);
    world.outside("POST", "/clusters/main/updates", json!({ "version": "1.32" }));
    world.wait(MINUTE);

    let input = json!({ "props": protected["props"], "attributes": stored });
    let reading = world.run(Verb::Read, CLUSTER, input.clone()).unwrap();
    let now = with(input, json!({ "attributes": reading["attributes"] }));
    assert_contains(world.host.diff(&world::subject(CLUSTER), &now).unwrap_err(), &["go back"]);
    assert_contains(&reading["facts"]["undeletable"], &["deletion protection"]);
}

#[test]
fn deletion_protection_that_was_switched_on_elsewhere_is_reported() {
    let unprotected = cluster(json!({}));
    let (world, stored) = holding(&unprotected);
    world.outside("POST", "/clusters/main/update-config", json!({ "deletionProtection": true }));
    world.wait(MINUTE);
    assert_contains(&facts(&world, &unprotected, &stored)["undeletable"], &["deletion protection"]);
}

#[test]
fn what_a_cluster_holds_is_never_guessed() {
    let resource = cluster(json!({}));
    let (world, stored) = holding(&resource);
    world.twist("ListNodegroups", usize::MAX, || aws_error(403, "AccessDeniedException", "no"));
    let input =
        json!({ "props": resource["props"], "attributes": stored, "options": { "holds": true } });
    for verb in [Verb::Read, Verb::Delete] {
        assert_eq!(world.run(verb, CLUSTER, input.clone()).unwrap_err().code, "access-denied");
        assert_eq!(world.writes(), [""; 0]);
    }
}

#[test]
fn a_group_whose_nodes_never_joined_has_failed() {
    let (world, resource) = (World::brisk(), group(json!({})));
    world.cloud().doom(Doom::NodegroupCreate);
    world.reconcile(&resource, json!({})).unwrap_err();
    assert_eq!(facts(&world, &resource, &Value::Null)["health"], "failed");
}

#[test]
fn an_add_on_whose_create_failed_is_only_degraded_because_an_update_cures_it() {
    let (world, resource) = (World::brisk(), addon("vpc-cni", json!({})));
    world.cloud().edit_addon_field("demo", "vpc-cni", ".spec.replicas");
    assert_eq!(world.reconcile(&resource, json!({})).unwrap_err().code, "create-failed");
    assert_eq!(facts(&world, &resource, &Value::Null)["health"], "degraded");
}

#[test]
fn a_group_that_is_being_deleted_says_so() {
    let resource = group(json!({ "nodegroupName": "web" }));
    let (world, stored) = holding(&resource);
    world.outside("DELETE", "/clusters/demo/node-groups/web", Value::Null);
    assert_eq!(facts(&world, &resource, &stored)["health"], "deleting");
}
