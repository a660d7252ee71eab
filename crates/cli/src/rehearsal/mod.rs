//! Carrying a plan out in a simulated copy of what it has read, on a virtual clock.

mod recording;
mod timeline;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use ekstep_engine::{
    Action, Approval, Cloud, Decision, Event, Fidelity, Goal, Outcome, Plan, Status, Upgrade,
    Workspace,
};
use ekstep_host::{BoxFuture, Clock, Error, Reply, Request, Transport, VirtualClock};
use ekstep_sim::{Quotas, Replica, Settings};
use parking_lot::Mutex;

pub use self::recording::Recording;
pub use self::timeline::{Part, Span, Timeline, Work};
use crate::failure::Failure;
use crate::session::Session;
use crate::{simulated, view};

/// The kinds of which a [`Replica`] holds copies.
const COPIED: [&str; 4] =
    ["AWS.EC2.LaunchTemplate", "AWS.EKS.Addon", "AWS.EKS.Cluster", "AWS.EKS.Nodegroup"];
/// How often the nodes are counted at most. A batch of them takes minutes.
const CENSUS_INTERVAL_MS: u64 = 10_000;
/// The host's seed decides the jitter of every wait. With a fixed one, the same plan gives the same
/// timeline. Each copy is new, so no request token is used twice in one cloud.
const SEED: u64 = 0;

/// What a rehearsal has shown.
pub struct Rehearsed {
    pub timeline: Timeline,
    /// By kind, the resources that took no part, each with what the plan does to it.
    pub left_out: BTreeMap<String, Vec<(String, Action)>>,
    /// The resources that EKS is still working on. Their copies are as before that work.
    pub under_way: Vec<String>,
    /// What a failure leaves of the resources that took part. Without a failure it is empty.
    pub aftermath: Vec<Status>,
    /// Where a failure leaves the upgrade.
    pub upgrade: Option<Upgrade>,
    /// Whether nothing failed but what `--fail` names.
    pub went_as_asked: bool,
    outcomes: Vec<Outcome>,
}

impl Rehearsed {
    pub fn failures(&self) -> impl Iterator<Item = (&str, &Error)> {
        let failed = self.outcomes.iter().filter(|outcome| outcome.has_failed());
        failed.filter_map(|outcome| Some((&*outcome.id, outcome.error.as_ref()?)))
    }
}

/// The copy as a transport, which also notes down what happens in it.
struct Theatre {
    clock: VirtualClock,
    start_ms: u64,
    replica: Mutex<Replica>,
    /// The groups that were copied along, and are not the stack's.
    strangers: HashSet<String>,
    timeline: Mutex<Timeline>,
}

fn fidelity(kind: &str) -> Fidelity {
    match kind {
        _ if COPIED.contains(&kind) => Fidelity::Copied,
        _ if simulated::models(kind) => Fidelity::Modelled,
        _ => Fidelity::Absent,
    }
}

/// The diff of a kind of EKS lists a status that is not yet at rest among its changes.
fn is_updating(decision: &Decision) -> bool {
    decision.changes.iter().any(|it| it.path == "/status" && it.from == "UPDATING")
}

