//! Who writes a state, and who has written it.

use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// One run of a command that writes a state.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// Random text that tells it from every other run.
    pub id: String,
    /// What it does, such as `apply`.
    pub command: String,
    /// Who started it and where, such as `ana@laptop`.
    pub by: String,
    /// When it started by its own clock, in the form of RFC 3339. This is only ever shown.
    pub started: String,
    /// The term of the elected leader that started it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub term: Option<Term>,
}

/// The time for which one process leads those that take part in an election.
///
/// A leader has one run at a time under each name, and writes nothing once its term is over. So its
/// runs need not wait for the lease of an earlier one to lapse.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Term {
    /// What tells the election from every other.
    pub election: String,
    /// It rises with each new leader.
    pub number: u32,
}

impl Run {
    /// A run that starts now.
    pub fn new(command: &str, by: &str) -> Self {
        let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        Run { id: nonce(), command: command.into(), by: by.into(), started, term: None }
    }

    /// Whether the start of this run proves that `other` is over.
    pub fn succeeds(&self, other: &Run) -> bool {
        let (Some(own), Some(theirs)) = (&self.term, &other.term) else { return false };
        own.election == theirs.election
            && (own.number > theirs.number || (own == theirs && self.by == other.by))
    }
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Run { command, by, started, .. } = self;
        write!(formatter, "{by} ({command}, since {started})")
    }
}

/// A run that has changed a state.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PastRun {
    /// The run.
    #[serde(flatten)]
    pub run: Run,
    /// The serial that it began from.
    pub serial: u64,
    /// What it did, in words. A run that was killed, or that is still at work, has none.
    pub result: Option<String>,
}

/// 32 random hex digits.
pub(crate) fn nonce() -> String {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the system gives random bytes");
    format!("{:032x}", u128::from_le_bytes(bytes))
}
