//! `AWS.Logs.LogGroup`: a log group, which EKS may have made first.

mod check;
mod converge;
mod model;
mod observe;

use ekstep_protocol::ObjectId;
use ekstep_resource::aws::arn;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint, Health, Identity, Marks};
use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta};
use ekstep_resource::tags::Tags;

use self::model::{Attributes, Props};
use self::observe::Seen;
use crate::model::{Outline, names_of_at_most};
use crate::permissions::name_pattern;
use crate::plan::{Declared, Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored};

pub(crate) struct LogGroup;

impl Planned for LogGroup {
    const META: Meta = Outline {
        name: "AWS.Logs.LogGroup",
        noun: "log group",
        names: names_of_at_most(512),
        immutable: &["/name"],
        stable: &["name", "arn"],
        timeout_minutes: 5,
        actions: ACTIONS,
    }
    .meta();
    const MAIN_ID: &str = "arn";

    type Props = Props;
    type Seen = Seen;
    type Attributes = Attributes;

    fn user_tags(props: &Props) -> &Tags {
        &props.tags
    }

    fn check(props: &Props, problems: &mut Problems) {
        check::check(props, problems);
    }

    async fn candidates(call: &Call) -> Result<Vec<Place>> {
        observe::candidates(&call.io).await
    }

    async fn observe(cx: &Context<'_, Self>, progress: &Progress) -> Result<Seen> {
        observe::observe(cx, progress).await
    }

    fn tags(seen: &Seen) -> Option<&Tags> {
        seen.tags()
    }

    fn attributes(_: &Context<'_, Self>, seen: &Seen) -> Attributes {
        observe::attributes(seen)
    }

    fn facts(input: &Input<Self>, stored: &Stored<Self>) -> Facts {
        let group = stored.seen.as_ref().and_then(|seen| seen.group.as_ref());
        let is_made_for_us = stored.seen.as_ref().is_some_and(|seen| seen.is_made_for_us);
        Facts {
            // Its ARN only repeats its name, so the time tells two of one name apart.
            identity: group
                .map_or(Identity::None, |it| Identity::Id(format!("{} {}", it.arn, it.created_at))),
            marks: if is_made_for_us { Marks::Implied } else { stored.marks() },
            footprint: Footprint {
                containers: group
                    .iter()
                    .filter_map(|it| it.key.as_deref())
                    .map(arn::object)
                    .collect(),
                ..input.footprint()
            },
            health: Health::Healthy,
            undeletable: None,
            loss: "all its events are lost".into(),
        }
    }

    fn containers(props: &Props) -> Vec<ObjectId> {
        props.kms_key_id.iter().map(|it| arn::object(it)).collect()
    }

    /// A key that is not yet known is taken for another one, and is judged again once it is known.
    fn moves_out_of(input: &Input<Self>, stored: &Stored<Self>) -> Vec<ObjectId> {
        let key = stored.seen.as_ref().and_then(|seen| seen.group.as_ref()?.key.as_deref());
        let is_managed = Declared::of(&input.json).manages("/kmsKeyId");
        key.filter(|key| is_managed && input.props.kms_key_id.as_deref() != Some(key))
            .map(arn::object)
            .into_iter()
            .collect()
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        // Some actions are judged by the ARN of the group, and others by that of all its streams.
        for ending in ["", ":*"] {
            let arn = format!("arn:*:logs:${{Region}}:*:log-group:{}{ending}", name_pattern(input));
            permissions.add(ACTIONS.write, &arn);
        }
        // A search by ownership tags reads the tags of every group.
        permissions.add(ACTIONS.read, "*");
        if let Some(key) = input.json.props.get("kmsKeyId") {
            permissions.add(&["kms:DescribeKey"], or_any(key));
        }
    }

    fn converge(plan: &mut Plan, input: &Input<Self>, seen: &Seen) {
        converge::converge(plan, input, seen);
    }

    fn remove(plan: &mut Plan, _: &Input<Self>, seen: &Seen) {
        converge::remove(plan, seen);
    }
}

const ACTIONS: Actions = Actions {
    read: &["eks:DescribeCluster", "logs:DescribeLogGroups", "logs:ListTagsForResource"],
    write: &[
        "logs:AssociateKmsKey",
        "logs:CreateLogGroup",
        "logs:DeleteLogGroup",
        "logs:DeleteRetentionPolicy",
        "logs:DisassociateKmsKey",
        "logs:PutRetentionPolicy",
        "logs:TagResource",
        "logs:UntagResource",
    ],
    list: &[],
};
