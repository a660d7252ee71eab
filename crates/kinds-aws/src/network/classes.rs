//! The types of EC2 object in a network, with the members that its planner needs.

use ekstep_resource::facts::Health;
use serde::{Deserialize, Serialize};

use crate::ec2::firewall::{Group, SecurityGroup};
use crate::ec2::parts::{Class, Object, Parts, State};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct NetworkParts {
    #[serde(flatten)]
    pub vpcs: Parts<Vpc>,
    #[serde(flatten)]
    pub subnets: Parts<Subnet>,
    #[serde(flatten)]
    pub internet_gateways: Parts<InternetGateway>,
    #[serde(flatten)]
    pub egress_only_gateways: Parts<EgressOnlyGateway>,
    #[serde(flatten)]
    pub addresses: Parts<Address>,
    #[serde(flatten)]
    pub nat_gateways: Parts<NatGateway>,
    #[serde(flatten)]
    pub route_tables: Parts<RouteTable>,
    /// That for S3 has no further name, and the others have those of their services.
    #[serde(flatten)]
    pub endpoints: Parts<Endpoint>,
    #[serde(flatten)]
    pub endpoint_groups: Parts<EndpointGroup>,
}

impl NetworkParts {
    /// All but that of the endpoints' security group.
    pub const USUAL_CLASSES: &[&Class] = &[
        &Vpc::CLASS,
        &Subnet::CLASS,
        &InternetGateway::CLASS,
        &EgressOnlyGateway::CLASS,
        &Address::CLASS,
        &NatGateway::CLASS,
        &RouteTable::CLASS,
        &Endpoint::CLASS,
    ];

    pub fn ids(&self) -> impl Iterator<Item = &String> {
        (self.vpcs.ids())
            .chain(self.subnets.ids())
            .chain(self.internet_gateways.ids())
            .chain(self.egress_only_gateways.ids())
            .chain(self.addresses.ids())
            .chain(self.nat_gateways.ids())
            .chain(self.route_tables.ids())
            .chain(self.endpoints.ids())
            .chain(self.endpoint_groups.ids())
    }

    pub fn has_interface_endpoints(&self) -> bool {
        self.endpoint_groups.all().next().is_some()
            || self.endpoints.current().any(|(it, _)| !it.is_empty())
    }

