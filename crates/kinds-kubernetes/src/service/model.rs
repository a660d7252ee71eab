//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::attributes::FoundOne;
use crate::props::{Named, ServiceType};

/// A Kubernetes Service. Give the fields of the Service's `spec` directly as props.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Props {
    #[serde(flatten)]
    pub named: Named,
    #[serde(flatten)]
    pub spec: Spec,
    /// Exposes the Service outside the cluster, with the type that `cluster.externalServiceType`
    /// names. Default: false.
    pub external: Option<bool>,
    /// A short form for a single port. If you also give `ports`, this port comes first.
    pub port: Option<Port>,
    /// Whether to wait until a load balancer has an address. Default: true.
    pub wait_for_address: Option<bool>,
    /// The visibilities to keep in the attribute `filteredEndpoints`. Default: the most public one
    /// that the Service has.
    pub endpoint_filter: Option<Vec<Visibility>>,
}

// The props that are fields of the ServiceSpec, under the same names.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The Service's type, which overrides `external`. Default: ClusterIP.
    pub r#type: Option<ServiceType>,
    /// The labels of the pods that get the Service's traffic.
    selector: Option<BTreeMap<String, String>>,
    /// The Service's ports.
    #[schemars(length(max = 1000))]
    pub ports: Option<Vec<Port>>,
    /// A fixed cluster IP, or None for a headless Service.
    #[serde(rename = "clusterIP")]
    pub cluster_ip: Option<String>,
    /// Fixed cluster IPs, one for each IP family.
    #[serde(rename = "clusterIPs")]
    cluster_ips: Option<Vec<String>>,
    /// More IP addresses at which the nodes accept the Service's traffic.
    #[serde(rename = "externalIPs")]
    external_ips: Option<Vec<String>>,
    /// The DNS name that an ExternalName Service points to.
    pub external_name: Option<String>,
    /// Whether traffic from outside the cluster goes to pods on any node (Cluster), or stays on the
    /// node (Local).
    #[schemars(extend("enum" = ["Cluster", "Local"]))]
    external_traffic_policy: Option<String>,
    /// Whether traffic from inside the cluster goes to pods on any node (Cluster), or stays on the
    /// node (Local).
    #[schemars(extend("enum" = ["Cluster", "Local"]))]
    internal_traffic_policy: Option<String>,
    /// The node port of a load balancer's health checks.
    health_check_node_port: Option<i64>,
    /// The Service's IP families, in order: IPv4, IPv6 or both.
    ip_families: Option<Vec<String>>,
    /// Whether the Service has one IP family or both.
    #[schemars(extend("enum" = ["SingleStack", "PreferDualStack", "RequireDualStack"]))]
    ip_family_policy: Option<String>,
    /// Whether a load balancer gets node ports.
    allocate_load_balancer_node_ports: Option<bool>,
    /// The class that selects the controller of the Service's load balancer.
    load_balancer_class: Option<String>,
    /// The IP address to request for the load balancer.
    #[serde(rename = "loadBalancerIP")]
    load_balancer_ip: Option<String>,
    /// The CIDR ranges that can reach the load balancer.
    load_balancer_source_ranges: Option<Vec<String>>,
    /// Whether pods that are not ready get traffic.
    publish_not_ready_addresses: Option<bool>,
    /// Whether a client stays with one pod.
    #[schemars(extend("enum" = ["None", "ClientIP"]))]
    session_affinity: Option<String>,
    /// Settings for `sessionAffinity`, as in a Kubernetes manifest.
    session_affinity_config: Option<Value>,
    /// Which pods to prefer when routing traffic, such as PreferClose.
    traffic_distribution: Option<String>,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Port {
    /// The port that the Service listens on.
    #[schemars(range(min = 1, max = 65535))]
    port: i64,
    /// The port's name, which is required if the Service has several ports.
    pub name: Option<String>,
    /// The port's protocol. Default: TCP.
    #[schemars(extend("enum" = ["TCP", "UDP", "SCTP"]))]
    pub protocol: Option<String>,
    /// The number or name of the pods' port. Default: the Service's port number.
    target_port: Option<Value>,
    /// The port to open on each node. Default: Kubernetes picks a free one.
    #[schemars(range(min = 1, max = 65535))]
    pub node_port: Option<i64>,
    /// The application protocol, such as http.
    app_protocol: Option<String>,
}

// When Terraform rebuilds attributes from its state, those that are also props may be missing.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attributes {
    #[serde(flatten)]
    pub found: FoundOne,
    /// The Service's type.
    #[serde(default)]
    #[schemars(!default)]
    pub r#type: String,
    /// The Service's DNS name inside the cluster.
    pub hostname: String,
    /// The Service's IP addresses inside the cluster. A headless Service has none.
    #[serde(default, rename = "clusterIPs")]
    #[schemars(!default)]
    pub cluster_ips: Vec<String>,
    /// Every way to reach the Service: each port at the DNS name, the cluster IPs, the load
    /// balancer, the external addresses and the nodes.
    pub endpoints: Vec<Endpoint>,
    /// The `endpoints` that the prop `endpointFilter` keeps.
    pub filtered_endpoints: Vec<Endpoint>,
    /// A label selector for the Service's pods, such as a Deployment takes.
    #[schemars(with = "Value")]
    pub label_selector: LabelSelector,
    /// Whether the Service is a LoadBalancer that has no address yet.
    pub load_balancer_pending: bool,
}

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Endpoint {
    /// The form of `host`: hostname, ipv4 or ipv6.
    pub r#type: HostType,
    /// The DNS name or IP address.
    pub host: String,
    /// The port, or null for a Service without ports.
    pub port: Option<i64>,
    /// The protocol: tcp, udp or sctp.
    pub protocol: String,
    /// The endpoint as `host:port`, with brackets for IPv6.
    pub address: String,
    /// Who can reach the endpoint: internal (the cluster), external (a private network) or public.
    pub visibility: Visibility,
    /// The Service's `clusterId`, `name`, `namespace`, `selector`, `portName` and `targetPort`.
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
