//! Working out what to do. Planning reads the cloud and writes nothing.
//!
//! The planner makes a [`Decision`] about each resource, the guards judge all the decisions
//! together, and `graph` turns them into [`Operation`]s and the [`Edge`]s between those.

mod bystanders;
mod context;
mod decide;
mod decision;
mod graph;
mod planner;
mod remove;
mod survey;
mod waves;

use ekstep_host::Error;
use ekstep_protocol::Members;
use ekstep_state::Version;
use serde::{Deserialize, Serialize};

pub(crate) use self::bystanders::{Bystander, Interest};
pub(crate) use self::context::Context;
pub use self::decision::{Action, Change, Decision, Removal, When};
pub(crate) use self::decision::{Declared, Handover, Recheck, Uses, Work};
pub use self::graph::{Edge, Graph, Operation, Reason, Task};
pub(crate) use self::planner::{Planner, bad_output};
pub(crate) use self::waves::Role;
pub use self::waves::{Move, Wave};
use crate::Workspace;

/// What a plan aims for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    /// The cloud holds what the stack declares.
    Apply,
    /// The cloud holds nothing of the stack.
    Destroy,
}

/// What applying would do. It is plain data, and holds placeholders in place of secret values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// What it aims for.
    pub goal: Goal,
    /// The state that it was made from. It is refused once that has changed.
    pub state: Version,
    /// The digest of the component that made it. It is refused under another.
    pub component: String,
    /// The declared resources in the file's order, then those to be removed.
    pub decisions: Vec<Decision>,
    /// The work that those decisions take, and its order.
    pub graph: Graph,
    /// The outputs, as far as they are known.
    pub outputs: Members,
    /// The waves of an upgrade that come before the graph is run. Each is planned afresh in its turn.
    pub waves: Vec<Wave>,
    /// For the user: what moves in each wave of an upgrade, the last included.
    pub sequence: Vec<Vec<Move>>,
}

impl Plan {
    /// Whether applying would change any resource.
    pub fn has_changes(&self) -> bool {
        self.decisions.iter().any(|decision| decision.action != Action::Noop)
    }
}

/// Why no plan could be made for a resource.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Refusal {
    /// The resource, or nothing if the cause lies elsewhere.
    pub id: Option<String>,
    /// The cause.
    #[serde(flatten)]
    pub error: Error,
}

impl Refusal {
    pub(crate) fn of(id: &str, error: Error) -> Self {
        Refusal { id: Some(id.into()), error }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Refusal { id: None, error }
    }
}

impl Workspace {
    /// Compares the stack with the cloud, or says for each resource why it cannot.
    pub async fn plan(&self, goal: Goal) -> Result<Plan, Vec<Refusal>> {
        let planner = Planner::sharing_reads(self);
        let mut plan = planner.plan(goal, None).await?;
        planner.add_waves(&mut plan).await?;
        Ok(plan)
    }
}
