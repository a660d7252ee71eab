//! The binary, as a user meets it.

use std::io::Write;
use std::process::{Command, Stdio};

use ekstep_state::{Durability, Edit, Identity, Run, Sqlite, Store};
use futures_util::FutureExt;

use crate::support::binary::{Running, User};
use crate::support::*;

const LIST: &str = "list AWS.EKS.Nodegroup --simulate";

#[test]
fn the_quickstart_applies_plans_clean_and_leaves_nothing() {
    let user = User::with_example("quickstart.yaml");
    assert_eq!(user.run("plan -f s.yaml --simulate --detailed-exitcode").code, 2);
    assert!(!user.path(".ekstep").exists(), "a plan writes nothing");
    let ran = user.run("apply -f s.yaml --simulate --yes");
    assert_contains(&ran.out, &["+ Workers AWS.EKS.Nodegroup: create", "Done: 3 created."]);
    assert_contains(
        &ran.err,
        &["Workers: creating node group quickstart-Workers-dev-", "Batch: created in"],
    );
    assert!(!ran.err.contains(['\x1b', '\r']));
    assert_contains(
        user.ok("plan -f s.yaml --simulate --detailed-exitcode"),
        &["No changes: 3 unchanged."],
    );
    assert_eq!(user.ok("output workers --simulate").trim(), user.json(LIST)[0]["nodegroupName"]);
    assert_eq!(user.json("output"), json!({}), "simulated state is apart from real state");

    assert_eq!(
        user.json("destroy -f s.yaml --simulate --yes")["outcomes"].as_array().unwrap().len(),
        3
    );
    assert_eq!(
        [user.json(LIST), user.json("list AWS.EKS.FargateProfile --simulate")],
        [json!([]), json!([])]
    );
    assert_eq!(user.json("output --simulate"), json!({}));
}

#[test]
fn the_plan_shows_fields_causes_and_disruption() {
    let user = User::with(&workers(json!({ "labels": { "a": "1" } })));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("s.yaml", workers(json!({ "labels": { "a": "2" }, "diskSize": 50 })).to_string());
    let lines = [
        "diskSize: 20 -> 50  (forces replacement)\n",
        "labels.a: 1 -> 2\n",
        "its 2 nodes will be drained",
    ];
    assert_contains(user.ok("plan -f s.yaml --simulate"), &lines);
}

#[test]
fn the_summary_counts_a_replacement_as_the_plan_did() {
    let user = User::with(&workers(json!({})));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("s.yaml", workers(json!({ "diskSize": 50 })).to_string());
    let out = user.ok("apply -f s.yaml --simulate --yes");
    assert_contains(out, &["Plan: 1 to replace.", "Done: 1 replaced."]);
}

#[test]
fn apply_asks_first() {
    let user = User::with(&workers(json!({})));
    assert_contains(user.fails("apply -f s.yaml --simulate"), &["--yes"]);
    for (answer, groups) in [("n\n", 0), ("yes\n", 1)] {
        let mut child =
            user.command("apply -f s.yaml --simulate").stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(answer.as_bytes()).unwrap();
        assert_eq!(child.wait().unwrap().success(), groups == 1);
        assert_eq!(user.json(LIST).as_array().unwrap().len(), groups);
    }
}

#[test]
fn state_of_another_stack_stage_region_or_account_is_refused() {
    let mut user = User::with(&workers(json!({})));
    let _server = user.serve_simulator(1000);
    user.ok("apply -f s.yaml --yes --time-scale 1000");
    for (key, value) in [("stack", "other"), ("stage", "prod"), ("region", "eu-west-1")] {
        user.write("o.yaml", with(workers(json!({})), json!({ key: value })).to_string());
        assert_contains(user.fails("destroy -f o.yaml --yes"), &[&format!("is for {key}"), value]);
    }
    let store = std::sync::Arc::new(Sqlite::new(&user.path(".ekstep"), Durability::Kill));
    let stored = store.load().now_or_never().unwrap().unwrap();
    let moved = Edit::Identity(Identity { account: "9".repeat(12), ..stored.identity.unwrap() });
    let lease = store.lease(&Run::new("apply", "a test")).now_or_never().unwrap().unwrap();
    lease.commit(stored.version.serial, &[moved]).now_or_never().unwrap().unwrap();
    assert_contains(
        user.fails("plan -f s.yaml"),
        &["is for account `999999999999`, not `123456789012`"],
    );
}

#[test]
fn damaged_or_newer_state_is_refused_and_left_as_it_is() {
    let user = User::with(&workers(json!({})));
    user.ok("apply -f s.yaml --simulate --yes");
    let file = ".ekstep/simulated/state.db";
    let mut newer = std::fs::read(user.path(file)).unwrap();
    newer[63] = 99;
    for (bytes, reason) in [(newer, "has format 99"), (vec![b'x'; 500], "not a database")] {
        user.write(file, &bytes);
        assert_contains(user.fails("apply -f s.yaml --simulate --yes"), &[reason]);
        assert_eq!(std::fs::read(user.path(file)).unwrap(), bytes);
    }
}

fn start_creating(user: &User) -> Running {
    let mut apply = user.start("apply -f s.yaml --simulate --yes --time-scale 0.1");
    apply.await_line("creating node group");
    apply
}

