//! Props and attributes. The doc comments are the user's reference.
#![expect(dead_code, reason = "these types only give schemas")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde_json::Value;

use crate::common::{FoundOne, Named};

/// A Kubernetes Service. The fields of its spec are props.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    named: Named,
    /// Makes it a NodePort or a LoadBalancer, as the cluster's `externalServiceType` says.
    external: Option<bool>,
    /// Wins over `external`. Default: ClusterIP.
    #[schemars(extend("enum" = ["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]))]
    r#type: Option<String>,
    /// The labels of its pods.
    selector: Option<BTreeMap<String, String>>,
    /// One port, which comes before `ports`.
    port: Option<Port>,
    /// Its ports.
    #[schemars(length(max = 1000))]
    ports: Option<Vec<Port>>,
    /// Whether to wait until a load balancer has an address. Default: true.
    wait_for_address: Option<bool>,
    /// The visibilities to keep in `filteredEndpoints`. Default: the widest that there is.
    #[schemars(extend("items" = { "type": "string", "enum": ["public", "external", "internal"] }))]
    endpoint_filter: Option<Vec<String>>,
    /// A fixed address, or None for a headless Service.
    #[serde(rename = "clusterIP")]
    cluster_ip: Option<String>,
    /// Fixed addresses, one for each family.
    #[serde(rename = "clusterIPs")]
    cluster_ips: Option<Vec<String>>,
    /// Further addresses at which the nodes take its traffic.
    #[serde(rename = "externalIPs")]
    external_ips: Option<Vec<String>>,
    /// The host that an ExternalName Service stands for.
    external_name: Option<String>,
    /// Whether traffic from outside may go to another node's pods.
    #[schemars(extend("enum" = ["Cluster", "Local"]))]
    external_traffic_policy: Option<String>,
    /// Whether traffic from inside may.
    #[schemars(extend("enum" = ["Cluster", "Local"]))]
    internal_traffic_policy: Option<String>,
    /// The node port of a load balancer's health checks.
    health_check_node_port: Option<i64>,
    /// IPv4, IPv6 or both, in order.
    ip_families: Option<Vec<String>>,
    /// How many families it has.
    #[schemars(extend("enum" = ["SingleStack", "PreferDualStack", "RequireDualStack"]))]
    ip_family_policy: Option<String>,
    /// Whether a load balancer gets node ports.
    allocate_load_balancer_node_ports: Option<bool>,
    /// Which controller makes its load balancer.
    load_balancer_class: Option<String>,
    /// The address to ask for its load balancer.
    #[serde(rename = "loadBalancerIP")]
    load_balancer_ip: Option<String>,
    /// Who can reach its load balancer.
    load_balancer_source_ranges: Option<Vec<String>>,
    /// Whether pods that are not ready get traffic.
    publish_not_ready_addresses: Option<bool>,
    /// Whether a client stays with one pod.
    #[schemars(extend("enum" = ["None", "ClientIP"]))]
    session_affinity: Option<String>,
    /// The settings of that, as in Kubernetes.
    session_affinity_config: Option<Value>,
    /// Such as PreferClose.
    traffic_distribution: Option<String>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Port {
    /// The Service's port.
    #[schemars(range(min = 1, max = 65535))]
    port: i64,
    /// Needed where there are several.
    name: Option<String>,
    /// Default: TCP.
    #[schemars(extend("enum" = ["TCP", "UDP", "SCTP"]))]
    protocol: Option<String>,
    /// The number or name of the pods' port. Default: the same.
    target_port: Option<Value>,
    /// Default: a free one.
    #[schemars(range(min = 1, max = 65535))]
    node_port: Option<i64>,
    /// Such as http.
    app_protocol: Option<String>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    #[serde(flatten)]
    found: FoundOne,
    /// Its type.
    r#type: String,
    /// Its DNS name within the cluster.
    hostname: String,
    /// Its addresses within the cluster. A headless Service has none.
    #[serde(rename = "clusterIPs")]
    cluster_ips: Vec<String>,
    /// Every port at its DNS name, cluster IPs, load balancer, external addresses and node ports.
    endpoints: Vec<Endpoint>,
    /// Those that `endpointFilter` keeps.
    filtered_endpoints: Vec<Endpoint>,
    /// A label selector for its pods.
    label_selector: Value,
    /// Whether it is a LoadBalancer that has no address yet.
    load_balancer_pending: bool,
}

#[derive(JsonSchema)]
struct Endpoint {
    /// hostname, ipv4 or ipv6.
    r#type: String,
    /// The name or address.
    host: String,
    /// Null for a Service without ports.
    port: Option<i64>,
    /// tcp, udp or sctp.
    protocol: String,
    /// `host:port`, with brackets for IPv6.
    address: String,
    /// internal, external (outside the cluster, but private) or public.
    visibility: String,
    /// Its `clusterId`, `name`, `namespace`, `selector`, `portName` and `targetPort`.
    service: Value,
}
