//! `plan --out` and `apply --plan`.

use ekstep_sim::Cloud;

use crate::support::binary::User;
use crate::support::served::{Served, call_eks};
use crate::support::server::Server;
use crate::support::*;

const APPLY: &str = "apply --plan p.plan --simulate";

fn planned() -> User {
    let user = User::with_example("quickstart.yaml");
    user.ok("plan -f s.yaml --simulate --out p.plan");
    user
}

#[test]
fn a_saved_plan_is_applied_once_with_no_question_and_no_stack_file() {
    let user = planned();
    std::fs::rename(user.path("s.yaml"), user.path("away.yaml")).unwrap();
    assert_contains(user.ok(APPLY), &["Plan: 3 to create.", "Done: 3 created."]);
    user.ok("plan -f away.yaml --simulate --detailed-exitcode");
    assert_contains(user.fails(APPLY), &["the state has changed since the plan was made"]);
}

#[test]
fn a_saved_plan_fills_in_the_outputs_of_what_it_creates() {
    let outputs = json!({ "outputs": { "status": "${It.status}" } });
    let user = User::with(&with(only(group(json!({}))), outputs));
    user.ok("plan -f s.yaml --simulate --out p.plan");
    user.ok(APPLY);
    assert_eq!(user.json("output -f s.yaml --simulate"), json!({ "status": "ACTIVE" }));
}

#[test]
fn a_saved_upgrade_goes_through_all_its_waves() {
    let user = User::with(&following("1.31"));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("s.yaml", following("1.33").to_string());
    user.ok("plan -f s.yaml --simulate --out p.plan");
    user.ok(APPLY);
    user.ok("plan -f s.yaml --simulate --detailed-exitcode");
}

#[test]
fn a_run_that_changes_nothing_leaves_a_saved_plan_good() {
    let user = User::with_example("quickstart.yaml");
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("next.yaml", user.read("s.yaml").replace("workload: web", "workload: api"));
    user.ok("plan -f next.yaml --simulate --out p.plan");
    user.ok("apply -f s.yaml --simulate --yes");
    assert_contains(user.ok(APPLY), &["1 updated"]);
}

#[test]
fn a_file_that_is_not_the_plan_as_it_was_written_is_refused() {
    let user = planned();
    let text = user.read("p.plan");
    let others = [
        (text.replace("m6i.large", "p5.48xlarge"), "damaged, or has been edited"),
        (text[..text.len() / 2].into(), "damaged, or has been edited"),
        (text.replacen(r#""ekstepPlan":1"#, r#""ekstepPlan":2"#, 1), "the plan has format 2"),
        (text.replacen(r#""component":"sha256:"#, r#""component":"sha256:0"#, 1), "the component"),
        (user.read("s.yaml"), "not a file that `plan --out` wrote"),
        (String::new(), "not a file that `plan --out` wrote"),
    ];
    for (other, cause) in others {
        user.write("p.plan", other);
        assert_contains(user.fails(APPLY), &[cause]);
    }
    // Git on Windows may change the line endings.
    user.write("p.plan", text.replace('\n', "\r\n"));
    assert_contains(user.ok(APPLY), &["Done: 3 created."]);
}

#[test]
fn a_plan_stays_with_its_stage_and_with_the_simulator() {
    let user = planned();
    assert_contains(user.fails("apply --plan p.plan"), &["the plan was made with --simulate"]);
    assert_contains(user.fails(&format!("{APPLY} --stage prod")), &["is for stage `dev`"]);
}

#[test]
fn a_plan_is_refused_in_another_account() {
    let mut user = User::with(&workers(json!({})));
    let _cloud = Served::start(&mut user, 1.0);
    user.ok("plan -f s.yaml --out p.plan");
    let elsewhere = Server::in_account("999999999999", |_| ("200 OK".into(), "{}".into()));
    user.set("AWS_ENDPOINT_URL", &elsewhere.url());
    assert_contains(
        user.fails("apply --plan p.plan"),
        &["made for account 123456789012, and this is 999999999999"],
    );
    assert_eq!(elsewhere.heads(), [""; 0]);
}

#[test]
fn a_saved_plan_binds_even_with_yes() {
    let web = |labels| workers(json!({ "nodegroupName": "web", "labels": labels }));
    let mut user = User::with(&web(json!({})));
    let cloud = Served::start(&mut user, 2000.0);
    user.ok("apply -f s.yaml --yes --time-scale 2000");
    user.write("s.yaml", web(json!({ "a": "b" })).to_string());
    user.ok("plan -f s.yaml --out p.plan");
    let arn =
        cloud.with(Cloud::nodegroups)[0]["nodegroupArn"].as_str().unwrap().replace('/', "%2F");
    let tags = json!({ "tags": { "cost": "42" } });
    cloud.with(|cloud, now| call_eks(cloud, now, "POST", &format!("/tags/{arn}"), tags));

    let ran = user.run("apply --plan p.plan --yes --json");
    let result: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!((ran.code, &result["outcomes"][0]["error"]["code"]), (1, &json!("plan-changed")));
    assert_eq!(cloud.with(Cloud::nodegroups)[0]["tags"]["cost"], "42");
}

#[test]
fn a_plan_is_written_only_over_an_earlier_one() {
    let user = planned();
    user.ok("plan -f s.yaml --simulate --out p.plan");
    let stack = user.read("s.yaml");
    assert_contains(user.fails("plan -f s.yaml --simulate --out s.yaml"), &["s.yaml"]);
    assert_eq!(user.read("s.yaml"), stack);

    // A pipeline that overlooks the failure must not go on to apply yesterday's plan.
    user.write("s.yaml", "stack: [");
    user.fails("plan -f s.yaml --simulate --out p.plan");
    user.fails(APPLY);
}