#[test]
fn ctrl_c_stops_and_the_next_run_carries_on() {
    let user = User::with(&workers(json!({})));
    let mut apply = start_creating(&user);
    let pid = apply.0.id().to_string();
    assert_contains(user.fails("apply -f s.yaml --simulate --yes"), &["locked by process", &pid]);
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {pid}")]).status().unwrap().success()
    );
    apply.await_line("interrupted");
    assert_eq!(apply.0.wait().unwrap().code(), Some(1));
    let begun = user.json(LIST);
    user.ok("apply -f s.yaml --simulate --yes");
    let done = user.json(LIST);
    assert_eq!((done.as_array().unwrap().len(), &done[0]["status"]), (1, &json!("ACTIVE")));
    assert_eq!(done[0]["nodegroupArn"], begun[0]["nodegroupArn"]);
}

#[test]
fn simulated_work_that_outlasts_its_timeout_is_finished_by_later_runs() {
    let user = User::with(&only(with(group(json!({})), json!({ "timeout": "20s" }))));
    let apply = "apply -f s.yaml --simulate --yes";
    assert_contains(user.fails(apply), &["timed-out"]);
    assert!((0..8).any(|_| user.run(apply).code == 0));
    assert_eq!(user.json(LIST)[0]["status"], "ACTIVE");
}

#[test]
fn sigkill_orphans_nothing_and_its_journal_replays_up_to_the_cut() {
    let mut user = User::with_example("quickstart.yaml");
    let _server = user.serve_simulator(200);
    let mut apply = user.start("apply -f s.yaml --yes --record cut.jsonl");
    apply.await_line("creating node group");
    apply.0.kill().unwrap();
    apply.0.wait().unwrap();
    assert_contains(user.ok("replay cut.jsonl"), &["up to where the journal was cut"]);
    assert_eq!(user.json("list AWS.EKS.Nodegroup").as_array().unwrap().len(), 1);
    user.ok("destroy -f s.yaml --yes --time-scale 200");
    assert_eq!(
        [user.json("list AWS.EKS.Nodegroup"), user.json("list AWS.EKS.FargateProfile")],
        [json!([]), json!([])]
    );
}

#[test]
fn missing_credentials_and_region_give_one_clear_message() {
    let mut user = User::with_example("quickstart.yaml");
    user.env.retain(|(name, _)| !name.contains("KEY") && *name != "AWS_REGION");
    let message = user.fails("plan -f s.yaml");
    assert!(
        message.starts_with("error: no AWS credentials were found\n  next: ")
            && message.lines().count() == 2
    );
    assert_contains(user.fails("list AWS.EKS.Nodegroup"), &["no AWS region"]);
}

#[test]
fn a_profile_supplies_credentials_region_and_endpoint() {
    let mut user = User::with(&workers(json!({})));
    let _server = user.serve_simulator(1);
    let url = user.env.pop().unwrap().1;
    user.env.retain(|(name, _)| *name == "AWS_EC2_METADATA_DISABLED");
    let keys = "aws_access_key_id = a\naws_secret_access_key = b";
    user.write(
        "config",
        format!("[profile work]\nregion = us-east-1\nendpoint_url = {url}\n{keys}\n"),
    );
    user.set("AWS_CONFIG_FILE", "config");
    user.set("AWS_PROFILE", "work");
    // Should the endpoint be missed, the request must still go no further than loopback.
    user.set("HTTPS_PROXY", "http://127.0.0.1:9");
    user.ok("plan -f s.yaml");
    user.set("AWS_ENDPOINT_URL_EKS", "http://127.0.0.1:9");
    assert_contains(
        user.fails("plan -f s.yaml --time-scale 1000"),
        &["got no reply: http://127.0.0.1:9"],
    );
}

#[test]
fn failures_exit_with_1_and_are_json_when_asked() {
    let user = User::with(&workers(json!({ "clusterName": "missing" })));
    assert_contains(user.fails("plan --no-such-flag"), &["--no-such-flag"]);
    assert_contains(user.fails("list Nodegroup --simulate"), &["did you mean `AWS.EKS.Nodegroup`"]);
    let ran = user.run("apply -f s.yaml --simulate --yes --json");
    let result: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(
        (ran.code, &result["ok"], &result["errors"][0]["code"]),
        (1, &json!(false), &json!("not-found"))
    );
    assert_contains(ran.err, &["error: It: there is no cluster missing", "next: "]);
    user.write("s.yaml", workers(json!({})).to_string());
    assert_contains(
        user.fails("apply -f s.yaml --simulate --yes --quota nodegroups-per-cluster=0"),
        &["request id: "],
    );
}

#[test]
fn text_from_a_file_cannot_steer_the_terminal() {
    let user = User::with(&workers(json!({ "tags": { "a": "\u{1b}[2J\u{9b}\u{202e}" } })));
    for line in ["plan -f s.yaml --simulate", "plan -f s.yaml --simulate --json"] {
        assert_contains(user.ok(line), &[r"\u001b[2J\u009b\u202e"]);
    }
}

#[test]
fn the_lookups_print_what_they_promise() {
    let user = User::new();
    assert_eq!(user.json("schema")["required"], json!(["stack", "resources"]));
    assert_eq!(
        user.json("schema AWS.EKS.Nodegroup")["stables"],
        json!(["nodegroupArn", "nodegroupName", "clusterName"])
    );
    assert_contains(user.ok("completions bash"), &["--detailed-exitcode"]);
    user.ok("component --out c.wasm");
    assert!(std::fs::read(user.path("c.wasm")).unwrap() == ekstep_embedded::COMPONENT);
}
