//! `AWS.EC2.Network`: a VPC, its subnets, and their ways out.

mod check;
mod classes;
mod converge;
mod endpoints;
mod layout;
mod model;
mod observe;
mod occupants;
mod routes;
mod sweep;

use ekstep_protocol::ObjectId;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint, Health};
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta};
use ekstep_resource::tags::Tags;

use self::layout::Layout;
use self::model::{Attributes, Props};
use self::observe::Seen;
use crate::ec2::objects;
use crate::model::{Outline, USUAL_NAMES};
use crate::permissions::allow;
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored, name_rule, places};

pub(crate) struct Network;

impl Planned for Network {
    const META: Meta = Outline {
        name: "AWS.EC2.Network",
        noun: "network",
        names: USUAL_NAMES,
        immutable: &["/cidrBlock", "/existingVpcId", "/name"],
        stable: &["name", "vpcId"],
        timeout_minutes: 20,
        actions: ACTIONS,
    }
    .meta();
    const MAIN_ID: &str = "vpcId";

    type Props = Props;
    type Seen = Seen;
    type Attributes = Attributes;

    fn user_tags(props: &Props) -> &Tags {
        &props.named.tags
    }

    fn check(props: &Props, problems: &mut Problems) {
        props.named.check(name_rule::<Self>(), problems);
        check::check(props, problems);
    }

    async fn candidates(call: &Call) -> Result<Vec<Place>> {
        observe::names(&call.io).await.map(places)
    }

    async fn observe(cx: &Context<'_, Self>, _: &Progress) -> Result<Seen> {
        observe::observe(cx).await
    }

    fn tags(seen: &Seen) -> Option<&Tags> {
        seen.tags.as_ref()
    }

    fn attributes(cx: &Context<'_, Self>, seen: &Seen) -> Attributes {
        observe::attributes(cx, seen)
    }

    fn facts(input: &Input<Self>, stored: &Stored<Self>) -> Facts {
        let vpc_id = stored.attributes.vpc_id.as_ref();
        let parts = stored.seen.as_ref().map(|seen| &seen.parts);
        let their_vpc = vpc_id.filter(|id| parts.is_some_and(|it| !it.vpcs.contains_id(id)));
        let has_parts = parts.is_none_or(|parts| parts.ids().next().is_some());
        Facts {
            identity: stored.identity(vpc_id, |seen| seen.vpc.is_some()),
            marks: stored.marks(),
            footprint: Footprint {
                objects: objects(parts.into_iter().flat_map(|parts| parts.ids())),
                containers: objects(their_vpc),
                ..input.footprint()
            },
            health: parts.map_or(Health::Healthy, |parts| parts.health()),
            undeletable: None,
            loss: if has_parts {
                "its subnets and its NAT addresses are lost".into()
            } else {
                "nothing is lost: the VPC and its subnets stay".into()
            },
        }
    }

    fn containers(props: &Props) -> Vec<ObjectId> {
        objects(&props.existing_vpc_id)
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        allow(permissions, &ACTIONS, &[]);
        // EC2 sets up an endpoint's private DNS with the caller's rights.
        if input.json.props.get("interfaceEndpoints").is_some() {
            permissions.add(&["route53:AssociateVPCWithHostedZone"], "*");
        }
    }

    fn converge(plan: &mut Plan, input: &Input<Self>, seen: &Seen) {
        converge::converge(plan, input, seen);
    }

    fn remove(plan: &mut Plan, _: &Input<Self>, seen: &Seen) {
        sweep::sweep(plan, seen, &Layout::default());
    }
}

const ACTIONS: Actions = Actions {
    read: &[
        "ec2:DescribeAddresses",
        "ec2:DescribeAvailabilityZones",
        "ec2:DescribeEgressOnlyInternetGateways",
        "ec2:DescribeInternetGateways",
        "ec2:DescribeNatGateways",
        "ec2:DescribeRouteTables",
        "ec2:DescribeSecurityGroups",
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
        "ec2:AuthorizeSecurityGroupIngress",
        "ec2:CreateEgressOnlyInternetGateway",
        "ec2:CreateInternetGateway",
        "ec2:CreateNatGateway",
        "ec2:CreateRoute",
        "ec2:CreateRouteTable",
        "ec2:CreateSecurityGroup",
        "ec2:CreateSubnet",
        "ec2:CreateTags",
        "ec2:CreateVpc",
        "ec2:CreateVpcEndpoint",
        "ec2:DeleteEgressOnlyInternetGateway",
        "ec2:DeleteInternetGateway",
        "ec2:DeleteNatGateway",
        "ec2:DeleteNetworkInterface",
        "ec2:DeleteRoute",
        "ec2:DeleteRouteTable",
        "ec2:DeleteSecurityGroup",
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
        "ec2:RevokeSecurityGroupIngress",
        "eks:DescribeCluster",
        "eks:ListClusters",
    ],
    list: &[],
};
