//! `AWS.EC2.LaunchTemplate`: what a machine is launched with.

mod check;
mod converge;
mod data;
mod model;
mod observe;
mod rollout;
mod usage;
mod user_data;

use ekstep_protocol::{Members, ObjectId, unknown};
use ekstep_resource::aws::launch_template::TEMPLATE_KIND;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint, Health};
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta};
use ekstep_resource::tags::Tags;

use self::model::{Attributes, Props};
use self::observe::Seen;
pub(crate) use self::rollout::rollout_hash;
use crate::ec2::images::ImageSource;
use crate::ec2::lookup::IdList;
use crate::ec2::objects;
use crate::model::{Outline, USUAL_NAMES};
use crate::permissions::{Scope, allow};
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored, name_rule, places};

pub(crate) struct LaunchTemplate;

impl Planned for LaunchTemplate {
    const META: Meta = Outline {
        name: TEMPLATE_KIND,
        noun: "launch template",
        names: USUAL_NAMES,
        immutable: &["/name"],
        stable: &["name", "launchTemplateId"],
        timeout_minutes: 5,
        actions: ACTIONS,
    }
    .meta();
    const MAIN_ID: &str = "launchTemplateId";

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
        vec![props.machine.security_groups()]
    }

    async fn resolve(call: &Call, input: &Input<Self>) -> Result<Members> {
        let machine = &input.props.machine;
        let image = match machine.image() {
            None | Some(ImageSource::Id(_)) => return Ok(Members::new()),
            // The instance type decides the AMI's architecture.
            Some(_) if input.json.unknown.touches("/instanceType") => unknown(),
            Some(source) => {
                source.resolve(&call.io, machine.instance_type.as_deref()).await?.into()
            }
        };
        Ok(Members::from_iter([("/imageId".into(), image)]))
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

    fn attributes(_: &Context<'_, Self>, seen: &Seen) -> Attributes {
        observe::attributes(seen)
    }

    fn facts(input: &Input<Self>, stored: &Stored<Self>) -> Facts {
        let id = stored.attributes.launch_template_id.as_ref();
        let groups = stored.seen.iter().flat_map(|seen| &seen.settings.security_group_ids);
        Facts {
            identity: stored.identity(id, |_| true),
            marks: stored.marks(),
            footprint: Footprint {
                objects: objects(id),
                containers: objects(groups),
                ..input.footprint()
            },
            health: Health::Healthy,
            undeletable: None,
            loss: "whatever still refers to it can launch no more instances".into(),
        }
    }

    fn moves_out_of(input: &Input<Self>, stored: &Stored<Self>) -> Vec<ObjectId> {
        let groups = stored.seen.iter().flat_map(|seen| &seen.settings.security_group_ids);
        input.props.machine.security_groups().lacks(groups, &input.json.unknown)
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let (machine, unknown) = (&input.props.machine, &input.json.unknown);
        let parameter = machine.parameter_arn(unknown);
        allow(permissions, &ACTIONS, &[Scope { prefix: "ssm:", arn: &parameter }]);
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
        "ec2:DescribeImages",
        "ec2:DescribeInstanceTypes",
        "ec2:DescribeLaunchTemplateVersions",
        "ec2:DescribeLaunchTemplates",
        "ec2:DescribeSecurityGroups",
        "ec2:DescribeTags",
        "ssm:GetParameter",
    ],
    write: &[
        "autoscaling:DescribeAutoScalingGroups",
        "ec2:CreateLaunchTemplate",
        "ec2:CreateLaunchTemplateVersion",
        "ec2:CreateTags",
        "ec2:DeleteLaunchTemplate",
        "ec2:DeleteLaunchTemplateVersions",
        "ec2:DeleteTags",
        "ec2:DescribeInstances",
        "eks:DescribeNodegroup",
        "eks:ListClusters",
        "eks:ListNodegroups",
    ],
    list: &[],
};
