//! Being let into a cluster, which the same stack may be about to arrange or have just arranged.

use ekstep_protocol::unknown;
use ekstep_resource::aws::eks::CLUSTER_KIND;
use ekstep_resource::call::{Call, MINUTE_MS};
use ekstep_resource::diff::Diff;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::input::Untyped;
use ekstep_resource::kubernetes::Refusal;
use ekstep_resource::operation::Verb;

use super::eks_name;

/// The kinds whose changes let a caller in only after a while.
const GRANTORS: [&str; 3] = ["AWS.EKS.AccessEntry", CLUSTER_KIND, "Kubernetes.AwsAuth"];
/// AWS says that a new access entry takes several seconds.
const USUAL_LAG_MS: u64 = 15_000;

/// Whether the cluster does not know the caller, or does not allow it a request.
pub fn is_denial(error: &Error) -> bool {
    matches!(error.code, Code::Credentials | Code::AccessDenied)
        && Refusal::of(error) != Refusal::Policy
}

/// Whether `error` only shows that the plan has yet to let the caller in.
pub fn is_yet_to_be_granted(input: &Untyped, error: &Error) -> bool {
    may_be_granted(input) && is_denial(error)
}

/// For a preflight, which has nothing to go on until the caller is let in.
pub fn warn_or_fail(call: &Call, input: &Untyped, error: Error) -> Result<()> {
    if !is_yet_to_be_granted(input, &error) {
        return Err(error);
    }
    let text = "what the cluster holds is not yet known, because it does not let this caller in \
                until what this depends on is applied";
    call.io.warn(text.into());
    Ok(())
}

/// For a diff of what was last seen. The update makes an engine look again once it is let in.
pub fn await_in(diff: &mut Diff) {
    diff.update("/access", &"denied".into(), &unknown());
    diff.unsettle_all();
}

/// An object may bind a role, or be waiting for access itself.
fn may_be_granted(input: &Untyped) -> bool {
    let grants = |kind: &str| GRANTORS.contains(&kind) || kind.starts_with("Kubernetes.");
    input.upstream.iter().any(|changing| grants(&changing.kind))
}

/// For how long a denial is waited out. Not every engine says what it has just changed, so a write
/// to an EKS cluster is patient in any case.
pub(super) fn lag_ms(call: &Call, input: &Untyped, connection: &str) -> u64 {
    let is_new = call.options.just_changed.iter().any(|kind| GRANTORS.contains(&kind.as_str()));
    let lag_ms = match call.verb {
        _ if is_new => 2 * MINUTE_MS,
        _ if eks_name(connection).is_none() || may_be_granted(input) => 0,
        Verb::Reconcile => MINUTE_MS,
        Verb::Read | Verb::Preflight | Verb::Delete | Verb::List => USUAL_LAG_MS,
    };
    lag_ms.min(call.timeout_ms())
}
