//! The cluster that an object lives in, as it will be when the object's turn comes.

use ekstep_resource::aws::arn;
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::kind::Untyped;
use ekstep_resource::props::Problems;
use ekstep_resource::syntax::Minor;
use serde_json::Value;

use super::cluster::{CLUSTERS, KIND};

/// A cluster's attributes, of which any may be unknown if a plan is about to change it.
pub(super) struct Parent {
    pub attributes: Value,
    /// The props that the plan gives it, if it changes at all.
    pub planned: Value,
}

impl Parent {
    /// Fails if the cluster cannot take new objects.
    pub async fn find(call: &Call, input: &Untyped) -> Result<Self> {
        let name = input.props["clusterName"].as_str();
        let mut changing = input.upstream(KIND);
        if let Some(cluster) = changing.find(|it| it.attributes["name"].as_str() == name) {
            return Ok(Parent {
                attributes: cluster.attributes.clone(),
                planned: cluster.props.clone(),
            });
        }
        let Some(name) = name else {
            return Ok(Parent { attributes: Value::Null, planned: Value::Null });
        };
        match CLUSTERS.describe(&call.io, name, name).await? {
            None => Err(Error::new(Code::NotFound, format!("there is no cluster {name}"))
                .hint("check the name, the account and the region")),
            Some(cluster) if matches!(&*cluster.status, "DELETING" | "FAILED") => {
                let message = format!("cluster {name} is {}", cluster.status);
                Err(Error::new(Code::Rejected, message).hint("use a cluster that is ACTIVE"))
            }
            Some(cluster) => Ok(Parent { attributes: cluster.attributes, planned: Value::Null }),
        }
    }

    pub fn version(&self) -> Option<Minor> {
        Minor::parse(self.attributes["version"].as_str()?)
    }

    /// Whether the plan moves this very cluster to another version, which renews its platform version.
    pub fn is_upgrading(&self) -> bool {
        !self.planned.is_null()
            && self.attributes["arn"].is_string()
            && self.attributes.get("platformVersion").is_none()
    }

    /// One setting, by JSON Pointer, as planned or else as it is.
    pub fn setting(&self, pointer: &str) -> &Value {
        self.planned.pointer(pointer).or(self.attributes.pointer(pointer)).unwrap_or(&Value::Null)
    }

    /// EKS passes only roles of the cluster's own account.
    pub fn check_role(&self, role: &str, path: &str, problems: &mut Problems) {
        let own = self.attributes["arn"].as_str().or(self.attributes["roleArn"].as_str());
        if let (Some(cluster), Some(role)) = (own.and_then(arn::parse), arn::parse(role))
            && cluster.account != role.account
        {
            let (theirs, ours) = (role.account, cluster.account);
            problems.add(
                path,
                format!("the role is in account {theirs}, but the cluster is in {ours}"),
            );
        }
    }
}
