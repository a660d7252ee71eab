//! The types of EC2 object in a network.

use crate::ec2::parts::Class;

pub(super) const VPC: Class = Class {
    things: "vpc",
    tagged_as: "vpc",
    describe: "DescribeVpcs",
    list: "vpcSet",
    id: "vpcId",
    create: "CreateVpc",
    delete: "DeleteVpc",
    shows: &["vpcId", "cidrBlock"],
};

pub(super) const SUBNETS: Class = Class {
    things: "subnet",
    tagged_as: "subnet",
    describe: "DescribeSubnets",
    list: "subnetSet",
    id: "subnetId",
    create: "CreateSubnet",
    delete: "DeleteSubnet",
    shows: &["publicSubnetIds", "privateSubnetIds", "podSubnetIds", "zones"],
};

pub(super) const INTERNET: Class = Class {
    things: "internetGateway",
    tagged_as: "internet-gateway",
    describe: "DescribeInternetGateways",
    list: "internetGatewaySet",
    id: "internetGatewayId",
    create: "CreateInternetGateway",
    delete: "DeleteInternetGateway",
    shows: &[],
};

pub(super) const EGRESS_ONLY: Class = Class {
    things: "egressOnlyGateway",
    tagged_as: "egress-only-internet-gateway",
    describe: "DescribeEgressOnlyInternetGateways",
    list: "egressOnlyInternetGatewaySet",
    id: "egressOnlyInternetGatewayId",
    create: "CreateEgressOnlyInternetGateway",
    delete: "DeleteEgressOnlyInternetGateway",
    shows: &[],
};

pub(super) const ADDRESSES: Class = Class {
    things: "address",
    tagged_as: "elastic-ip",
    describe: "DescribeAddresses",
    list: "addressesSet",
    id: "allocationId",
    create: "AllocateAddress",
    delete: "ReleaseAddress",
    shows: &["natAddresses"],
};

pub(super) const NAT: Class = Class {
    things: "natGateway",
    tagged_as: "natgateway",
    describe: "DescribeNatGateways",
    list: "natGatewaySet",
    id: "natGatewayId",
    create: "CreateNatGateway",
    delete: "DeleteNatGateway",
    shows: &["natGatewayIds"],
};

pub(super) const TABLES: Class = Class {
    things: "routeTable",
    tagged_as: "route-table",
    describe: "DescribeRouteTables",
    list: "routeTableSet",
    id: "routeTableId",
    create: "CreateRouteTable",
    delete: "DeleteRouteTable",
    shows: &["routeTableIds"],
};

pub(super) const ENDPOINT: Class = Class {
    things: "endpoint",
    tagged_as: "vpc-endpoint",
    describe: "DescribeVpcEndpoints",
    list: "vpcEndpointSet",
    id: "vpcEndpointId",
    create: "CreateVpcEndpoint",
    delete: "DeleteVpcEndpoints",
    shows: &[],
};

pub(super) const ALL: [&Class; 8] =
    [&VPC, &SUBNETS, &INTERNET, &EGRESS_ONLY, &ADDRESSES, &NAT, &TABLES, &ENDPOINT];
