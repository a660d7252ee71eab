//! What EKS would refuse in a profile, or would accept although it can never match a pod.

use ekstep_protocol::pointer;
use ekstep_resource::aws::arn;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::{WORD_RULE, check_name, is_dns_label, is_key, is_word};
use ekstep_resource::tags;

use super::model::{Props, Selector};

/// The default quota of selectors, and of labels in each.
const QUOTA: usize = 5;

pub(super) fn check(props: &Props, problems: &mut Problems) {
    check_name(&props.cluster_name, 100, "/clusterName", problems);
    if let Some(name) = &props.fargate_profile_name {
        // Sources give 63 or 100 as the limit; the higher one cannot refuse a legal name.
        check_name(name, 100, "/fargateProfileName", problems);
        problems.require(
            !name.starts_with("eks-"),
            "/fargateProfileName",
            "EKS reserves the prefix `eks-`",
        );
    }
    arn::check_role(&props.pod_execution_role_arn, "/podExecutionRoleArn", problems);
    arn::check_ids(&props.subnets, "subnet-", "/subnets", problems);
    tags::check(&props.tags, problems);
    for (index, selector) in props.selectors.iter().enumerate() {
        check_selector(selector, &format!("/selectors/{index}"), problems);
    }
}

fn check_selector(selector: &Selector, path: &str, problems: &mut Problems) {
    let literal = |pattern: &str| pattern.replace(['*', '?'], "x");
    problems.require(
        is_dns_label(&literal(&selector.namespace)),
        &format!("{path}/namespace"),
        "a namespace takes 1 to 63 lower-case letters, digits and inner `-`, or `*` and `?`",
    );
    for (key, value) in &selector.labels {
        let path = pointer::child(&format!("{path}/labels"), key);
        if key.len() > 127 || !is_key(&literal(key)) {
            problems
                .add(&path, format!("a label key takes an optional DNS prefix and {WORD_RULE}"));
        }
        if !value.is_empty() && !is_word(&literal(value)) {
            problems.add(&path, format!("a label value takes {WORD_RULE}"));
        }
    }
}

/// Says how the selectors pass a default quota. Quotas can be raised, so this is no error.
pub(super) fn over_quota(selectors: &[Selector]) -> Option<String> {
    let labels = selectors.iter().map(|selector| selector.labels.len()).max()?;
    let (count, what) = [(selectors.len(), "selectors"), (labels, "labels in a selector")]
        .into_iter()
        .find(|(count, _)| *count > QUOTA)?;
    Some(format!("{count} {what} are more than the default quota of {QUOTA}"))
}
