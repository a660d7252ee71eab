//! What the facts of these kinds let the engine refuse, and what they must not keep it from doing.

use super::balancers::balancer;
use super::machines::{instance, scaling_group, template};
use super::{Lab, on_a_network, resource};
use crate::support::*;

fn guarded(resource: Value, guard: &str) -> Value {
    with(resource, json!({ guard: true }))
}

fn idle_group() -> Value {
    scaling_group(json!({ "scalingConfig": sizes(0, 0, 1) }))
}

#[test]
fn a_network_is_not_destroyed_around_a_retained_resource() {
    let lab = Lab::new();
    let resources = json!({
        "Machine": instance(json!({})),
        "Groups": resource("EC2.SecurityGroups", json!({ "vpcId": "${Net.vpcId}", "groups": { "a": {} } })),
        "Balancer": balancer(json!({})),
        "Inner": resource("EC2.Network", json!({ "existingVpcId": "${Net.vpcId}" })),
        "Nodes": idle_group(),
        "T": guarded(template(json!({})), "retain"),
    });
    let stack = on_a_network(resources);
    lab.apply(&stack);
    for id in ["Machine", "Groups", "Balancer", "Inner", "Nodes"] {
        let mut stack = stack.clone();
        stack["resources"][id]["retain"] = true.into();
        assert_contains(
            lab.world.refusal(&stack, Goal::Destroy),
            &[&format!("`{id}` is retained")],
        );
    }
}

#[test]
fn a_bucket_is_not_destroyed_around_retained_data() {
    let lab = Lab::new();
    let data = resource(
        "EC2.BootstrapData",
        json!({ "content": "#!one", "store": "s3", "bucket": "${B.name}" }),
    );
    let stack =
        stack(json!({ "B": resource("S3.Bucket", json!({})), "It": guarded(data, "retain") }));
    // The bucket's policy refuses moto's plain HTTP, so moto is told to forget it.
    let url = lab.user.endpoint().to_owned();
    lab.world.intercept(move |call, _| {
        if call.action.contains("Object") {
            let mut forget = call.request.clone();
            forget.method = "DELETE".into();
            forget.path = "/?policy".into();
            emulator::forward(&url, &forget);
        }
        Twist::Pass
    });
    let report = lab.world.attempt(&stack, Goal::Apply).unwrap().unwrap();
    assert!(report.succeeded(), "{report:#?}");
    assert_contains(lab.world.refusal(&stack, Goal::Destroy), &["`It` is retained"]);
}

#[test]
fn a_protected_network_does_not_give_up_a_subnet() {
    let lab = Lab::new();
    let network = |zones: u32| {
        let props = json!({ "zoneCount": zones, "natGateways": "none" });
        only(guarded(resource("EC2.Network", props), "protect"))
    };
    lab.apply(&network(2));
    assert_contains(lab.world.refusal(&network(1), Goal::Apply), &["would delete EC2 subnet-"]);
}

#[test]
fn a_template_stays_while_a_group_names_it_by_its_id() {
    let lab = Lab::new();
    let all = lab.apply(&on_a_network(json!({ "T": template(json!({})), "It": idle_group() })));
    let mut literal = idle_group();
    literal["props"]["launchTemplate"] =
        json!({ "id": all["T"]["launchTemplateId"], "version": "1" });
    let without_template = on_a_network(json!({ "It": literal }));
    assert_contains(lab.world.refusal(&without_template, Goal::Apply), &["`It` is still declared"]);
}

#[test]
fn a_protected_group_moves_to_the_successor_of_its_network() {
    let lab = Lab::new();
    let mut stack =
        on_a_network(json!({ "T": template(json!({})), "It": guarded(idle_group(), "protect") }));
    let before = lab.apply(&stack);
    stack["resources"]["Net"]["props"]["cidrBlock"] = "10.1.0.0/16".into();
    let after = lab.apply(&stack);
    assert_ne!(after["Net"]["vpcId"], before["Net"]["vpcId"]);
    assert_eq!(after["It"]["arn"], before["It"]["arn"]);
    assert_ne!(after["It"]["subnets"], before["It"]["subnets"]);
}

#[test]
fn a_balancers_deletion_protection_stops_a_destroy_before_its_members_go() {
    let lab = Lab::new();
    let stack = on_a_network(json!({
        "It": balancer(json!({ "attributes": { "deletion_protection.enabled": "true" } })),
        "Machine": instance(json!({ "targetGroupArns": "${It.targetGroupArns}" })),
    }));
    lab.apply(&stack);
    assert_contains(lab.world.refusal(&stack, Goal::Destroy), &["deletion_protection.enabled"]);
}

