//! Listing a kind across clusters.

use ekstep_host::Response;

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
fn a_cluster_may_vanish_midway() {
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
fn the_auto_scaling_groups_are_an_attribute() {
    let outputs = json!({ "outputs": { "first": "${It.autoScalingGroupNames[0]}" } });
    let world = World::new();
    let report = world.apply(&with(workers(json!({})), outputs));
    assert_eq!(report.outputs["first"], world.group()["resources"]["autoScalingGroups"][0]["name"]);
}

/// Lists a kind from a server that answers its nth request with `page(n)`, until that fails.
#[track_caller]
fn assert_given_up(kind: &str, pages: usize, reason: &str, page: fn(usize) -> String) {
    let world = World::new();
    let mut count = 0;
    world.intercept(move |_, _| {
        count += 1;
        Twist::Answer(Ok(Response { status: 200, headers: vec![], body: page(count).into() }))
    });
    let error = world.run(Verb::List, kind, json!({})).unwrap_err();
    assert_contains(error, &["never reached its last page", reason]);
    assert_eq!(world.calls().len(), pages);
}

fn clusters(names: Vec<String>, token: usize) -> String {
    json!({ "clusters": names, "nextToken": token.to_string() }).to_string()
}

#[test]
fn a_list_whose_tokens_go_round_is_given_up() {
    assert_given_up(NODEGROUP, 4, "same token twice", |n| clusters(vec![], n % 3));
}

#[test]
fn a_list_of_endless_pages_is_given_up() {
    assert_given_up(NODEGROUP, 1_000, "1000 pages", |n| clusters(vec![], n));
}

#[test]
fn a_list_of_endless_items_is_given_up_before_it_fills_the_memory() {
    assert_given_up(NODEGROUP, 6, "100000 items", |n| clusters(vec!["a".into(); 20_000], n));
}

#[test]
fn a_list_of_large_pages_is_given_up_before_it_fills_the_memory() {
    assert_given_up(NODEGROUP, 32, "32 MiB", |n| clusters(vec!["a".repeat(1 << 20)], n));
}

#[test]
fn an_endless_list_in_the_query_protocol_is_given_up_too() {
    assert_given_up("AWS.EC2.LaunchTemplate", 4, "same token twice", |n| {
        let action = "DescribeLaunchTemplatesResponse";
        format!("<{action}><launchTemplates/><nextToken>{}</nextToken></{action}>", n % 3)
    });
}
