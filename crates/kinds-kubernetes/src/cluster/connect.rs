//! Reaching the cluster that holds a resource, or that would hold it.

use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result};
use ekstep_resource::input::Untyped;

use super::{Api, Cluster, eks_name};

/// `declared` is the connection in the props, and `stored` the cluster in the attributes. Gives
/// nothing if the cluster is gone or not yet known.
pub async fn connect(
    call: &Call,
    input: &Untyped,
    declared: Option<&str>,
    stored: Option<&Cluster>,
) -> Result<Option<Cluster>> {
    // The props come first, as they may hold a new name for the same cluster.
    if let Some(connection) = declared
        && stored.is_none_or(|stored| stored.connection != connection)
        && let Some(cluster) = Api::new(call, input, connection).identify().await?
        && stored.is_none_or(|stored| stored.id == cluster.id)
    {
        return Ok(Some(cluster));
    }
    let Some(Cluster { connection, id, .. }) = stored else { return Ok(None) };
    match Api::new(call, input, connection).identify().await? {
        Some(cluster) if cluster.id == *id => Ok(Some(cluster)),
        Some(other) if eks_name(connection).is_none() => {
            let message = format!(
                "{connection} leads to another cluster ({}) than the one that holds this resource ({id})",
                other.id
            );
            Err(Error::new(Code::WrongCluster, message)
                .hint("point the context at the right cluster, or use another state folder"))
        }
        // In one account and region, an EKS cluster's name is free only once it is deleted.
        _ => Ok(None),
    }
}

pub fn no_cluster(connection: Option<String>) -> Error {
    let connection = connection.unwrap_or_default();
    Error::new(Code::NotFound, format!("there is no cluster at {connection}"))
        .hint("check the name, the account and the region")
}
