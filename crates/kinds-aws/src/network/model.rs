//! Props and attributes. The doc comments are the user's reference.
#![expect(dead_code, reason = "these types only give schemas")]

use schemars::JsonSchema;

use crate::model::{Found, Named};

/// A VPC with subnets, gateways and routes, laid out for Kubernetes.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Props {
    #[serde(flatten)]
    named: Named,
    /// An existing VPC, which is never deleted. With `cidrBlock` or `subnets`, subnets are made in
    /// it. With neither, its own subnets are used as they are.
    existing_vpc_id: Option<String>,
    /// The VPC's range, from /16 to /28, or in an existing VPC the part of it to make subnets in.
    /// Default: 10.0.0.0/16.
    cidr_block: Option<String>,
    /// Further ranges of the VPC, as for pods.
    secondary_cidr_blocks: Option<Vec<String>>,
    /// How many zones get a public and a private subnet. Default: 3, or all of a smaller region.
    #[schemars(range(min = 1, max = 15))]
    zone_count: Option<i64>,
    /// Those zones by name. Their order decides their ranges.
    #[schemars(length(min = 1, max = 15))]
    zones: Option<Vec<String>>,
    /// Each subnet, in place of the usual layout.
    #[schemars(length(min = 1, max = 200))]
    subnets: Option<Vec<Subnet>>,
    /// How private subnets reach the internet. Default: perZone.
    #[schemars(extend("enum" = ["perZone", "single", "none"]))]
    nat_gateways: Option<String>,
    /// Gives each subnet an IPv6 range, and private ones an egress-only gateway. Turning it off
    /// again takes a new network. Default: false.
    ipv6: Option<bool>,
    /// Routes S3 traffic through a gateway endpoint. Default: false.
    s3_endpoint: Option<bool>,
    /// Tags the subnets as shared with this Kubernetes cluster.
    cluster_name: Option<String>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Subnet {
    /// Such as us-east-1a.
    zone: String,
    /// Its range, from /16 to /28.
    cidr_block: String,
    /// `pod` is private, and gets no load balancers.
    #[schemars(extend("enum" = ["public", "private", "pod"]))]
    tier: String,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attributes {
    #[serde(flatten)]
    found: Found,
    /// The VPC's id.
    vpc_id: String,
    /// Its primary range.
    cidr_block: String,
    /// Its IPv6 range.
    ipv6_cidr_block: Option<String>,
    /// The zones of the subnets.
    zones: Vec<String>,
    /// The subnets with a route to the internet gateway, in the order of their ranges.
    public_subnet_ids: Vec<String>,
    /// The private subnets, in the order of their ranges.
    private_subnet_ids: Vec<String>,
    /// The subnets for pods, in the order of their ranges.
    pod_subnet_ids: Vec<String>,
    /// The NAT gateways.
    nat_gateway_ids: Vec<String>,
    /// Their public addresses.
    nat_addresses: Vec<String>,
    /// The route tables, one for each subnet that it made.
    route_table_ids: Vec<String>,
}
