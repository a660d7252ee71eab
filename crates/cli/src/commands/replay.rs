//! `ekstep replay`.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::process::ExitCode;

use ekstep_host::{Component, Replay, Span};
use serde_json::json;

use super::Done;
use crate::args::Shared;
use crate::failure::about;
use crate::session::component_bytes;
use crate::view::{self, count, safe};

pub async fn replay(shared: &Shared, file: &Path, timeline: bool) -> Done {
    let journal = BufReader::new(File::open(file).map_err(about(file.display()))?);
    let component = Component::load(&component_bytes(shared.component.as_deref()).await?)?;
    let replay = Replay::run(&component, journal)?;
    if replay.recorded_with != component.digest() {
        let (theirs, ours) = (&replay.recorded_with, component.digest());
        view::warn(&format!(
            "comparing with another build of the component\nrecorded with {theirs}\nreplayed with {ours}"
        ));
    }
    let same = replay.divergence.is_none();
    if shared.json {
        let mut result = json!(replay);
        result["ok"] = json!(same);
        result["replayedWith"] = json!(component.digest());
        view::json(&result);
    } else {
        if timeline {
            show_timeline(&replay.timeline);
        }
        let (steps, operations) =
            (count(replay.steps as usize, "step"), count(replay.timeline.len(), "operation"));
        view::out(match &replay.divergence {
            Some(divergence) => {
                format!("Diverged after {steps}: {}", view::safe_lines(&divergence.to_string()))
            }
            None if replay.cut => {
                format!("Identical up to where the journal was cut: {steps} in {operations}.")
            }
            None => format!("Identical: {steps} in {operations}."),
        });
    }
    Ok(if same { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show_timeline(spans: &[Span]) {
    let time = |ms: u64| if ms < 1000 { format!("{ms}ms") } else { view::duration(ms) };
    let length = |span: &Span| span.waiting_ms.saturating_add(span.requests_ms);
    let start_ms = spans.iter().map(|span| span.start_ms).filter(|&ms| ms > 0).min().unwrap_or(0);
    let at = |ms: u64| format!("{:>7}", time(ms.saturating_sub(start_ms)));
    for span in spans {
        let outcome = span.outcome.as_deref().unwrap_or("unfinished");
        let (waiting, requests) = (time(span.waiting_ms), time(span.requests_ms));
        let title = format!("{}  {} {}: {outcome}", at(span.start_ms), span.call.name(), span.id);
        view::out(safe(&format!("{title}, {waiting} waiting and {requests} on requests")));
        for (at_ms, note) in &span.notes {
            view::out(safe(&format!("{}    {note}", at(*at_ms))));
        }
        let actions: Vec<_> =
            span.actions.iter().map(|(action, times)| format!("{times} {action}")).collect();
        if !actions.is_empty() {
            view::out(safe(&format!("           sent {}", actions.join(", "))));
        }
    }
    let Some(longest) = spans.iter().max_by_key(|span| length(span)) else { return };
    let end_ms =
        spans.iter().map(|span| span.start_ms.saturating_add(length(span))).max().unwrap_or(0);
    let requests =
        count(spans.iter().flat_map(|span| span.actions.values()).sum::<u64>() as usize, "request");
    let longest =
        safe(&format!("{} {} at {}", longest.call.name(), longest.id, time(length(longest))));
    view::out(format!(
        "\n{requests} in {}. The longest operation was {longest}.",
        time(end_ms.saturating_sub(start_ms))
    ));
}
