//! Following a plan's graph: what may start, what is skipped after a failure, and what is reported.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ekstep_host::{Code, Error};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use parking_lot::{Mutex, MutexGuard};

use super::{Halt, Outcome, Terms};
use crate::guards::Guarded;
use crate::plan::{Context, Work};
use crate::schedule::Schedule;
use crate::{Action, Decision, Event, Graph, Operation, Refusal, Task, Workspace};

/// One pass over a graph.
pub(super) struct Run<'a> {
    pub workspace: &'a Workspace,
    pub terms: &'a Terms<'a>,
    /// The ids of the resources that an earlier wave of this apply has made.
    pub made: HashSet<String>,
    /// That of every decision which is made again.
    pub context: Context,
    progress: Mutex<Progress>,
}

/// What the operations of a run share. It is never held across a wait.
pub(super) struct Progress {
    /// The decisions, less what has been done.
    pub plan: Guarded,
    /// The ids of the resources whose create or update has succeeded, or was not needed.
    pub applied: HashSet<String>,
    /// By resource, when the piece of work that is in hand began.
    began_ms: HashMap<usize, u64>,
    /// The ids of the resources whose failure or skipping the user has heard of.
    reported: HashSet<String>,
}

/// Why work is not tried. It names the failure at the root, however many operations lie between.
#[derive(Clone)]
pub(super) struct Blocker(Arc<str>);

impl Blocker {
    pub fn failed(id: &str) -> Self {
        Blocker(format!("not tried, because `{id}` did not finish").into())
    }

    pub fn and(self, more: &str) -> Self {
        Blocker(format!("{}; {more}", self.0).into())
    }
}

/// How an operation ended.
enum Ending {
    /// With the action to report, if it completes a piece of work that changed something.
    Done(Option<Action>),
    Failed(Error),
    Skipped(Blocker),
}

