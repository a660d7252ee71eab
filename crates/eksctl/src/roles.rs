//! IAM roles, and the policies that eksctl knows by name.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::cluster::OIDC_PROVIDER_ARN;
use crate::config::Field;
use crate::stack::{Stack, props, unless_empty};

/// The statements of each policy that AWS does not publish as a managed one.
const STATEMENTS: &str = include_str!("policies.json");

#[derive(Clone, Copy)]
enum Policy {
    /// One of AWS's, by its path and name.
    Managed(&'static str),
    /// One in `policies.json`.
    Own(&'static str),
}

/// The flags of a node group's `withAddonPolicies`, and of a service account's `wellKnownPolicies`.
const WELL_KNOWN: [(&str, Policy); 13] = [
    ("albIngress", Policy::Own("LoadBalancerController")),
    ("autoScaler", Policy::Own("Autoscaler")),
    ("awsLoadBalancerController", Policy::Own("LoadBalancerController")),
    ("certManager", Policy::Own("CertManager")),
    ("cloudWatch", Policy::Managed("CloudWatchAgentServerPolicy")),
    ("ebs", Policy::Managed("service-role/AmazonEBSCSIDriverPolicy")),
    ("ebsCSIController", Policy::Managed("service-role/AmazonEBSCSIDriverPolicy")),
    ("efs", Policy::Own("Efs")),
    ("efsCSIController", Policy::Managed("service-role/AmazonEFSCSIDriverPolicy")),
    ("externalDNS", Policy::Own("ExternalDns")),
    ("fsx", Policy::Own("Fsx")),
    ("imageBuilder", Policy::Managed("AmazonEC2ContainerRegistryPowerUser")),
    ("xRay", Policy::Managed("AWSXRayDaemonWriteAccess")),
];

pub(crate) enum Trust {
    /// A preset of the kind, with the policies that come with it.
    Preset(&'static str),
    /// One of AWS's services, and no policies.
    Service(&'static str),
    /// Through the cluster's OIDC provider.
    ServiceAccount { namespace: String, name: String },
}

pub(crate) struct Role {
    pub trust: Trust,
    pub name: Option<String>,
    pub boundary: Option<String>,
    /// The ARNs of managed policies.
    pub policies: Vec<String>,
    pub inline: BTreeMap<String, Value>,
    pub tags: BTreeMap<String, String>,
}

impl Role {
    pub fn new(trust: Trust) -> Self {
        let (inline, tags) = Default::default();
        Role { trust, name: None, boundary: None, policies: Vec::new(), inline, tags }
    }

    pub fn preset(name: &'static str) -> Self {
        Role::new(Trust::Preset(name))
    }

    pub fn has_policies(&self) -> bool {
        !self.policies.is_empty() || !self.inline.is_empty()
    }

    /// Adds the `attachPolicyARNs` and the `attachPolicy` of `owner`.
    pub fn attach(&mut self, owner: &Field) {
        self.policies.extend(owner.get("attachPolicyARNs").texts());
        self.embed("attached", &owner.get("attachPolicy"));
    }

    pub fn embed(&mut self, name: &str, document: &Field) {
        if document.is_given() {
            self.inline.insert(name.into(), document.whole());
        }
    }

    pub fn attach_well_known(&mut self, stack: &mut Stack, flags: &Field) {
        for (flag, policy) in WELL_KNOWN.into_iter().filter(|(flag, _)| flags.get(flag).is_on()) {
            if let Policy::Managed(name) = policy {
                flags.get(flag).note(&format!("the role gets AWS's policy {name}"));
            }
            self.policies.push(match policy {
                Policy::Managed(name) => stack.aws_policy(name),
                Policy::Own(name) => own_policy(stack, name),
            });
        }
    }

    /// Gives its ARN.
    pub fn declare(mut self, stack: &mut Stack, title: &str) -> String {
        self.policies.sort();
        self.policies.dedup();
        let (mut preset, mut trust_policy, mut service_account) = (None, None, None);
        match self.trust {
            Trust::Preset(name) => preset = Some(name),
            Trust::Service(service) => {
                let principal = json!({ "Service": format!("{service}.amazonaws.com") });
                let statement = json!({ "Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole" });
                trust_policy = Some(document(json!([statement])));
            }
            Trust::ServiceAccount { namespace, name } => {
                service_account = Some(
                    json!({ "providerArn": OIDC_PROVIDER_ARN, "namespace": namespace, "name": name }),
                );
            }
        }
        let props = props! {
            "name": self.name,
            "preset": preset,
            "trustPolicy": trust_policy,
            "serviceAccount": service_account,
            "managedPolicyArns": unless_empty(self.policies),
            "inlinePolicies": self.inline,
            "permissionsBoundary": self.boundary,
            "tags": self.tags,
        };
        stack.declare(&format!("{title} Role"), "AWS.IAM.Role", props).attribute("arn")
    }
}

pub(crate) fn document(statements: Value) -> Value {
    json!({ "Version": "2012-10-17", "Statement": statements })
}

/// Declares a policy of `policies.json` once, for all the roles that have it. Gives its ARN.
pub(crate) fn own_policy(stack: &mut Stack, name: &'static str) -> String {
    if let Some(arn) = stack.policies.get(name) {
        return arn.clone();
    }
    let text = STATEMENTS.replace("{partition}", stack.partition());
    let mut all: Value = serde_json::from_str(&text).expect("policies.json is JSON");
    let props = props! { "document": document(all[name].take()) };
    let arn = stack.declare(&format!("{name} Policy"), "AWS.IAM.Policy", props).attribute("arn");
    stack.policies.insert(name, arn.clone());
    arn
}
