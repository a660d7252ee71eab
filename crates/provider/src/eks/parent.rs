//! The cluster that an object lives in, as far as a preflight needs it.

use serde::Deserialize;

use super::rules::Minor;
use crate::aws::rest::Rest;
use crate::aws::{arn, encode};
use crate::call::Call;
use crate::error::{Code, Error, Result};
use crate::kind::Untyped;
use crate::props::Problems;

#[derive(Deserialize)]
pub(super) struct Parent {
    arn: String,
    status: String,
    #[serde(default)]
    version: String,
}

impl Parent {
    /// Fails if the cluster cannot take new objects. Gives nothing while its name is not yet known.
    pub async fn find(call: &Call, input: &Untyped) -> Result<Option<Self>> {
        let Some(name) = input.props["clusterName"].as_str() else { return Ok(None) };
        let request = Rest::eks("DescribeCluster", "GET", format!("/clusters/{}", encode(name)));
        let decode = |mut reply: serde_json::Value| {
            serde_json::from_value(reply.get_mut("cluster")?.take()).ok()
        };
        let parent: Parent = request.fetch(&call.io, &decode).await.map_err(|error| match error
            .code
        {
            Code::NotFound => error.within(Code::NotFound, &format!("there is no cluster {name}")),
            _ => error,
        })?;
        if matches!(&*parent.status, "DELETING" | "FAILED") {
            let message = format!("cluster {name} is {}", parent.status);
            return Err(Error::new(Code::Rejected, message).hint("use a cluster that is ACTIVE"));
        }
        Ok(Some(parent))
    }

    pub fn version(&self) -> Option<Minor> {
        Minor::parse(&self.version)
    }

    /// EKS passes only roles of the cluster's own account.
    pub fn check_role(&self, role: &str, path: &str, problems: &mut Problems) {
        if let (Some(cluster), Some(role)) = (arn::parse(&self.arn), arn::parse(role))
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
