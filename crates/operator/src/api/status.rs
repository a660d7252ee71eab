//! The status of a `Stack`, and the conditions that follow from each reason.

use std::collections::BTreeSet;
use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where a stack stands.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
// Flux and Helm take an object that has no status at all for one that is ready.
#[schemars(extend("default" = { "observedGeneration": -1 }))]
pub struct StackStatus {
    /// The generation of the object that the rest of the status is about.
    pub observed_generation: i64,
    /// Ready, Reconciling and Stalled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// Everything that keeps the stack from being applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
    /// What else the last plan had to say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The plan that waits for its approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_plan: Option<PendingPlan>,
    /// The approved plan whose apply has begun and not ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_run: Option<ApprovedRun>,
    /// The apply that has stalled. The same is not applied again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_attempt: Option<FailedAttempt>,
    /// The last apply that had anything to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_apply: Option<LastApply>,
    /// Where the stack's state is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<StateReference>,
    /// How many resources the state holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<i64>,
    /// The stacks whose outputs it uses.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub uses_outputs_of: BTreeSet<String>,
    /// The last value of the annotation ekstep.dev/request that has been acted on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_handled_request: Option<String>,
}

/// One condition, in the form that Kubernetes' conventions give it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// Ready, Reconciling or Stalled.
    pub r#type: String,
    /// Whether it holds.
    pub status: Truth,
    /// Why, in one word.
    pub reason: String,
    /// Why, in a sentence.
    pub message: String,
    /// The generation of the object that it is about.
    pub observed_generation: i64,
    /// When its status last changed.
    #[schemars(extend("format" = "date-time"))]
    pub last_transition_time: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Truth {
    True,
    False,
    Unknown,
}

/// A plan that has not been applied.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PendingPlan {
    /// Copy this to `spec.approvedPlan` to approve the plan.
    pub digest: String,
    /// The plan, as `ekstep plan` prints it.
    pub text: String,
}

/// What lets an interrupted apply go on without a second approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovedRun {
    /// The digest that was approved.
    pub digest: String,
    /// A digest of what the stack asked for.
    pub wanted: String,
    /// A digest for each thing that the plan showed.
    #[schemars(with = "Vec<String>")]
    pub acts: BTreeSet<String>,
}

/// An apply that has failed for good.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FailedAttempt {
    #[serde(flatten)]
    pub attempt: Attempt,
    /// Why it has failed.
    pub problems: Vec<String>,
}

/// What an apply depends on besides the cloud and this object's own generation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    /// The generation of the Account.
    pub account_generation: i64,
    /// A digest of what the stack asked for.
    pub wanted: String,
}

/// An apply that has ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LastApply {
    /// When it ended.
    #[schemars(extend("format" = "date-time"))]
    pub time: String,
    /// What it did, such as `2 created, 1 failed`.
    pub result: String,
}

/// What the `ekstep state` commands need to find a state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StateReference {
    /// The value for `--state`.
    pub location: String,
    /// The value for `--stack`, which is also the name in the ownership tags.
    pub stack: String,
    /// The value for `--stage`.
    pub stage: String,
}

/// Why a stack stands where it does. Its name is the `reason` of all three conditions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Reconciled,
    Planning,
    Queued,
    Applying,
    AwaitingApproval,
    AwaitingDependency,
    Retrying,
    Drifted,
    Suspended,
    InvalidStack,
    NotAllowed,
    PlanRefused,
    ApplyFailed,
}

impl Reason {
    pub fn name(self) -> String {
        format!("{self:?}")
    }

    /// Each condition's type, and whether it holds.
    pub fn conditions(self) -> [(&'static str, Truth); 3] {
        use Truth::{False, True, Unknown};
        let (ready, reconciling, stalled) = match self {
            Self::Reconciled => (True, False, False),
            Self::Planning | Self::Queued | Self::Applying => (Unknown, True, False),
            Self::AwaitingApproval | Self::AwaitingDependency | Self::Retrying => {
                (False, True, False)
            }
            Self::Drifted => (False, False, False),
            Self::Suspended => (Unknown, False, False),
            Self::InvalidStack | Self::NotAllowed | Self::PlanRefused | Self::ApplyFailed => {
                (False, False, True)
            }
        };
        [("Ready", ready), ("Reconciling", reconciling), ("Stalled", stalled)]
    }

    /// Whether something is wrong, as opposed to under way or waiting.
    pub fn is_trouble(self) -> bool {
        matches!(self, Self::Retrying | Self::Drifted)
            || self.conditions().contains(&("Stalled", Truth::True))
    }
}

impl StackStatus {
    pub fn ready(&self) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == "Ready")
    }

    /// Sets the conditions. One whose status stays the same keeps its time.
    pub fn stand(&mut self, generation: i64, reason: Reason, message: &str) {
        let condition = |(name, status): (&str, Truth)| {
            let same = self.conditions.iter().find(|it| it.r#type == name && it.status == status);
            Condition {
                r#type: name.into(),
                status,
                reason: reason.name(),
                message: message.into(),
                observed_generation: generation,
                last_transition_time: same.map_or_else(now, |it| it.last_transition_time.clone()),
            }
        };
        self.conditions = reason.conditions().map(condition).into();
        self.observed_generation = generation;
    }
}

impl LastApply {
    pub fn just_ended(result: String) -> Self {
        LastApply { time: now(), result }
    }
}

fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}
