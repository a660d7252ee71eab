//! Programs that were written against a release. `js/test/compat.test.ts` runs those in JavaScript.

use super::frozen;
use crate::support::binary::{Ran, User};
use crate::support::moto::python_tool;
use crate::support::served::Served;
use crate::support::*;

#[rustfmt::skip]
#[allow(clippy::all, deprecated, reason = "a frozen file cannot follow later advice")]
#[path = "0.1.0-supplement/host.rs"]
mod of_0_1_0;
#[rustfmt::skip]
#[allow(clippy::all, deprecated, reason = "a frozen file cannot follow later advice")]
#[path = "0.2.0/host.rs"]
mod of_0_2_0;

/// `Aws::from_env` reads the process's environment, so the programs get a process of their own.
#[test]
fn the_rust_programs_compile_and_run() {
    for program in frozen("host.rs") {
        let release = program.parent().unwrap().file_name().unwrap().display();
        let declaration = format!("#[path = \"{release}/host.rs\"]");
        assert!(include_str!("programs.rs").contains(&declaration), "add {declaration} here");
    }
    let mut user = User::new();
    let _cloud = Served::start(&mut user, 1000.0);
    let mut command = user.program(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", "compat::programs::run_the_rust_programs"]);
    let ran = Ran::of(command.env("RUN", "1"));
    assert_contains(ran.out + &ran.err, &["ok. 1 passed"]);
}

#[tokio::test]
#[ignore = "the test above runs this, and gives it an environment"]
async fn run_the_rust_programs() {
    std::env::var("RUN").expect("only `the_rust_programs_compile_and_run` can run this");
    of_0_1_0::main().await.unwrap();
    of_0_2_0::main().await.unwrap();
}

#[test]
fn the_python_hosts_drive_todays_component_and_replay_its_journal() {
    for folder in frozen("python") {
        let mut user = User::with_example("quickstart.yaml");
        user.set("AWS_DEFAULT_REGION", "us-east-1");
        user.ok("component --out e.wasm");
        user.ok("apply -f s.yaml --simulate --yes --record run.jsonl");
        let _cloud = Served::start(&mut user, 1.0);
        let mut command = user.program(python_tool("python"));
        command.arg(root().join("tests/compat/use_python_host.py")).arg(folder);
        let ran = Ran::of(command.args(["e.wasm", "run.jsonl"]));
        let expected = json!({
            "wrong": "invalid-props",
            "preflight": null,
            "read": "owned",
            "diff": "noop",
            "list": ["Admins"],
            "delete": null,
            "left": [],
            "steps": user.json("replay run.jsonl")["steps"],
        });
        assert_eq!(serde_json::from_str::<Value>(&ran.out).expect(&ran.err), expected);
    }
}
