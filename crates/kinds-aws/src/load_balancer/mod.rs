//! `AWS.ELB.LoadBalancer`: classic, network or application.

mod check;
mod classic;
mod converge;
mod listeners;
mod model;
mod modern;
mod observe;
mod settings;
mod targets;

use ekstep_protocol::{Members, ObjectId};
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint, Health};
use ekstep_resource::naming::NameRule;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta};
use ekstep_resource::tags::Tags;

pub(crate) use self::classic::find_classic;
use self::model::{Attributes, Props};
use self::observe::Balancer;
use self::observe::Seen;
use crate::ec2::lookup::IdList;
use crate::ec2::objects;
use crate::model::{Outline, USUAL_NAMES};
use crate::permissions::{allow, allow_service_role};
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored, name_rule, places};

pub(crate) struct LoadBalancer;

impl Planned for LoadBalancer {
    const META: Meta = Outline {
        name: "AWS.ELB.LoadBalancer",
        noun: "load balancer",
        names: NameRule { max_length: 32, ..USUAL_NAMES },
        immutable: &["/name", "/scheme", "/type"],
        stable: &["name", "dnsName", "arn"],
        timeout_minutes: 15,
        actions: ACTIONS,
    }
    .meta();
    const MAIN_ID: &str = "dnsName";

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
        vec![IdList::security_groups(&props.security_group_ids), IdList::subnets(&props.subnets)]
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
        let balancer = stored.seen.as_ref().and_then(|seen| seen.balancer.as_ref());
        let groups = balancer.into_iter().flat_map(|it| &it.common.security_group_ids);
        let vpc = balancer.map(|it| &it.common.vpc_id);
        let homes = stored.attributes.subnets.iter().chain(vpc).chain(groups);
        let is_protected = balancer.and_then(Balancer::modern).is_some_and(|it| it.is_protected());
        Facts {
            identity: stored
                .identity(stored.attributes.dns_name.as_ref(), |it| it.balancer.is_some()),
            marks: stored.marks(),
            footprint: Footprint { containers: objects(homes), ..input.footprint() },
            health: balancer.and_then(Balancer::modern).map_or(Health::Healthy, |it| it.health()),
            undeletable: is_protected.then(|| {
                format!(
                    "its attribute `{}` is true; apply it as false first",
                    modern::DELETION_PROTECTION
                )
            }),
            loss: "its DNS name stops answering".into(),
        }
    }

    fn moves_out_of(input: &Input<Self>, stored: &Stored<Self>) -> Vec<ObjectId> {
        let (props, unknown) = (&input.props, &input.json.unknown);
        let Some(common) = stored.seen.as_ref().and_then(Seen::common) else { return Vec::new() };
        let mut left = IdList::subnets(&props.subnets).lacks(&common.subnets, unknown);
        // Subnets that are not yet known may be in another VPC.
        if left.len() == common.subnets.len() && unknown.touches("/subnets") {
            left.extend(objects([&common.vpc_id]));
        }
        left.extend(
            IdList::security_groups(&props.security_group_ids)
                .lacks(&common.security_group_ids, unknown),
        );
        left
    }

    fn permissions(_: &Input<Self>, permissions: &mut Permissions) {
        allow(permissions, &ACTIONS, &[]);
        // Elastic Load Balancing looks at the VPC with the caller's rights.
        let looks = [
            "ec2:DescribeAccountAttributes",
            "ec2:DescribeInternetGateways",
            "ec2:DescribeVpcs",
            "ec2:GetSecurityGroupsForVpc",
        ];
        permissions.add(&looks, "*");
        allow_service_role(permissions, "elasticloadbalancing");
    }

    fn converge(plan: &mut Plan, input: &Input<Self>, seen: &Seen) {
        converge::converge(plan, input, seen);
    }

    fn remove(plan: &mut Plan, _: &Input<Self>, seen: &Seen) {
        converge::remove(plan, seen);
    }

    fn location(seen: &Seen) -> Members {
        let types = seen.balancer.iter().map(|balancer| balancer.common.r#type.as_str());
        types.map(|it| ("type".into(), it.into())).collect()
    }
}

const ACTIONS: Actions = Actions {
    read: &[
        "ec2:DescribeSecurityGroups",
        "ec2:DescribeSubnets",
        "elasticloadbalancing:DescribeListeners",
        "elasticloadbalancing:DescribeLoadBalancerAttributes",
        "elasticloadbalancing:DescribeLoadBalancers",
        "elasticloadbalancing:DescribeTags",
        "elasticloadbalancing:DescribeTargetGroupAttributes",
        "elasticloadbalancing:DescribeTargetGroups",
    ],
    write: &[
        "elasticloadbalancing:AddTags",
        "elasticloadbalancing:ApplySecurityGroupsToLoadBalancer",
        "elasticloadbalancing:AttachLoadBalancerToSubnets",
        "elasticloadbalancing:ConfigureHealthCheck",
        "elasticloadbalancing:CreateListener",
        "elasticloadbalancing:CreateLoadBalancer",
        "elasticloadbalancing:CreateLoadBalancerListeners",
        "elasticloadbalancing:CreateTargetGroup",
        "elasticloadbalancing:DeleteListener",
        "elasticloadbalancing:DeleteLoadBalancer",
        "elasticloadbalancing:DeleteLoadBalancerListeners",
        "elasticloadbalancing:DeleteTargetGroup",
        "elasticloadbalancing:DetachLoadBalancerFromSubnets",
        "elasticloadbalancing:ModifyListener",
        "elasticloadbalancing:ModifyLoadBalancerAttributes",
        "elasticloadbalancing:ModifyTargetGroup",
        "elasticloadbalancing:ModifyTargetGroupAttributes",
        "elasticloadbalancing:RemoveTags",
        "elasticloadbalancing:SetSecurityGroups",
        "elasticloadbalancing:SetSubnets",
    ],
    list: &[],
};
