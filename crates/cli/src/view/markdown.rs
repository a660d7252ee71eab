//! A plan for a pull request, with what is destructive first.
//!
//! All text from a file or a cloud stands inside code, where it can be no link, tag or mention.

use ekstep_engine::{Decision, Plan};
use ekstep_state::Identity;

use super::plan::{changed_outputs, describe, describe_stray, is_worth_showing, place, summary};
use super::{safe, waves};

/// GitHub takes a comment of at most 65,536 characters.
const MOST_BYTES: usize = 60_000;

pub fn plan(plan: &Plan, identity: &Identity, simulated: bool) -> String {
    let (stack, stage) = (code(&identity.stack), code(&identity.stage));
    let mut page = format!(
        "### Stack {stack}, stage {stage}, in {}\n\n**{}**\n",
        code(&place(identity, simulated)),
        summary(plan)
    );
    let shown = plan.targeted().filter(|decision| is_worth_showing(decision));
    let (destructive, rest): (Vec<_>, Vec<_>) = shown.partition(|it| it.is_destructive());
    let (disruptive, rest): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|it| !it.disruption.is_empty());
    let blocks = |decisions: Vec<&Decision>| decisions.into_iter().map(describe).collect();
    let block = |lines: Vec<String>| Vec::from_iter((!lines.is_empty()).then_some(lines));
    let sections = [
        ("Deletes or replaces", blocks(destructive)),
        ("Disrupts workloads", blocks(disruptive)),
        ("Warnings", plan.warnings.iter().map(|text| vec![safe(text)]).collect()),
        ("Strays", plan.strays.iter().map(describe_stray).collect()),
        ("Waves", block(waves::lines(plan))),
        ("Outputs", block(changed_outputs(plan))),
        ("Other changes", blocks(rest)),
    ];
    for (title, blocks) in sections.into_iter().filter(|(_, blocks)| !blocks.is_empty()) {
        page += &section(title, &blocks, MOST_BYTES.saturating_sub(page.len()));
    }
    page.trim_end().into()
}

fn section(title: &str, blocks: &[Vec<String>], room: usize) -> String {
    let (mut text, mut left_out) = (String::new(), 0);
    for lines in blocks {
        let block = console::strip_ansi_codes(&lines.join("\n")).into_owned() + "\n\n";
        // A long run of backticks makes the two fences longer too.
        if left_out == 0 && text.len() + block.len() + 2 * fence(&block, 3).len() <= room {
            text += &block;
        } else {
            left_out += 1;
        }
    }
    let mut section = format!("\n#### {title}\n");
    if !text.is_empty() {
        let fence = fence(&text, 3);
        section += &format!("\n{fence}diff\n{}\n{fence}\n", text.trim_end());
    }
    if left_out > 0 {
        section +=
            &format!("\n**{left_out} more do not fit here.** `ekstep plan` shows them all.\n");
    }
    section
}

fn code(text: &str) -> String {
    let (text, fence) = (safe(text), fence(text, 1));
    let gap = if text.contains('`') { " " } else { "" };
    format!("{fence}{gap}{text}{gap}{fence}")
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
