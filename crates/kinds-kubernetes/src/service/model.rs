//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::attributes::FoundOne;
use crate::props::{Named, ServiceType};

/// A Kubernetes Service. The fields of its spec are props.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Props {
    #[serde(flatten)]
    pub named: Named,
    #[serde(flatten)]
    pub spec: Spec,
    /// Makes it a NodePort or a LoadBalancer, as the cluster's `externalServiceType` says.
    pub external: Option<bool>,
    /// One port, which comes before `ports`.
    pub port: Option<Port>,
    /// Whether to wait until a load balancer has an address. Default: true.
    pub wait_for_address: Option<bool>,
    /// The visibilities to keep in `filteredEndpoints`. Default: the widest that there is.
    pub endpoint_filter: Option<Vec<Visibility>>,
}

// The props that are fields of the ServiceSpec, under the same names.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// Wins over `external`. Default: ClusterIP.
    pub r#type: Option<ServiceType>,
    /// The labels of its pods.
    selector: Option<BTreeMap<String, String>>,
    /// Its ports.
    #[schemars(length(max = 1000))]
    pub ports: Option<Vec<Port>>,
    /// A fixed address, or None for a headless Service.
    #[serde(rename = "clusterIP")]
    pub cluster_ip: Option<String>,
    /// Fixed addresses, one for each family.
    #[serde(rename = "clusterIPs")]
    cluster_ips: Option<Vec<String>>,
    /// Further addresses at which the nodes take its traffic.
    #[serde(rename = "externalIPs")]
    external_ips: Option<Vec<String>>,
    /// The host that an ExternalName Service stands for.
    pub external_name: Option<String>,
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

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Port {
    /// The Service's port.
    #[schemars(range(min = 1, max = 65535))]
    port: i64,
    /// Needed where there are several.
    pub name: Option<String>,
    /// Default: TCP.
    #[schemars(extend("enum" = ["TCP", "UDP", "SCTP"]))]
    pub protocol: Option<String>,
    /// The number or name of the pods' port. Default: the same.
    target_port: Option<Value>,
    /// Default: a free one.
    #[schemars(range(min = 1, max = 65535))]
    pub node_port: Option<i64>,
    /// Such as http.
    app_protocol: Option<String>,
}

// When Terraform rebuilds attributes from its state, those that are also props may be missing.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attributes {
    #[serde(flatten)]
    pub found: FoundOne,
    /// Its type.
    #[serde(default)]
    #[schemars(!default)]
    pub r#type: String,
    /// Its DNS name within the cluster.
    pub hostname: String,
    /// Its addresses within the cluster. A headless Service has none.
    #[serde(default, rename = "clusterIPs")]
    #[schemars(!default)]
    pub cluster_ips: Vec<String>,
    /// Every port at its DNS name, cluster IPs, load balancer, external addresses and node ports.
    pub endpoints: Vec<Endpoint>,
    /// Those that `endpointFilter` keeps.
    pub filtered_endpoints: Vec<Endpoint>,
    /// A label selector for its pods.
    #[schemars(with = "Value")]
    pub label_selector: LabelSelector,
    /// Whether it is a LoadBalancer that has no address yet.
    pub load_balancer_pending: bool,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Endpoint {
    /// hostname, ipv4 or ipv6.
    pub r#type: HostType,
    /// The name or address.
    pub host: String,
    /// Null for a Service without ports.
    pub port: Option<i64>,
    /// tcp, udp or sctp.
    pub protocol: String,
    /// `host:port`, with brackets for IPv6.
    pub address: String,
    /// internal, external (outside the cluster, but private) or public.
    pub visibility: Visibility,
    /// Its `clusterId`, `name`, `namespace`, `selector`, `portName` and `targetPort`.
    #[schemars(with = "Value")]
    pub service: Backend,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HostType {
    Hostname,
    Ipv4,
    Ipv6,
}

// The widest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Visibility {
    Public,
    External,
    Internal,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LabelSelector {
    pub match_labels: BTreeMap<String, String>,
}

/// The Service and the port behind an endpoint.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Backend {
    pub cluster_id: String,
    pub name: String,
    pub namespace: Option<String>,
    pub selector: Option<BTreeMap<String, String>>,
    pub port_name: Option<String>,
    /// A number or a name.
    pub target_port: Option<Value>,
}
