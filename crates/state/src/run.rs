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
}

impl Run {
    /// A run that starts now.
    pub fn new(command: &str, by: &str) -> Self {
        let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        Run { id: nonce(), command: command.into(), by: by.into(), started }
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
