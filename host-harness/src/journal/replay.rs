//! Feeding a journal's inputs to a component, and comparing what comes out.

use std::collections::HashMap;
use std::fmt;
use std::io::{BufRead, Read};

use ekstep_protocol::Feature;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wasmtime::component::ResourceAny;

use super::compare::{Difference, compare};
use super::{FORMAT, Span, format};
use crate::instance::Instance;
use crate::{Code, Component, Error};

const LONGEST_LINE: u64 = 256 << 20;
/// Several times what any host runs at once.
const MOST_OPEN: usize = 5000;

/// What a replay found. It needs no network, credentials or waiting.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Replay {
    /// The digest of the component that made the journal.
    pub recorded_with: String,
    /// How many steps and pure calls came out the same.
    pub steps: u64,
    /// Whether the journal ends in the middle of a line or of an operation.
    pub cut: bool,
    /// The first step that came out differently. Nothing after it was replayed.
    pub divergence: Option<Divergence>,
    /// The operations, in the order that they began.
    pub timeline: Vec<Span>,
}

/// A step that came out differently.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Divergence {
    /// Its line in the journal, from 1.
    pub line: u64,
    /// The call and its resource, such as `reconcile Workers`.
    pub call: String,
    /// Its position within that call, from 1.
    pub step: u64,
    /// The fields that differ.
    pub differences: Vec<Difference>,
}

struct Open {
    instance: Instance,
    operation: ResourceAny,
    name: String,
    steps: u64,
    span: usize,
}

struct Player<'a> {
    component: &'a Component,
    pure: Option<Instance>,
    open: HashMap<u64, Open>,
    /// The features of the component that made the journal.
    features: Vec<Feature>,
    replay: Replay,
}

impl Replay {
    /// Replays `journal` against `component`, which need not be the build that recorded it.
    pub fn run(component: &Component, mut journal: impl BufRead) -> Result<Self, Error> {
        let mut player = Player {
            component,
            pure: None,
            open: HashMap::new(),
            features: Vec::new(),
            replay: Replay::default(),
        };
        let mut bytes = Vec::new();
        for line in 1.. {
            let bad = |why: &str| {
                Error::of(Code::BadJournal, format!("line {line} of the journal {why}"))
            };
            bytes.clear();
            let read = journal.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes);
            if read.map_err(|error| bad(&format!("cannot be read: {error}")))? as u64
                == LONGEST_LINE
            {
                return Err(bad("is longer than the limit of 256 MiB"));
            }
            let text = bytes.trim_ascii();
            match format::parse_line(text) {
                entry if line == 1 => {
                    let entry = entry.unwrap_or(Value::Null);
                    player.replay.recorded_with = header(&entry)?;
                    if let Some(features) = entry.get("features") {
                        player.features = Vec::deserialize(features)
                            .map_err(|error| bad(&format!("has bad features: {error}")))?;
                    }
                }
                Ok(entry) => player
                    .play(line, &entry)?
                    .ok_or_else(|| bad("is not a call or a step of one"))?,
                Err(_) if !bytes.ends_with(b"\n") => {
                    player.replay.cut = !text.is_empty() || !player.open.is_empty();
                    break;
                }
                Err(_) if text.is_empty() => {}
                Err(error) => return Err(bad(&format!("is not JSON: {error}"))),
            }
            if player.replay.divergence.is_some() {
                break;
            }
        }
        Ok(player.replay)
    }

    /// For tests.
    ///
    /// # Panics
    /// With the differing fields, if the replay diverged.
    #[track_caller]
    pub fn assert_same(&self) {
        if let Some(divergence) = &self.divergence {
            panic!("{divergence}");
        }
    }
}

fn header(entry: &Value) -> Result<String, Error> {
    match (entry["journal"].as_u64(), entry["component"].as_str()) {
        (Some(FORMAT), Some(digest)) => Ok(digest.into()),
        (Some(other), _) if other != FORMAT => {
            let message = format!("the journal has format {other}, and this ekstep reads {FORMAT}");
            Err(Error::of(Code::BadJournal, message).with_hint("use a newer ekstep"))
        }
        _ => Err(Error::of(Code::BadJournal, "this is not a journal: its first line is no header")),
    }
}

