//! Taking an engine through a scenario.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use ekstep_sim::{Request, Response};
use parking_lot::Mutex;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use crate::adapter::{Adapter, LACKS_KIND, Order, REQUIRED_KIND};
use crate::holdings::pair_off;
use crate::process::Process;
use crate::scenario::{Ending, Event, Run, Scenario, Step};
use crate::verdict::{Breach, Verdict, Write};
use crate::witness::Witness;

/// The kit could not do its own part, which says nothing about the engine.
#[derive(Debug, thiserror::Error)]
pub enum CannotRun {
    /// The adapter's program is missing, or may not be run.
    #[error("cannot start the adapter `{program}`: {cause}")]
    Adapter {
        /// The program as it was given.
        program: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A folder, a socket or a pipe failed.
    #[error("cannot run a scenario: {0}")]
    Io(#[from] io::Error),
}

/// Runs a scenario in a new cloud and a new folder. Dropping the future kills the adapter.
pub async fn judge(scenario: &Scenario, adapter: &Adapter) -> Result<Verdict, CannotRun> {
    let folder = tempfile::Builder::new().prefix("ekstep-conform-").tempdir()?;
    let witness = Arc::new(Mutex::new(Witness::new()));
    let trial = Trial { adapter, folder: folder.path(), witness };
    for (number, step) in (1..).zip(&scenario.steps) {
        let verdict = match step {
            Step::Apply(run) => trial.run(number, "apply", run).await?,
            Step::Destroy(run) => trial.run(number, "destroy", run).await?,
            Step::Meanwhile(event) => trial.stage(number, event),
        };
        if verdict != Verdict::Passed {
            return Ok(verdict);
        }
    }
    Ok(Verdict::Passed)
}

/// What the steps of a scenario share.
struct Trial<'a> {
    adapter: &'a Adapter,
    folder: &'a Path,
    witness: Arc<Mutex<Witness>>,
}

/// How a run of the adapter ended.
enum Outcome {
    Exited(ExitStatus),
    Killed,
    TimedOut(Duration),
}

struct Mismatch {
    expected: String,
    seen: String,
}

impl Trial<'_> {
    fn stage(&self, step: usize, event: &Event) -> Verdict {
        let Err(seen) = self.witness.lock().stage(event) else { return Verdict::Passed };
        Verdict::Failed(Breach {
            step,
            action: "meanwhile",
            expected: "the change behind the engine's back can be made".into(),
            seen,
            writes: Vec::new(),
            output: String::new(),
        })
    }

    async fn run(
        &self,
        step: usize,
        action: &'static str,
        run: &Run,
    ) -> Result<Verdict, CannotRun> {
        let order = Order { action, folder: self.folder, resources: &run.resources };
        let (outcome, output) = self.carry_out(&order, &run.ends).await?;
        let writes = self.witness.lock().take_writes();

        let kinds: BTreeSet<_> = run.resources.iter().map(|it| it.kind.clone()).collect();
        let kinds: Vec<_> = kinds.into_iter().filter(|kind| kind != REQUIRED_KIND).collect();
        if outcome.code() == Some(LACKS_KIND) && !kinds.is_empty() && writes.is_empty() {
            return Ok(Verdict::NotApplicable { kinds });
        }
        let mismatch = compare_ending(&run.ends, &outcome)
            .or_else(|| compare_writes(run.writes.as_deref()?, &writes))
            .or_else(|| self.compare_holdings(run));
        Ok(mismatch.map_or(Verdict::Passed, |Mismatch { expected, seen }| {
            Verdict::Failed(Breach { step, action, expected, seen, writes, output })
        }))
    }

