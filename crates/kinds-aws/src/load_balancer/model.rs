//! Props and attributes. The doc comments are the user's reference.
#![expect(dead_code, reason = "these types only give schemas")]

use std::collections::BTreeMap;

use schemars::JsonSchema;

use crate::model::{Found, Named};

/// A load balancer with its listeners and target groups, by default for an API server on port 6443.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Props {
    #[serde(flatten)]
    named: Named,
    /// Default: network.
    #[schemars(extend("enum" = ["network", "application", "classic"]))]
    r#type: Option<String>,
    /// Default: internet-facing.
    #[schemars(extend("enum" = ["internet-facing", "internal"]))]
    scheme: Option<String>,
    /// One in each zone, and public ones unless it is internal. Ids or filters, in any order.
    #[schemars(length(min = 1))]
    subnets: Vec<String>,
    /// Ids or filters, in any order. A network balancer that was made without any cannot get one.
    security_group_ids: Option<Vec<String>>,
    /// Any other listener is removed. Default: one on port 6443.
    #[schemars(length(min = 1, max = 50))]
    listeners: Option<Vec<Listener>>,
    /// Attributes by their names in the v2 API. A classic balancer takes
    /// `load_balancing.cross_zone.enabled` and `idle_timeout.timeout_seconds`. One that leaves this
    /// list keeps its value.
    attributes: Option<BTreeMap<String, String>>,
    /// The same for every target group. `preserve_client_ip.enabled` defaults to false, so that a
    /// machine can reach itself through the balancer.
    target_group_attributes: Option<BTreeMap<String, String>>,
    /// Consent to making it again, under another DNS name, if it has been deleted. Default: false.
    recreate: Option<bool>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Listener {
    /// The balancer's port.
    #[schemars(range(min = 1, max = 65535))]
    port: i64,
    /// Default: TCP, or for an application balancer HTTP, or HTTPS with a certificate.
    #[schemars(extend("enum" = ["TCP", "UDP", "TCP_UDP", "TLS", "SSL", "HTTP", "HTTPS"]))]
    protocol: Option<String>,
    /// The instances' port. Default: the same.
    #[schemars(range(min = 1, max = 65535))]
    target_port: Option<i64>,
    /// Default: the same.
    #[schemars(extend("enum" = ["TCP", "UDP", "TCP_UDP", "TLS", "SSL", "HTTP", "HTTPS"]))]
    target_protocol: Option<String>,
    /// For TLS, SSL and HTTPS.
    certificate_arn: Option<String>,
    /// How instances are checked. A classic balancer uses that of its first listener.
    health_check: Option<HealthCheck>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct HealthCheck {
    /// Default: TCP, or for an application balancer the target's protocol.
    #[schemars(extend("enum" = ["TCP", "HTTP", "HTTPS"]))]
    protocol: Option<String>,
    /// Default: the target's port.
    #[schemars(range(min = 1, max = 65535))]
    port: Option<i64>,
    /// For HTTP and HTTPS. Default: /readyz.
    path: Option<String>,
    /// Default: 10.
    #[schemars(range(min = 5, max = 300))]
    interval_seconds: Option<i64>,
    /// Default: 5.
    #[schemars(range(min = 2, max = 120))]
    timeout_seconds: Option<i64>,
    /// How many passes make an instance healthy. Default: 5.
    #[schemars(range(min = 2, max = 10))]
    healthy_threshold: Option<i64>,
    /// How many failures make it unhealthy. Default: 3.
    #[schemars(range(min = 2, max = 10))]
    unhealthy_threshold: Option<i64>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attributes {
    #[serde(flatten)]
    found: Found,
    /// Its DNS name.
    dns_name: String,
    /// The Route 53 zone of that name, for alias records.
    hosted_zone_id: String,
    /// Its ARN. A classic balancer has none.
    arn: Option<String>,
    /// Its type.
    r#type: String,
    /// Its scheme.
    scheme: String,
    /// Its subnets.
    subnets: Vec<String>,
    /// The target group of each listener, in the order of their ports.
    target_group_arns: Vec<String>,
}
