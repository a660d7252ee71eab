//! A plan and its report, in words and as JSON.

use console::{Color, style};
use ekstep_engine::{Action, Change, Decision, Goal, Plan, Report, Stop, Stray, When};
use ekstep_protocol::pointer::field_name;
use ekstep_state::Identity;
use serde_json::{Map, Value, json};

use crate::values::{self, show};
use crate::{count, safe, waves};

/// How an action is marked, and what it is called before and after it is done.
pub struct Words {
    mark: &'static str,
    color: Color,
    /// Such as `create`.
    pub planned: &'static str,
    /// Such as `created`.
    pub done: &'static str,
}

/// The words for an action.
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
    result["stages"] = plan.sequence.iter().map(|wave| json!(wave.moves)).collect();
    result["waves"] = plan.sequence.iter().map(waves::json).collect();
    result["resources"] = plan.targeted().map(resource_json).collect();
    let stray = |it: &Stray| json!({ "id": it.id, "type": it.kind, "address": it.address, "double": it.is_double });
    result["strays"] = plan.strays.iter().map(stray).collect();
    result["warnings"] = json!(plan.warnings);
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
    if let Some(old) = &decision.moved_from {
        resource["movedFrom"] = json!(old);
    }
    if let Some(props) = decision.props() {
        resource["props"] = props.clone();
    }
    resource
}

/// Where a stack is.
pub fn place(Identity { account, region, .. }: &Identity, simulated: bool) -> String {
    match (simulated, account.is_empty()) {
        (true, _) => "the simulator".to_owned(),
        (false, true) => "the clusters of the kubeconfig".to_owned(),
        (false, false) => format!("account {account}, {region}"),
    }
}

/// Which stack and stage this is, and where.
pub fn title(identity: &Identity, simulated: bool) -> String {
    let Identity { stack, stage, .. } = identity;
    safe(&format!("Stack {stack}, stage {stage}, in {}", place(identity, simulated)))
}

/// The whole plan.
pub fn text(plan: &Plan, identity: &Identity, simulated: bool) -> String {
    let mut blocks = vec![vec![title(identity, simulated)]];
    blocks.extend(plan.targeted().filter(|it| is_worth_showing(it)).map(describe));
    blocks.extend(plan.strays.iter().map(describe_stray));
    blocks.push(waves::lines(plan));
    blocks.push(changed_outputs(plan));
    blocks.push(plan.warnings.iter().map(|text| alert(text)).collect());
    blocks.push(vec![summary(plan)]);
    let blocks = blocks.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n"));
    blocks.collect::<Vec<_>>().join("\n\n")
}

/// Whether the plan has anything to say about a resource.
pub fn is_worth_showing(decision: &Decision) -> bool {
    decision.action != Action::Noop || !decision.warnings.is_empty()
}

/// The lines about the outputs that change.
pub fn changed_outputs(plan: &Plan) -> Vec<String> {
    let describe =
        |it: &Change| values::change(&safe(&format!("output {}", it.path)), &it.from, &it.to);
    plan.changed_outputs.iter().flat_map(describe).collect()
}

/// The last line, which counts the actions.
pub fn summary(plan: &Plan) -> String {
    let phrase = |action| match action {
        Action::Noop => "unchanged".to_owned(),
        _ => format!("to {}", words(action).planned),
    };
    let mut parts = tally(plan.targeted().map(|decision| decision.action), phrase);
    let spares = plan.targeted().map(spare_instances).sum();
    parts.extend((spares > 0).then(|| format!("{} to delete", count(spares, "spare instance"))));
    parts.extend((!plan.strays.is_empty()).then(|| count(plan.strays.len(), "stray")));
    let parts = if parts.is_empty() { "there are no resources".into() } else { parts.join(", ") };
    match (plan.has_changes(), plan.goal) {
        (true, _) => format!("Plan: {parts}."),
        (false, Goal::Apply) if plan.changed_outputs.is_empty() => format!("No changes: {parts}."),
        (false, Goal::Apply) => format!("Only outputs change: {parts}."),
        (false, Goal::Destroy) => "No changes: there is nothing to delete.".to_owned(),
    }
}

