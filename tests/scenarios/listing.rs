//! Listing a kind across clusters.

use crate::support::*;

fn fleet() -> World {
    let world = World::new();
    world.cloud().settings_mut().page_size = 2;
    let clusters = ["demo", "east", "west"];
    clusters.iter().for_each(|name| world.cloud().add_cluster(name, "1.31"));
    let groups =
        (0..15).map(|n| (format!("G{n}"), group(json!({ "clusterName": clusters[n % 3] }))));
    world.apply(&stack(groups.collect()));
    world
}

#[test]
fn every_page_of_every_cluster_is_listed() {
    let world = fleet();
    let listed = world.run(Verb::List, NODEGROUP, json!({})).unwrap();
    let arns = |groups: &[Value]| {
        groups.iter().map(|group| group["nodegroupArn"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(arns(listed.as_array().unwrap()), arns(&world.groups()));
    let first_pages: Vec<_> =
        world.calls()[2..5].iter().map(|call| call.request.path.clone()).collect();
    assert!(
        first_pages.iter().all(|path| path.ends_with("node-groups?maxResults=100")),
        "clusters go side by side"
    );
}

#[test]
fn w20_a_cluster_may_vanish_midway() {
    for action in ["ListNodegroups", "DescribeNodegroup"] {
        let world = fleet();
        world.intercept(move |call, cloud| {
            if call.action == action {
                cloud.remove_cluster("east");
            }
            Twist::Pass
        });
        assert_eq!(
            world.run(Verb::List, NODEGROUP, json!({})).unwrap().as_array().unwrap().len(),
            10
        );
    }
}

#[test]
fn case_09_the_auto_scaling_groups_are_an_attribute() {
    let outputs = json!({ "outputs": { "first": "${It.autoScalingGroupNames[0]}" } });
    let world = World::new();
    let report = world.apply(&with(workers(json!({})), outputs));
    assert_eq!(report.outputs["first"], world.group()["resources"]["autoScalingGroups"][0]["name"]);
}
