//! The code and the details of a failure. The WIT carries both as text.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Declares each code once, with its spelling and whether it is `transient` or `lasting`.
macro_rules! codes {
    ($($(#[doc = $doc:literal])+ $variant:ident = $text:literal, $nature:ident;)+) => {
        /// Why a call failed.
        #[derive(
            Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
        )]
        #[non_exhaustive]
        pub enum Code {
            $($(#[doc = $doc])+ #[serde(rename = $text)] $variant,)+
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Code] = &[$(Code::$variant),+];

            /// Its spelling in JSON and in the WIT.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Code::$variant => $text,)+
                }
            }

            /// Whether running again can help although nobody has changed anything.
            pub const fn is_transient(self) -> bool {
                match self {
                    $(Code::$variant => codes!(@$nature),)+
                }
            }
        }
    };
    (@transient) => { true };
    (@lasting) => { false };
}

codes! {
    /// The call's input is not valid.
    InvalidInput = "invalid-input", lasting;
    /// The props are not valid.
    InvalidProps = "invalid-props", lasting;
    /// The component has no such kind.
    UnknownKind = "unknown-kind", lasting;
    /// The resource lacks this stack's ownership tags.
    Unowned = "unowned", lasting;
    /// Several resources have the same ownership tags.
    Ambiguous = "ambiguous", lasting;
    /// The change cannot be made in place.
    NeedsReplacement = "needs-replacement", lasting;
    /// Something that the resource needs is missing.
    NotFound = "not-found", lasting;
    /// The cloud refused a request as invalid.
    Rejected = "rejected", lasting;
    /// The caller lacks a permission.
    AccessDenied = "access-denied", lasting;
    /// The credentials are missing, wrong or expired.
    Credentials = "credentials", transient;
    /// A quota is used up.
    Quota = "quota", lasting;
    /// The cloud throttled a request and every retry.
    Throttled = "throttled", transient;
    /// The cloud gave no usable reply to a request or to any retry.
    Unavailable = "unavailable", transient;
    /// The host refused to send a request.
    Refused = "refused", lasting;
    /// Other work in the cloud blocked this call for too long.
    Busy = "busy", transient;
    /// The timeout passed before the work was done. The cloud carries on with the work.
    TimedOut = "timed-out", transient;
    /// The cloud accepted a create, which then failed.
    CreateFailed = "create-failed", lasting;
    /// The cloud accepted an update, which then failed.
    UpdateFailed = "update-failed", lasting;
    /// The cloud accepted a delete, which then failed.
    DeleteFailed = "delete-failed", lasting;
    /// The resource exists, but is not healthy.
    Degraded = "degraded", lasting;
    /// The writes succeed, but something keeps undoing them.
    NotConverged = "not-converged", lasting;
    /// Not a failure. Store `details.applied` as `olds`, and call `reconcile` again.
    Checkpoint = "checkpoint", transient;
    /// Another Kubernetes field manager owns a field. From `preflight`: another resource is in the
    /// way, and must be deleted first.
    Conflict = "conflict", lasting;
    /// A kubeconfig context points to a different cluster than before.
    WrongCluster = "wrong-cluster", lasting;
    /// The component cannot be loaded, or returned a result that is not valid.
    BadComponent = "bad-component", lasting;
    /// The component exceeded a limit of the sandbox, or trapped.
    Sandbox = "sandbox", lasting;
    /// A journal cannot be read.
    BadJournal = "bad-journal", lasting;
    /// A component could not be pulled from a registry, or pushed to one.
    Registry = "registry", transient;
    /// The component has no valid signature by the required key.
    BadSignature = "bad-signature", lasting;
    /// The stack file names a component that the user has not approved.
    Unapproved = "unapproved", lasting;
    /// No AWS region is set.
    NoRegion = "no-region", lasting;
    /// Another run holds the state, or has changed it.
    Locked = "locked", transient;
    /// The state cannot be read or written.
    BadState = "bad-state", lasting;
    /// The state belongs to another stack, stage, account or region.
    WrongState = "wrong-state", lasting;
    /// The plan would lose something that is protected, retained or still in use.
    Protected = "protected", lasting;
    /// The apply would have to do something that the plan did not show.
    PlanChanged = "plan-changed", transient;
    /// A resource with the stack's ownership tags is left after a destroy.
    Stray = "stray", lasting;
    /// A saved plan cannot be read.
    BadPlan = "bad-plan", lasting;
    /// The credentials belong to an account that the stack file does not allow.
    WrongAccount = "wrong-account", lasting;
    /// The work was not tried, because work that it depends on failed.
    Skipped = "skipped", transient;
    /// The user did not agree to the plan.
    Declined = "declined", lasting;
    /// The run was interrupted.
    Cancelled = "cancelled", transient;
    /// The command line is wrong.
    Usage = "usage", lasting;
    /// A file or a stream cannot be read or written.
    Io = "io", lasting;
}

impl Code {
    /// The code with this spelling. Another component, or a later one, may have further codes.
    pub fn parse(text: &str) -> Option<Self> {
        Code::ALL.iter().copied().find(|code| code.as_str() == text)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

/// The details of a failure, besides its code and its message.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Details {
    /// What the user should do next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The id that AWS gave the failed request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    /// The cloud's own name for the error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud_code: Option<String>,
    /// The cloud's own reasons, unchanged, such as a node group's health issues.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issues: Option<Vec<Value>>,
    /// What is wrong with the props.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// The attributes of the resource that the failed call left behind. Store them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Value>,
    /// The props as far as the call applied them. Store them as `olds`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied: Option<Value>,
}

/// One mistake in the props.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// A JSON Pointer into the props.
    pub path: String,
    /// What is wrong with the value at `path`.
    pub message: String,
}
