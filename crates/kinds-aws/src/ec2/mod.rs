//! What the kinds on EC2 share.

pub(crate) mod cidr;
pub(crate) mod firewall;
pub(crate) mod images;
pub(crate) mod interfaces;
pub(crate) mod lookup;
pub(crate) mod machine;
pub(crate) mod parts;
mod steps;

use ekstep_machine::Io;
use ekstep_resource::aws::api::{ApiRequest, EC2};
pub(crate) use ekstep_resource::aws::ec2::{object, objects};
use ekstep_resource::error::Result;
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) use self::steps::tag_specification;
use crate::reply::Read;

/// The name of one of EC2's filters, and the values that match. `*` and `?` are wildcards.
pub(crate) type Filter<'a> = (&'a str, &'a [&'a str]);

pub(crate) fn filtered(action: &'static str, filters: &[Filter]) -> ApiRequest {
    let filter = |(name, values): &Filter| json!({ "Name": name, "Value": values });
    EC2.request(action, json!({ "Filter": filters.iter().map(filter).collect::<Value>() }))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Zone {
    pub zone_name: String,
    pub region_name: String,
    zone_id: String,
}

impl Zone {
    /// EKS runs no control plane in three zones. Their names differ from account to account.
    pub fn has_eks(&self) -> bool {
        !["cac1-az3", "use1-az3", "usw1-az2"].contains(&self.zone_id.as_str())
    }
}

/// The zones that are working now.
pub(crate) async fn zones(io: &Io) -> Result<Vec<Zone>> {
    let filters: [Filter; 2] = [("state", &["available"]), ("zone-type", &["availability-zone"])];
    filtered("DescribeAvailabilityZones", &filters).read_all(io, "availabilityZoneInfo").await
}

/// Not every host says which region it is in, and some requests must name it.
pub(crate) async fn region(io: &Io, known: Option<&str>) -> Result<String> {
    match known.filter(|region| !region.is_empty()) {
        Some(region) => Ok(region.into()),
        None => Ok(zones(io).await?.pop().map(|zone| zone.region_name).unwrap_or_default()),
    }
}

/// The Kubernetes tag that ties an object to a cluster.
pub(crate) fn cluster_tag(cluster: &str) -> String {
    format!("kubernetes.io/cluster/{cluster}")
}
