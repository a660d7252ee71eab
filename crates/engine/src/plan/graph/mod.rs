//! The operations that a plan's decisions take, and the order among them.
//!
//! Every rule of order is here, as an edge with its reason. The apply only follows the edges.

mod cycles;
mod rules;

use serde::{Deserialize, Serialize};

use super::{Decision, Refusal};

/// The work of a plan. Its edges have no cycle.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    /// The pieces of work.
    pub operations: Vec<Operation>,
    /// Which operation waits for which.
    pub edges: Vec<Edge>,
}

/// One piece of work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    /// Work on one resource.
    On {
        /// The position of its decision in the plan.
        resource: usize,
        /// What is done to it.
        task: Task,
    },
    /// No work, but the moment at which every create and update has ended.
    AllApplied,
}

/// What is done to one resource. Those that it has come in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Task {
    /// Deletes its instances in a container that is about to be deleted and made again.
    Evict,
    /// Makes the decision again if the resources before it turned out other than was assumed.
    Recheck,
    /// Deletes its instances that must go before their successor is made.
    DeleteFirst,
    /// Creates or updates the instance that serves it, or only records that instance.
    Apply,
    /// Deletes or forgets the instances that it gives up.
    DeleteOld,
}

/// One operation waits for another, and is skipped if that one fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    /// The position of the earlier operation.
    pub first: usize,
    /// The position of the later one.
    pub then: usize,
    /// Why.
    pub reason: Reason,
}

/// Why one operation waits for another. Where edges would form a cycle, those whose reason is
/// listed later give way. The first four never do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    /// Both are tasks of one resource.
    SameResource,
    /// A resource is applied after those that it depends on.
    Dependency,
    /// What lives in a container is deleted before the container is.
    Container,
    /// What left the file stays until everything that might take its place is there.
    Succession,
    /// An instance is deleted only after those that, by the state, use it have moved on or gone.
    Used,
    /// The same where the user is only a spare instance, which an unfinished replacement has left.
    UsedBySpare,
    /// The same for those that depend on it only by the file.
    Declared,
    /// A container is emptied only once all that its new contents need from outside it is there.
    Prerequisite,
}

impl Graph {
    /// Fails if no order can satisfy the reasons that never give way.
    pub(crate) fn of(decisions: &[Decision]) -> Result<Self, Refusal> {
        let mut graph = rules::build(decisions);
        cycles::break_all(&mut graph, decisions)?;
        Ok(graph)
    }
}
