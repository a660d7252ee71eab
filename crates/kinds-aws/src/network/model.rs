//! Props and attributes. The doc comments are the user's reference.

use ekstep_resource::tags::Tags;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Named;

/// A VPC with subnets, gateways and routes, laid out for Kubernetes.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Props {
    #[serde(flatten)]
    pub named: Named,
    /// An existing VPC, which is never deleted. With `cidrBlock` or `subnets`, subnets are made in
    /// it. With neither, its own subnets are used as they are.
    pub existing_vpc_id: Option<String>,
    /// The VPC's range, from /16 to /28, or in an existing VPC the part of it to make subnets in.
    /// Default: 10.0.0.0/16.
    pub cidr_block: Option<String>,
    /// Further ranges of the VPC, as for pods.
    #[serde(default)]
    pub secondary_cidr_blocks: Vec<String>,
    /// How many zones get a public and a private subnet. Default: 3, or all of a smaller region.
    /// Zones that EKS does not support come last.
    #[schemars(range(min = 1, max = 15))]
    pub zone_count: Option<i64>,
    /// Those zones by name. Their order decides their ranges.
    #[schemars(length(min = 1, max = 15))]
    pub zones: Option<Vec<String>>,
    /// Each subnet, in place of the usual layout.
    #[schemars(length(min = 1, max = 200))]
    pub subnets: Option<Vec<Subnet>>,
    /// How private subnets reach the internet. Default: perZone.
    pub nat_gateways: Option<NatGateways>,
    /// Gives each subnet an IPv6 range, and private ones an egress-only gateway. Turning it off
    /// again takes a new network. Default: false.
    pub ipv6: Option<bool>,
    /// What the machines in its subnets are named after. Default: ip-name.
    pub hostname_type: Option<HostnameType>,
    /// Routes S3 traffic through a gateway endpoint. Default: false.
    pub s3_endpoint: Option<bool>,
    /// The services that get an interface endpoint with private DNS, such as `ecr.api` or `sts`. A
    /// name that has `.amazonaws.` in it is used as it is.
    #[serde(default)]
    #[schemars(length(max = 50))]
    pub interface_endpoints: Vec<String>,
    /// Further tags for the subnets of each tier, such as the one by which Karpenter finds them.
    #[serde(default)]
    pub tier_tags: TierTags,
    /// Tags the subnets as shared with this Kubernetes cluster.
    pub cluster_name: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct TierTags {
    /// For the public subnets.
    pub public: Tags,
    /// For the private subnets.
    pub private: Tags,
    /// For the subnets of pods.
    pub pod: Tags,
}

impl TierTags {
    pub fn of(&self, tier: Tier) -> &Tags {
        match tier {
            Tier::Public => &self.public,
            Tier::Private => &self.private,
            Tier::Pod => &self.pod,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Subnet {
    /// Such as us-east-1a.
    pub zone: String,
    /// Its range, from /16 to /28.
    pub cidr_block: String,
    /// `pod` is private, and gets no load balancers.
    pub tier: Tier,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The VPC's id.
    #[schemars(required)]
    pub vpc_id: Option<String>,
    /// Its primary range.
    #[schemars(required)]
    pub cidr_block: Option<String>,
    /// Its IPv6 range.
    pub ipv6_cidr_block: Option<String>,
    /// The zones of the subnets.
    pub zones: Vec<String>,
    /// The subnets with a route to the internet gateway, in the order of their ranges.
    pub public_subnet_ids: Vec<String>,
    /// The private subnets, in the order of their ranges.
    pub private_subnet_ids: Vec<String>,
    /// The subnets for pods, in the order of their ranges.
    pub pod_subnet_ids: Vec<String>,
    /// The NAT gateways.
    pub nat_gateway_ids: Vec<String>,
    /// Their public addresses.
    pub nat_addresses: Vec<String>,
    /// The route tables, one for each subnet that it made.
    pub route_table_ids: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum NatGateways {
    PerZone,
    Single,
    None,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum HostnameType {
    IpName,
    ResourceName,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Tier {
    Public,
    Private,
    Pod,
}
