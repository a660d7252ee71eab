//! One look at one stack.
//!
//! A pass in the lane for plans only reads the cloud and the state, so an unchanged stack costs no
//! write. If there is something to apply, a second pass takes the state's lease and plans again.

mod apply;
mod approval;
mod dependencies;
mod file;
mod lease;
mod object;
mod outputs;
mod progress;
mod standing;
mod tenancy;
mod text;
mod values;

use std::sync::Arc;
use std::time::Duration;

use ekstep_engine::{Goal, Request, RunOptions, Workspace};
use ekstep_state::{Layout, State};
use ekstep_view::count;
use ekstep_view::plan::summary;
use tokio::sync::watch;
use tracing::{info, warn};

use self::approval::Verdict;
use self::file::Prepared;
use self::object::Object;
use self::standing::{Halt, Standing};
use crate::api::{Attempt, DeletionPolicy, Reason, StateReference};
use crate::fence::FencedStore;
use crate::operator::Leader;
use crate::roster::Key;
use crate::slots::Lane;

/// How many resources of one stack are worked on at once. Each has an instance of the component.
const PARALLEL: usize = 16;
/// A stack of another shard sends no word when it becomes ready, so it is asked this often.
const DEPENDENCY_POLL: Duration = Duration::from_secs(30);

/// When the stack is to be looked at next.
pub enum Next {
    /// At once, under the state's lease.
    Write(Lane),
    /// In a moment, because what this pass saw is out of date.
    Again,
    After(Duration),
    /// After a rest that grows with each failure.
    BackOff {
        at_most: Duration,
    },
    /// Not before the object changes.
    WhenTold,
}

struct Pass<'a> {
    leader: &'a Leader,
    key: &'a Key,
    lane: Lane,
    object: Object<'a>,
    /// The state that it has leased, which is released however the pass ends.
    leased: Option<Arc<State>>,
    /// What the state's history is told.
    result: String,
    /// How far an upgrade has come, in words.
    progress: watch::Sender<String>,
}

/// A stack with its state and its cloud.
struct Opened {
    workspace: Workspace,
    state: Arc<State>,
    store: Arc<FencedStore>,
    reference: StateReference,
    account_generation: i64,
}

/// The pass is cut short when `stop` ends.
pub async fn run(leader: &Leader, key: &Key, lane: Lane, stop: impl Future<Output = ()>) -> Next {
    let object = match Object::fetch(leader, key).await {
        Ok(Some(object)) => object,
        Ok(None) => return Next::WhenTold,
        Err(error) => {
            warn!(error = crate::describe(&error), "the stack cannot be read");
            return Next::BackOff { at_most: Duration::MAX };
        }
    };
    let mut pass = Pass {
        leader,
        key,
        lane,
        object,
        leased: None,
        result: "interrupted".into(),
        progress: watch::Sender::default(),
    };
    let ended = tokio::select! {
        biased;
        () = stop => Err(Halt::Go(Next::Again)),
        ended = pass.reconcile() => ended,
    };
    pass.release().await;
    match ended {
        Ok(standing) | Err(Halt::Stand(standing)) => pass.report(standing).await,
        Err(Halt::Go(next)) => next,
    }
}

