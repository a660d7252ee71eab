//! A rehearsal, in words and as JSON.

use ekstep_engine::Action;
use serde_json::{Value, json};

use super::{count, minutes, out, plan, safe, status, table};
use crate::rehearsal::{Part, Rehearsed, Span, Timeline, Work};

pub(super) const COLUMNS: [&str; 5] =
    ["wave", "starts", "takes", "nodes replaced", "least capacity"];
/// How many resources a sentence names.
const MOST_NAMED: usize = 10;

pub fn json(rehearsed: &Rehearsed) -> Value {
    let Rehearsed { timeline, left_out, aftermath, upgrade, .. } = rehearsed;
    let span = |span: &Span| {
        let (kind, wave) = match &span.part {
            Part::Apply => ("apply", None),
            Part::Wave(wave) => ("wave", Some(wave.number)),
            Part::Pause => ("pause", None),
            Part::Stop => ("stop", None),
        };
        json!({
            "type": kind,
            "wave": wave,
            "startMs": span.start_ms,
            "endMs": span.end_ms,
            "nodesReplaced": span.replaced(),
            "leastCapacity": span.least_capacity,
        })
    };
    let work = |Work { id, action, start_ms, end_ms, has_failed }: &Work| json!({ "id": id, "action": action, "startMs": start_ms, "endMs": end_ms, "failed": has_failed });
    let left_out = left_out.iter().flat_map(|(kind, resources)| {
        resources
            .iter()
            .map(move |(id, action)| json!({ "id": id, "type": kind, "action": action }))
    });
    json!({
        "durationMs": timeline.duration_ms,
        "nodesReplaced": timeline.replaced(),
        "capacity": timeline.initial_capacity(),
        "leastCapacity": timeline.least_capacity(),
        "timeline": timeline.spans.iter().map(span).collect::<Value>(),
        "work": timeline.work.iter().map(work).collect::<Value>(),
        "underWay": rehearsed.under_way,
        "leftOut": left_out.collect::<Value>(),
        "errors": rehearsed.failures().map(|(id, error)| json!({ "id": id, "error": error })).collect::<Value>(),
        "resources": aftermath.iter().map(status::resource).collect::<Value>(),
        "upgrade": status::upgrade_json(upgrade.as_ref()),
    })
}

pub fn show(rehearsed: &Rehearsed) {
    out(format!("\n{}", summary(rehearsed)));
    if !rehearsed.timeline.work.is_empty() {
        out("");
        table(&COLUMNS, &rehearsed.timeline.spans.iter().map(row).collect::<Vec<_>>());
    }
    if !rehearsed.aftermath.is_empty() {
        out("\nThe failure would leave this:\n");
        status::show(&rehearsed.aftermath, rehearsed.upgrade.as_ref());
    }
    out(format!("\n{}", caveats(rehearsed).join("\n")));
}

pub(super) fn summary(rehearsed: &Rehearsed) -> String {
    let timeline @ Timeline { duration_ms, .. } = &rehearsed.timeline;
    let failed: Vec<_> = rehearsed.failures().map(|(id, _)| safe(id)).collect();
    let opening = match &failed[..] {
        [] if timeline.work.is_empty() => return "Rehearsal: there is nothing to try out.".into(),
        [] => format!("it takes about {}", minutes(*duration_ms)),
        _ => format!(
            "it ends after about {}, because {} failed",
            minutes(*duration_ms),
            some_of(failed)
        ),
    };
    format!(
        "Rehearsal: {opening}. It replaces {}, and never has fewer than {} ready, of {} at the start.",
        count(timeline.replaced() as usize, "node"),
        timeline.least_capacity(),
        timeline.initial_capacity(),
    )
}

/// The text of each column.
pub(super) fn row(span: &Span) -> Value {
    let takes = match span.part {
        Part::Stop => "until the next apply".into(),
        _ => minutes(span.end_ms - span.start_ms),
    };
    let cells = [
        label(&span.part),
        minutes(span.start_ms),
        takes,
        span.replaced().to_string(),
        count(span.least_capacity as usize, "node"),
    ];
    COLUMNS.into_iter().zip(cells).collect()
}

pub(super) fn label(part: &Part) -> String {
    match part {
        Part::Apply => "all".into(),
        Part::Wave(wave) => format!("{} of {}", wave.number, wave.of),
        Part::Pause | Part::Stop => "pause".into(),
    }
}

/// What the rehearsal cannot tell, in sentences.
pub(super) fn caveats(Rehearsed { left_out, under_way, .. }: &Rehearsed) -> Vec<String> {
    let mut lines = vec![
        "This ran in a simulated copy, and changed nothing.".to_owned(),
        "The times are estimates: a batch of nodes is taken to need 5 minutes, and no pod to resist.".to_owned(),
    ];
    if !under_way.is_empty() {
        let ids = some_of(under_way.iter().map(|id| safe(id)).collect());
        lines.push(format!(
            "EKS is still updating {ids}. The figures take that as not begun, and may be hours off."
        ));
    }
    if !left_out.is_empty() {
        let kinds: Vec<_> = left_out.keys().map(|kind| safe(kind)).collect();
        lines.push(format!("Not copied: {}.", kinds.join(", ")));
    }
    let pending = left_out.values().flatten().filter(|(_, action)| *action != Action::Noop);
    let pending: Vec<_> = pending
        .map(|(id, action)| format!("{} ({})", safe(id), plan::words(*action).planned))
        .collect();
    if !pending.is_empty() {
        lines.push(format!("Planned, and not rehearsed: {}.", some_of(pending)));
    }
    lines
}

fn some_of(mut names: Vec<String>) -> String {
    if names.len() > MOST_NAMED {
        let more = names.split_off(MOST_NAMED).len();
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}