impl<'a> Run<'a> {
    /// A plan is data and may have come from anywhere, so the guards judge it again.
    pub fn new(
        terms: &'a Terms<'a>,
        decisions: Vec<Decision>,
        made: HashSet<String>,
    ) -> Result<Self, Vec<Refusal>> {
        let is_applied = |decision: &&Decision| {
            decision.is_idle() && decision.declared.iter().all(|it| it.work == Work::Nothing)
        };
        let context = Context::settled(&decisions);
        let progress = Progress {
            applied: decisions.iter().filter(is_applied).map(|it| it.id.clone()).collect(),
            plan: Guarded::judge(decisions)?,
            began_ms: HashMap::new(),
            reported: HashSet::new(),
        };
        Ok(Run { workspace: terms.workspace, terms, made, context, progress: Mutex::new(progress) })
    }

    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock()
    }

    /// Returns the decisions with the attributes that they led to.
    pub async fn follow(
        self,
        graph: &Graph,
        halt: Option<Halt>,
        outcomes: &mut Vec<Outcome>,
    ) -> Vec<Decision> {
        let mut blockers = self.initial_blockers(graph, halt);
        let order = graph.edges.iter().map(|edge| (edge.first, edge.then));
        let mut schedule =
            Schedule::new(graph.operations.len(), order, self.workspace.options.parallel);
        let mut running = FuturesUnordered::new();
        loop {
            while let Some(position) = schedule.start() {
                let (run, operation) = (&self, graph.operations[position]);
                let blocker = blockers[position].take();
                running.push(async move { (position, run.attempt(operation, blocker).await) });
            }
            let Some((position, ending)) = running.next().await else { break };
            let operation = graph.operations[position];
            if let Some(blocker) = self.conclude(operation, ending, outcomes) {
                for &follower in schedule.followers(position) {
                    blockers[follower].get_or_insert_with(|| blocker.clone());
                }
            }
            // A resource's work is finished before another's is begun. Otherwise a low `parallel`
            // would delete every instance that goes first before it made any successor.
            let is_same_resource =
                |next: usize| resource_of(graph.operations[next]) == resource_of(operation);
            schedule.finish(position, is_same_resource);
        }
        drop(running);
        if schedule.is_stuck() {
            let error = Error::of(Code::InvalidInput, "the plan's operations wait for each other");
            outcomes.push(Outcome::refused(error.into()));
        }
        self.progress.into_inner().plan.into_decisions()
    }

    /// After an upgrade has halted, all that it is about counts as having failed already.
    fn initial_blockers(&self, graph: &Graph, halt: Option<Halt>) -> Vec<Option<Blocker>> {
        let Some(Halt { held, blocker, reported }) = halt else {
            return vec![None; graph.operations.len()];
        };
        let mut progress = self.progress();
        progress.reported.extend(reported);
        let has_failed = |resource: usize| held.contains(&progress.plan.decisions()[resource].id);
        let halted =
            |operation| resource_of(operation).is_some_and(has_failed).then(|| blocker.clone());
        graph.operations.iter().copied().map(halted).collect()
    }

    async fn attempt(&self, operation: Operation, blocker: Option<Blocker>) -> Ending {
        let result = match (operation, blocker) {
            (_, Some(blocker)) => return Ending::Skipped(blocker),
            (Operation::AllApplied, None) => Ok(None),
            (Operation::On { resource, task }, None) => self.perform(resource, task).await,
        };
        result.map_or_else(Ending::Failed, Ending::Done)
    }

    /// Tells the observer that a piece of work has begun, unless it has heard so already.
    pub fn begin(&self, resource: usize, id: &str, doing: &'static str) {
        let now_ms = self.workspace.client.host().clock().now_ms();
        let mut progress = self.progress();
        if let Entry::Vacant(began_ms) = progress.began_ms.entry(resource) {
            began_ms.insert(now_ms);
            drop(progress);
            self.workspace.tell(Event::Started(id, doing));
        }
    }

    /// Reports how an operation ended, and returns what keeps its followers from being tried.
    fn conclude(
        &self,
        operation: Operation,
        ending: Ending,
        outcomes: &mut Vec<Outcome>,
    ) -> Option<Blocker> {
        let Operation::On { resource, task } = operation else {
            return if let Ending::Skipped(blocker) = ending { Some(blocker) } else { None };
        };
        let mut progress = self.progress();
        let decision = progress.plan.progress(resource);
        let id = decision.id.clone();
        let intended = intended(decision, task);
        if task == Task::Apply && intended != Action::Noop && !matches!(ending, Ending::Done(_)) {
            // What the plan foresaw has not come about, so no output may be made of it.
            decision.attributes.clear();
        }
        let (report, blocker) = match ending {
            Ending::Done(action) => (action.map(|action| (action, None)), None),
            Ending::Failed(error) => {
                progress.reported.insert(id.clone());
                (Some((intended, Some(error))), Some(Blocker::failed(&id)))
            }
            // An unchanged resource is no reason to hold back those that depend on it.
            Ending::Skipped(_)
                if task == Task::Apply
                    && intended == Action::Noop
                    && !progress.reported.contains(&id) =>
            {
                (None, None)
            }
            Ending::Skipped(blocker) => {
                let is_news = intended != Action::Noop && progress.reported.insert(id.clone());
                let error = Error::of(Code::Skipped, &*blocker.0);
                (is_news.then_some((intended, Some(error))), Some(blocker))
            }
        };
        if let Some((action, error)) = report {
            let now_ms = self.workspace.client.host().clock().now_ms();
            let elapsed_ms =
                now_ms.saturating_sub(progress.began_ms.remove(&resource).unwrap_or(now_ms));
            drop(progress);
            let outcome = Outcome { id, action, elapsed_ms, error };
            self.workspace.tell(Event::Finished(&outcome));
            outcomes.push(outcome);
        }
        blocker
    }
}

fn resource_of(operation: Operation) -> Option<usize> {
    match operation {
        Operation::On { resource, .. } => Some(resource),
        Operation::AllApplied => None,
    }
}

/// What the user calls the piece of work that a task is part of.
pub(super) fn intended(decision: &Decision, task: Task) -> Action {
    match task {
        Task::Evict | Task::Recheck | Task::DeleteFirst | Task::Apply => decision.action,
        Task::DeleteOld if decision.deletions().next().is_some() => Action::Delete,
        Task::DeleteOld if decision.action == Action::Forget => Action::Forget,
        Task::DeleteOld => Action::Noop,
    }
}
