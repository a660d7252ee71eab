//! What EKS would refuse in an access entry.

use ekstep_resource::aws::arn;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::check_name;
use ekstep_resource::tags;

use super::model::Props;

const RESERVED: [&str; 5] = ["system:", "eks:", "aws:", "amazon:", "iam:"];

pub(super) fn check(props: &Props, problems: &mut Problems) {
    check_name(&props.cluster_name, 100, "/clusterName", problems);
    tags::check(&props.tags, problems);
    match arn::parse(&props.principal_arn) {
        Some(arn) if arn.service == "sts" => {
            problems.add("/principalArn", "this is a session; give the ARN of its role")
        }
        Some(arn) if arn.resource.starts_with("role/aws-service-role/") => {
            problems.add("/principalArn", "a service-linked role cannot have an access entry")
        }
        Some(arn) if arn.service == "iam" => problems.require(
            arn.resource.starts_with("role/") || props.entry_type() == "STANDARD",
            "/principalArn",
            "an entry for nodes needs the ARN of a role",
        ),
        _ => problems.add("/principalArn", "expected the ARN of an IAM role or user"),
    }
    let is_reserved = |name: &String| RESERVED.iter().any(|prefix| name.starts_with(prefix));
    let reserved = format!("names that start with {} are reserved", RESERVED.join(" "));
    problems.require(!props.username.as_ref().is_some_and(is_reserved), "/username", &reserved);
    for (index, group) in props.kubernetes_groups.iter().enumerate() {
        let message = format!("{reserved}; use an access policy");
        problems.require(!is_reserved(group), &format!("/kubernetesGroups/{index}"), &message);
    }
    if props.entry_type() != "STANDARD" {
        let message = "EKS sets this itself for an entry of this type";
        problems.require(props.kubernetes_groups.is_empty(), "/kubernetesGroups", message);
        problems.require(props.username.is_none(), "/username", message);
        // Auto Mode's nodes are the one other type that takes a policy.
        problems.require(
            props.access_policies.is_empty() || props.entry_type() == "EC2",
            "/accessPolicies",
            message,
        );
    }
    for (index, policy) in props.access_policies.iter().enumerate() {
        let path = format!("/accessPolicies/{index}");
        let is_policy = arn::parse(&policy.policy_arn)
            .is_some_and(|arn| arn.resource.starts_with("cluster-access-policy/"));
        let message =
            "expected an ARN such as arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy";
        problems.require(is_policy, &format!("{path}/policyArn"), message);
        let is_repeat =
            props.access_policies[..index].iter().any(|it| it.policy_arn == policy.policy_arn);
        problems.require(
            !is_repeat,
            &format!("{path}/policyArn"),
            "a policy has one scope, so list it once",
        );
        let agrees = policy.access_scope.namespaces.is_empty()
            == (policy.access_scope.scope_type == "cluster");
        problems.require(
            agrees,
            &format!("{path}/accessScope"),
            "give namespaces with the type `namespace`, and only then",
        );
    }
}
