//! Small stack files that stand for a great deal of data or work.

use crate::support::binary::User;
use crate::support::*;

const LIMIT: &str = "passes the limit of 256 MiB";

/// A valid stack with an output that holds 1,000 aliases of `value`.
fn aliased_a_thousand_times(value: &str) -> String {
    let ten = |name: &str| vec![format!("*{name}"); 10].join(", ");
    format!(
        "stack: s\nresources: {{ It: {} }}\nx-a: &a {value}\nx-b: &b [{}]\nx-c: &c [{}]\n\
        outputs: {{ all: [{}] }}\n",
        group(json!({})),
        ten("a"),
        ten("b"),
        ten("c"),
    )
}

#[test]
fn a_file_counts_towards_the_limit_each_time_it_is_used() {
    let user = User::new();
    user.write("s.yaml", aliased_a_thousand_times("${file:big.txt}"));
    user.write("big.txt", "small");
    user.ok("check -f s.yaml");
    user.write("big.txt", "x".repeat(2 << 20));
    assert_contains(user.fails("check -f s.yaml"), &["outputs.all[1][2][7]", LIMIT, "1 problem."]);
}

#[test]
fn a_variable_counts_towards_the_limit_each_time_it_is_used() {
    let mut user = User::new();
    user.set("BIG", &"x".repeat(100_000));
    user.write("s.yaml", aliased_a_thousand_times("${env:BIG}${env:BIG}${env:BIG}"));
    assert_contains(user.fails("check -f s.yaml"), &[LIMIT]);
}

#[test]
fn a_cluster_counts_towards_the_limit_each_time_it_is_named() {
    let secret = json!({ "type": "Kubernetes.Secret", "props": { "cluster": "main" } });
    let resources: Value = (0..300).map(|n| (format!("S{n}"), secret.clone())).collect();
    let clusters = json!({ "clusters": { "main": { "context": "${file:big.txt}" } } });
    let user = User::with(&with(stack(resources), clusters));
    user.write("big.txt", "x".repeat(1 << 20));
    assert_contains(user.fails("check -f s.yaml"), &[LIMIT]);
}

#[test]
fn an_attribute_counts_towards_the_limit_each_time_it_is_referred_to() {
    let long = group(json!({ "nodeRole": format!("{ROLE}{}", "x".repeat(50_000)) }));
    let referring = group(json!({ "tags": { "a": "${A.nodeRole}".repeat(10_000) } }));
    let user = User::with(&stack(json!({ "A": long, "B": referring })));
    assert_contains(user.fails("check -f s.yaml"), &["resources.B.props", LIMIT]);
}

/// The `message` of each problem in a file whose resources are too broken to reach the component.
fn messages(resources: Value) -> Vec<String> {
    let ran = User::with(&stack(resources)).run("check -f s.yaml --json");
    let result: Value = serde_json::from_str(&ran.out).unwrap();
    let problems = result["problems"].as_array().unwrap();
    problems.iter().map(|it| it["message"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn of_ten_thousand_slips_all_are_reported_and_only_the_first_get_advice() {
    let resource = |n| (format!("Workers{n:04}"), json!({ "dependsOn": format!("Worker{n:04}") }));
    let mut slips = messages((0..10_000).map(resource).collect());
    slips.retain(|message| message.starts_with("there is no resource"));
    assert_eq!(slips.len(), 10_000);
    assert_eq!(slips[0], "there is no resource `Worker0000`; did you mean `Workers0000`?");
    let advised = slips.iter().filter(|message| message.contains(';')).count();
    assert!(advised < 20, "{advised} names were each compared with all the others");
}

#[test]
fn a_slip_for_the_last_of_many_names_gets_advice() {
    let mut resources: Value = (0..5000).map(|n| (format!("Group{n}"), json!({}))).collect();
    resources["Workers"] = json!({});
    resources["Group0"] = json!({ "dependsOn": "Wrokers" });
    assert_contains(messages(resources).join("\n"), &["did you mean `Workers`?"]);
}

#[test]
fn each_cycle_is_reported_once_however_long_it_is() {
    let link =
        |n| (format!("R{n:05}"), json!({ "dependsOn": format!("R{:05}", (n + 1) % 20_000) }));
    let mut resources: Value = (0..20_000).map(link).collect();
    resources["Self"] = json!({ "dependsOn": "Self" });
    resources["Outside"] = json!({ "dependsOn": ["R00007", "Self"] });
    let mut cycles = messages(resources);
    cycles.retain(|message| message.starts_with("dependency cycle"));
    assert_eq!(cycles.len(), 2);
    assert!(cycles[0].starts_with("dependency cycle: R00000 -> R00001 -> "));
    assert!(cycles[0].ends_with(" -> R19999 -> R00000"));
    assert_eq!(cycles[1], "dependency cycle: Self -> Self");
}
