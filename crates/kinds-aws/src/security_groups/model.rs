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
    /// The id of the groups' VPC.
    pub vpc_id: String,
    /// Creates the standard security groups of a Kubernetes cluster.
    pub preset: Option<Preset>,
    /// Your own security groups, each under a short name such as `web`. Under the name of a
    /// preset's group, your rules are added to that group.
    #[serde(default)]
    pub groups: BTreeMap<String, Group>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Preset {
    /// Which groups to create. `selfManaged` gives `controlplane`, `node`, `apiserver-lb` and `lb`.
    /// `eks` gives `node-eks-additional`.
    pub r#type: PresetType,
    /// The cluster's name. ekstep tags the group `lb` with it, so that the cluster's cloud provider
    /// manages that group's rules.
    pub cluster_name: Option<String>,
    /// Adds the group `bastion`, whose members can reach the cluster's machines over SSH. Default:
    /// false.
    #[serde(default)]
    pub bastion: bool,
    /// The port of the API server's load balancer. Default: 6443.
    #[schemars(range(min = 1, max = 65535))]
    pub api_port: Option<i64>,
    /// The CIDR ranges that can reach `apiPort`. Default: everyone.
    pub api_cidrs: Option<Vec<String>>,
    /// The network's `natAddresses`. Nodes reach an internet-facing load balancer from these
    /// addresses.
    #[serde(default)]
    pub nat_addresses: Vec<String>,
    /// The CIDR ranges that can reach the node ports, 30000 to 32767. Default: everyone.
    pub node_port_cidrs: Option<Vec<String>>,
    /// The ports that the CNI needs between all machines, such as tcp 179 and protocol 4 for
    /// Calico.
    #[serde(default)]
    pub cni_ports: Vec<Ports>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub(crate) struct Group {
    /// A description of the group. It is used only at creation.
    #[schemars(length(min = 1, max = 255))]
    pub description: Option<String>,
    /// The group's inbound rules. ekstep removes any other, unless `keepOtherRules` is true.
    #[serde(default)]
    pub ingress: Vec<Rule>,
    /// The group's outbound rules. Default: all traffic may go out.
    pub egress: Option<Vec<Rule>>,
    /// Keeps the rules that you never declared, such as those that a load balancer controller adds.
    /// Default: false.
    #[serde(default, rename = "keepOtherRules")]
    pub keeps_other_rules: bool,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ports {
    /// The IP protocol: tcp, udp, icmp, icmpv6, all, or a number. Default: tcp.
    #[schemars(extend("examples" = ["tcp", "udp", "icmp", "icmpv6", "all"]))]
    pub protocol: Option<String>,
    /// One port, or an ICMP type. Give this, or `fromPort` and `toPort`.
    #[schemars(range(min = 0, max = 65535))]
    pub port: Option<i64>,
    /// The first port of a range, or an ICMP type.
    #[schemars(range(min = 0, max = 65535))]
    pub from_port: Option<i64>,
    /// The last port of a range, or an ICMP code.
    #[schemars(range(min = 0, max = 65535))]
    pub to_port: Option<i64>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Rule {
    #[serde(flatten)]
    pub ports: Ports,
    /// The IPv4 and IPv6 CIDR ranges that the rule allows.
    pub cidrs: Option<Vec<String>>,
    /// The security groups that the rule allows: short names from this resource, or ids.
    pub groups: Option<Vec<String>>,
    /// The ids of the prefix lists that the rule allows.
    pub prefix_lists: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The id of the groups' VPC.
    #[schemars(required)]
    pub vpc_id: Option<String>,
    /// Each group's id, under the group's short name.
    pub group_ids: BTreeMap<String, String>,
    /// The ids of the preset's groups that a worker node needs.
    pub node_group_ids: Vec<String>,
    /// The ids of the preset's groups that a control plane machine needs.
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
