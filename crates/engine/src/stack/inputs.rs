//! What a stack file draws on besides its own text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ekstep_protocol::{Members, kubectl};
use serde::{Deserialize, Serialize};

use super::text::{self, Unreadable};

/// A set of manifests is the largest thing that a prop takes.
const LARGEST_FILE_MIB: u64 = kubectl::LARGEST_MIB as u64;

/// Answers `${env:…}` and `${file:…}`. A front end that serves tenants withholds its own.
pub trait Machine: Sync {
    /// An environment variable.
    fn variable(&self, name: &str) -> Option<String>;

    /// What to tell the user of a variable that it lacks.
    fn lack_of(&self, name: &str) -> String {
        format!("the environment variable {name} is not set")
    }

    /// The text of a file.
    fn file(&self, path: &Path) -> Result<String, Unreadable> {
        text::read_file(path, LARGEST_FILE_MIB)
    }
}

/// A function stands for the environment, beside this machine's files.
impl<F: Fn(&str) -> Option<String> + Sync> Machine for F {
    fn variable(&self, name: &str) -> Option<String> {
        self(name)
    }
}

/// What the user chose for this run.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The stage, unless it is the file's own.
    pub stage: Option<&'a str>,
    /// Values for the file's `vars`, by name.
    pub vars: &'a [(String, String)],
    /// Environment variables and files.
    pub machine: &'a dyn Machine,
}

/// What only the cloud and the state can tell. Whatever it lacks counts as not yet known.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Remote {
    /// The AWS account's id.
    pub account: Option<String>,
    /// The AWS region.
    pub region: Option<String>,
    /// The outputs of other stacks, by the stack's name.
    pub outputs: BTreeMap<String, Members>,
}

/// What a file has asked of [`Remote`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Wants {
    /// Whether it refers to an account or a region that it does not set itself.
    pub aws: bool,
    /// The stacks whose outputs it refers to.
    pub stacks: BTreeSet<String>,
}

impl Wants {
    /// Whether the file must be loaded again once a [`Remote`] is at hand.
    pub fn is_anything(&self) -> bool {
        self.aws || !self.stacks.is_empty()
    }
}

/// Where a text came from that is not in the stack file.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Source {
    Variable(String),
    File(PathBuf),
}
