//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Named;

/// A load balancer with its listeners and target groups. The defaults suit a Kubernetes API server
/// on port 6443.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    /// The type of load balancer. Default: network.
    #[serde(default)]
    pub r#type: Type,
    /// Whether the load balancer is public or internal. Default: internet-facing.
    #[serde(default)]
    pub scheme: Scheme,
    /// One subnet for each zone, in any order: ids or EC2 filters. An internet-facing load balancer
    /// needs public subnets.
    #[schemars(length(min = 1))]
    pub subnets: Vec<String>,
    /// The security groups, in any order: ids or EC2 filters. A network load balancer that was
    /// created without any cannot get one later.
    #[serde(default)]
    pub security_group_ids: Vec<String>,
    /// The listeners. ekstep removes any other listener. Default: one on port 6443.
    #[schemars(length(min = 1, max = 50))]
    pub listeners: Option<Vec<Listener>>,
    /// Load balancer attributes, by their names in the ELB v2 API. A classic load balancer takes
    /// `load_balancing.cross_zone.enabled` and `idle_timeout.timeout_seconds`. If you remove an
    /// attribute here, it keeps its value in AWS.
    #[serde(default)]
    pub attributes: BTreeMap<String, String>,
    /// Attributes for every target group, by their names in the ELB v2 API.
    /// `preserve_client_ip.enabled` defaults to false, so that an instance can reach itself through
    /// the load balancer.
    pub target_group_attributes: Option<BTreeMap<String, String>>,
    /// Lets ekstep create the load balancer again if someone has deleted it. The new one has
    /// another DNS name. Default: false.
    #[serde(default)]
    pub recreate: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listener {
    /// The port that the load balancer listens on.
    #[schemars(range(min = 1, max = 65535))]
    pub port: i64,
    /// The listener's protocol. Default: TCP. An application load balancer defaults to HTTP, or to
    /// HTTPS with a certificate.
    pub protocol: Option<Protocol>,
    /// The port on the instances. Default: the listener's `port`.
    #[schemars(range(min = 1, max = 65535))]
    pub target_port: Option<i64>,
    /// The protocol to the instances. Default: the listener's `protocol`.
    pub target_protocol: Option<Protocol>,
    /// The ARN of the certificate for a TLS, SSL or HTTPS listener.
    pub certificate_arn: Option<String>,
    /// The health check of the instances. A classic load balancer uses only its first listener's.
    #[serde(default)]
    pub health_check: HealthCheck,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HealthCheck {
    /// The health check's protocol. Default: TCP, or `targetProtocol` for an application load
    /// balancer.
    pub protocol: Option<CheckProtocol>,
    /// The port to check. Default: the listener's `targetPort`.
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<i64>,
    /// The path of an HTTP or HTTPS check. Default: /readyz.
    pub path: Option<String>,
    /// The seconds between checks. Default: 10.
    #[schemars(range(min = 5, max = 300))]
    pub interval_seconds: Option<i64>,
    /// The seconds after which a check fails. Default: 5.
    #[schemars(range(min = 2, max = 120))]
    pub timeout_seconds: Option<i64>,
    /// How many passed checks make an instance healthy. Default: 5.
    #[schemars(range(min = 2, max = 10))]
    pub healthy_threshold: Option<i64>,
    /// How many failed checks make an instance unhealthy. Default: 3.
    #[schemars(range(min = 2, max = 10))]
    pub unhealthy_threshold: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The load balancer's DNS name.
    #[schemars(required)]
    pub dns_name: Option<String>,
    /// The Route 53 hosted zone of `dnsName`, for alias records.
    #[schemars(required)]
    pub hosted_zone_id: Option<String>,
    /// The load balancer's ARN. A classic load balancer has none.
    pub arn: Option<String>,
    /// The type of load balancer: network, application or classic.
    #[schemars(required)]
    pub r#type: Option<String>,
    /// Whether the load balancer is internet-facing or internal.
    #[schemars(required)]
    pub scheme: Option<String>,
    /// The ids of the load balancer's subnets.
    pub subnets: Vec<String>,
    /// The ARN of each listener's target group, in the order of the listeners' ports.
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