/// How many instances it deletes beyond the one that its action stands for.
fn spare_instances(decision: &Decision) -> usize {
    let implied = matches!(decision.action, Action::Delete | Action::Replace);
    decision.deletions().count().saturating_sub(implied.into())
}

fn alert(text: &str) -> String {
    style(format!("! {}", safe(text))).yellow().to_string()
}

/// The lines about a stray.
pub fn describe_stray(Stray { id, kind, address, is_double, .. }: &Stray) -> Vec<String> {
    let (noun, why) = match is_double {
        true => ("double", "it has this resource's tags, but is not the one that serves it"),
        false => ("stray", "it has this stack's tags, but is in neither the file nor the state"),
    };
    let mark = style(format!("! {}", safe(id))).yellow().bold();
    let address = address.as_deref().unwrap_or_default();
    vec![
        format!("{mark} {}", safe(&format!("{kind}: {noun} {address}"))),
        format!("    {why}; --prune deletes it"),
    ]
}

/// The lines about one resource.
pub fn describe(decision: &Decision) -> Vec<String> {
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
    if let Some(old) = &decision.moved_from {
        title += &format!(" (moved from {})", safe(old));
    }
    if decision.forced {
        title += " (as --replace asks)";
    }
    let mut lines = Vec::new();
    if decision.action == Action::Create {
        let props = decision.props().and_then(Value::as_object).into_iter().flatten();
        for (name, value) in props {
            lines.extend(values::field(&safe(name), decision.summary.get(name).unwrap_or(value)));
        }
    }
    for change in &decision.changes {
        let effect = match change.action {
            Action::Replace => style("  (forces replacement)").red().to_string(),
            Action::MayReplace => style("  (may force replacement)").red().to_string(),
            _ => String::new(),
        };
        let mut shown = values::change(&safe(&field_name(&change.path)), &change.from, &change.to);
        shown[0] += &effect;
        lines.append(&mut shown);
    }
    if decision.action == Action::Update && decision.changes.is_empty() {
        lines.push(match decision.removals[..] {
            [] => "finishes what an earlier run began".into(),
            _ => "keeps this instance, and gives up the others".into(),
        });
    }
    lines.extend(decision.disruption.iter().chain(&decision.warnings).map(|text| alert(text)));
    for removal in &decision.removals {
        let fate = match removal.when {
            When::Before => "is deleted first, and nothing stands in for it meanwhile",
            When::After if decision.action == Action::Delete => "is deleted",
            When::After => "is deleted once its successor is healthy",
            When::Never => "stays in the cloud",
        };
        let loss = removal.loss.as_ref().map(|loss| format!(": {loss}")).unwrap_or_default();
        lines.push(alert(&format!(
            "{} {fate}{loss}",
            removal.address.as_deref().unwrap_or("the old one")
        )));
    }
    [title].into_iter().chain(lines.into_iter().map(|line| format!("    {line}"))).collect()
}

/// `name = value`.
pub fn assignment(name: &str, value: &Value) -> String {
    format!("{} = {}", safe(name), show(value))
}

/// What an apply has done, and the outputs.
pub fn report(report: &Report) -> String {
    let (verdict, next) = match &report.stop {
        Some(Stop { flags, .. }) if flags.is_empty() => {
            ("Paused", " The next apply carries on.".into())
        }
        Some(Stop { flags, .. }) => {
            ("Paused", format!(" To carry on, apply with {}.", safe(&flags.join(" "))))
        }
        None if report.succeeded() => ("Done", String::new()),
        None => ("Incomplete", String::new()),
    };
    format!("\n{verdict}: {}.{next}{}", result(report), outputs(&report.outputs))
}

/// Such as `2 created, 1 failed`.
pub fn result(report: &Report) -> String {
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
    parts.extend(
        report.stop.iter().map(|Stop { done, of, .. }| format!("{done} of {of} waves done")),
    );
    if parts.is_empty() { "nothing needed to change".to_owned() } else { parts.join(", ") }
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
