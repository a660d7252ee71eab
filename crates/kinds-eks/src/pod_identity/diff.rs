//! An association's differences, and the call that mends them.

use ekstep_resource::aws::policy;
use ekstep_resource::aws::rest::compact;
use ekstep_resource::diff::Diff;
use ekstep_resource::error::to_json;
use ekstep_resource::input::Input;
use serde::Serialize;
use serde_json::Value;

use super::PodIdentityAssociation;
use super::model::{Attributes, WorkloadIdentity};

/// What UpdatePodIdentityAssociation can change.
#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Settings<'a> {
    role_arn: &'a str,
    target_role_arn: Option<&'a str>,
    disable_session_tags: bool,
    /// Its meaning.
    policy: Option<Value>,
    /// Nothing while it is off, whatever ARNs EKS has kept.
    workload_identity_config: Option<WorkloadIdentity>,
}

impl<'a> Settings<'a> {
    fn observed(association: &'a Attributes) -> Self {
        Settings {
            role_arn: &association.role_arn,
            target_role_arn: association.target_role(),
            disable_session_tags: association.disable_session_tags == Some(true),
            policy: association.policy().as_ref().map(policy::meaning),
            workload_identity_config: association
                .workload_identity_config
                .as_ref()
                .and_then(if_enabled),
        }
    }

    /// A setting that was never declared is left alone. One that was dropped goes back to its default.
    fn wanted(input: &'a Input<PodIdentityAssociation>, observed: &Settings<'a>) -> Self {
        let (props, previous) = (&input.props, input.previous_props.as_ref());
        let had_target = previous.is_some_and(|it| it.target_role_arn.is_some());
        let had_switch = previous.is_some_and(|it| it.disable_session_tags.is_some());
        let had_policy = previous.is_some_and(|it| it.policy.is_some());
        let had_identity = previous.is_some_and(|it| it.workload_identity_config.is_some());
        let kept_policy = observed.policy.clone().filter(|_| !had_policy);
        let kept_target = observed.target_role_arn.filter(|_| !had_target);
        Settings {
            role_arn: &props.role_arn,
            target_role_arn: props.target_role_arn.as_deref().or(kept_target),
            disable_session_tags: props
                .disable_session_tags
                .unwrap_or(observed.disable_session_tags && !had_switch),
            policy: props.policy.as_ref().map(policy::meaning).or(kept_policy),
            workload_identity_config: match &props.workload_identity_config {
                Some(declared) => if_enabled(declared),
                None => observed.workload_identity_config.clone().filter(|_| !had_identity),
            },
        }
    }
}

pub(super) fn if_enabled(identity: &WorkloadIdentity) -> Option<WorkloadIdentity> {
    identity.is_enabled().then(|| WorkloadIdentity { enabled: Some(true), ..identity.clone() })
}

pub(super) fn diff(input: &Input<PodIdentityAssociation>, diff: &mut Diff) {
    let Some(association) = &input.attributes else { return };
    let observed = Settings::observed(association);
    let wanted = Settings::wanted(input, &observed);
    diff.update_members("", &observed, &wanted);
    let is_undecided =
        ["/roleArn", "/targetRoleArn", "/disableSessionTags", "/policy", "/workloadIdentityConfig"]
            .iter()
            .any(|path| !diff.problems.can_judge(path));
    if observed != wanted || is_undecided {
        diff.unsettle("externalId");
        diff.warn("running pods keep their old credentials until those expire");
    }
    if let Some(owner) = &association.owner_arn {
        let message = format!(
            "its association belongs to the add-on {owner}; \
             declare it there, or drop it there in an earlier apply"
        );
        diff.problems.add("/serviceAccount", message);
    }
}

/// The body of the call, if one is needed.
pub(super) fn request(
    input: &Input<PodIdentityAssociation>,
    association: &Attributes,
) -> Option<Value> {
    let observed = Settings::observed(association);
    let wanted = Settings::wanted(input, &observed);
    // Left out, a setting would stay. The empty text removes the target role and the policy.
    let target_role_arn = wanted.target_role_arn.or(observed.target_role_arn.and(Some("")));
    let policy = (observed.policy != wanted.policy)
        .then(|| input.props.policy.as_ref().map(policy::text).unwrap_or_default().into());
    let off = WorkloadIdentity { enabled: Some(false), ..WorkloadIdentity::default() };
    let workload_identity_config = (observed.workload_identity_config
        != wanted.workload_identity_config)
        .then(|| wanted.workload_identity_config.clone().unwrap_or(off));
    (observed != wanted).then(|| {
        compact(to_json(&Settings { target_role_arn, policy, workload_identity_config, ..wanted }))
    })
}
