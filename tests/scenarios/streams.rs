//! Standard streams that cannot be written. `/dev/full` stands for a full disk.
#![cfg(target_os = "linux")]

use std::fs::File;

use crate::support::binary::{Ran, User};
use crate::support::*;

const GROUPS: &str = "list AWS.EKS.Nodegroup --simulate";

fn full_disk() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

#[test]
fn every_command_fails_when_its_result_is_lost() {
    let user = User::with_example("quickstart.yaml");
    user.ok("apply -f s.yaml --simulate --yes --record j.jsonl");
    for line in [
        "--help",
        "--version",
        "check -f s.yaml",
        "plan -f s.yaml --simulate --detailed-exitcode",
        "plan -f s.yaml --simulate --json",
        "apply -f s.yaml --simulate --yes --json",
        "destroy -f s.yaml --simulate --yes",
        GROUPS,
        "output --simulate",
        "output workers --simulate",
        "schema",
        "completions bash",
        "import --cluster demo --simulate",
        "kubeconfig --cluster demo --simulate",
        "token --cluster demo",
        "replay j.jsonl",
        "inspect",
        "iam-policy -f s.yaml",
        "sim --listen 127.0.0.1:0",
    ] {
        let ran = Ran::of(user.command(line).stdout(full_disk()));
        assert_eq!(ran.code, 1, "{line}: {}", ran.err);
        assert_contains(ran.err, &["cannot write to standard output"]);
    }
}

#[test]
fn a_plan_that_could_not_be_shown_is_not_applied() {
    let user = User::with(&workers(json!({})));
    let ran = Ran::of(user.command("apply -f s.yaml --simulate --yes").stdout(full_disk()));
    assert_eq!((ran.code, user.json(GROUPS)), (1, json!([])));
}

#[test]
fn a_question_that_could_not_be_shown_takes_no_answer() {
    let user = User::with(&workers(json!({})));
    user.write("answer", "yes\n");
    let answer = File::open(user.path("answer")).unwrap();
    let ran = Ran::of(user.command("apply -f s.yaml --simulate").stdin(answer).stderr(full_disk()));
    assert_eq!((ran.code, user.json(GROUPS)), (1, json!([])));
}

#[test]
fn work_whose_progress_is_lost_is_finished_and_then_fails() {
    let user = User::with(&workers(json!({})));
    let ran = Ran::of(user.command("apply -f s.yaml --simulate --yes").stderr(full_disk()));
    assert_eq!((ran.code, &user.json(GROUPS)[0]["status"]), (1, &json!("ACTIVE")));
}

#[test]
fn an_error_that_cannot_be_shown_is_no_panic() {
    let user = User::new();
    let terraform = user.program(env!("CARGO_BIN_EXE_terraform-provider-ekstep"));
    for mut command in [user.command("check -f none.yaml"), user.command("--no-such"), terraform] {
        assert_eq!(Ran::of(command.stderr(full_disk())).code, 1, "{command:?}");
    }
}

#[test]
fn a_reader_that_has_had_enough_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = Ran::of(User::new().command("schema").stdout(writer));
    assert_eq!((ran.code, &*ran.err), (0, ""));
}
