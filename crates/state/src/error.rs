//! Why a state cannot be used.

use ekstep_protocol::Code;

/// Why a state cannot be used. `location` says where the state is, in words for the user.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    /// Another run holds the lease.
    #[error("the state in {location} is locked by {holder}")]
    Locked { location: String, holder: String },
    /// Another run has committed since this one loaded the state.
    #[error("the state in {location} was changed by another run")]
    Overtaken { location: String },
    /// Another run has taken the lease, because this one did not renew it in time.
    #[error("this run has lost its lease on the state in {location}, and has stopped")]
    LeaseLost { location: String },
    /// The store would let two runs hold the lease at once.
    #[error("the state cannot be kept in {location}, because its server ignores {condition}")]
    IgnoresConditions { location: String, condition: &'static str },
    /// A run that only reads tried to commit.
    #[error("the state in {location} was opened only for reading")]
    NotLeased { location: String },
    /// A later release wrote it.
    #[error("the state in {location} has format {found}, and this ekstep reads {known}")]
    NewerFormat { location: String, found: i32, known: i32 },
    /// It has lost some or all of what was written.
    #[error("the state in {location} is damaged: {cause}")]
    Damaged { location: String, cause: String },
    /// The store failed.
    #[error("the state in {location} cannot be used: {cause}")]
    Unusable { location: String, cause: String },
}

impl Error {
    /// The failure code that front ends report.
    pub fn code(&self) -> Code {
        match self {
            Error::Locked { .. } | Error::Overtaken { .. } | Error::LeaseLost { .. } => {
                Code::Locked
            }
            _ => Code::BadState,
        }
    }

    /// What the user should do next, if that is known.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Error::Locked { .. } => {
                Some("wait for that run to end, or pass --lock-timeout; the lock goes with the run")
            }
            Error::Overtaken { .. } | Error::LeaseLost { .. } => Some("run again"),
            Error::IgnoresConditions { .. } => {
                Some("use Amazon S3, or another server that has conditional writes")
            }
            Error::NewerFormat { .. } => Some("use a newer ekstep"),
            Error::Damaged { .. } => Some(
                "restore it from a backup, or move it away and apply, which finds resources by their tags",
            ),
            Error::NotLeased { .. } | Error::Unusable { .. } => None,
        }
    }
}

/// Libraries put the useful part of an error at the end of its chain.
pub(crate) fn first_cause(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |it| it.source());
    causes.last().unwrap_or(error).to_string()
}
