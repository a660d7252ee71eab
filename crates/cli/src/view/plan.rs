//! A plan and its report, in words and as JSON.

use console::{Color, style};
use ekstep_engine::{Action, Decision, Goal, Move, Plan, Report, When, is_secret};
use ekstep_protocol::is_unknown;
use ekstep_protocol::pointer::field_name;
use ekstep_state::Identity;
use serde_json::{Map, Value, json};

use super::safe;

/// How an action is marked, and what it is called before and after it is done.
pub struct Words {
    mark: &'static str,
    color: Color,
    planned: &'static str,
    pub done: &'static str,
}

pub fn words(action: Action) -> Words {
    let (mark, color, planned, done) = match action {
        Action::Noop => ("=", Color::White, "unchanged", "unchanged"),
        Action::Create => ("+", Color::Green, "create", "created"),
        Action::Update => ("~", Color::Yellow, "update", "updated"),
        Action::MayReplace => ("?", Color::Magenta, "update or replace", "updated"),
        Action::Replace => ("±", Color::Magenta, "replace", "replaced"),
        Action::Delete => ("-", Color::Red, "delete", "deleted"),
        Action::Forget => ("·", Color::Cyan, "forget", "forgotten"),
    };
    Words { mark, color, planned, done }
}

/// The members that `docs/commands.md` promises. A plan holds more, which may change.
pub fn json(plan: &Plan, identity: &Identity) -> Value {
    let mut result = json!(identity);
    result["ok"] = json!(true);
    result["changed"] = json!(plan.has_changes());
    result["stages"] = json!(plan.sequence);
    result["resources"] = plan.decisions.iter().map(resource_json).collect();
    result["outputs"] = json!(plan.outputs);
    result
}

fn resource_json(decision: &Decision) -> Value {
    let removals = decision.removals.iter();
    let removals: Value = removals
        .map(|it| json!({ "address": it.address, "when": it.when, "loss": it.loss }))
        .collect();
    let mut resource = json!({
        "id": decision.id,
        "type": decision.kind,
        "action": decision.action,
        "address": decision.address,
        "adopt": decision.adopt,
        "drift": decision.drift,
        "changes": decision.changes,
        "removals": removals,
        "disruption": decision.disruption,
        "warnings": decision.warnings,
    });
    if let Some(props) = decision.props() {
        resource["props"] = props.clone();
    }
    resource
}

pub fn text(plan: &Plan, identity: &Identity, simulated: bool) -> String {
    let Identity { stack, stage, account, region } = identity;
    let place = match (simulated, account.is_empty()) {
        (true, _) => "the simulator".to_owned(),
        (false, true) => "the clusters of the kubeconfig".to_owned(),
        (false, false) => format!("account {account}, {region}"),
    };
    let mut lines = vec![safe(&format!("Stack {stack}, stage {stage}, in {place}")), String::new()];
    for decision in
        plan.decisions.iter().filter(|it| it.action != Action::Noop || !it.warnings.is_empty())
    {
        describe(decision, &mut lines);
        lines.push(String::new());
    }
    if plan.sequence.len() > 1 {
        lines.push("In waves, each finished before the next:".into());
        for (number, moves) in (1..).zip(&plan.sequence) {
            let margin = |index| if index == 0 { format!("{number:>3}.") } else { "    ".into() };
            let line = |(index, it): (usize, &Move)| {
                format!(
                    "{} {} {} -> {}",
                    margin(index),
                    safe(&it.id),
                    safe(&field_name(&it.path)),
                    show(&it.to)
                )
            };
            lines.extend(moves.iter().enumerate().map(line));
        }
        lines.push(String::new());
    }
    let phrase = |action| match action {
        Action::Noop => "unchanged".to_owned(),
        _ => format!("to {}", words(action).planned),
    };
    let summary = tally(plan.decisions.iter().map(|decision| decision.action), phrase).join(", ");
    lines.push(match (plan.has_changes(), plan.goal) {
        (true, _) => format!("Plan: {summary}."),
        (false, Goal::Apply) => format!("No changes: {summary}."),
        (false, Goal::Destroy) => "No changes: the state holds nothing to delete.".to_owned(),
    });
    lines.join("\n")
}

