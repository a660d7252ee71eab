//! `AWS.KMS.Key`: a symmetric key, with an alias.
//!
//! A key has no name, and its alias comes with a second call. So a tag holds the resource's name, and
//! a key that has no alias yet is found by that.

mod check;
mod clusters;
mod converge;
mod model;
mod observe;

use ekstep_resource::aws::arn;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Footprint, Health};
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta, Nesting};
use ekstep_resource::tags::Tags;

use self::model::{Attributes, Props};
use self::observe::{KmsKey, Seen};
use crate::model::{Outline, names_of_at_most};
use crate::permissions::allow;
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored};

pub(crate) struct Key;

impl Planned for Key {
    const META: Meta = Meta {
        nesting: Nesting::UnderClusters,
        ..Outline {
            name: "AWS.KMS.Key",
            noun: "key",
            names: names_of_at_most(128),
            immutable: &["/name"],
            stable: &["name", "keyId", "arn"],
            // A delete waits for a cluster that is being deleted.
            timeout_minutes: 20,
            actions: ACTIONS,
        }
        .meta()
    };
    const MAIN_ID: &str = "keyId";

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
        let key = stored.seen.as_ref().and_then(|seen| seen.key.as_ref());
        let days = input.applied().deletion_window_days.unwrap_or(converge::LONGEST_WINDOW_DAYS);
        let mut loss =
            format!("what it has encrypted cannot be read; KMS destroys it after {days} days");
        let aliases = Vec::from_iter(stored.seen.iter().flat_map(|seen| seen.aliases.clone()));
        if !aliases.is_empty() {
            loss += &format!(", and it loses {} at once", aliases.join(", "));
        }
        Facts {
            identity: stored.identity(stored.attributes.key_id.as_ref(), |_| true),
            marks: stored.marks(),
            footprint: Footprint {
                objects: stored.attributes.arn.iter().map(|it| arn::object(it)).collect(),
                ..input.footprint()
            },
            health: if key.is_none_or(KmsKey::is_enabled) {
                Health::Healthy
            } else {
                Health::Degraded
            },
            undeletable: None,
            loss,
        }
    }

    fn permissions(_: &Input<Self>, permissions: &mut Permissions) {
        // A key's id is not known before it exists, and KMS judges a new key's policy and tags by `*`.
        allow(permissions, &ACTIONS, &[]);
    }

    async fn holds(cx: &Context<'_, Self>) -> Result<Vec<String>> {
        let Some(key) = observe::find(cx).await? else { return Ok(Vec::new()) };
        let users = clusters::using(cx.io, &key.arn).await?;
        Ok(users
            .into_iter()
            .filter(|cluster| !cluster.is_leaving)
            .map(|cluster| cluster.name)
            .collect())
    }

    fn converge(plan: &mut Plan, input: &Input<Self>, seen: &Seen) {
        converge::converge(plan, input, seen);
    }

    fn remove(plan: &mut Plan, input: &Input<Self>, seen: &Seen) {
        converge::remove(plan, &input.props, seen);
    }
}

const ACTIONS: Actions = Actions {
    read: &[
        "eks:DescribeCluster",
        "eks:ListClusters",
        "kms:DescribeKey",
        "kms:GetKeyPolicy",
        "kms:GetKeyRotationStatus",
        "kms:ListAliases",
        "kms:ListKeys",
        "kms:ListResourceTags",
    ],
    write: &[
        "kms:CancelKeyDeletion",
        "kms:CreateAlias",
        "kms:CreateKey",
        "kms:DeleteAlias",
        "kms:DisableKeyRotation",
        "kms:EnableKey",
        "kms:EnableKeyRotation",
        "kms:PutKeyPolicy",
        "kms:ScheduleKeyDeletion",
        "kms:TagResource",
        "kms:UntagResource",
        "kms:UpdateAlias",
        "kms:UpdateKeyDescription",
    ],
    list: &[],
};
