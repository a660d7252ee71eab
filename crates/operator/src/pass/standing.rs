//! How a pass ends, and the words for that.

use ekstep_engine::{Action, Plan, Problem, Refusal, Review, Stack};
use ekstep_host::typed::lacks_a_grant;
use ekstep_host::{Code, Error};
use ekstep_state::Identity;
use ekstep_view::count;
use ekstep_view::plan::{summary, text};

use super::Next;
use super::text::LONGEST_TEXT;
use crate::api::{PendingPlan, Reason, StackSpec};

/// Why a pass ends early.
pub enum Halt {
    /// It knows where the stack stands, and says so in the status.
    Stand(Standing),
    /// It leaves the status as it is.
    Go(Next),
}

/// Where a stack stands.
pub struct Standing {
    pub reason: Reason,
    pub message: String,
    pub problems: Vec<String>,
    pub pending_plan: Option<Box<PendingPlan>>,
}

impl Standing {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Standing { reason, message: message.into(), problems: Vec::new(), pending_plan: None }
    }

    /// The message is the first problem.
    pub fn of_problems(reason: Reason, problems: Vec<String>) -> Self {
        let mut message = problems.first().cloned().unwrap_or_default();
        if problems.len() > 1 {
            message = format!(
                "{}, all in status.problems. The first: {message}",
                count(problems.len(), "problem")
            );
        }
        Standing { reason, message, problems, pending_plan: None }
    }

    pub fn of_problem(reason: Reason, problem: impl Into<String>) -> Self {
        Self::of_problems(reason, vec![problem.into()])
    }

    /// One lasting error is enough to keep the stack from ever being ready.
    pub fn of_errors<'a>(
        errors: impl Iterator<Item = (Option<&'a str>, &'a Error)> + Clone,
    ) -> Self {
        let may_pass = errors.clone().all(|(_, error)| error.is_transient());
        let reason = if may_pass { Reason::Retrying } else { Reason::PlanRefused };
        Self::of_problems(reason, errors.map(|(id, error)| describe_error(id, error)).collect())
    }

    pub fn of_refusals(refusals: Vec<Refusal>, stack: &Stack) -> Self {
        let mut standing = Self::of_errors(refusals.iter().map(|it| (it.id.as_deref(), &it.error)));
        let is_in_the_file = |it: &Refusal| {
            !stack.locate(it.id.as_deref().unwrap_or_default(), &it.error).is_empty()
        };
        if refusals.iter().any(is_in_the_file) {
            standing.reason = Reason::InvalidStack;
        }
        standing
    }

    pub fn of_pending(
        reason: Reason,
        plan: &Plan,
        review: &Review,
        identity: &Identity,
        spec: &StackSpec,
    ) -> Self {
        let mut shown = text(plan, identity, false);
        // Such a text is cut, and what is lost must not be the part that matters most.
        if shown.len() > LONGEST_TEXT {
            let mut sorted = plan.clone();
            let is_new = |action| action == Action::Create;
            sorted.decisions.sort_by_key(|it| {
                (!it.is_destructive(), it.disruption.is_empty(), is_new(it.action))
            });
            shown = text(&sorted, identity, false);
        }
        let pending = PendingPlan { digest: review.digest.clone(), text: shown };
        let stale = if spec.approved_plan.is_some() {
            "; spec.approvedPlan names another plan"
        } else {
            ""
        };
        let message = format!("{} See status.pendingPlan{stale}.", summary(plan));
        Standing { pending_plan: Some(pending.into()), ..Self::new(reason, message) }
    }
}

/// A line number means something only if the user has written the file as text.
pub fn describe_problem(problem: &Problem, is_text: bool) -> String {
    let (line, column) = if is_text { (problem.line, problem.column) } else { (0, 0) };
    Problem { line, column, ..problem.clone() }.to_string()
}

fn describe_error(id: Option<&str>, error: &Error) -> String {
    let who = id.map(|id| format!("{id}: ")).unwrap_or_default();
    // Most hints tell a user of the command which flag to pass, or to run it again.
    let hint = match error.hint() {
        _ if lacks_a_grant(error) => {
            Some("widen the Account's `allow`, or its `allow…` field for that")
        }
        _ if error.is(Code::WrongAccount) || error.is(Code::WrongState) => {
            Some("check spec.account")
        }
        _ if error.is(Code::Unowned) => {
            Some("the operator adopts nothing; see the Account's existingStacks")
        }
        hint => hint.filter(|_| !error.is_transient()),
    };
    let hint = hint.map(|hint| format!("; next: {hint}")).unwrap_or_default();
    format!("{who}{} ({}){hint}", error.message, error.code)
}

/// What a plan says that is still true once it has been applied.
pub fn warnings(stack: &Stack, plan: &Plan) -> Vec<String> {
    let mut warnings: Vec<_> =
        stack.warnings.iter().map(|it| describe_problem(it, false)).collect();
    warnings.extend(plan.warnings.iter().cloned());
    for decision in plan.decisions.iter().filter(|decision| decision.action == Action::Noop) {
        warnings.extend(decision.warnings.iter().map(|text| format!("{}: {text}", decision.id)));
    }
    warnings.extend(plan.strays.iter().map(|stray| {
        let address = stray.address.as_deref().unwrap_or(&stray.id);
        format!(
            "the {} {address} has this stack's tags, but no part in it; spec.prune deletes it",
            stray.kind
        )
    }));
    warnings
}

impl From<Standing> for Halt {
    fn from(standing: Standing) -> Self {
        Halt::Stand(standing)
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Standing::of_errors([(None, &error)].into_iter()).into()
    }
}

impl From<ekstep_state::Error> for Halt {
    fn from(error: ekstep_state::Error) -> Self {
        match error {
            // Its server may only be away for a while.
            ekstep_state::Error::Unusable { .. } => {
                Standing::of_problem(Reason::Retrying, error.to_string()).into()
            }
            _ => ekstep_engine::state_error(error).into(),
        }
    }
}

impl From<kube::Error> for Halt {
    fn from(error: kube::Error) -> Self {
        let standing = match error {
            kube::Error::Api(status) if status.is_forbidden() => {
                let hint = "the chart's tenantNamespaces must name this namespace";
                Standing::of_problem(
                    Reason::NotAllowed,
                    format!("{}; next: {hint}", status.message),
                )
            }
            kube::Error::Api(status) if status.is_invalid() => {
                Standing::of_problem(Reason::NotAllowed, status.message)
            }
            kube::Error::Api(status) => Standing::of_problem(Reason::Retrying, status.message),
            _ => {
                // The cause may name the operator's files, or quote what an exec plugin has printed.
                Standing::of_problem(Reason::Retrying, "the API server did not answer")
            }
        };
        standing.into()
    }
}
