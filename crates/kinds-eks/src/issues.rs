//! The reasons that EKS gives: an object's health issues, or the errors of an update.

use ekstep_resource::error::{Code, Error};
use serde::Deserialize;
use serde_json::Value;

/// More would bury the first, which is usually the cause.
const MOST_QUOTED: usize = 20;

/// They stay as EKS spelt them, because a failure passes them on to the host.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Issues(pub Vec<Value>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Issue<'a> {
    #[serde(alias = "errorCode")]
    code: Option<&'a str>,
    #[serde(alias = "errorMessage")]
    message: Option<&'a str>,
    #[serde(default)]
    resource_ids: Vec<&'a str>,
}

impl Issues {
    /// Only the wording of a failure depends on these, so one that makes no sense is passed over.
    fn readable(&self) -> impl Iterator<Item = Issue<'_>> {
        self.0.iter().filter_map(|issue| Issue::deserialize(issue).ok())
    }

    /// A failure that quotes the issues, a line each.
    pub fn failure(&self, code: Code, opening: &str) -> Error {
        let mut message = opening.to_owned();
        for issue in self.readable().take(MOST_QUOTED) {
            message +=
                &format!("\n{}: {}", issue.code.unwrap_or("?"), issue.message.unwrap_or("?"));
            if !issue.resource_ids.is_empty() {
                message += &format!(" ({})", issue.resource_ids.join(", "));
            }
        }
        Error::new(code, message).with(|details| details.issues = Some(self.0.clone()))
    }

    /// What to do about the first issue that has a known cure.
    pub fn cure(&self) -> &'static str {
        self.readable().find_map(|issue| cure(issue.code?)).unwrap_or("remove the cause")
    }
}

fn cure(code: &str) -> Option<&'static str> {
    Some(match code {
        "NodeCreationFailure" => {
            "check that the nodes can reach the cluster's endpoint, that a CNI is installed, \
             and that the node role has its policies"
        }
        "PodEvictionFailure" => {
            "relax the disruption budgets of the pods on those nodes, or set `forceUpdate: true`"
        }
        "AsgInstanceLaunchFailures" | "InstanceLimitExceeded" => {
            "check the EC2 quotas, or offer more instance types or zones"
        }
        "InsufficientFreeAddresses" => "free some addresses in the subnets, or use larger ones",
        "Ec2SecurityGroupDeletionFailure" => {
            "delete the network interfaces and rules that still use that security group"
        }
        "ConfigurationConflict" => {
            "set resolveConflictsOnCreate or resolveConflictsOnUpdate to OVERWRITE to reset \
             those fields, or the second to PRESERVE to keep them"
        }
        "InsufficientNumberOfReplicas" => {
            "give it nodes or a Fargate profile to run on, or set `acceptDegraded: true`"
        }
        _ => return None,
    })
}
