//! Props and attributes. The doc comments are the user's reference.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ec2::firewall;
use crate::model::Named;

/// A set of security groups, which may refer to each other.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    /// The VPC of the groups.
    pub vpc_id: String,
    /// The standard groups of a cluster.
    pub preset: Option<Preset>,
    /// Groups by role. One with a role of the preset adds to that group's rules.
    #[serde(default)]
    pub groups: BTreeMap<String, Group>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Preset {
    /// `selfManaged` gives controlplane, node, apiserver-lb and lb. `eks` gives node-eks-additional.
    pub r#type: PresetType,
    /// Marks the group lb as this cluster's, whose cloud provider manages its rules.
    pub cluster_name: Option<String>,
    /// Adds the group bastion, whose members may use SSH to the others. Default: false.
    #[serde(default)]
    pub bastion: bool,
    /// The port of the API server's balancer. Default: 6443.
    #[schemars(range(min = 1, max = 65535))]
    pub api_port: Option<i64>,
    /// Who can reach that port. Default: everyone.
    pub api_cidrs: Option<Vec<String>>,
    /// The network's `natAddresses`, from which nodes reach a balancer on the internet.
    #[serde(default)]
    pub nat_addresses: Vec<String>,
    /// Who can reach the node ports, 30000 to 32767. Default: everyone.
    pub node_port_cidrs: Option<Vec<String>>,
    /// What the CNI needs between all machines, such as tcp 179 and protocol 4 for Calico.
    #[serde(default)]
    pub cni_ports: Vec<Ports>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub(crate) struct Group {
    /// It counts only at creation.
    #[schemars(length(min = 1, max = 255))]
    pub description: Option<String>,
    /// What may come in. Any other rule is removed, unless `keepOtherRules` is true.
    #[serde(default)]
    pub ingress: Vec<Rule>,
    /// What may go out. Default: everything.
    pub egress: Option<Vec<Rule>>,
    /// Leaves alone the rules that were never declared here, such as those that a load balancer
    /// controller adds. Default: false.
    #[serde(default, rename = "keepOtherRules")]
    pub keeps_other_rules: bool,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ports {
    /// tcp, udp, icmp, icmpv6, all, or a protocol's number. Default: tcp.
    #[schemars(extend("examples" = ["tcp", "udp", "icmp", "icmpv6", "all"]))]
    pub protocol: Option<String>,
    /// One port, or an ICMP type.
    #[schemars(range(min = 0, max = 65535))]
    pub port: Option<i64>,
    /// The first port of a range, or an ICMP type.
    #[schemars(range(min = 0, max = 65535))]
    pub from_port: Option<i64>,
    /// The last port of that range, or an ICMP code.
    #[schemars(range(min = 0, max = 65535))]
    pub to_port: Option<i64>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Rule {
    #[serde(flatten)]
    pub ports: Ports,
    /// IPv4 and IPv6 ranges.
    pub cidrs: Option<Vec<String>>,
    /// Roles of this set, and ids of other groups.
    pub groups: Option<Vec<String>>,
    /// The ids of prefix lists.
    pub prefix_lists: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The VPC of the groups.
    #[schemars(required)]
    pub vpc_id: Option<String>,
    /// Each group's id, by role.
    pub group_ids: BTreeMap<String, String>,
    /// The preset's groups for a worker.
    pub node_group_ids: Vec<String>,
    /// The preset's groups for a control plane machine.
    pub control_plane_group_ids: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum PresetType {
    SelfManaged,
    Eks,
}

impl Ports {
    /// As EC2 reads it back.
    pub fn protocol(&self) -> &str {
        firewall::protocol(self.protocol.as_deref().unwrap_or_default())
    }
}
