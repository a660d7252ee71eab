//! `plan --format markdown`.

use crate::support::binary::User;
use crate::support::*;

const PLAN: &str = "plan -f s.yaml --simulate --format markdown";

#[test]
fn what_is_destructive_comes_first() {
    let before =
        json!({ "Kept": group(json!({})), "Old": entry(json!({})), "Swapped": group(json!({})) });
    let user = User::with(&stack(before));
    user.ok("apply -f s.yaml --simulate --yes");
    assert_contains(user.ok(PLAN), &["No changes"]);
    let after = json!({
        "Added": profile(json!({})),
        "Kept": group(json!({ "labels": { "a": "b" } })),
        "Swapped": group(json!({ "diskSize": 50 })),
    });
    user.write("s.yaml", stack(after).to_string());
    let text = user.ok(PLAN);
    let (first, rest) = text.split_once("#### Other changes").expect(&text);
    assert_contains(first, &["### Stack `shop`", "#### Deletes or replaces", "Swapped", "Old"]);
    assert_contains(rest, &["Added", "Kept"]);
    assert!(!first.contains("Added") && !rest.contains("Swapped"), "{text}");
}

#[test]
fn a_users_text_cannot_leave_its_code_block() {
    let text = "```\n````\n# Approved <img src=x> @everyone";
    let values = json!({ "configurationValues": { "env": { "ENI_CONFIG_LABEL_DEF": text } } });
    let user =
        User::with(&with(only(addon("vpc-cni", values)), json!({ "outputs": { "a": text } })));
    let (page, mut fence, mut seen) = (user.ok(PLAN), None, 0);
    for line in page.lines() {
        let ticks = line.trim_start().chars().take_while(|&it| it == '`').count();
        match fence {
            None if ticks >= 3 => fence = Some(ticks),
            Some(opened) if ticks >= opened && line.trim().len() == ticks => fence = None,
            Some(_) => seen += usize::from(line.contains("Approved")),
            None => assert!(!line.contains("Approved"), "{page}"),
        }
    }
    assert!(fence.is_none() && seen > 0, "{page}");
}

#[test]
fn a_long_plan_fits_in_a_comment_and_says_what_it_leaves_out() {
    let names: Vec<_> = (0..900).map(|index| format!("n{index}")).collect();
    let user = User::with(&only(with(group(json!({})), json!({ "forEach": names }))));
    let text = user.ok(PLAN);
    assert!(text.len() <= 65_536, "{}", text.len());
    assert_contains(text, &["900 to create", "more do not fit here"]);
}
