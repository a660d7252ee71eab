//! `AWS.EKS.InterruptionQueue`: the queue from which Karpenter learns that a node is about to end,
//! and the rules that fill it.

mod check;
mod converge;
mod model;
mod observe;
mod rules;

use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Health, Identity};
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta};
use ekstep_resource::tags::Tags;

use self::model::{Attributes, Props};
use self::observe::Seen;
use crate::model::{Outline, names_of_at_most};
use crate::permissions::{Scope, allow, name_pattern};
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored};

pub(crate) struct InterruptionQueue;

impl Planned for InterruptionQueue {
    const META: Meta = Outline {
        name: "AWS.EKS.InterruptionQueue",
        noun: "interruption queue",
        names: names_of_at_most(rules::LONGEST_QUEUE_NAME),
        immutable: &["/name"],
        stable: &["name", "arn", "url"],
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
        observe::candidates(call).await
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
        let is_whole = stored
            .seen
            .as_ref()
            .is_none_or(|it| it.queue.is_some() && it.rules.len() == rules::ALL.len());
        Facts {
            // The ARNs only repeat the name, so they cannot tell two of one name apart.
            identity: Identity::None,
            marks: stored.marks(),
            footprint: input.footprint(),
            health: if is_whole { Health::Healthy } else { Health::Degraded },
            undeletable: None,
            loss: "Karpenter no longer drains a node before EC2 takes it away".into(),
        }
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let name = name_pattern(input);
        let scopes = [
            // A search by ownership tags reads the tags of every queue.
            Scope { prefix: "sqs:List", arn: "*" },
            Scope { prefix: "sqs:", arn: &format!("arn:*:sqs:${{Region}}:*:{name}") },
            Scope { prefix: "events:", arn: &format!("arn:*:events:${{Region}}:*:rule/{name}-*") },
        ];
        allow(permissions, &ACTIONS, &scopes);
    }

    fn converge(plan: &mut Plan, _: &Input<Self>, seen: &Seen) {
        converge::converge(plan, seen);
    }

    fn remove(plan: &mut Plan, _: &Input<Self>, seen: &Seen) {
        converge::remove(plan, seen);
    }
}

const ACTIONS: Actions = Actions {
    read: &[
        "events:DescribeRule",
        "events:ListTagsForResource",
        "events:ListTargetsByRule",
        "sqs:GetQueueAttributes",
        "sqs:GetQueueUrl",
        "sqs:ListQueueTags",
        "sqs:ListQueues",
    ],
    write: &[
        "events:DeleteRule",
        "events:PutRule",
        "events:PutTargets",
        "events:RemoveTargets",
        "events:TagResource",
        "events:UntagResource",
        "sqs:CreateQueue",
        "sqs:DeleteQueue",
        "sqs:SetQueueAttributes",
        "sqs:TagQueue",
        "sqs:UntagQueue",
    ],
    list: &[],
};
