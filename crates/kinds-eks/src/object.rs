//! One EKS object as last seen.

use ekstep_resource::error::{Code, Error, Result, to_json};
use ekstep_resource::json::items;
use ekstep_resource::tags::Tags;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Clone)]
pub(super) struct Object {
    pub arn: String,
    pub path: String,
    pub status: String,
    pub tags: Tags,
    /// `health.issues`, as EKS sent them.
    pub issues: Value,
    pub attributes: Value,
}

impl Object {
    /// Whether EKS is still working on it. A status that is new to us counts as that too: waiting
    /// does no harm, and calling it healthy might.
    pub fn in_motion(&self) -> bool {
        !(matches!(&*self.status, "ACTIVE" | "DEGRADED") || self.has_failed())
    }

    pub fn has_failed(&self) -> bool {
        self.status.ends_with("FAILED")
    }

    pub fn typed<A: DeserializeOwned>(&self) -> Result<A> {
        A::deserialize(&self.attributes).map_err(Error::input)
    }

    /// A failure that quotes the object's health issues.
    pub fn failure(&self, code: Code, opening: &str) -> Error {
        Error::new(code, format!("{opening}{}", reasons(&self.issues)))
            .with(|details| details.issues = self.issues.as_array().cloned())
    }
}

/// Keeps the members of `body` that `A` has, and fails if one that it requires is missing.
pub(super) fn keep<A: DeserializeOwned + Serialize>(body: Value) -> Option<Value> {
    A::deserialize(&body).ok().map(|attributes| to_json(&attributes))
}

/// Health issues or update errors, a line each.
pub(super) fn reasons(issues: &Value) -> String {
    let line = |issue: &Value| {
        let text = |keys: [&str; 2]| keys.iter().find_map(|key| issue[key].as_str()).unwrap_or("?");
        let ids = issue["resourceIds"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let ids = ids.collect::<Vec<_>>().join(", ");
        let ids = if ids.is_empty() { ids } else { format!(" ({ids})") };
        format!("\n{}: {}{ids}", text(["code", "errorCode"]), text(["message", "errorMessage"]))
    };
    issues.as_array().into_iter().flatten().take(20).map(line).collect()
}

/// What to do about the first of `issues` that has a known cure.
pub(super) fn cure(issues: &Value) -> Option<&'static str> {
    issues.as_array()?.iter().find_map(|issue| {
        Some(match issue.get("code").or(issue.get("errorCode"))?.as_str()? {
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
                "set resolveConflictsOnCreate or resolveConflictsOnUpdate to OVERWRITE to reset those fields, or the second to PRESERVE to keep them"
            }
            "InsufficientNumberOfReplicas" => "give it nodes or a Fargate profile to run on, or set `acceptDegraded: true`",
            _ => return None,
        })
    })
}

/// The health issues of a Describe reply, always as a list.
pub(super) fn issues(body: &Value) -> Value {
    items(&body["health"]["issues"]).cloned().collect()
}