    /// Runs the adapter once, and returns how it ended and what it printed last.
    async fn carry_out(
        &self,
        order: &Order<'_>,
        ending: &Ending,
    ) -> Result<(Outcome, String), CannotRun> {
        // Each run has a socket of its own, so no late request of one counts for the next.
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let command = self.adapter.command(order, listener.local_addr()?)?;
        let mut process = Process::start(command).map_err(|cause| CannotRun::Adapter {
            program: self.adapter.program.display().to_string(),
            cause,
        })?;
        let kill = Arc::new(Notify::new());
        // The server outlives the process, because an engine could react to a closed connection.
        let server = ekstep_sim::serve_with(listener, self.handler(ending, kill.clone()));
        tokio::pin!(server);
        let outcome = tokio::select! {
            status = process.exit() => Outcome::Exited(status?),
            () = kill.notified() => Outcome::Killed,
            () = tokio::time::sleep(self.adapter.timeout) => Outcome::TimedOut(self.adapter.timeout),
            Err(error) = &mut server => return Err(error.into()),
        };
        Ok((outcome, process.end().await?))
    }

    /// Answers the engine until the write at which it is to be killed, and nothing from then on.
    fn handler(
        &self,
        ending: &Ending,
        kill: Arc<Notify>,
    ) -> impl Fn(&Request) -> Option<Response> + use<> {
        let fatal = match ending {
            Ending::KilledAt(action) => Some(action.clone()),
            Ending::Success | Ending::Failure => None,
        };
        let witness = self.witness.clone();
        move |request| {
            let is_over = |it: &Witness| fatal.as_ref().is_some_and(|fatal| it.has_accepted(fatal));
            let mut witness = witness.lock();
            if is_over(&witness) {
                return None;
            }
            let response = witness.answer(request);
            if is_over(&witness) {
                kill.notify_one();
                return None;
            }
            Some(response)
        }
    }

    fn compare_holdings(&self, run: &Run) -> Option<Mismatch> {
        run.holds.iter().find_map(|(&collection, patterns)| {
            let objects = self.witness.lock().objects(collection);
            let holds = |list| format!("the {} are {list}", collection.noun());
            (!pair_off(&objects, patterns)).then(|| Mismatch {
                expected: holds(json!(patterns)),
                seen: holds(collection.excerpt(&objects, patterns)),
            })
        })
    }
}

fn compare_ending(ending: &Ending, outcome: &Outcome) -> Option<Mismatch> {
    let is_as_expected = match ending {
        Ending::Success => outcome.code() == Some(0),
        // An engine that a signal has ended did not choose to stop.
        Ending::Failure => outcome.code().is_some_and(|code| code != 0 && code != LACKS_KIND),
        Ending::KilledAt(_) => matches!(outcome, Outcome::Killed),
    };
    (!is_as_expected).then(|| Mismatch { expected: ending.to_string(), seen: outcome.to_string() })
}

fn compare_writes(expected: &[String], writes: &[Write]) -> Option<Mismatch> {
    let accepted: Vec<_> =
        writes.iter().filter(|write| write.was_accepted()).map(|write| write.action).collect();
    let in_words = |actions: String| match actions.as_str() {
        "" => "nothing is written".to_owned(),
        _ => format!("the writes are {actions}"),
    };
    (expected != accepted).then(|| Mismatch {
        expected: in_words(expected.join(", ")),
        seen: in_words(accepted.join(", ")),
    })
}

impl Outcome {
    fn code(&self) -> Option<i32> {
        match self {
            Outcome::Exited(status) => status.code(),
            Outcome::Killed | Outcome::TimedOut(_) => None,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Outcome::Exited(status) => match status.code() {
                Some(LACKS_KIND) => write!(
                    out,
                    "it exited with {LACKS_KIND}, which counts only before any write, and for \
                     another kind than {REQUIRED_KIND}"
                ),
                Some(code) => write!(out, "it exited with {code}"),
                None => write!(out, "it ended with {status}"),
            },
            Outcome::Killed => write!(out, "it was killed"),
            Outcome::TimedOut(limit) => write!(out, "it was still running after {limit:?}"),
        }
    }
}