#[test]
fn a_scaling_groups_deletion_protection_stops_a_destroy() {
    let lab = Lab::new();
    let stack = on_a_network(json!({ "T": template(json!({})), "It": idle_group() }));
    lab.apply(&stack);
    let protect = |reply: &mut ekstep_host::Response| {
        let level = "<DeletionProtection>prevent-all-deletion</DeletionProtection><MinSize>";
        reply.body = String::from_utf8_lossy(&reply.body).replace("<MinSize>", level).into();
    };
    lab.world.twist("DescribeAutoScalingGroups", 9, move || Twist::Edit(protect));
    assert_contains(lab.world.refusal(&stack, Goal::Destroy), &["prevent-all-deletion"]);
}

#[test]
fn a_template_is_not_deleted_first_under_a_protected_group() {
    let lab = Lab::new();
    let stack = |name: &str| {
        let template = delete_first(template(json!({ "name": name })));
        on_a_network(json!({ "T": template, "It": guarded(idle_group(), "protect") }))
    };
    lab.apply(&stack("one"));
    assert_contains(lab.world.refusal(&stack("two"), Goal::Apply), &["`It` is protected"]);
}

#[test]
fn a_security_group_is_not_dropped_under_a_protected_machine_that_is_yet_to_leave_it() {
    let lab = Lab::new();
    let stack = |groups: Value, used: &str| {
        let ids = json!({ "securityGroupIds": [format!("${{Groups.groupIds.{used}}}")] });
        on_a_network(json!({
            "Groups": resource("EC2.SecurityGroups", json!({ "vpcId": "${Net.vpcId}", "groups": groups })),
            "It": guarded(instance(ids), "protect"),
        }))
    };
    let (both, one) = (json!({ "a": {}, "b": {} }), json!({ "b": {} }));
    lab.apply(&stack(both.clone(), "a"));
    assert_contains(
        lab.world.refusal(&stack(one.clone(), "b"), Goal::Apply),
        &["`It` is protected"],
    );
    lab.apply(&stack(both, "b"));
    lab.apply(&stack(one, "b"));
}

#[test]
fn a_guard_counts_in_a_destroy_although_its_resource_was_renamed() {
    let lab = Lab::new();
    let named = template(json!({ "name": "nodes" }));
    lab.apply(&stack(json!({ "Old": named })));
    let renamed = stack(json!({ "New": guarded(named, "protect") }));
    assert_contains(lab.world.refusal(&renamed, Goal::Destroy), &["`New` is protected"]);
}

#[test]
fn what_a_retained_cluster_or_node_group_is_built_on_is_not_destroyed() {
    let lab = Lab::new();
    let vpc = json!({ "subnetIds": "${Net.publicSubnetIds}", "securityGroupIds": ["${Groups.groupIds.a}"] });
    let nodes = json!({ "subnets": "${Net.publicSubnetIds}", "launchTemplate": { "id": "${T.launchTemplateId}" } });
    let stack = on_a_network(json!({
        "Groups": resource("EC2.SecurityGroups", json!({ "vpcId": "${Net.vpcId}", "groups": { "a": {} } })),
        "T": template(json!({})),
        "C": cluster(json!({ "resourcesVpcConfig": vpc })),
        "G": inside(group(nodes)),
    }));
    let report = lab.world.attempt(&stack, Goal::Apply).unwrap().unwrap();
    assert!(report.succeeded(), "{report:#?}");
    for (doomed, user) in [("Net", "C"), ("Groups", "C"), ("T", "G")] {
        let mut stack = stack.clone();
        for (id, resource) in stack["resources"].as_object_mut().unwrap() {
            // Whatever else lives in the network goes with it, so that only `user` can object.
            let goes =
                id == doomed || (doomed == "Net" && id == "Groups") || (id == "G" && user == "C");
            resource["retain"] = (!goes).into();
        }
        let refusals = lab.world.attempt(&stack, Goal::Destroy).unwrap().unwrap_err();
        let refusal = refusals.iter().find(|it| it.id.as_deref() == Some(doomed)).unwrap();
        assert_contains(&refusal.error, &[&format!("`{user}` is retained, but would be lost")]);
    }
}
