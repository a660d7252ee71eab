//! What keeps the plan of a large stack quick must not change the plan.

use crate::support::binary::User;
use crate::support::served::Served;
use crate::support::*;

/// A run that keeps a journal stays on one thread.
#[test]
fn a_plan_on_many_threads_is_the_same_as_on_one() {
    let tree = |disk: u32| {
        let member = |n: u32| {
            let parent = if n == 0 { "none".into() } else { format!("${{G{}.diskSize}}", n / 8) };
            let size = if n.is_multiple_of(3) { disk } else { 20 };
            (format!("G{n}"), group(json!({ "diskSize": size, "tags": { "parent": parent } })))
        };
        stack((0..24).map(member).collect())
    };
    let mut user = User::with(&tree(20));
    let _cloud = Served::start(&mut user, 2000.0);
    user.ok("apply -f s.yaml --yes --time-scale 1000");
    user.write("s.yaml", tree(50).to_string());
    let threaded = user.ok("plan -f s.yaml");
    assert_contains(&threaded, &["8 to replace", "to update"]);
    assert_eq!(threaded, user.ok("plan -f s.yaml --record run.jsonl"));
}

#[test]
fn a_resource_in_a_chain_of_clusters_hears_only_of_the_nearest_and_its_own() {
    let in_cluster = |name: &str| group(json!({ "clusterName": name }));
    let after = |resource, id: String| with(resource, json!({ "dependsOn": [id] }));
    let mut resources = json!({ "C0": cluster(json!({ "name": "c0" })), "G0": in_cluster("c0") });
    for n in 1..6 {
        let name = format!("c{n}");
        resources[format!("C{n}")] = after(cluster(json!({ "name": name })), format!("G{}", n - 1));
        resources[format!("G{n}")] = in_cluster(&name);
    }
    resources["Late"] = after(in_cluster("c0"), "G5".into());
    let user = User::with(&stack(resources));
    user.ok("plan -f s.yaml --simulate --record run.jsonl");

    let clusters_told_to = |id: &str| {
        let journal = user.read("run.jsonl");
        let mut entries = journal.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let call =
            entries.find(|it| it["call"] == "preflight" && it["subject"]["id"] == id).unwrap();
        let upstream = call["input"]["upstream"].as_array().unwrap().iter();
        let mut names: Vec<_> =
            upstream.filter_map(|it| it["attributes"]["name"].as_str().map(String::from)).collect();
        names.sort();
        names
    };
    assert_eq!(clusters_told_to("G5"), ["c5"]);
    assert_eq!(clusters_told_to("Late"), ["c0", "c5"]);
}
