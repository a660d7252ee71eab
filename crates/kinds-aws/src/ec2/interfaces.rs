//! The network interfaces that keep a subnet or a security group from being deleted, and which of
//! them EKS has left behind.

use ekstep_machine::Io;
use ekstep_resource::aws::api::EC2;
use ekstep_resource::aws::eks::all_clusters;
use ekstep_resource::aws::unless_forbidden;
use ekstep_resource::error::Result;
use serde::Deserialize;
use serde_json::json;

use super::{Filter, filtered};
use crate::plan::Plan;
use crate::reply::Read;

/// How the descriptions begin of the interfaces of the VPC CNI, of its trunks and branches, and of
/// a control plane.
const OF_EKS: [&str; 3] = ["aws-K8S-", "aws-k8s-", "Amazon EKS "];

/// How long the interface of something that has just been deleted may linger.
const LINGERING_MS: u64 = 180_000;
/// How long a read may still show something that has gone.
const LAG_MS: u64 = 15_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Interface {
    pub network_interface_id: String,
    pub subnet_id: String,
    pub vpc_id: String,
    pub attachment: Attachment,
    description: String,
    status: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attachment {
    pub instance_id: Option<String>,
}

pub(crate) async fn find(io: &Io, filter: Filter<'_>) -> Result<Vec<Interface>> {
    filtered("DescribeNetworkInterfaces", &[filter]).read_all(io, "networkInterfaceSet").await
}

impl Interface {
    /// Whether it is of a sort that EKS leaves behind. It is of no use once its cluster is gone.
    pub fn is_of_eks(&self) -> bool {
        self.is_detached() && OF_EKS.iter().any(|start| self.description.starts_with(start))
    }

    fn is_detached(&self) -> bool {
        self.status == "available"
    }

    /// The interface as what is in the way of the object `part`.
    pub fn occupying(&self, part: &str) -> Occupant {
        let instance = self.attachment.instance_id.iter().map(|id| format!("attached to {id}"));
        let said = [self.description.clone()].into_iter().filter(|text| !text.is_empty());
        let description = said.chain(instance).collect::<Vec<_>>().join(", ");
        let occupant = Occupant::new(part, &self.network_interface_id, &description);
        Occupant { patience_ms: if self.is_detached() { LAG_MS } else { LINGERING_MS }, ..occupant }
    }
}

/// Whether it is certain that no cluster is in a VPC. Only then is what EKS has put there left over.
pub(crate) async fn has_no_cluster(io: &Io, vpc_id: &str) -> Result<bool> {
    let clusters = unless_forbidden(all_clusters(io).await)?;
    Ok(clusters.is_some_and(|all| all.iter().all(|it| it["resourcesVpcConfig"]["vpcId"] != vpc_id)))
}

/// Something of somebody else's that uses a part which is to go.
#[derive(Clone)]
pub(crate) struct Occupant {
    /// The id of that part.
    part: String,
    /// Its id and its description.
    user: String,
    /// How long it may take to go by itself.
    patience_ms: u64,
}

impl Occupant {
    pub fn new(part: &str, id: &str, description: &str) -> Self {
        let user = if description.is_empty() { id.into() } else { format!("{id} ({description})") };
        Occupant { part: part.into(), user, patience_ms: LAG_MS }
    }
}

impl Plan<'_> {
    /// Names what is in the way at once, and fails if it does not go.
    pub fn yield_to(&mut self, Occupant { part, user, patience_ms }: &Occupant) {
        let hint = "ekstep did not make that; delete it or move it, then run again";
        self.wait_or_fail(*patience_ms, part, &format!("in use by {user}"), hint);
    }

    pub fn remove_leftover_interfaces(&mut self, ids: &[String]) {
        for id in ids {
            let request =
                EC2.request("DeleteNetworkInterface", json!({ "NetworkInterfaceId": id }));
            self.remove("/leftover", id, request);
        }
        self.then();
    }
}
