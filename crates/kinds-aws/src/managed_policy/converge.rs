//! The steps to a policy, and to none.

use ekstep_resource::aws::api::IAM;
use ekstep_resource::aws::policy;
use ekstep_resource::aws::tag_list::pairs;
use serde_json::json;

use super::ManagedPolicy;
use super::observe::Seen;
use crate::iam::{ROOT_PATH, Tagging};
use crate::plan::Plan;
use crate::planned::Input;

const TAGS: Tagging = Tagging { tag: "TagPolicy", untag: "UntagPolicy", parameter: "PolicyArn" };
/// IAM keeps five versions, one of which is the default.
const MOST_OLD_VERSIONS: usize = 4;
/// How long IAM may still show an attachment that has gone.
const DETACHING_MS: u64 = 30_000;

pub(super) fn converge(plan: &mut Plan, input: &Input<ManagedPolicy>, seen: &Seen) {
    let (props, text) = (&input.props, policy::text(&input.props.document));
    let Some(found) = &seen.policy else {
        let create = json!({
            "PolicyName": plan.name,
            "Path": props.path,
            "PolicyDocument": text,
            "Description": props.description,
            "Tags": pairs(&plan.iam_tags(&seen.home)),
        });
        return plan.add("", "policy", IAM.request("CreatePolicy", create));
    };
    if plan.declared.manages("/path") {
        plan.immutable("/path", &found.path, props.path.as_deref().unwrap_or(ROOT_PATH));
    }
    plan.retag_iam(&TAGS, &found.arn, &found.tags, &seen.home);
    if !plan.differs("/document", policy::meaning(&seen.document), policy::meaning(&props.document))
    {
        return;
    }
    plan.unsettle(&["defaultVersionId"]);
    // A read that lags behind the new version must not cost a further old one.
    if seen.old_versions.len() >= MOST_OLD_VERSIONS
        && !plan.progress.has_sent("CreatePolicyVersion")
    {
        delete_versions(plan, &found.arn, &seen.old_versions[..1]);
    }
    let create = json!({ "PolicyArn": found.arn, "PolicyDocument": text, "SetAsDefault": true });
    plan.send("a new version", IAM.request("CreatePolicyVersion", create));
}

/// Detaching it from what is not ours would take somebody's permissions away.
pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    let Some(found) = &seen.policy else { return };
    if !seen.users.is_empty() {
        let now = format!("in use by {}", seen.users.join(", "));
        plan.wait_or_fail(
            DETACHING_MS,
            &format!("the policy {}", plan.name),
            &now,
            "detach it there, then run again",
        );
    }
    delete_versions(plan, &found.arn, &seen.old_versions);
    plan.remove("", "policy", IAM.request("DeletePolicy", json!({ "PolicyArn": found.arn })));
}

fn delete_versions(plan: &mut Plan, arn: &str, ids: &[String]) {
    for id in ids {
        plan.send(
            id,
            IAM.request("DeletePolicyVersion", json!({ "PolicyArn": arn, "VersionId": id })),
        );
    }
    plan.then();
}
