//! `AWS.AutoScaling.Group`: self-managed nodes.

mod capacity;
mod check;
mod converge;
mod described;
mod model;
mod observe;
mod rollout;

use ekstep_protocol::ObjectId;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint, Health};
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta};
use ekstep_resource::tags::Tags;

pub(crate) use self::described::all_groups;
use self::model::{Attributes, Props};
use self::observe::Seen;
use crate::ec2::lookup::IdList;
use crate::ec2::objects;
use crate::model::{Outline, USUAL_NAMES};
use crate::permissions::{Scope, allow, allow_service_role, name_pattern};
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored, name_rule, places};

pub(crate) struct ScalingGroup;

impl Planned for ScalingGroup {
    const META: Meta = Outline {
        name: "AWS.AutoScaling.Group",
        noun: "scaling group",
        names: USUAL_NAMES,
        immutable: &["/name"],
        stable: &["name", "arn"],
        timeout_minutes: 60,
        actions: ACTIONS,
    }
    .meta();
    const MAIN_ID: &str = "arn";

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
        vec![IdList::subnets(&props.subnets)]
    }

    async fn candidates(call: &Call) -> Result<Vec<Place>> {
        observe::names(&call.io).await.map(places)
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
        let seen = stored.seen.as_ref();
        let template = seen.map(|seen| &seen.launch_template.id);
        let protection = seen.and_then(|seen| seen.deletion_protection.as_deref());
        Facts {
            identity: stored.identity(stored.attributes.arn.as_ref(), |_| true),
            marks: stored.marks(),
            footprint: Footprint {
                containers: objects(stored.attributes.subnets.iter().chain(template)),
                ..input.footprint()
            },
            health: seen.map_or(Health::Healthy, Seen::health),
            // Each level of protection forbids the forced delete that ends a group's instances.
            undeletable: protection
                .filter(|level| *level != "none")
                .map(|level| format!("its deletion protection is {level}; set it to none first")),
            loss: "its instances are ended at once, without being drained".into(),
        }
    }

    fn containers(props: &Props) -> Vec<ObjectId> {
        objects([&props.launch_template.id])
    }

    fn moves_out_of(input: &Input<Self>, stored: &Stored<Self>) -> Vec<ObjectId> {
        let (props, subnets) = (&input.props, &stored.attributes.subnets);
        let template = stored.seen.as_ref().map(|seen| &seen.launch_template.id);
        let mut left = IdList::subnets(&props.subnets).lacks(subnets, &input.json.unknown);
        left.extend(objects(template.filter(|id| **id != props.launch_template.id)));
        left
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let name = name_pattern(input);
        let arn = format!(
            "arn:*:autoscaling:${{Region}}:*:autoScalingGroup:*:autoScalingGroupName/{name}"
        );
        let scopes = [
            Scope { prefix: "autoscaling:Describe", arn: "*" },
            Scope { prefix: "autoscaling:", arn: &arn },
        ];
        allow(permissions, &ACTIONS, &scopes);
        // Auto Scaling tries the template out with the caller's rights.
        permissions.add(&["ec2:CreateTags", "ec2:RunInstances"], "*");
        allow_service_role(permissions, "autoscaling");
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
        "autoscaling:DescribeAutoScalingGroups",
        "autoscaling:DescribeInstanceRefreshes",
        "ec2:DescribeLaunchTemplateVersions",
        "ec2:DescribeSubnets",
    ],
    write: &[
        "autoscaling:AttachLoadBalancerTargetGroups",
        "autoscaling:AttachLoadBalancers",
        "autoscaling:CreateAutoScalingGroup",
        "autoscaling:CreateOrUpdateTags",
        "autoscaling:DeleteAutoScalingGroup",
        "autoscaling:DeleteTags",
        "autoscaling:DescribeScalingActivities",
        "autoscaling:DetachLoadBalancerTargetGroups",
        "autoscaling:DetachLoadBalancers",
        "autoscaling:ResumeProcesses",
        "autoscaling:StartInstanceRefresh",
        "autoscaling:SuspendProcesses",
        "autoscaling:UpdateAutoScalingGroup",
    ],
    list: &[],
};
