//! Follows `docs/upgrades.md` as its reader would, in the simulator.

use crate::support::binary::User;
use crate::support::*;

/// The language and the text of each block of code in the runbook's numbered steps.
fn blocks() -> Vec<(String, String)> {
    let page = std::fs::read_to_string(root().join("docs/upgrades.md")).unwrap();
    let steps =
        page.split("\n## ").filter(|section| section.starts_with(|c: char| c.is_ascii_digit()));
    let blocks = steps.flat_map(|section| section.split("```").skip(1).step_by(2));
    blocks
        .map(|block| block.split_once('\n').unwrap())
        .map(|(tag, text)| (tag.into(), text.into()))
        .collect()
}

/// The file with `block` in the place of the top-level key that it starts with.
fn put_in(file: &str, block: &str) -> String {
    let key = block.lines().next().unwrap();
    let mut paragraphs: Vec<_> = file.split("\n\n").filter(|it| !it.starts_with(key)).collect();
    paragraphs.push(block.trim_end());
    paragraphs.join("\n\n")
}

#[test]
fn every_command_works_and_prints_what_the_page_shows() {
    let user = User::new();
    user.write("ekstep.yaml", std::fs::read(root().join("examples/upgrade.yaml")).unwrap());
    user.ok("apply --simulate --yes");
    let mut commands = 0;
    for (tag, text) in blocks() {
        if tag == "yaml" {
            user.write("ekstep.yaml", put_in(&user.read("ekstep.yaml"), &text));
            continue;
        }
        for session in text.split("$ ekstep ").skip(1) {
            let (line, shown) = session.split_once('\n').unwrap();
            let yes = if line.starts_with("apply") { " --yes" } else { "" };
            let ran = user.run(&format!("{line} --simulate{yes}"));
            assert_eq!(ran.code, 0, "{line}\n{}", ran.err);
            assert_contains(
                ran.out + &ran.err,
                &shown.lines().filter(|line| line.trim() != "…").collect::<Vec<_>>(),
            );
            commands += 1;
        }
    }
    assert!(commands >= 8 && user.read("upgrade.html").contains("<svg"));
    user.ok("plan --simulate --detailed-exitcode");
    assert_eq!(user.json("status --simulate")["resources"][0]["version"], "1.35");
}
