//! What must stay although the state does not hold it as this stack's, under its present id.

use crate::support::binary::User;
use crate::support::served::Served;
use crate::support::*;

fn fixed() -> Value {
    group(json!({ "nodegroupName": "w" }))
}

fn guarded(resource: Value, guard: &str) -> Value {
    with(resource, json!({ guard: true }))
}

fn in_a_cluster(resource: Value) -> Value {
    stack(json!({ "C": cluster(json!({})), "It": inside(resource) }))
}

#[test]
fn a_guard_counts_in_a_destroy_although_its_resource_was_renamed() {
    let world = World::with(&stack(json!({ "Old": fixed() })));
    for (guard, adjective) in [("protect", "protected"), ("retain", "retained")] {
        let renamed = stack(json!({ "New": guarded(fixed(), guard) }));
        let refusal = world.refusal(&renamed, Goal::Destroy);
        assert_contains(refusal, &[&format!("`New` is {adjective}"), "demo/w"]);
    }
    world.destroy(&stack(json!({ "New": fixed() })));
    assert!(world.groups().is_empty());
}

#[test]
fn a_guard_counts_in_a_destroy_although_the_adoption_was_cut_short() {
    let world = World::with(&stack(json!({ "Old": fixed() })));
    let renamed = stack(json!({ "New": guarded(fixed(), "protect") }));
    world.adopt.set(true);
    world.twist("TagResource", 1, || Twist::Crash { delivered: false });
    assert!(world.attempt(&renamed, Goal::Apply).is_none());
    world.calm();
    assert_contains(world.refusal(&renamed, Goal::Destroy), &["`New` is protected"]);
}

#[test]
fn a_guard_counts_in_a_destroy_although_what_it_refers_to_was_renamed_too() {
    let world = World::with(&in_a_cluster(entry(json!({}))));
    let access = guarded(entry(json!({ "clusterName": "${Home.name}" })), "protect");
    let renamed = stack(json!({ "Access": access, "Home": cluster(json!({})) }));
    assert_contains(world.refusal(&renamed, Goal::Destroy), &["`Access` is protected"]);
}

#[test]
fn a_guard_counts_in_a_destroy_although_what_it_refers_to_has_a_generated_name() {
    let role = json!({ "principalArn": "${Source.nodeRole}", "type": "EC2_LINUX" });
    let both = |id: &str, access| stack(json!({ "Source": group(json!({})), id: access }));
    let world = World::with(&both("Old", entry(role.clone())));
    let renamed = both("New", guarded(entry(role), "protect"));
    assert_contains(world.refusal(&renamed, Goal::Destroy), &["`New` is protected"]);
}

#[test]
fn deletion_protection_counts_in_a_destroy_although_its_cluster_was_renamed() {
    let world = World::with(&in_a_cluster(group(json!({}))));
    let renamed = stack(json!({ "Home": cluster(json!({ "deletionProtection": true })) }));
    assert_contains(world.refusal(&renamed, Goal::Destroy), &["`Home` is protected", "main"]);
}

#[test]
fn a_guard_counts_in_a_destroy_although_its_id_used_to_mean_another_resource() {
    let named = |name: &str| group(json!({ "nodegroupName": name }));
    let world = World::with(&stack(json!({ "Blue": named("one"), "Green": named("two") })));
    let swapped = stack(json!({ "Blue": guarded(named("two"), "retain") }));
    assert_contains(world.refusal(&swapped, Goal::Destroy), &["`Blue` is retained", "demo/two"]);
}

#[test]
fn an_edit_that_was_never_applied_does_not_stop_the_destroy_of_a_retained_resource() {
    let both = |it| stack(json!({ "It": guarded(it, "retain"), "P": profile(json!({})) }));
    let world = World::with(&both(fixed()));
    world.destroy(&both(group(json!({ "nodegroupName": "w", "diskSize": 50 }))));
    assert_eq!(world.writes(), ["TagResource", "DeleteFargateProfile"]);
}

