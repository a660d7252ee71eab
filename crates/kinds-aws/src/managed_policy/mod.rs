//! `AWS.IAM.Policy`: a managed policy of the account.

mod check;
mod converge;
mod model;
mod observe;

use ekstep_resource::aws::arn;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint, Health};
use ekstep_resource::permissions::{Permissions, or_any};
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta};
use ekstep_resource::tags::Tags;

use self::model::{Attributes, Props};
use self::observe::Seen;
use crate::iam;
use crate::model::{Outline, names_of_at_most};
use crate::permissions::name_pattern;
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored};

pub(crate) struct ManagedPolicy;

impl Planned for ManagedPolicy {
    const META: Meta = Outline {
        name: "AWS.IAM.Policy",
        noun: "policy",
        names: names_of_at_most(128),
        immutable: &["/name", "/path"],
        stable: &["name", "arn", "policyId"],
        timeout_minutes: 5,
        actions: ACTIONS,
    }
    .meta();
    const MAIN_ID: &str = "policyId";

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

    async fn observe(cx: &Context<'_, Self>, _: &Progress) -> Result<Seen> {
        observe::observe(cx).await
    }

    fn tags(seen: &Seen) -> Option<&Tags> {
        seen.tags()
    }

    fn attributes(_: &Context<'_, Self>, seen: &Seen) -> Attributes {
        observe::attributes(seen)
    }

    fn facts(input: &Input<Self>, stored: &Stored<Self>) -> Facts {
        Facts {
            identity: stored.identity(stored.attributes.policy_id.as_ref(), |_| true),
            marks: iam::marks(
                stored.seen.as_ref().map(|seen| &seen.home),
                &input.owner(),
                &stored.tags,
            ),
            footprint: Footprint {
                objects: stored.attributes.arn.iter().map(|it| arn::object(it)).collect(),
                ..input.footprint()
            },
            health: Health::Healthy,
            undeletable: None,
            loss: "its document and its older versions are lost".into(),
        }
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let path = input.json.props.get("path").map_or(iam::ROOT_PATH, or_any);
        permissions
            .add(ACTIONS.write, &format!("arn:*:iam::*:policy{path}{}", name_pattern(input)));
        // A search by ownership tags reads every policy.
        permissions.add(ACTIONS.read, "*");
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
        "ec2:DescribeAvailabilityZones",
        "iam:GetPolicy",
        "iam:GetPolicyVersion",
        "iam:ListPolicies",
    ],
    write: &[
        "iam:CreatePolicy",
        "iam:CreatePolicyVersion",
        "iam:DeletePolicy",
        "iam:DeletePolicyVersion",
        "iam:ListEntitiesForPolicy",
        "iam:ListPolicyVersions",
        "iam:TagPolicy",
        "iam:UntagPolicy",
    ],
    list: &[],
};