    pub fn health(&self) -> Health {
        let mut states = (self.vpcs.all().map(|it| it.state))
            .chain(self.subnets.all().map(|it| it.state))
            .chain(self.nat_gateways.all().map(|it| it.state));
        // Each address is for the NAT gateway of its zone.
        let lacks_a_gateway =
            self.addresses.current().any(|(zone, _)| self.nat_gateways.get(zone).is_none());
        if states.any(|state| state == State::Pending) {
            Health::Changing
        } else if lacks_a_gateway {
            Health::Degraded
        } else {
            Health::Healthy
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Vpc {
    pub cidr_block: String,
    cidr_block_association_set: Vec<Ipv4Range>,
    ipv6_cidr_block_association_set: Vec<Ipv6Range>,
}

impl Object for Vpc {
    const CLASS: Class = Class {
        noun: "vpc",
        tagged_as: "vpc",
        describe: "DescribeVpcs",
        list: "vpcSet",
        id: "vpcId",
        create: "CreateVpc",
        delete: "DeleteVpc",
        shows: &["vpcId", "cidrBlock"],
    };
}

impl Vpc {
    /// The ranges that are associated with it, or are about to be.
    pub fn ipv4_ranges(&self) -> impl Iterator<Item = &Ipv4Range> {
        self.cidr_block_association_set.iter().filter(|range| range.cidr_block_state.is_held())
    }

    pub fn ipv6_range(&self) -> Option<&Ipv6Range> {
        self.ipv6_cidr_block_association_set.iter().find(|it| it.ipv6_cidr_block_state.is_held())
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Subnet {
    pub vpc_id: String,
    pub cidr_block: String,
    pub availability_zone: String,
    pub map_public_ip_on_launch: bool,
    pub assign_ipv6_address_on_creation: bool,
    ipv6_cidr_block_association_set: Vec<Ipv6Range>,
    #[serde(default)]
    pub private_dns_name_options_on_launch: Hostnames,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Hostnames {
    pub hostname_type: Option<String>,
}

impl Object for Subnet {
    const CLASS: Class = Class {
        noun: "subnet",
        tagged_as: "subnet",
        describe: "DescribeSubnets",
        list: "subnetSet",
        id: "subnetId",
        create: "CreateSubnet",
        delete: "DeleteSubnet",
        shows: &["publicSubnetIds", "privateSubnetIds", "podSubnetIds", "zones"],
    };
}

impl Subnet {
    pub fn ipv6_range(&self) -> Option<&Ipv6Range> {
        self.ipv6_cidr_block_association_set.iter().find(|it| it.ipv6_cidr_block_state.is_held())
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ipv4Range {
    pub association_id: String,
    pub cidr_block: String,
    pub cidr_block_state: RangeState,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Ipv6Range {
    pub ipv6_cidr_block: String,
    pub ipv6_cidr_block_state: RangeState,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RangeState {
    state: String,
}

impl RangeState {
    pub fn is_associating(&self) -> bool {
        self.state == "associating"
    }

    fn is_held(&self) -> bool {
        // moto wraps a subnet's in more text.
        self.is_associating() || self.state == "associated" || self.state.contains("'associated'")
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InternetGateway {
    pub attachment_set: Vec<Attachment>,
}

impl Object for InternetGateway {
    const CLASS: Class = Class {
        noun: "internetGateway",
        tagged_as: "internet-gateway",
        describe: "DescribeInternetGateways",
        list: "internetGatewaySet",
        id: "internetGatewayId",
        create: "CreateInternetGateway",
        delete: "DeleteInternetGateway",
        shows: &[],
    };
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EgressOnlyGateway {
    pub attachment_set: Vec<Attachment>,
}

impl Object for EgressOnlyGateway {
    const CLASS: Class = Class {
        noun: "egressOnlyGateway",
        tagged_as: "egress-only-internet-gateway",
        describe: "DescribeEgressOnlyInternetGateways",
        list: "egressOnlyInternetGatewaySet",
        id: "egressOnlyInternetGatewayId",
        create: "CreateEgressOnlyInternetGateway",
        delete: "DeleteEgressOnlyInternetGateway",
        shows: &[],
    };
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Attachment {
    pub vpc_id: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Address {
    pub public_ip: String,
    pub association_id: Option<String>,
    pub network_interface_id: Option<String>,
}

impl Object for Address {
    const CLASS: Class = Class {
        noun: "address",
        tagged_as: "elastic-ip",
        describe: "DescribeAddresses",
        list: "addressesSet",
        id: "allocationId",
        create: "AllocateAddress",
        delete: "ReleaseAddress",
        shows: &["natAddresses"],
    };
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NatGateway {
    pub failure_message: String,
}

impl Object for NatGateway {
    const CLASS: Class = Class {
        noun: "natGateway",
        tagged_as: "natgateway",
        describe: "DescribeNatGateways",
        list: "natGatewaySet",
        id: "natGatewayId",
        create: "CreateNatGateway",
        delete: "DeleteNatGateway",
        shows: &["natGatewayIds"],
    };
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RouteTable {
    pub route_set: Vec<Route>,
    pub association_set: Vec<Association>,
}

impl Object for RouteTable {
    const CLASS: Class = Class {
        noun: "routeTable",
        tagged_as: "route-table",
        describe: "DescribeRouteTables",
        list: "routeTableSet",
        id: "routeTableId",
        create: "CreateRouteTable",
        delete: "DeleteRouteTable",
        shows: &["routeTableIds"],
    };
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Route {
    pub destination_cidr_block: Option<String>,
    pub destination_ipv6_cidr_block: Option<String>,
    pub gateway_id: Option<String>,
    pub nat_gateway_id: Option<String>,
    pub egress_only_internet_gateway_id: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Association {
    pub route_table_association_id: String,
    pub route_table_id: String,
    pub subnet_id: Option<String>,
    /// Whether the table serves every subnet of the VPC that has no other.
    pub main: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Endpoint {
    pub route_table_id_set: Vec<String>,
    pub subnet_id_set: Vec<String>,
    pub network_interface_id_set: Vec<String>,
    pub service_name: String,
}

impl Object for Endpoint {
    const CLASS: Class = Class {
        noun: "endpoint",
        tagged_as: "vpc-endpoint",
        describe: "DescribeVpcEndpoints",
        list: "vpcEndpointSet",
        id: "vpcEndpointId",
        create: "CreateVpcEndpoint",
        delete: "DeleteVpcEndpoints",
        shows: &[],
    };
}

/// The security group of the interface endpoints.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct EndpointGroup(SecurityGroup);

impl Object for EndpointGroup {
    const CLASS: Class = Class { noun: "endpointGroup", shows: &[], ..SecurityGroup::CLASS };
}

impl Group for EndpointGroup {
    fn rules(&self) -> &SecurityGroup {
        &self.0
    }
}