impl Player<'_> {
    /// Gives nothing if the entry makes no sense.
    fn play(&mut self, line: u64, entry: &Value) -> Result<Option<()>, Error> {
        let Some(number) = entry["op"].as_u64() else { return Ok(None) };
        let Some(call) = entry["call"].as_str() else { return Ok(self.step(line, number, entry)) };
        let (subject, input) = (format::subject(entry), entry["input"].to_string());
        let name =
            format!("{call} {}", if subject.id.is_empty() { &subject.kind } else { &subject.id });
        let ending = if let Ok(verb) = serde_json::from_value(json!(call)) {
            let mut instance = Instance::new(self.component)?;
            match instance.start(verb, &subject, &input) {
                Ok(_) if self.open.len() >= MOST_OPEN => return Ok(None),
                Ok(operation) => {
                    let span = self.replay.timeline.len();
                    self.replay.timeline.push(Span::new(verb, &subject));
                    self.open.insert(
                        number,
                        Open { instance, operation, name: name.clone(), steps: 0, span },
                    );
                    json!({})
                }
                Err(error) => json!({ "done": format::ending(Err(&error)) }),
            }
        } else {
            let mut instance =
                self.pure.take().map_or_else(|| Instance::new(self.component), Ok)?;
            let outcome = match call {
                "check" => instance.check(&subject.kind, &input),
                "diff" => instance.diff(&subject, &input),
                _ => return Ok(None),
            };
            self.pure = outcome.is_ok().then_some(instance);
            self.replay.steps += 1;
            json!({ "done": format::ending(outcome.as_ref()) })
        };
        self.judge(
            Divergence { line, call: name, step: 1, differences: Vec::new() },
            entry,
            &ending,
        );
        Ok(Some(()))
    }

    fn step(&mut self, line: u64, number: u64, entry: &Value) -> Option<()> {
        let mut open = self.open.remove(&number)?;
        let now_ms = entry["now"].as_u64()?;
        let replies = entry["replies"].as_array().into_iter().flatten().map(format::parse_reply);
        let step =
            open.instance.advance(open.operation, now_ms, &replies.collect::<Option<Vec<_>>>()?);
        open.steps += 1;
        self.replay.steps += 1;
        self.replay.timeline[open.span].add(now_ms, step.as_ref().ok());
        let outcome = format::outcome(&step);
        self.judge(
            Divergence { line, call: open.name.clone(), step: open.steps, differences: Vec::new() },
            entry,
            &outcome,
        );
        if outcome.get("done").is_none() {
            self.open.insert(number, open);
        }
        Some(())
    }

    fn judge(&mut self, mut place: Divergence, recorded: &Value, replayed: &Value) {
        for key in ["http", "sleep", "done", "notes"] {
            compare(key, recorded.get(key), replayed.get(key), &mut place.differences);
        }
        let added =
            [(Feature::Facts, &Feature::MEMBERS_OF_FACTS[..]), (Feature::DryRuns, &["summary"])];
        for (_, members) in added.iter().filter(|(feature, _)| !self.features.contains(feature)) {
            place.differences.retain(|difference| !is_new(difference, members));
        }
        if !place.differences.is_empty() {
            self.replay.steps = self.replay.steps.saturating_sub(1);
            self.replay.divergence = Some(place);
        }
    }
}

/// A result that says more than an older component could is not another decision.
fn is_new(Difference { field, recorded, .. }: &Difference, members: &[&str]) -> bool {
    let member = field.strip_prefix("done.ok.");
    recorded.is_none() && member.is_some_and(|it| members.contains(&it))
}

impl fmt::Display for Divergence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "step {} of {} differs from line {} of the journal",
            self.step, self.call, self.line
        )?;
        let show =
            |value: &Option<Value>| value.as_ref().map_or("(nothing)".into(), Value::to_string);
        for Difference { field, recorded, replayed } in &self.differences {
            write!(
                out,
                "\n{field}\n  recorded: {}\n  replayed: {}",
                show(recorded),
                show(replayed)
            )?;
        }
        Ok(())
    }
}
