//! `AWS.IAM.Role`: a role, with its policies and its instance profile.

mod check;
mod converge;
mod model;
mod observe;
mod preset;

use ekstep_protocol::ObjectId;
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

pub(crate) struct Role;

impl Planned for Role {
    const META: Meta = Outline {
        name: "AWS.IAM.Role",
        noun: "role",
        names: names_of_at_most(64),
        immutable: &["/name", "/path"],
        stable: &["name", "arn", "roleId"],
        timeout_minutes: 5,
        actions: ACTIONS,
    }
    .meta();
    const MAIN_ID: &str = "roleId";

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

    fn attributes(cx: &Context<'_, Self>, seen: &Seen) -> Attributes {
        observe::attributes(cx, seen)
    }

    fn facts(input: &Input<Self>, stored: &Stored<Self>) -> Facts {
        let seen = stored.seen.as_ref();
        let home = seen.map(|seen| &seen.home);
        Facts {
            identity: stored
                .identity(stored.attributes.role_id.as_ref(), |seen| seen.role.is_some()),
            marks: iam::marks(home, &input.owner(), &stored.tags),
            footprint: Footprint {
                objects: stored.attributes.arn.iter().map(|it| arn::object(it)).collect(),
                containers: objects(seen.into_iter().flat_map(Seen::foundations)),
                ..input.footprint()
            },
            health: Health::Healthy,
            undeletable: None,
            loss: "whatever still uses it loses its permissions".into(),
        }
    }

    fn containers(props: &Props) -> Vec<ObjectId> {
        objects(props.foundations())
    }

    /// A foundation that is not yet known is taken for another one, and is judged again once it is known.
    fn moves_out_of(input: &Input<Self>, stored: &Stored<Self>) -> Vec<ObjectId> {
        let (kept, seen) = (input.props.foundations(), stored.seen.iter());
        objects(seen.flat_map(Seen::foundations).filter(|it| !kept.contains(it)))
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let name = name_pattern(input);
        let path = input.json.props.get("path").map_or(iam::ROOT_PATH, or_any);
        let [role, profile] =
            ["role", "instance-profile"].map(|it| format!("arn:*:iam::*:{it}{path}{name}"));
        permissions.foresee("arn", &role);
        for action in ACTIONS.write {
            let is_of_a_profile =
                action.contains("InstanceProfile") && !action.ends_with("ForRole");
            permissions.add(&[action], if is_of_a_profile { &profile } else { &role });
        }
        // Adding a role to a profile passes it.
        if input.json.props.get("instanceProfile").is_some() {
            permissions.add(&["iam:PassRole"], &role);
        }
        // Karpenter leaves the profiles behind that it has made for a role.
        permissions.add(&["iam:RemoveRoleFromInstanceProfile"], "arn:*:iam::*:instance-profile/*");
        // A search by ownership tags reads every role.
        permissions.add(ACTIONS.read, "*");
    }

    fn converge(plan: &mut Plan, input: &Input<Self>, seen: &Seen) {
        converge::converge(plan, input, seen);
    }

    fn remove(plan: &mut Plan, _: &Input<Self>, seen: &Seen) {
        converge::remove(plan, seen);
    }
}

fn objects(arns: impl IntoIterator<Item = String>) -> Vec<ObjectId> {
    arns.into_iter().map(|it| arn::object(&it)).collect()
}

const ACTIONS: Actions = Actions {
    read: &[
        "ec2:DescribeAvailabilityZones",
        "iam:GetInstanceProfile",
        "iam:GetRole",
        "iam:GetRolePolicy",
        "iam:ListAttachedRolePolicies",
        "iam:ListRolePolicies",
        "iam:ListRoles",
    ],
    write: &[
        "iam:AddRoleToInstanceProfile",
        "iam:AttachRolePolicy",
        "iam:CreateInstanceProfile",
        "iam:CreateRole",
        "iam:DeleteInstanceProfile",
        "iam:DeleteRole",
        "iam:DeleteRolePermissionsBoundary",
        "iam:DeleteRolePolicy",
        "iam:DetachRolePolicy",
        "iam:ListInstanceProfilesForRole",
        "iam:PutRolePermissionsBoundary",
        "iam:PutRolePolicy",
        "iam:RemoveRoleFromInstanceProfile",
        "iam:TagInstanceProfile",
        "iam:TagRole",
        "iam:UntagInstanceProfile",
        "iam:UntagRole",
        "iam:UpdateAssumeRolePolicy",
        "iam:UpdateRole",
    ],
    list: &[],
};
