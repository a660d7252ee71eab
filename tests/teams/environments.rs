//! Stages, variables and the outputs of other stacks, through the binary.

use ekstep_sim::Cloud;

use crate::support::binary::User;
use crate::support::served::Served;
use crate::support::*;

fn ids(user: &User, flags: &str) -> Vec<Value> {
    let rows = user.json(&format!("state list -f s.yaml --simulate {flags}"));
    rows.as_array().unwrap().iter().map(|row| row["id"].clone()).collect()
}

#[test]
fn one_file_serves_dev_and_prod_with_a_group_in_each_zone() {
    let user = User::with_example("stages.yaml");
    for stage in ["dev", "prod"] {
        user.ok(&format!("apply -f s.yaml --simulate --yes --stage {stage}"));
    }
    assert_eq!(ids(&user, "--stage dev"), ["Cluster", "Workers/a", "Workers/b"]);
    assert_eq!(
        ids(&user, "--stage prod"),
        ["Cluster", "Gpu", "Workers/a", "Workers/b", "Workers/c"]
    );
    assert_eq!(user.ok("output cluster -f s.yaml --simulate --stage prod"), "shop-prod\n");
    assert_contains(
        user.ok("import --cluster shop-prod --stage prod --simulate"),
        &["stage: prod"],
    );

    let shown = user.json("state show Workers/c -f s.yaml --simulate --stage prod");
    let props = &shown[0]["props"];
    assert_eq!(props["nodeRole"], "arn:aws:iam::222222222222:role/node");
    assert_eq!(json!([props["subnets"], props["labels"]]), json!([["subnet-0c"], { "zone": "c" }]));
    assert_eq!(props["tags"], json!({ "team": "shop", "stage": "prod" }));

    user.ok("destroy -f s.yaml --simulate --yes --stage dev");
    user.ok("plan -f s.yaml --simulate --detailed-exitcode --stage prod");
    let plan = user.ok("plan -f s.yaml --simulate --stage prod --var gpu=false --var maxSize=12");
    assert_contains(plan, &["maxSize: 10 -> 12", "3 to update", "1 to delete"]);
}

#[test]
fn a_stage_or_variable_that_the_file_lacks_is_refused() {
    let user = User::with_example("stages.yaml");
    assert_contains(user.fails("check -f s.yaml --stage prd"), &["no stage `prd`", "prod"]);
    assert_contains(user.fails("check -f s.yaml --var gpus=true"), &["--var names `gpus`"]);
    user.write("s.yaml", user.read("s.yaml").replace("  dev:", "  test:"));
    assert_contains(user.fails("check -f s.yaml"), &["choose a stage with --stage"]);
}

#[test]
fn a_pinned_account_refuses_any_other_before_anything_is_read() {
    let mut user = User::with(&with(workers(json!({})), json!({ "account": "222222222222" })));
    let server = server::Server::quiet();
    user.set("AWS_ENDPOINT_URL", &server.url());
    for command in ["plan", "status", "apply --yes", "destroy --yes", "roll It --yes"] {
        assert_contains(
            user.fails(&format!("{command} -f s.yaml")),
            &["belongs in account 222222222222", "of account 123456789012"],
        );
    }
    assert_eq!(server.heads(), [""; 0]);
}

#[test]
fn a_stack_reads_the_outputs_of_another_in_its_stage() {
    let reader = workers(json!({ "labels": { "cluster": "${output:base.name}" } }));
    let mut user = User::with(&with(reader, json!({ "state": "states" })));
    let cloud = Served::start(&mut user, 2000.0);
    let base = json!({ "stack": "base", "state": "states", "outputs": { "name": "${stack:stage}-${It.clusterName}" } });
    user.write("base.yaml", with(only(entry(json!({}))), base).to_string());

    user.ok("check -f s.yaml");
    assert_contains(user.fails("plan -f s.yaml"), &["the stack `base` has no output `name`"]);
    user.ok("apply -f base.yaml --yes");
    assert_contains(user.fails("plan -f s.yaml --stage prod"), &["has no output `name`"]);
    user.ok("apply -f s.yaml --yes --time-scale 2000");
    assert_eq!(cloud.with(Cloud::nodegroups)[0]["labels"]["cluster"], "dev-demo");

    // A stack can still be destroyed when the one that it read from has gone first.
    user.ok("destroy -f base.yaml --yes");
    user.ok("destroy -f s.yaml --yes --time-scale 2000");
    assert_eq!(cloud.with(Cloud::nodegroups).len(), 0);
}

#[test]
fn an_import_is_for_the_stage_that_is_named() {
    let user = User::new();
    assert_contains(user.ok("import --cluster demo --simulate --stage prod"), &["stage: prod\n"]);
}

#[test]
fn a_misspelt_variable_of_a_stage_is_refused() {
    let stack = |vars: Value| {
        let header = json!({ "vars": { "size": 20 }, "stages": { "dev": { "vars": vars } } });
        with(workers(json!({ "diskSize": "${var:size}" })), header)
    };
    let refusal = User::with(&stack(json!({ "sizee": 50 }))).fails("check -f s.yaml");
    assert_contains(refusal, &["stages.dev.vars.sizee: nothing uses", "did you mean `size`"]);
    User::with(&stack(json!({ "size": "${var:own}", "own": 50 }))).ok("check -f s.yaml");
    let mut switched_off = stack(json!({ "large": 500 }));
    switched_off["resources"]["Gpu"] =
        with(group(json!({ "diskSize": "${var:large}" })), json!({ "when": false }));
    User::with(&switched_off).ok("check -f s.yaml");
}

#[test]
fn a_plan_shows_an_output_that_changes_although_no_resource_does() {
    let stack = |value| with(workers(json!({})), json!({ "outputs": { "tier": value } }));
    let user = User::with(&stack("gold"));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("s.yaml", stack("tin").to_string());
    for format in ["text", "markdown"] {
        let plan = user.ok(&format!("plan -f s.yaml --simulate --format {format}"));
        assert_contains(plan, &["output tier: gold -> tin", "Only outputs change"]);
    }
}

#[test]
fn a_read_only_policy_warns_of_the_role_that_it_may_assume() {
    let header = json!({ "assumeRole": "arn:aws:iam::222222222222:role/deploy" });
    let user = User::with(&with(workers(json!({})), header));
    assert_contains(user.run("iam-policy -f s.yaml --read-only").err, &["assume", "role/deploy"]);
    assert_eq!(user.run("iam-policy -f s.yaml").err, "");
}
