//! Applying a plan, and saying how that went.

use ekstep_engine::{Goal, Plan, Report};
use ekstep_state::Store;
use ekstep_view::plan::{result, summary};

use super::approval::Consent;
use super::standing::{Halt, Standing};
use super::{Next, Opened, Pass};
use crate::api::{Attempt, FailedAttempt, LastApply, Reason};

impl Pass<'_> {
    pub(super) async fn apply(
        &mut self,
        opened: &Opened,
        plan: Plan,
        consent: Consent,
        attempt: Attempt,
    ) -> Result<Standing, Halt> {
        let (goal, has_work) = (plan.goal, plan.has_work());
        if has_work {
            // Nothing is written to the cloud until the status says where its record will be.
            self.note_the_state(opened);
            self.object.status.approved_run = consent.run;
            self.object.status.failed_attempt = None;
            self.object.publish(Standing::new(Reason::Applying, summary(&plan))).await?;
        }
        let applied = self.showing_progress(opened.workspace.apply(plan, consent.approval)).await;
        self.note_the_state(opened);
        self.result = applied.as_ref().map_or("failed".into(), result);
        if has_work {
            self.object.status.last_apply = Some(LastApply::just_ended(self.result.clone()));
        }
        if has_work && applied.as_ref().is_ok_and(Report::succeeded) {
            self.object.announce_apply(&self.result).await;
        }
        let failure = match applied {
            Ok(Report { stop: Some(_), .. }) => {
                self.object.status.approved_run = None;
                let message = format!("The upgrade has paused: {}.", self.result);
                self.object.publish(Standing::new(Reason::Planning, message)).await?;
                return Err(Halt::Go(Next::Again));
            }
            Ok(report) if report.succeeded() && goal == Goal::Apply => {
                return self.settle(opened).await;
            }
            Ok(report) if report.succeeded() => return self.let_go(opened).await,
            Ok(report) => Standing::of_errors(report.failures()),
            Err(error) => Standing::of_errors([(None, &error)].into_iter()),
        };
        if failure.reason == Reason::Retrying || opened.store.has_failed_a_write() {
            return Ok(Standing { reason: Reason::Retrying, ..failure });
        }
        // Whatever is tried next follows a failure that the approver has not seen.
        self.object.status.approved_run = None;
        let problems = self.object.values.censor().list(&failure.problems);
        self.object.status.failed_attempt =
            Some(FailedAttempt { attempt, problems: problems.clone() });
        Ok(Standing::of_problems(Reason::ApplyFailed, problems))
    }

    /// Ends the life of an object whose resources have all been deleted.
    async fn let_go(&mut self, opened: &Opened) -> Result<Standing, Halt> {
        self.release().await;
        opened.store.remove_if_empty().await?;
        self.object.set_finalizer(false).await?;
        Err(Halt::Go(Next::WhenTold))
    }
}
