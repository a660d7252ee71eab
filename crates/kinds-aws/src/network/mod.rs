//! `AWS.EC2.Network`: a VPC, its subnets, and their ways out.

mod check;
mod classes;
mod converge;
mod layout;
mod model;
mod observe;
mod occupants;
mod routes;

use ekstep_resource::kind::{Actions, Declared};

use super::{Rules, kind, no_aliases};

pub(crate) const KIND: Declared = kind::<model::Props, model::Attributes>(
    "AWS.EC2.Network",
    &RULES,
    [&["/cidrBlock", "/existingVpcId", "/name"], &["name", "vpcId"]],
    20,
);

const RULES: Rules = Rules {
    noun: "network",
    longest_name: 128,
    lower_case: false,
    anchor: "vpcId",
    actions: Actions {
        read: &[
            "ec2:DescribeAddresses",
            "ec2:DescribeAvailabilityZones",
            "ec2:DescribeEgressOnlyInternetGateways",
            "ec2:DescribeInternetGateways",
            "ec2:DescribeNatGateways",
            "ec2:DescribeRouteTables",
            "ec2:DescribeSubnets",
            "ec2:DescribeVpcAttribute",
            "ec2:DescribeVpcEndpoints",
            "ec2:DescribeVpcs",
        ],
        write: &[
            "ec2:AllocateAddress",
            "ec2:AssociateRouteTable",
            "ec2:AssociateSubnetCidrBlock",
            "ec2:AssociateVpcCidrBlock",
            "ec2:AttachInternetGateway",
            "ec2:CreateEgressOnlyInternetGateway",
            "ec2:CreateInternetGateway",
            "ec2:CreateNatGateway",
            "ec2:CreateRoute",
            "ec2:CreateRouteTable",
            "ec2:CreateSubnet",
            "ec2:CreateTags",
            "ec2:CreateVpc",
            "ec2:CreateVpcEndpoint",
            "ec2:DeleteEgressOnlyInternetGateway",
            "ec2:DeleteInternetGateway",
            "ec2:DeleteNatGateway",
            "ec2:DeleteRoute",
            "ec2:DeleteRouteTable",
            "ec2:DeleteSubnet",
            "ec2:DeleteTags",
            "ec2:DeleteVpc",
            "ec2:DeleteVpcEndpoints",
            "ec2:DescribeInstances",
            "ec2:DescribeNetworkInterfaces",
            "ec2:DetachInternetGateway",
            "ec2:DisassociateAddress",
            "ec2:DisassociateRouteTable",
            "ec2:DisassociateVpcCidrBlock",
            "ec2:ModifySubnetAttribute",
            "ec2:ModifyVpcAttribute",
            "ec2:ModifyVpcEndpoint",
            "ec2:ReleaseAddress",
            "ec2:ReplaceRoute",
            "ec2:ReplaceRouteTableAssociation",
        ],
        list: &[],
    },
    arns: &[],
    indirect: &[],
    check: check::check,
    resolve: no_aliases,
    observe: |site| Box::pin(observe::observe(site)),
    describe: observe::describe,
    converge: converge::converge,
    remove: |plan| converge::sweep(plan, &layout::Layout::default()),
    loss: "its subnets and its NAT addresses are lost",
    names: Some(|io| Box::pin(observe::names(io))),
};
