//! YAML that does not mean what its author meant, above all around a password.

use crate::support::binary::User;
use crate::support::*;

/// A stack of one resource inside a cluster, whose props end with the line `props`.
fn in_cluster(kind: &str, props: &str) -> User {
    let user = User::new();
    let head = format!("stack: s\nresources:\n  It:\n    type: Kubernetes.{kind}\n    props:\n");
    user.write("s.yaml", format!("{head}      cluster: {{ context: c }}\n      {props}\n"));
    user
}

#[track_caller]
fn assert_refused_without_the_password(user: &User, reason: &str) {
    let ran = user.run("plan -f s.yaml --json --record j.jsonl");
    let said = format!("{}{}", ran.out, ran.err);
    assert_eq!(ran.code, 1, "{said}");
    assert_contains(&ran.err, &["s.yaml:", reason]);
    assert!(!said.contains("hunter") && !said.contains('@'), "{said}");
    assert!(!user.path("j.jsonl").exists(), "{said}");
}

#[test]
fn no_error_shows_a_password_that_lacks_quotes() {
    for (password, reason) in [
        ("!hunter2", "starts with `!` needs quotes"),
        ("!!hunter2", "starts with `!` needs quotes"),
        ("!hunter2!x", "not valid YAML"),
        ("*hunter2", "not valid YAML"),
        ("@hunter2", "needs quotes"),
        ("a,hunter2", "a value with a comma needs quotes"),
        ("a,hunter2,hunter2", "duplicate key"),
        ("{hunter2}", "a key with an empty value"),
        ("[hunter2]", "expected text"),
        ("'a${hunter2}'", "is a literal `${`"),
        ("'a${hunter2'", "is never closed"),
        ("'a${hunter.2}'", "names no resource"),
    ] {
        let user = in_cluster("Secret", &format!("stringData: {{ p: {password} }}"));
        assert_refused_without_the_password(&user, reason);
    }
}

#[test]
fn no_error_shows_a_password_that_follows_its_colon_without_a_space() {
    let user = in_cluster("Secret", "stringData: { p:hunter2 }");
    assert_refused_without_the_password(&user, "a space is missing");
    for (resource, reason) in [
        ("{ type: AWS.EC2.BootstrapData, props: { content:hunter2 } }", "a space is missing"),
        ("{ type: AWS.EC2.BootstrapData, content:hunter2 }", "a space is missing"),
        ("{ type: AWS.EC2.BootstrapData, props: content:hunter2 }", "expected a mapping"),
    ] {
        user.write("s.yaml", format!("stack: s\nresources:\n  It: {resource}\n"));
        assert_refused_without_the_password(&user, reason);
    }
}

#[test]
fn an_object_that_is_a_secret_in_any_spelling_is_refused_before_it_is_recorded() {
    for kind in ["Secret", "secret", "Secert"] {
        for values in ["stringData: { p: hunter2 }", "data: { p: hunter22 }"] {
            let manifest =
                format!("apiVersion: v1, kind: {kind}, metadata: {{ name: a }}, {values}");
            let user = in_cluster("Object", &format!("manifest: {{ {manifest} }}"));
            assert_refused_without_the_password(&user, "Kubernetes.Secret");
        }
    }
}

#[test]
fn a_password_that_is_read_as_an_anchor_gets_a_warning() {
    let ran = in_cluster("Secret", "stringData: { p: &hunter2 }").run("check -f s.yaml");
    assert_contains(&ran.err, &["warning: s.yaml:7:", "starts with `&` needs quotes"]);
    assert!(!ran.err.contains("hunter"), "{}", ran.err);
}

#[test]
fn a_broken_reference_in_a_long_value_is_named_by_its_line() {
    let user = in_cluster("Secret", "stringData: { p: \"#!/bin/sh\\nset -e\\ncd ${HOME}\\n\" }");
    assert_contains(user.fails("check -f s.yaml"), &["a `${` on line 3 of this value"]);
}

fn group_with(props: &str) -> User {
    let user = User::new();
    let base = format!("clusterName: demo, nodeRole: '{ROLE}', subnets: [subnet-0a]");
    let resource = format!("type: {NODEGROUP}\n    props: {{ {base},\n      {props} }}");
    user.write("s.yaml", format!("stack: s\nresources:\n  It:\n    {resource}\n"));
    user
}

#[test]
fn a_tag_that_lacks_its_space_gets_a_warning() {
    let user = group_with("tags: { team:web }");
    for line in ["check -f s.yaml", "plan -f s.yaml --simulate"] {
        let ran = user.run(line);
        assert_eq!(ran.code, 0, "{}", ran.err);
        assert_contains(
            ran.err,
            &["warning: s.yaml:6:15: resources.It.props.tags:", "space is missing", "`team: web`"],
        );
    }
    assert_eq!(user.json("check -f s.yaml")["warnings"][0]["field"], "resources.It.props.tags");
}

#[test]
fn a_tag_that_a_comma_cuts_short_gets_a_warning() {
    let ran = group_with("tags: { owner: Doe, Jane }").run("check -f s.yaml");
    assert_contains(ran.err, &["warning: s.yaml:6:27", "a value with a comma needs quotes"]);
}

#[test]
fn a_tag_that_is_meant_to_be_empty_gets_no_warning() {
    let ran = group_with("tags: { team:web: , a: '', 'b:c': }").run("check -f s.yaml");
    assert_eq!((ran.code, &*ran.err), (0, ""));
}

#[test]
fn a_label_that_lacks_its_space_is_refused_with_the_cause() {
    let said = group_with("labels: { team:web }").fails("check -f s.yaml");
    assert_contains(said, &["`team:web` should be `team: web`"]);
}
