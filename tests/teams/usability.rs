//! Help, errors, progress and `-v`.

use crate::support::binary::User;
use crate::support::*;

/// The commands that a page of help lists.
fn commands(help: &str) -> Vec<String> {
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    names.filter(|&name| name != "help").map(String::from).collect()
}

#[test]
fn every_commands_help_shows_an_example_of_it() {
    let user = User::new();
    let mut all = commands(&user.ok("--help"));
    all.extend(commands(&user.ok("state --help")).iter().map(|name| format!("state {name}")));
    assert!(all.contains(&"state copy".into()) && all.contains(&"plan".into()));
    for command in all {
        let help = user.ok(&format!("{command} --help"));
        assert_contains(help, &[&format!("Example:\n  ekstep {command}")]);
    }
}

#[test]
fn help_leaves_out_the_flags_that_mean_nothing_to_a_command() {
    let user = User::new();
    let flags = ["--state", "--parallel", "--lock-timeout"];
    assert_contains(user.ok("apply --help"), &flags);
    for command in ["check", "schema", "completions"] {
        let help = user.ok(&format!("{command} --help"));
        assert!(!flags.iter().any(|flag| help.contains(flag)), "{help}");
    }
    // A script for an earlier release may still pass them.
    user.ok("schema --state elsewhere --parallel 3");
}

#[test]
fn the_file_is_ekstep_yaml_unless_another_is_named() {
    let user = User::new();
    assert_contains(user.fails("check"), &["ekstep.yaml"]);
    user.write("ekstep.yaml", workers(json!({})).to_string());
    assert_contains(user.ok("check"), &["ekstep.yaml is valid"]);
}

#[test]
fn an_error_in_a_file_shows_its_line_with_a_marker() {
    let user = User::with_example("quickstart.yaml");
    user.write("s.yaml", user.read("s.yaml").replace("instanceTypes", "instanceTyps"));
    let said = user.fails("check -f s.yaml");
    let mut lines = said.lines().skip_while(|line| !line.contains("instanceTyps: [m6i.large]"));
    let (line, marker) = (lines.next().expect(&said), lines.next().unwrap());
    assert_eq!(marker.find('^'), line.find("instanceTyps"), "{said}");
}

#[test]
fn progress_counts_the_resources() {
    let user = User::with_example("quickstart.yaml");
    let said = user.run("apply -f s.yaml --simulate --yes").err;
    assert_contains(said, &["(1 of 3)", "(2 of 3)", "(3 of 3)"]);
}

#[test]
fn a_nested_value_is_shown_as_an_indented_diff() {
    let access =
        |namespaces| only(entry(json!({ "accessPolicies": [policy("Edit", namespaces)] })));
    let user = User::with(&access(&["shop"]));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("s.yaml", access(&["shop", "blog"]).to_string());
    let plan = user.ok("plan -f s.yaml --simulate");
    let removed =
        "\n    accessPolicies:\n      - accessScope: {namespaces: [shop], type: namespace}\n";
    assert_contains(plan, &[removed, "\n      + accessScope: {namespaces: [shop, blog], type: "]);
}

#[test]
fn verbose_prints_each_request_and_no_key() {
    let mut user = User::with(&only(entry(json!({}))));
    user.set("AWS_SESSION_TOKEN", "dummy-token");
    let _cloud = served::Served::start(&mut user, 1.0);
    let ran = user.run("apply -f s.yaml --yes --json -v");
    serde_json::from_str::<Value>(&ran.out).unwrap();
    let line = ran.err.lines().find(|line| line.contains("eks:CreateAccessEntry")).expect(&ran.err);
    assert_contains(line, &["/clusters/demo/access-entries", "status=200", "ms=", "request_id="]);
    assert!(ran.err.contains("sts:GetCallerIdentity") && !ran.err.contains("dummy"), "{}", ran.err);
}
