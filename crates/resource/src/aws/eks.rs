//! What the kinds of other families need to know about EKS.

use ekstep_machine::{Io, try_join_all};
use ekstep_protocol::{ObjectId, Parent};
use serde_json::Value;

use super::rest::Rest;
use super::{encode, optional};
use crate::error::Result;

/// The name of the kind that is an EKS cluster.
pub const CLUSTER_KIND: &str = "AWS.EKS.Cluster";

/// The cluster of this name, as the resource that others live in.
pub fn cluster_parent(name: &str) -> Parent {
    Parent { kind: CLUSTER_KIND.into(), address: name.into() }
}

/// The cluster of this name, as an object that a delete may lose.
pub fn cluster_object(name: &str) -> ObjectId {
    cluster_parent(name).object()
}

/// The name of every cluster in the region.
pub async fn cluster_names(io: &Io) -> Result<Vec<String>> {
    Rest::eks("ListClusters", "GET", "/clusters".into()).names(io, "clusters").await
}

/// The cluster of this name as EKS describes it, if there is one.
pub async fn describe_cluster(io: &Io, name: &str) -> Result<Option<Value>> {
    let request = Rest::eks("DescribeCluster", "GET", format!("/clusters/{}", encode(name)));
    optional(request.fetch(io, &|reply| member(reply, "cluster")).await)
}

/// The same for every cluster of the region. One may be deleted on the way.
pub async fn all_clusters(io: &Io) -> Result<Vec<Value>> {
    let names = cluster_names(io).await?;
    let described = try_join_all(names.iter().map(|name| describe_cluster(io, name))).await?;
    Ok(described.into_iter().flatten().collect())
}

fn member(mut reply: Value, key: &str) -> Option<Value> {
    reply.get_mut(key).map(Value::take).filter(Value::is_object)
}

/// Every managed node group of the region, as EKS describes it.
pub async fn all_node_groups(io: &Io) -> Result<Vec<Value>> {
    let clusters = cluster_names(io).await?;
    Ok(try_join_all(clusters.iter().map(|cluster| node_groups(io, cluster))).await?.concat())
}

/// A group, or the whole cluster, may be deleted between one request and the next.
async fn node_groups(io: &Io, cluster: &str) -> Result<Vec<Value>> {
    let path = format!("/clusters/{}/node-groups", encode(cluster));
    let listing = Rest::eks("ListNodegroups", "GET", path.clone());
    let names = optional(listing.names(io, "nodegroups").await)?.unwrap_or_default();
    let describe = async |name: &String| {
        let request = Rest::eks("DescribeNodegroup", "GET", format!("{path}/{}", encode(name)));
        optional(request.fetch(io, &|reply| member(reply, "nodegroup")).await)
    };
    Ok(try_join_all(names.iter().map(describe)).await?.into_iter().flatten().collect())
}