#[test]
fn a_destroy_fails_if_it_cannot_tell_where_a_renamed_resource_is() {
    let both = |source: &str, id: &str, guard| {
        let access = entry(json!({ "clusterName": format!("${{{source}.clusterName}}") }));
        stack(json!({ source: group(json!({})), id: with(access, guard) }))
    };
    let world = World::with(&both("Workers", "Old", json!({})));
    let renamed = both("Nodes", "New", json!({ "protect": true }));
    assert_contains(world.refusal(&renamed, Goal::Destroy), &["may be a renamed resource"]);
}

#[test]
fn a_failed_create_is_not_kept_under_a_new_id_either() {
    let world = World::new();
    world.cloud().doom(Doom::NodegroupCreate);
    world.failure(&stack(json!({ "Old": fixed() })), Goal::Apply);
    world.destroy(&stack(json!({ "New": guarded(fixed(), "protect") })));
    assert!(world.groups().is_empty());
}

#[test]
fn what_was_released_is_guarded_again_once_it_is_declared_again() {
    let world = World::with(&in_a_cluster(guarded(entry(json!({})), "retain")));
    world.apply(&stack(json!({ "C": cluster(json!({})) })));
    let again = in_a_cluster(guarded(entry(json!({})), "protect"));
    assert_contains(world.refusal(&again, Goal::Destroy), &["`It` is protected"]);
}

#[test]
fn a_guarded_resource_that_was_never_made_does_not_stop_a_destroy() {
    let world = World::with(&stack(json!({ "C": cluster(json!({})) })));
    world.destroy(&in_a_cluster(guarded(entry(json!({})), "protect")));
    assert_eq!(world.writes(), ["DeleteCluster"]);
}

#[test]
fn a_guarded_object_in_a_cluster_that_never_came_up_does_not_stop_a_destroy() {
    let manifest =
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": "shop" } });
    let object = json!({ "type": "Kubernetes.Object", "props": { "cluster": "main", "manifest": manifest } });
    let resources = json!({ "C": cluster(json!({})), "It": guarded(object, "protect") });
    let both = with(stack(resources), json!({ "clusters": { "main": { "eks": "${C.name}" } } }));
    let mut user = User::with(&both);
    let served = Served::start(&mut user, 1000.0);
    served.with(|cloud, _| cloud.doom(Doom::ClusterCreate));
    assert_contains(user.fails("apply -f s.yaml --yes --time-scale 1000"), &["FAILED"]);
    assert_contains(user.ok("destroy -f s.yaml --yes --time-scale 1000"), &["1 deleted"]);
}

#[test]
fn a_destroy_fails_if_it_cannot_look_for_a_guarded_resource() {
    let world = World::with(&stack(json!({ "C": cluster(json!({})) })));
    world
        .twist("DescribeAccessEntry", usize::MAX, || aws_error(403, "AccessDeniedException", "no"));
    let refusal = world.refusal(&in_a_cluster(guarded(entry(json!({})), "protect")), Goal::Destroy);
    assert_eq!(refusal.code, "access-denied");
    assert_contains(refusal, &["cannot tell whether"]);
}

#[test]
fn a_guarded_resource_that_loses_nothing_does_not_stop_a_destroy() {
    let old = stack(json!({ "Old": guarded(fixed(), "retain"), "P": profile(json!({})) }));
    let world = World::with(&old);
    world.destroy(&stack(json!({ "New": guarded(fixed(), "retain") })));
    assert_eq!(world.writes(), ["TagResource", "DeleteFargateProfile"]);
}

#[test]
fn a_cluster_is_not_deleted_around_what_another_stack_has_adopted() {
    let both = in_a_cluster(addon("vpc-cni", json!({})));
    let world = World::with(&both);
    let addon = world.cloud().addons(world.now()).remove(0);
    let arn = addon["addonArn"].as_str().unwrap();
    assert!(world.cloud().force_tag(arn, "ekstep::stack", Some("other")));
    let neither = stack(json!({ "Other": profile(json!({})) }));
    for (file, goal) in [(&both, Goal::Destroy), (&neither, Goal::Apply)] {
        let refusal = world.refusal(file, goal);
        assert_contains(refusal, &["main/vpc-cni", "stack `other`", "would be lost with main"]);
    }
    let alone = stack(json!({ "C": cluster(json!({})) }));
    world.apply(&alone);
    world.destroy(&alone);
}
