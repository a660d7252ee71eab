//! The waves of an upgrade, in words and as JSON.

use ekstep_engine::{Move, Outline, Pause, Plan, Upgrade};
use ekstep_protocol::pointer::field_name;
use serde_json::{Value, json};

use crate::values::show;
use crate::{count, minutes, safe};

pub(crate) fn json(Outline { number, of, moves, forecast, pause, .. }: &Outline) -> Value {
    let pause = pause.map(|pause| match pause {
        Pause::Manual => json!("manual"),
        Pause::For(ms) => json!(ms),
    });
    json!({
        "number": number,
        "of": of,
        "moves": moves,
        "durationMs": forecast.duration_ms,
        "nodes": forecast.nodes,
        "pause": pause,
    })
}

/// The waves that a plan has left, if it is an upgrade.
pub fn lines(plan: &Plan) -> Vec<String> {
    let Some(Outline { number, of, .. }) = plan.sequence.first() else { return Vec::new() };
    let mut lines = vec![match (number, of) {
        (1, 1) => "In one wave:".to_owned(),
        (1, _) => "In waves, each finished before the next:".to_owned(),
        _ => format!(
            "{} The rest, each finished before the next:",
            standing(plan.is_rollback(), number - 1, *of)
        ),
    }];
    for Outline { number, moves, forecast, pause, .. } in &plan.sequence {
        lines.extend(pause.map(|pause| match pause {
            Pause::Manual => "     (the apply stops here, and the next one carries on)".into(),
            Pause::For(ms) => format!("     (a pause of {})", crate::duration(ms)),
        }));
        let nodes = match forecast.nodes {
            0 => String::new(),
            nodes => format!(", replacing {}", count(nodes as usize, "node")),
        };
        lines.push(format!("{number:>3}. about {}{nodes}", minutes(forecast.duration_ms.max(1))));
        lines.extend(moves.iter().map(|it| format!("     {}", describe(it))));
    }
    lines
}

/// Where an upgrade stands, and what comes next.
pub fn status(Upgrade { waves, done, is_rollback, .. }: &Upgrade) -> Vec<String> {
    let command = if *is_rollback { "`apply --rollback`" } else { "apply" };
    let heading = format!(
        "{} The next {command} carries on with:",
        standing(*is_rollback, *done, waves.len())
    );
    let next = waves.get(*done).into_iter().flatten().map(|it| format!("  {}", describe(it)));
    [heading].into_iter().chain(next).collect()
}

fn standing(is_rollback: bool, done: usize, of: usize) -> String {
    let subject = if is_rollback { "A rollback" } else { "An upgrade" };
    format!("{subject} is under way, with {done} of {of} waves done.")
}

/// One move on one line.
pub fn describe(Move { id, path, to }: &Move) -> String {
    format!("{} {} -> {}", safe(id), safe(&field_name(path)), show(to))
}
