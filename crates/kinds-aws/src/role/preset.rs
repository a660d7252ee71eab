//! Who may assume a role, and which of AWS's policies it has, for each of the uses that EKS has.

use ekstep_resource::aws::policy;
use serde_json::{Value, json};

use super::model::{Preset, Props, ServiceAccount};
use crate::values::{Set, set};

const PULL_IMAGES: &str = "AmazonEC2ContainerRegistryPullOnly";

impl Preset {
    /// The statement that lets its service assume the role.
    fn trusts(self) -> Value {
        let (service, tags_sessions) = match self {
            Preset::Cluster | Preset::AutoModeCluster => ("eks", true),
            Preset::Node | Preset::AutoModeNode => ("ec2", false),
            Preset::Fargate => ("eks-fargate-pods", false),
            Preset::PodIdentity => ("pods.eks", true),
            Preset::Capability => ("capabilities.eks", true),
        };
        let actions =
            ["sts:AssumeRole"].into_iter().chain(tags_sessions.then_some("sts:TagSession"));
        json!({
            "Effect": "Allow",
            "Principal": { "Service": format!("{service}.amazonaws.com") },
            "Action": actions.collect::<Value>(),
        })
    }

    fn policy_names(self) -> &'static [&'static str] {
        match self {
            Preset::Cluster => &["AmazonEKSClusterPolicy"],
            Preset::AutoModeCluster => &[
                "AmazonEKSBlockStoragePolicy",
                "AmazonEKSClusterPolicy",
                "AmazonEKSComputePolicy",
                "AmazonEKSLoadBalancingPolicy",
                "AmazonEKSNetworkingPolicy",
            ],
            Preset::Node => &["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", PULL_IMAGES],
            Preset::AutoModeNode => &["AmazonEKSWorkerNodeMinimalPolicy", PULL_IMAGES],
            Preset::Fargate => &["AmazonEKSFargatePodExecutionRolePolicy"],
            Preset::PodIdentity | Preset::Capability => &[],
        }
    }
}

impl ServiceAccount {
    /// The issuer's URL without its scheme, by which IAM names the claims of its tokens.
    pub fn issuer(&self) -> Option<&str> {
        Some(self.provider_arn.split_once(":oidc-provider/")?.1)
    }

    fn trusts(&self) -> Value {
        let issuer = self.issuer().unwrap_or_default();
        let mut condition =
            json!({ "StringEquals": { format!("{issuer}:aud"): "sts.amazonaws.com" } });
        let test = if self.name.contains('*') { "StringLike" } else { "StringEquals" };
        condition[test][format!("{issuer}:sub")] =
            format!("system:serviceaccount:{}:{}", self.namespace, self.name).into();
        json!({
            "Effect": "Allow",
            "Principal": { "Federated": self.provider_arn },
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": condition,
        })
    }
}

impl Props {
    pub(super) fn trust(&self) -> Value {
        let own = match (&self.trust_policy, &self.service_account) {
            (Some(document), None) => return document.clone(),
            // `check` has refused a policy that is no document.
            (Some(document), Some(_)) => policy::statements(document).unwrap_or_default(),
            (None, _) => Vec::from_iter(self.preset.map(Preset::trusts)),
        };
        policy::of_statements(
            own.into_iter().chain(self.service_account.as_ref().map(ServiceAccount::trusts)),
        )
    }

    /// The ARNs of the declared policies and identity providers that it cannot be without.
    pub(super) fn foundations(&self) -> Set {
        let policies = self.managed_policy_arns.iter().chain(&self.permissions_boundary).cloned();
        set(policies.chain(policy::providers(&self.trust())))
    }

    /// The ARNs of all its managed policies, in the partition that the role is in.
    pub(super) fn attached(&self, partition: &str) -> Set {
        let names = self.preset.into_iter().flat_map(Preset::policy_names);
        let of_aws = names.map(|name| format!("arn:{partition}:iam::aws:policy/{name}"));
        set(of_aws.chain(self.managed_policy_arns.clone()))
    }
}
