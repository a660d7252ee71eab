//! `--record` and `ekstep replay`.

use crate::support::binary::User;
use crate::support::rogue::sending;
use crate::support::*;

fn recorded() -> (User, String) {
    let user = User::with_example("quickstart.yaml");
    user.ok("apply -f s.yaml --simulate --yes --record j.jsonl");
    let journal = user.read("j.jsonl");
    (user, journal)
}

#[test]
fn a_run_replays_without_credentials_and_shows_its_timeline() {
    let (mut user, journal) = recorded();
    user.env.retain(|(name, _)| !name.contains("KEY"));
    assert!(journal.starts_with(&format!(
        r#"{{"journal":1,"component":"{}","features":["facts","search","upgrades","dry-runs"]}}"#,
        world::COMPONENT.digest()
    )));
    let ran = user.run("replay j.jsonl --timeline");
    assert_eq!((ran.code, &*ran.err), (0, ""));
    assert_contains(
        ran.out,
        &[
            "reconcile Workers: ok, 2m",
            "1 eks:CreateNodegroup",
            "The longest operation",
            "Identical:",
        ],
    );
    user.write("windows.jsonl", format!("\u{FEFF}{}\r\n", journal.replace('\n', "\r\n")));
    assert_eq!(user.json("replay windows.jsonl"), user.json("replay j.jsonl"));
}

#[test]
fn a_divergence_is_shown_field_by_field() {
    let (user, journal) = recorded();
    let is_create = |line: &str| line.contains("clientRequestToken") && line.contains("m6i.large");
    let number = journal.lines().position(is_create).unwrap() + 1;
    let edit = |line: &str| if is_create(line) { line.replace("m6i.large", "t3.nano") } else { line.into() } + "\n";
    user.write("j.jsonl", journal.lines().map(edit).collect::<String>());
    let ran = user.run("replay j.jsonl");
    assert_eq!(ran.code, 1);
    let parts = [
        "step 2 of reconcile Workers",
        &format!("line {number} "),
        "http[0].json.instanceTypes[0]",
        r#"recorded: "t3.nano""#,
        r#"replayed: "m6i.large""#,
    ];
    assert_contains(ran.out, &parts);
}

#[test]
fn another_build_is_named_and_still_compared() {
    let (user, _) = recorded();
    user.write("same.wasm", [ekstep_embedded::COMPONENT, b"\0\x02\x01x"].concat());
    user.write("other.wasm", sending("GET", "/").build());
    for (file, code) in [("same.wasm", 0), ("other.wasm", 1)] {
        let ran = user.run(&format!("replay j.jsonl --component {file}"));
        assert!(ran.code == code && ran.err.contains("another build"), "{ran:?}");
    }
}

#[test]
fn a_journal_cut_anywhere_replays_up_to_the_cut() {
    let (_, journal) = recorded();
    let mut steps = 0;
    for length in (200..journal.len()).step_by(journal.len() / 25) {
        let replay =
            ekstep_host::Replay::run(&world::COMPONENT, &journal.as_bytes()[..length]).unwrap();
        replay.assert_same();
        assert!(replay.steps >= std::mem::replace(&mut steps, replay.steps));
    }
    assert!(steps > 100);
}

#[test]
fn a_bad_journal_is_refused_with_its_line() {
    let (user, journal) = recorded();
    let cases = [
        (String::new(), "not a journal"),
        (user.read("s.yaml"), "not a journal"),
        (journal.replacen(r#""journal":1"#, r#""journal":2"#, 1), "format 2"),
        (journal.replacen('\n', "\n{oops\n", 1), "line 2 of the journal is not JSON"),
        (
            journal.replacen('\n', "\n{\"op\":77,\"now\":1}\n", 1),
            "line 2 of the journal is not a call",
        ),
    ];
    for (text, reason) in cases {
        user.write("bad.jsonl", text);
        assert_contains(user.fails("replay bad.jsonl"), &[reason]);
    }
}
