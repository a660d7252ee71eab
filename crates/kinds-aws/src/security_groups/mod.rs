//! `AWS.EC2.SecurityGroups`: groups that may refer to each other.

mod check;
mod converge;
mod model;
mod observe;
mod preset;

use ekstep_protocol::ObjectId;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint, Health, Identity};
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta};
use ekstep_resource::tags::Tags;

use self::model::{Attributes, Props};
use self::observe::Seen;
use crate::ec2::firewall::SecurityGroup;
use crate::ec2::objects;
use crate::ec2::parts::Object;
use crate::model::{Outline, USUAL_NAMES};
use crate::permissions::allow;
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored, name_rule, places};

pub(crate) struct SecurityGroups;

impl Planned for SecurityGroups {
    const META: Meta = Outline {
        name: "AWS.EC2.SecurityGroups",
        noun: "security group set",
        names: USUAL_NAMES,
        immutable: &["/name", "/vpcId"],
        stable: &["name", "vpcId"],
        timeout_minutes: 15,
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
        SecurityGroup::CLASS.names(&call.io).await.map(places)
    }

    async fn observe(cx: &Context<'_, Self>, progress: &Progress) -> Result<Seen> {
        observe::observe(cx, progress).await
    }

    fn tags(seen: &Seen) -> Option<&Tags> {
        seen.tags.as_ref()
    }

    fn attributes(_: &Context<'_, Self>, seen: &Seen) -> Attributes {
        observe::attributes(seen)
    }

    fn facts(input: &Input<Self>, stored: &Stored<Self>) -> Facts {
        let vpc_id = stored.attributes.vpc_id.as_ref();
        let doubles = stored.seen.iter().flat_map(|seen| seen.parts.ids());
        Facts {
            // Its groups come and go, and the VPC's id alone is the identity of a network.
            identity: vpc_id
                .map_or(Identity::None, |vpc| Identity::Id(format!("{vpc}/{}", stored.name))),
            marks: stored.marks(),
            footprint: Footprint {
                objects: objects(stored.attributes.group_ids.values().chain(doubles)),
                containers: objects(vpc_id),
                ..input.footprint()
            },
            health: Health::Healthy,
            undeletable: None,
            loss: "its groups are deleted, once nothing uses them".into(),
        }
    }

    fn containers(props: &Props) -> Vec<ObjectId> {
        objects([&props.vpc_id])
    }

    fn permissions(_: &Input<Self>, permissions: &mut Permissions) {
        allow(permissions, &ACTIONS, &[]);
    }

    fn converge(plan: &mut Plan, input: &Input<Self>, seen: &Seen) {
        converge::converge(plan, input, seen);
    }

    fn remove(plan: &mut Plan, _: &Input<Self>, seen: &Seen) {
        converge::remove(plan, seen);
    }
}

const ACTIONS: Actions = Actions {
    read: &["ec2:DescribeSecurityGroups"],
    write: &[
        "ec2:AuthorizeSecurityGroupEgress",
        "ec2:AuthorizeSecurityGroupIngress",
        "ec2:CreateSecurityGroup",
        "ec2:CreateTags",
        "ec2:DeleteNetworkInterface",
        "ec2:DeleteSecurityGroup",
        "ec2:DeleteTags",
        "ec2:DescribeNetworkInterfaces",
        "ec2:RevokeSecurityGroupEgress",
        "ec2:RevokeSecurityGroupIngress",
        "eks:DescribeCluster",
        "eks:ListClusters",
    ],
    list: &[],
};
