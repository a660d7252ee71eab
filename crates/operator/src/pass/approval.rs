//! Whether a plan may be applied, or must wait for its digest to be approved.

use ekstep_engine::{Approval, Plan, Review, Sanction};

use crate::api::{ApprovalPolicy, ApprovedRun, DriftPolicy, Reason, StackSpec, StackStatus};

/// The status has no room for the acts of a larger plan, whose rest is then approved again.
const MOST_ACTS: usize = 8_000;

pub enum Verdict {
    Go(Consent),
    Wait(Reason),
}

/// On what terms a plan is applied.
pub struct Consent {
    pub approval: Approval,
    /// What a later pass needs to finish it, if it is one that somebody has approved.
    pub run: Option<ApprovedRun>,
}

pub fn judge(spec: &StackSpec, status: &StackStatus, plan: &Plan, review: &Review) -> Verdict {
    let as_shown = |run| Verdict::Go(Consent { approval: Approval::Strict, run });
    let is_approved = |digest: &String| spec.approved_plan.as_ref() == Some(digest);
    if !plan.has_work() {
        return as_shown(None);
    }
    if is_approved(&review.digest) {
        let Sanction { wanted, acts } = review.sanction();
        let run = ApprovedRun { digest: review.digest.clone(), wanted, acts };
        return as_shown(Some(run).filter(|run| run.acts.len() <= MOST_ACTS));
    }
    if let Some(run) = status.approved_run.as_ref().filter(|run| is_approved(&run.digest))
        && review.is_within(&Sanction { wanted: run.wanted.clone(), acts: run.acts.clone() })
    {
        return as_shown(Some(run.clone()));
    }
    match (spec.approval, spec.drift) {
        (_, DriftPolicy::Report) if review.corrects_drift => Verdict::Wait(Reason::Drifted),
        _ if review.ends_a_pause => Verdict::Wait(Reason::AwaitingApproval),
        (ApprovalPolicy::Always, _) => Verdict::Wait(Reason::AwaitingApproval),
        (ApprovalPolicy::Destructive, _) if review.is_disruptive => {
            Verdict::Wait(Reason::AwaitingApproval)
        }
        (ApprovalPolicy::Auto, DriftPolicy::Correct) => {
            Verdict::Go(Consent { approval: Approval::Unattended, run: None })
        }
        // Only what this plan shows is known to need no approval, so the apply must keep to it.
        (ApprovalPolicy::Auto | ApprovalPolicy::Destructive, _) => as_shown(None),
    }
}
