//! What the kinds on EC2 share.

pub(super) mod cidr;
pub(super) mod firewall;
pub(super) mod lookup;
pub(super) mod machine;
pub(super) mod parts;

use ekstep_machine::Io;
use ekstep_resource::aws::api::{ApiRequest, EC2};
use ekstep_resource::error::Result;
use ekstep_resource::json::text;
use serde_json::{Value, json};

/// `*` and `?` in a value are wildcards.
pub(super) fn filtered(action: &'static str, filters: &[(&str, &[&str])]) -> ApiRequest {
    let filter = |(name, values): &(&str, &[&str])| json!({ "Name": name, "Value": values });
    EC2.request(action, json!({ "Filter": filters.iter().map(filter).collect::<Value>() }))
}

pub(super) async fn zones(io: &Io) -> Result<Value> {
    let filters: [(_, &[_]); 2] =
        [("state", &["available"]), ("zone-type", &["availability-zone"])];
    filtered("DescribeAvailabilityZones", &filters).pages(io, "availabilityZoneInfo").await
}

/// The component is told no region, and some requests must name it.
pub(super) async fn region(io: &Io, known: &Value) -> Result<String> {
    Ok(if known.is_string() {
        text(known).into()
    } else {
        text(&zones(io).await?[0]["regionName"]).into()
    })
}

/// The Kubernetes tag that ties an object to a cluster.
pub(super) fn cluster_tag(cluster: &Value) -> Option<String> {
    cluster.as_str().map(|name| format!("kubernetes.io/cluster/{name}"))
}
