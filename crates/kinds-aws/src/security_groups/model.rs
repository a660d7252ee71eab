//! Props and attributes. The doc comments are the user's reference.
#![expect(dead_code, reason = "these types only give schemas")]

use std::collections::BTreeMap;

use schemars::JsonSchema;

use crate::model::{Found, Named};

/// A set of security groups, which may refer to each other.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Props {
    #[serde(flatten)]
    named: Named,
    /// The VPC of the groups.
    vpc_id: String,
    /// The standard groups of a cluster.
    preset: Option<Preset>,
    /// Groups by role. One with a role of the preset adds to that group's rules.
    groups: Option<BTreeMap<String, Group>>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Preset {
    /// `selfManaged` gives controlplane, node, apiserver-lb and lb. `eks` gives node-eks-additional.
    #[schemars(extend("enum" = ["selfManaged", "eks"]))]
    r#type: String,
    /// Marks the group lb as this cluster's, whose cloud provider manages its rules.
    cluster_name: Option<String>,
    /// Adds the group bastion, whose members may use SSH to the others. Default: false.
    bastion: Option<bool>,
    /// The port of the API server's balancer. Default: 6443.
    #[schemars(range(min = 1, max = 65535))]
    api_port: Option<i64>,
    /// Who can reach that port. Default: everyone.
    api_cidrs: Option<Vec<String>>,
    /// The network's `natAddresses`, from which nodes reach a balancer on the internet.
    nat_addresses: Option<Vec<String>>,
    /// Who can reach the node ports, 30000 to 32767. Default: everyone.
    node_port_cidrs: Option<Vec<String>>,
    /// What the CNI needs between all machines, such as tcp 179 and protocol 4 for Calico.
    cni_ports: Option<Vec<Ports>>,
}

#[derive(JsonSchema)]
struct Group {
    /// It counts only at creation.
    #[schemars(length(min = 1, max = 255))]
    description: Option<String>,
    /// What may come in. Any other rule is removed.
    ingress: Option<Vec<Rule>>,
    /// What may go out. Default: everything.
    egress: Option<Vec<Rule>>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Ports {
    /// tcp, udp, icmp, icmpv6, all, or a protocol's number. Default: tcp.
    #[schemars(extend("examples" = ["tcp", "udp", "icmp", "icmpv6", "all"]))]
    protocol: Option<String>,
    /// One port, or an ICMP type.
    #[schemars(range(min = 0, max = 65535))]
    port: Option<i64>,
    /// The first port of a range, or an ICMP type.
    #[schemars(range(min = 0, max = 65535))]
    from_port: Option<i64>,
    /// The last port of that range, or an ICMP code.
    #[schemars(range(min = 0, max = 65535))]
    to_port: Option<i64>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Rule {
    #[serde(flatten)]
    ports: Ports,
    /// IPv4 and IPv6 ranges.
    cidrs: Option<Vec<String>>,
    /// Roles of this set, and ids of other groups.
    groups: Option<Vec<String>>,
    /// The ids of prefix lists.
    prefix_lists: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attributes {
    #[serde(flatten)]
    found: Found,
    /// The VPC of the groups.
    vpc_id: String,
    /// Each group's id, by role.
    group_ids: BTreeMap<String, String>,
    /// The preset's groups for a worker.
    node_group_ids: Vec<String>,
    /// The preset's groups for a control plane machine.
    control_plane_group_ids: Vec<String>,
}