fn describe(decision: &Decision, lines: &mut Vec<String>) {
    let Words { mark, color, planned, .. } = words(decision.action);
    let mut title = format!(
        "{} {}",
        style(format!("{mark} {}", safe(&decision.id))).fg(color).bold(),
        safe(&decision.kind)
    );
    title += &format!(": {}{planned}", if decision.adopt { "adopt and " } else { "" });
    if decision.action != Action::Replace {
        title.extend(decision.address.iter().map(|address| format!(" {}", safe(address))));
    }
    if decision.drift {
        title += if decision.action == Action::Create {
            " (it was deleted outside this stack)"
        } else {
            " (the cloud has drifted)"
        };
    }
    lines.push(title);
    if decision.action == Action::Create {
        let props = decision.props().and_then(Value::as_object).into_iter().flatten();
        lines.extend(props.map(|(name, value)| format!("    {}: {}", safe(name), show(value))));
    }
    for change in &decision.changes {
        let effect = match change.action {
            Action::Replace => style("  (forces replacement)").red().to_string(),
            Action::MayReplace => style("  (may force replacement)").red().to_string(),
            _ => String::new(),
        };
        lines.push(format!(
            "    {}: {} -> {}{effect}",
            safe(&field_name(&change.path)),
            show(&change.from),
            show(&change.to)
        ));
    }
    if decision.action == Action::Update && decision.changes.is_empty() {
        lines.push("    finishes what an earlier run began".into());
    }
    let mut alert =
        |text: String| lines.push(format!("    {}", style(format!("! {}", safe(&text))).yellow()));
    decision.disruption.iter().chain(&decision.warnings).for_each(|text| alert(text.clone()));
    for removal in &decision.removals {
        let fate = match removal.when {
            When::Before => "is deleted first, and nothing stands in for it meanwhile",
            When::After if decision.action == Action::Delete => "is deleted",
            When::After => "is deleted once its successor is healthy",
            When::Never => "stays in the cloud",
        };
        let loss = removal.loss.as_ref().map(|loss| format!(": {loss}")).unwrap_or_default();
        alert(format!("{} {fate}{loss}", removal.address.as_deref().unwrap_or("the old one")));
    }
}

/// A value on one line, in the style of YAML.
fn show(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        _ if is_unknown(value) => "(known after apply)".into(),
        _ if is_secret(value) => "(secret)".into(),
        Value::Null => "(none)".into(),
        Value::String(text) if !text.is_empty() && !text.contains([' ', ',', '"', '(']) => {
            safe(text)
        }
        Value::Array(items) => format!("[{}]", join(items.iter().map(show).collect())),
        Value::Object(members) => {
            let set = members.iter().filter(|(_, value)| !value.is_null());
            format!(
                "{{{}}}",
                join(set.map(|(key, value)| format!("{}: {}", safe(key), show(value))).collect())
            )
        }
        _ => safe(&value.to_string()),
    }
}

pub fn assignment(name: &str, value: &Value) -> String {
    format!("{} = {}", safe(name), show(value))
}

pub fn report(report: &Report) -> String {
    let mut parts = tally(report.done().into_iter(), |action| words(action).done.to_owned());
    let troubles = [
        (report.outcomes.iter().filter(|it| it.has_failed()).count(), "failed"),
        (report.outcomes.iter().filter(|it| it.was_skipped()).count(), "skipped"),
    ];
    parts.extend(
        troubles
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, what)| format!("{number} {what}")),
    );
    let parts =
        if parts.is_empty() { "nothing needed to change".to_owned() } else { parts.join(", ") };
    format!(
        "\n{}: {parts}.{}",
        if report.succeeded() { "Done" } else { "Incomplete" },
        outputs(&report.outputs)
    )
}

fn outputs(outputs: &Map<String, Value>) -> String {
    let lines: String =
        outputs.iter().map(|(name, value)| format!("\n  {}", assignment(name, value))).collect();
    if lines.is_empty() { lines } else { format!("\n\nOutputs:{lines}") }
}

/// How many of each action there are, those that change something first.
fn tally(actions: impl Iterator<Item = Action>, name: impl Fn(Action) -> String) -> Vec<String> {
    let mut counts = std::collections::BTreeMap::new();
    actions.for_each(|action| *counts.entry((action == Action::Noop, action)).or_insert(0) += 1);
    counts.into_iter().map(|((_, action), number)| format!("{number} {}", name(action))).collect()
}
