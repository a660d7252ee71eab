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

#[test]
fn a_cluster_is_heard_of_past_another_if_the_file_cannot_tell_who_lives_in_it() {
    let (computed, literal) = ("c-${Base.status}", "c-ACTIVE");
    for (own_name, name_in_group) in
        [(computed, computed), (computed, literal), (literal, computed)]
    {
        let mut resources = json!({ "Base": group(json!({})) });
        let user = User::with(&stack(resources.clone()));
        user.ok("apply -f s.yaml --simulate --yes");
        let after = |resource, id: &str| with(resource, json!({ "dependsOn": [id] }));
        resources["Home"] = cluster(json!({ "name": own_name }));
        resources["Other"] = after(cluster(json!({ "name": "other" })), "Home");
        resources["It"] = after(group(json!({ "clusterName": name_in_group })), "Other");
        user.write("s.yaml", stack(resources).to_string());
        assert_contains(user.ok("plan -f s.yaml --simulate"), &["3 to create"]);
    }
}

#[test]
fn a_check_on_many_threads_gives_each_problem_to_its_own_resource() {
    let is_wrong = |n: &u32| n % 10 == 9;
    let member = |n: u32| {
        let props = if is_wrong(&n) { json!({ format!("x{n}"): 1 }) } else { json!({}) };
        (format!("G{n}"), group(props))
    };
    let user = User::with(&stack((0..100).map(member).collect()));
    let report = user.fails("check -f s.yaml");
    for n in (0..100).filter(is_wrong) {
        assert_contains(&report, &[&format!("resources.G{n}.props.x{n}: unknown field")]);
    }
    assert_contains(report, &["10 problems"]);
}