/// `recording` holds what making `plan` has read. The work on what `failing` names fails.
pub async fn run(
    session: &Session<'_>,
    real: &Workspace,
    plan: &Plan,
    recording: &Recording,
    now_ms: u64,
    failing: &[String],
) -> Result<Rehearsed, Failure> {
    let rehearsal = real.rehearsal(plan, fidelity, failing)?;
    let mut left_out = BTreeMap::<_, Vec<_>>::new();
    for decision in plan.targeted().filter(|it| !rehearsal.resources.contains(&it.id)) {
        left_out
            .entry(decision.kind.clone())
            .or_default()
            .push((decision.id.clone(), decision.action));
    }
    let (account, region) = (real.identity().account.clone(), real.identity().region.clone());
    // The account's own quotas are not known, and are often raised.
    let settings = Settings {
        account: account.clone(),
        region: region.clone(),
        quotas: Quotas::unlimited(),
        ..Settings::default()
    };
    let theatre =
        Arc::new(Theatre::new(Replica::new(settings, now_ms, &recording.take()), plan, now_ms));
    let host = session.plain_host(theatre.clone(), Arc::new(theatre.clock.clone()));
    let client = session.offline.on(host.with_seed(SEED));
    let observer = theatre.clone();
    let observer = Arc::new(move |event: Event| observer.observe(event));
    let failing = rehearsal.failing.clone();
    let copy =
        real.understudy(plan, rehearsal, Cloud { client, account, region }, observer).await?;

    let outcomes = theatre.clock.run(theatre.apply(&copy, session)).await?;
    let timeline = std::mem::take(&mut *theatre.timeline.lock());
    let has_failed = outcomes.iter().any(Outcome::has_failed);
    Ok(Rehearsed {
        under_way: plan.targeted().filter(|it| is_updating(it)).map(|it| it.id.clone()).collect(),
        timeline,
        left_out,
        aftermath: if has_failed { theatre.clock.run(copy.status()).await } else { Vec::new() },
        upgrade: copy.upgrade(),
        went_as_asked: outcomes.iter().all(|it| !it.has_failed() || failing.contains(&it.id)),
        outcomes,
    })
}

impl Theatre {
    fn new(mut replica: Replica, plan: &Plan, start_ms: u64) -> Self {
        let old = plan.targeted().flat_map(|it| &it.removals).map(|it| &it.address);
        let own: HashSet<_> = plan.targeted().map(|it| &it.address).chain(old).flatten().collect();
        let groups = replica.fleets(start_ms).into_iter().map(|(address, _)| address);
        Theatre {
            clock: VirtualClock::new(start_ms),
            start_ms,
            strangers: groups.filter(|address| !own.contains(address)).collect(),
            replica: Mutex::new(replica),
            timeline: Mutex::default(),
        }
    }

    /// Applies again after each manual pause, as its user would.
    async fn apply(
        &self,
        copy: &Workspace,
        session: &Session<'_>,
    ) -> Result<Vec<Outcome>, Failure> {
        let (mut outcomes, mut last_stop) = (Vec::new(), None);
        loop {
            let plan = copy.plan(Goal::Apply).await.map_err(|refusals| {
                view::warn(
                    "the plan holds in the real cloud, and is refused in its simulated copy",
                );
                Failure::of_plan(refusals, copy.stack(), &session.offline)
            })?;
            if plan.sequence.is_empty() {
                self.begin(Part::Apply);
            }
            let report = copy.apply(plan, Approval::Unattended).await?;
            // An apply that stops where the last one did would stop there every time.
            let carries_on = report.stop.is_some() && report.stop != last_stop;
            last_stop = report.stop;
            outcomes.extend(report.outcomes);
            self.count_nodes();
            if !carries_on {
                return Ok(outcomes);
            }
            self.begin(Part::Stop);
        }
    }

    fn observe(&self, event: Event) {
        match event {
            Event::Wave(outline) => self.begin(Part::Wave(outline.clone())),
            Event::Pausing(..) => self.begin(Part::Pause),
            Event::Finished(outcome) => self.timeline.lock().add_work(self.elapsed_ms(), outcome),
            Event::Applying(_) | Event::Started(..) | Event::Note(..) => {}
        }
    }

    fn begin(&self, part: Part) {
        self.count_nodes();
        self.timeline.lock().begin(part);
    }

    fn count_nodes(&self) {
        let mut fleets = self.replica.lock().fleets(self.clock.now_ms());
        fleets.retain(|(address, _)| !self.strangers.contains(address));
        self.timeline.lock().count(self.elapsed_ms(), fleets);
    }

    fn elapsed_ms(&self) -> u64 {
        self.clock.now_ms() - self.start_ms
    }
}

impl Transport for Theatre {
    fn send<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            let reply = simulated::answer(request, |it| {
                Ok(self.replica.lock().handle(self.clock.now_ms(), it))
            });
            let counted_ms = self.timeline.lock().duration_ms;
            if self.elapsed_ms() >= counted_ms + CENSUS_INTERVAL_MS {
                self.count_nodes();
            }
            reply
        })
    }
}