impl Pass<'_> {
    /// Also gives the object the finalizer that its policy asks for, or lets it go.
    async fn goal(&mut self) -> Result<Goal, Halt> {
        let is_to_be_destroyed = self.object.spec().deletion_policy == DeletionPolicy::Delete;
        if !self.object.is_being_deleted() {
            self.object.set_finalizer(is_to_be_destroyed).await?;
            return Ok(Goal::Apply);
        }
        // An object that has never had a state has nothing to delete, and may not even be valid.
        if is_to_be_destroyed && self.object.has_finalizer() && self.object.status.state.is_some() {
            return Ok(Goal::Destroy);
        }
        self.object.set_finalizer(false).await?;
        info!("the object goes, and nothing in the cloud is deleted");
        Err(Halt::Go(Next::WhenTold))
    }

    async fn reconcile(&mut self) -> Result<Standing, Halt> {
        let goal = self.goal().await?;
        if self.object.has_news() {
            self.object.status.failed_attempt = None;
        }
        if self.object.spec().suspend {
            let message = match goal {
                Goal::Apply => "Nothing is planned or applied.",
                Goal::Destroy => "The deletion waits until the stack is resumed.",
            };
            return Ok(Standing::new(Reason::Suspended, message));
        }
        if self.object.has_news() {
            let planning = Standing::new(Reason::Planning, "The stack is being planned.");
            self.object.publish(planning).await?;
        }
        let prepared = self.prepare(goal).await?;
        let opened = self.open(prepared).await?;
        let state = opened.state.clone();
        // A new object may have found the resources of an earlier one, which are now its own.
        if !state.snapshot().resources.is_empty() {
            self.note_the_state(&opened);
        }
        if self.lane == Lane::Plan {
            return self.plan(&opened, goal).await;
        }
        state.while_leased(self.plan(&opened, goal)).await?
    }

    async fn open(&mut self, prepared: Prepared) -> Result<Opened, Halt> {
        let Prepared { stack, cloud, storage, account_generation } = prepared;
        let name = stack.header.state_name();
        let store = storage.store(&name, Layout::Shared).await?;
        let store = FencedStore::new(store, self.leader.leadership.clone());
        let state = match self.lane {
            Lane::Plan => self.read(store.clone()).await?,
            Lane::Apply | Lane::Disruption => self.lease(store.clone()).await?,
        };
        let location = storage.to_string();
        let reference = StateReference { location, stack: name.stack, stage: name.stage };
        tenancy::require_the_same_state(self.object.status.state.as_ref(), &reference, &state)?;
        let spec = self.object.spec();
        let options = RunOptions {
            request: Request { prune: spec.prune, rollback: spec.rollback, ..Request::default() },
            parallel: PARALLEL,
            observer: self.observer(),
            ..RunOptions::default()
        };
        let workspace = Workspace::open(stack, state.clone(), cloud, options)?;
        Ok(Opened { workspace, state, store, reference, account_generation })
    }

    async fn plan(&mut self, opened: &Opened, goal: Goal) -> Result<Standing, Halt> {
        let Opened { workspace, account_generation, .. } = opened;
        let plan = workspace.plan(goal).await;
        let plan = plan.map_err(|refusals| Standing::of_refusals(refusals, workspace.stack()))?;
        self.object.status.warnings = standing::warnings(workspace.stack(), &plan);
        // Nearly every pass ends here, and has no use for the digests of a review.
        if self.lane == Lane::Plan && !plan.has_work() {
            if goal == Goal::Apply && workspace.is_up_to_date(plan).await {
                return self.settle(opened).await;
            }
            return Err(Halt::Go(Next::Write(Lane::Apply)));
        }
        let review = workspace.review(&plan);
        let attempt =
            Attempt { account_generation: *account_generation, wanted: review.wanted.clone() };
        let status = &self.object.status;
        if let Some(failed) = status.failed_attempt.as_ref().filter(|it| it.attempt == attempt)
            && plan.has_work()
        {
            return Ok(Standing::of_problems(Reason::ApplyFailed, failed.problems.clone()));
        }
        let spec = self.object.spec();
        match (approval::judge(spec, status, &plan, &review), self.lane) {
            (Verdict::Wait(reason), _) if workspace.is_bound() => {
                Ok(Standing::of_pending(reason, &plan, &review, workspace.identity(), spec))
            }
            // The digest depends on the state, which must therefore exist before it is shown.
            (Verdict::Wait(_), Lane::Plan) => Err(Halt::Go(Next::Write(Lane::Apply))),
            (Verdict::Wait(_), _) => {
                workspace.bind().await?;
                self.result = "planned".into();
                Err(Halt::Go(Next::Again))
            }
            (Verdict::Go(_), Lane::Plan) => {
                self.object.publish(Standing::new(Reason::Queued, summary(&plan))).await?;
                let lane = if review.is_disruptive { Lane::Disruption } else { Lane::Apply };
                Err(Halt::Go(Next::Write(lane)))
            }
            (Verdict::Go(consent), _) => self.apply(opened, plan, consent, attempt).await,
        }
    }

    /// Ends a pass after which the cloud holds what the stack declares.
    async fn settle(&mut self, opened: &Opened) -> Result<Standing, Halt> {
        self.note_the_state(opened);
        self.object.status.approved_run = None;
        self.object.status.failed_attempt = None;
        let outputs = opened.state.snapshot().outputs.clone();
        outputs::write(self.leader, &self.object, &outputs).await?;
        let resources = count(opened.workspace.stack().resource_count(), "resource");
        Ok(Standing::new(Reason::Reconciled, format!("The cloud matches the stack's {resources}.")))
    }

    fn note_the_state(&mut self, opened: &Opened) {
        self.object.status.state = Some(opened.reference.clone());
        self.object.status.resources = opened.state.snapshot().resources.len().try_into().ok();
    }

    async fn report(mut self, standing: Standing) -> Next {
        let reason = standing.reason;
        let was_ready = self.object.is_ready();
        match self.object.publish(standing).await {
            Ok(()) => self.leader.operator.metrics.note_pass(self.key, reason),
            Err(Halt::Go(next)) => return next,
            Err(Halt::Stand(failure)) => {
                warn!(error = failure.message, "the status was not written");
                return Next::BackOff { at_most: Duration::MAX };
            }
        }
        // An apply may have changed the outputs without the stack ceasing to be ready.
        if reason == Reason::Reconciled && (!was_ready || self.lane != Lane::Plan) {
            self.leader.roster.nudge_neighbours_of(self.key);
        }
        match (reason, file::interval(self.object.spec())) {
            (Reason::Suspended, _) | (_, Err(_)) => Next::WhenTold,
            (Reason::Retrying, Ok(_)) => Next::BackOff { at_most: Duration::MAX },
            (Reason::AwaitingDependency, Ok(_)) => Next::BackOff { at_most: DEPENDENCY_POLL },
            (_, Ok(interval)) => Next::After(interval),
        }
    }
}
