//! `AWS.EC2.Instance`: one machine.

mod check;
mod converge;
mod interfaces;
mod model;
mod observe;
mod registration;

use ekstep_protocol::ObjectId;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint, Health};
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta};
use ekstep_resource::tags::Tags;

pub(crate) use self::check::check_target_groups;
use self::model::{Attributes, Props};
pub(crate) use self::observe::Ec2Instance;
use self::observe::Seen;
use crate::ec2::lookup::IdList;
use crate::ec2::objects;
use crate::ec2::parts::{Object, State};
use crate::model::{Outline, USUAL_NAMES};
use crate::permissions::{Scope, allow, allow_service_role};
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored, name_rule, places};

pub(crate) struct Instance;

impl Planned for Instance {
    const META: Meta = Outline {
        name: "AWS.EC2.Instance",
        noun: "instance",
        names: USUAL_NAMES,
        immutable: &[
            "/associatePublicIpAddress",
            "/iamInstanceProfile",
            "/imageId",
            "/instanceType",
            "/keyName",
            "/name",
            "/networkInterfaceIds",
            "/rootVolume",
            "/spot",
            "/subnetId",
            "/userData",
        ],
        stable: &["name", "instanceId"],
        timeout_minutes: 15,
        actions: ACTIONS,
    }
    .meta();
    const MAIN_ID: &str = "instanceId";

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

    fn id_lists(props: &Props) -> Vec<IdList<'_>> {
        vec![props.machine.security_groups(), IdList::subnet(&props.subnet_id)]
    }

    async fn candidates(call: &Call) -> Result<Vec<Place>> {
        Ec2Instance::CLASS.names(&call.io).await.map(places)
    }

    async fn observe(cx: &Context<'_, Self>, progress: &Progress) -> Result<Seen> {
        observe::observe(cx, progress).await
    }

    fn tags(seen: &Seen) -> Option<&Tags> {
        seen.tags.as_ref()
    }

    fn attributes(cx: &Context<'_, Self>, seen: &Seen) -> Attributes {
        observe::attributes(cx, seen)
    }

    fn facts(input: &Input<Self>, stored: &Stored<Self>) -> Facts {
        let parts = stored.seen.as_ref().map(|seen| &seen.parts);
        let machines = || parts.into_iter().flat_map(|parts| parts.instances.all());
        let groups = || parts.into_iter().flat_map(|parts| parts.groups.all());
        let ids = machines().map(|it| &it.id).chain(groups().map(|it| &it.id));
        let homes = machines().flat_map(|it| [&it.object.subnet_id, &it.object.vpc_id]);
        let homes = homes.chain(stored.seen.iter().flat_map(Seen::security_groups));
        let id = stored.attributes.instance_id.as_ref();
        Facts {
            identity: stored.identity(id, |seen| seen.instance().is_some()),
            marks: stored.marks(),
            footprint: Footprint {
                objects: objects(ids),
                containers: objects(homes.chain(groups().map(|it| &it.object.0.vpc_id))),
                ..input.footprint()
            },
            health: match stored.attributes.state {
                Some(State::Running) => Health::Healthy,
                Some(State::Pending | State::Stopping) => Health::Changing,
                _ => Health::Degraded,
            },
            undeletable: None,
            loss: "the machine is ended, and its disk is lost".into(),
        }
    }

    fn moves_out_of(input: &Input<Self>, stored: &Stored<Self>) -> Vec<ObjectId> {
        let groups = stored.seen.iter().flat_map(Seen::security_groups);
        input.props.machine.security_groups().lacks(groups, &input.json.unknown)
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let (machine, unknown) = (&input.props.machine, &input.json.unknown);
        let parameter = machine.parameter_arn(unknown);
        let scopes = [
            Scope {
                prefix: "secretsmanager:",
                arn: "arn:*:secretsmanager:${Region}:*:secret:ekstep/*",
            },
            Scope { prefix: "ssm:List", arn: "arn:*:ssm:${Region}:*:parameter/ekstep/*" },
            Scope { prefix: "ssm:", arn: &parameter },
        ];
        allow(permissions, &ACTIONS, &scopes);
        // A scaling group launches under its own role, and an instance with the caller's rights.
        if machine.spot || unknown.touches("/spot") {
            allow_service_role(permissions, "spot");
        }
        let key = machine.root_volume.as_ref().and_then(|volume| volume.kms_key_id.as_deref());
        if key.is_some() || unknown.touches("/rootVolume/kmsKeyId") {
            // A policy cannot name a key by its alias.
            permissions.add(DISK_KEY_ACTIONS, key.filter(|it| it.contains(":key/")).unwrap_or("*"));
        }
        machine.allow_passing_role(unknown, permissions);
    }

    fn converge(plan: &mut Plan, input: &Input<Self>, seen: &Seen) {
        converge::converge(plan, input, seen);
    }

    fn remove(plan: &mut Plan, _: &Input<Self>, seen: &Seen) {
        converge::remove(plan, seen);
    }
}

const ACTIONS: Actions = Actions {
    read: &[
        "ec2:DescribeInstances",
        "ec2:DescribeNetworkInterfaces",
        "ec2:DescribeSecurityGroups",
        "ec2:DescribeSubnets",
        "elasticloadbalancing:DescribeLoadBalancers",
        "elasticloadbalancing:DescribeTargetHealth",
    ],
    write: &[
        "ec2:AuthorizeSecurityGroupIngress",
        "ec2:CreateSecurityGroup",
        "ec2:CreateTags",
        "ec2:DeleteSecurityGroup",
        "ec2:DeleteTags",
        "ec2:DescribeImages",
        "ec2:DescribeInstanceTypes",
        "ec2:ModifyInstanceMetadataOptions",
        "ec2:ModifyNetworkInterfaceAttribute",
        "ec2:RevokeSecurityGroupEgress",
        "ec2:RevokeSecurityGroupIngress",
        "ec2:RunInstances",
        "ec2:TerminateInstances",
        "elasticloadbalancing:DeregisterInstancesFromLoadBalancer",
        "elasticloadbalancing:DeregisterTargets",
        "elasticloadbalancing:RegisterInstancesWithLoadBalancer",
        "elasticloadbalancing:RegisterTargets",
        "secretsmanager:DescribeSecret",
        "ssm:GetParameter",
        "ssm:ListTagsForResource",
    ],
    list: &[],
};

const DISK_KEY_ACTIONS: &[&str] = &[
    "kms:CreateGrant",
    "kms:Decrypt",
    "kms:DescribeKey",
    "kms:GenerateDataKeyWithoutPlaintext",
    "kms:ReEncrypt*",
];
