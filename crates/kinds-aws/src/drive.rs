//! Taking a planner's steps and looking again, until it has none left.

use ekstep_machine::Pace;
use ekstep_resource::call::{Call, duration};
use ekstep_resource::diff::Diff;
use ekstep_resource::error::{Code, Error, Result};

use crate::plan::{Plan, Progress, Step};
use crate::planned::{Context, Planned};
use crate::writes::Writes;

/// Returns what was seen last. Every round either makes a write that it has not made before, of
/// which there is a limit, or spends some of the timeout.
pub(crate) async fn drive<K: Planned>(
    cx: &Context<'_, K>,
    mut seen: K::Seen,
    planner: &dyn Fn(&mut Plan, &K::Seen),
) -> Result<K::Seen> {
    let title = cx.title();
    let mut driver = Driver::new(cx.call, &title);
    let user_tags = K::user_tags(&cx.input.props);
    loop {
        if K::is_left_behind(&seen) {
            cx.claim(&seen)?;
        } else {
            cx.gone();
        }
        let mut diff = Diff::new(&cx.input.json.unknown);
        driver.progress.elapsed_ms = cx.io.elapsed_ms();
        let mut plan =
            Plan::new(&cx.place.name, &cx.input.json, user_tags, &driver.progress, &mut diff);
        planner(&mut plan, &seen);
        let Plan { steps, failure, .. } = plan;
        if let Some(error) = failure {
            return Err(error);
        }
        let warnings = diff.warnings().to_vec();
        diff.require_in_place(&title)?;
        if steps.is_empty() {
            for warning in warnings {
                cx.io.warn(warning);
            }
            return Ok(seen);
        }
        driver.take(steps).await?;
        seen = loop {
            driver.writes.begin_look();
            match K::observe(cx, &driver.progress).await {
                Err(error) if error.is_passing() => driver.pause(&error.message).await?,
                other => break other?,
            }
        };
    }
}

/// The part of driving that is the same for every kind.
struct Driver<'a> {
    call: &'a Call,
    title: &'a str,
    writes: Writes<'a>,
    pace: Pace,
    progress: Progress,
}

impl<'a> Driver<'a> {
    fn new(call: &'a Call, title: &'a str) -> Self {
        let progress = Progress { may_checkpoint: call.options.checkpoints, ..Progress::default() };
        Driver { call, title, writes: Writes::new(call, title), pace: call.wait(), progress }
    }

    /// Pauses if none of the steps got anywhere. Any that does starts the timeout afresh.
    async fn take(&mut self, steps: Vec<Step>) -> Result<()> {
        let mut hindrances = Vec::new();
        for step in steps {
            hindrances.push(match step {
                Step::Wait(what) => Some(what),
                Step::Write { purpose, request } => {
                    let taken = self.writes.take(&purpose, &request).await?;
                    self.progress.sent.extend(taken.outcome.map(|it| (request.action, it)));
                    self.progress.launched.extend(taken.launched);
                    taken.hindrance
                }
            });
        }
        match hindrances.first() {
            Some(Some(first)) if hindrances.iter().all(Option::is_some) => self.pause(first).await,
            _ => {
                self.pace = self.call.wait();
                Ok(())
            }
        }
    }

    async fn pause(&mut self, hindrance: &str) -> Result<()> {
        self.call.io.progress(format!("waiting: {hindrance}"));
        if self.pace.pause().await {
            return Ok(());
        }
        let waited = duration(self.call.timeout_ms());
        let message = format!("{} is not done after {waited}: {hindrance}", self.title);
        Err(Error::new(Code::TimedOut, message)
            .hint("run again to go on waiting, or raise `timeout`"))
    }
}
