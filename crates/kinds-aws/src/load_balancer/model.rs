//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Named;

/// A load balancer with its listeners and target groups, by default for an API server on port 6443.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    /// Default: network.
    #[serde(default)]
    pub r#type: Type,
    /// Default: internet-facing.
    #[serde(default)]
    pub scheme: Scheme,
    /// One in each zone, and public ones unless it is internal. Ids or filters, in any order.
    #[schemars(length(min = 1))]
    pub subnets: Vec<String>,
    /// Ids or filters, in any order. A network balancer that was made without any cannot get one.
    #[serde(default)]
    pub security_group_ids: Vec<String>,
    /// Any other listener is removed. Default: one on port 6443.
    #[schemars(length(min = 1, max = 50))]
    pub listeners: Option<Vec<Listener>>,
    /// Attributes by their names in the v2 API. A classic balancer takes
    /// `load_balancing.cross_zone.enabled` and `idle_timeout.timeout_seconds`. One that leaves this
    /// list keeps its value.
    #[serde(default)]
    pub attributes: BTreeMap<String, String>,
    /// The same for every target group. `preserve_client_ip.enabled` defaults to false, so that a
    /// machine can reach itself through the balancer.
    pub target_group_attributes: Option<BTreeMap<String, String>>,
    /// Consent to making it again, under another DNS name, if it has been deleted. Default: false.
    #[serde(default)]
    pub recreate: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listener {
    /// The balancer's port.
    #[schemars(range(min = 1, max = 65535))]
    pub port: i64,
    /// Default: TCP, or for an application balancer HTTP, or HTTPS with a certificate.
    pub protocol: Option<Protocol>,
    /// The instances' port. Default: the same.
    #[schemars(range(min = 1, max = 65535))]
    pub target_port: Option<i64>,
    /// Default: the same.
    pub target_protocol: Option<Protocol>,
    /// For TLS, SSL and HTTPS.
    pub certificate_arn: Option<String>,
    /// How instances are checked. A classic balancer uses that of its first listener.
    #[serde(default)]
    pub health_check: HealthCheck,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HealthCheck {
    /// Default: TCP, or for an application balancer the target's protocol.
    pub protocol: Option<CheckProtocol>,
    /// Default: the target's port.
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<i64>,
    /// For HTTP and HTTPS. Default: /readyz.
    pub path: Option<String>,
    /// Default: 10.
    #[schemars(range(min = 5, max = 300))]
    pub interval_seconds: Option<i64>,
    /// Default: 5.
    #[schemars(range(min = 2, max = 120))]
    pub timeout_seconds: Option<i64>,
    /// How many passes make an instance healthy. Default: 5.
    #[schemars(range(min = 2, max = 10))]
    pub healthy_threshold: Option<i64>,
    /// How many failures make it unhealthy. Default: 3.
    #[schemars(range(min = 2, max = 10))]
    pub unhealthy_threshold: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// Its DNS name.
    #[schemars(required)]
    pub dns_name: Option<String>,
    /// The Route 53 zone of that name, for alias records.
    #[schemars(required)]
    pub hosted_zone_id: Option<String>,
    /// Its ARN. A classic balancer has none.
    pub arn: Option<String>,
    /// Its type.
    #[schemars(required)]
    pub r#type: Option<String>,
    /// Its scheme.
    #[schemars(required)]
    pub scheme: Option<String>,
    /// Its subnets.
    pub subnets: Vec<String>,
    /// The target group of each listener, in the order of their ports.
    pub target_group_arns: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Type {
    #[default]
    Network,
    Application,
    Classic,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Scheme {
    #[default]
    InternetFacing,
    Internal,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Protocol {
    Tcp,
    Udp,
    TcpUdp,
    Tls,
    Ssl,
    Http,
    Https,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum CheckProtocol {
    Tcp,
    Http,
    Https,
}
