//! Work in hand: live lines on a terminal, and plain ones anywhere else.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use ekstep_engine::{Event, Outcome};
use ekstep_host::Level;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use super::{duration, err, minutes, plan, safe, warn};

/// Past this many, more live lines would scroll off the screen.
const MOST_LINES: usize = 20;

pub struct Progress {
    screen: MultiProgress,
    lines: Mutex<HashMap<String, ProgressBar>>,
    tally: Mutex<Tally>,
}

/// A resource counts once, however many pieces of work or waves it takes.
#[derive(Default)]
struct Tally {
    planned: usize,
    finished: HashSet<String>,
    /// Such as `wave 1 of 2, `, or nothing outside an upgrade of several waves.
    wave: String,
}

impl Progress {
    pub fn new() -> Self {
        Progress { screen: MultiProgress::new(), lines: Mutex::default(), tally: Mutex::default() }
    }

    pub fn show(&self, event: Event) {
        let mut lines = self.lines.lock();
        let mut tally = self.tally.lock();
        match event {
            Event::Applying(planned) => tally.planned = planned,
            Event::Pausing(wave, ms) => {
                let line = format!(
                    "pausing for {} before wave {} of {}",
                    duration(ms),
                    wave.number,
                    wave.of
                );
                self.screen.suspend(|| err(line));
            }
            Event::Wave(wave) if wave.of > 1 => {
                tally.wave = format!("wave {} of {}, ", wave.number, wave.of);
                let line =
                    format!("{}about {}", tally.wave, minutes(wave.forecast.duration_ms.max(1)));
                self.screen.suspend(|| err(line));
            }
            Event::Started(id, doing) if !self.screen.is_hidden() && lines.len() < MOST_LINES => {
                let style = ProgressStyle::with_template(
                    "{spinner:.cyan} {elapsed:>4} {prefix:.bold}: {wide_msg}",
                );
                let line = self
                    .screen
                    .add(ProgressBar::new_spinner().with_prefix(safe(id)).with_message(doing));
                line.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
                line.enable_steady_tick(Duration::from_millis(120));
                lines.insert(id.to_owned(), line);
            }
            Event::Started(..) | Event::Wave(_) => {}
            Event::Note(id, note) => match (note.level, lines.get(id)) {
                (Level::Warning, _) => {
                    self.screen.suspend(|| warn(&format!("{id}: {}", note.text)))
                }
                (Level::Progress, Some(line)) => {
                    line.set_message(safe(&format!("{}{}", tally.wave, note.text)))
                }
                (Level::Progress, None) => {
                    self.screen.suspend(|| err(safe(&format!("{id}: {}{}", tally.wave, note.text))))
                }
            },
            Event::Finished(outcome) => {
                if let Some(line) = lines.remove(&outcome.id) {
                    line.finish_and_clear();
                    self.screen.remove(&line);
                }
                tally.finished.insert(outcome.id.clone());
                let (finished, planned) = (tally.finished.len(), tally.planned);
                let line = format!("{} ({finished} of {})", ending(outcome), planned.max(finished));
                self.screen.suspend(|| err(safe(&line)));
            }
        }
    }
}

fn ending(Outcome { id, action, elapsed_ms, error }: &Outcome) -> String {
    match error {
        None => format!("{id}: {} in {}", plan::words(*action).done, duration(*elapsed_ms)),
        Some(error) if error.code == "skipped" => format!("{id}: {}", error.message),
        Some(error) => format!("{id}: failed after {} ({})", duration(*elapsed_ms), error.code),
    }
}
