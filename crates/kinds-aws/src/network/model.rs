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
    /// The id of an existing VPC to use, which ekstep never deletes. With `cidrBlock` or `subnets`,
    /// ekstep creates subnets in the VPC. With neither, it uses the VPC's own subnets unchanged.
    pub existing_vpc_id: Option<String>,
    /// The VPC's CIDR range, from /16 to /28. With `existingVpcId`, the part of the VPC to create
    /// subnets in. Default: 10.0.0.0/16.
    pub cidr_block: Option<String>,
    /// More CIDR ranges for the VPC, such as one for pods.
    #[serde(default)]
    pub secondary_cidr_blocks: Vec<String>,
    /// How many zones get a public and a private subnet. Default: 3, or all zones of a smaller
    /// region. ekstep picks zones that EKS does not support last.
    #[schemars(range(min = 1, max = 15))]
    pub zone_count: Option<i64>,
    /// The zones that get a public and a private subnet, in place of `zoneCount`. Their order
    /// decides the subnets' ranges.
    #[schemars(length(min = 1, max = 15))]
    pub zones: Option<Vec<String>>,
    /// Your own list of subnets, in place of `zoneCount` or `zones`.
    #[schemars(length(min = 1, max = 200))]
    pub subnets: Option<Vec<Subnet>>,
    /// How many NAT gateways connect the private subnets to the internet. Default: perZone.
    pub nat_gateways: Option<NatGateways>,
    /// Gives each subnet an IPv6 range, and private subnets an egress-only gateway. Turning IPv6
    /// off again needs a new network. Default: false.
    pub ipv6: Option<bool>,
    /// Whether an instance's hostname comes from its IP address or its id. Default: ip-name.
    pub hostname_type: Option<HostnameType>,
    /// Routes S3 traffic through a gateway endpoint. Default: false.
    pub s3_endpoint: Option<bool>,
    /// The AWS services that get an interface endpoint with private DNS, such as `ecr.api` or
    /// `sts`. A name that contains `.amazonaws.` is used as the full service name.
    #[serde(default)]
    #[schemars(length(max = 50))]
    pub interface_endpoints: Vec<String>,
    /// More tags for the subnets of each tier, such as the tag by which Karpenter finds subnets.
    #[serde(default)]
    pub tier_tags: TierTags,
    /// The name of a Kubernetes cluster. ekstep tags the subnets as shared with it.
    pub cluster_name: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct TierTags {
    /// Tags for the public subnets.
    pub public: Tags,
    /// Tags for the private subnets.
    pub private: Tags,
    /// Tags for the pod subnets.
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
    /// The subnet's zone, such as us-east-1a.
    pub zone: String,
    /// The subnet's CIDR range, from /16 to /28.
    pub cidr_block: String,
    /// What the subnet is for. A `pod` subnet is private, and gets no load balancers.
    pub tier: Tier,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attributes {
    /// The VPC's id.
    #[schemars(required)]
    pub vpc_id: Option<String>,
    /// The VPC's primary CIDR range.
    #[schemars(required)]
    pub cidr_block: Option<String>,
    /// The VPC's IPv6 range, if it has one.
    pub ipv6_cidr_block: Option<String>,
    /// The zones of the subnets.
    pub zones: Vec<String>,
    /// The subnets with a route to the internet gateway, in the order of their ranges.
    pub public_subnet_ids: Vec<String>,
    /// The private subnets, in the order of their ranges.
    pub private_subnet_ids: Vec<String>,
    /// The subnets for pods, in the order of their ranges.
    pub pod_subnet_ids: Vec<String>,
    /// The ids of the NAT gateways.
    pub nat_gateway_ids: Vec<String>,
    /// The public IP addresses of the NAT gateways.
    pub nat_addresses: Vec<String>,
    /// The ids of the route tables, one for each subnet that ekstep created.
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
