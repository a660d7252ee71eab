//! `AWS.S3.Bucket`: a place for bootstrap data.

mod check;
mod converge;
mod model;
mod observe;
mod policy;

use ekstep_protocol::ObjectId;
use ekstep_resource::call::Call;
use ekstep_resource::error::Result;
use ekstep_resource::facts::{Facts, Health, Identity, Marks};
use ekstep_resource::naming::NameRule;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta};
use ekstep_resource::tags::Tags;

pub(crate) use self::check::{FOLDER_RULE, is_folder, is_name};
use self::model::{Attributes, Props};
use self::observe::Seen;
use crate::model::{Outline, USUAL_NAMES};
use crate::permissions::{Scope, allow, name_pattern};
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored, name_rule, places};

/// The bucket of this name, as an object that others live in.
pub(crate) fn object(name: &str) -> ObjectId {
    ObjectId::new(Bucket::META.name, name)
}

pub(crate) struct Bucket;

impl Planned for Bucket {
    const META: Meta = Outline {
        name: "AWS.S3.Bucket",
        noun: "bucket",
        names: NameRule { max_length: 63, lower_case: true, ..USUAL_NAMES },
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
        &props.named.tags
    }

    fn check(props: &Props, problems: &mut Problems) {
        props.named.check(name_rule::<Self>(), problems);
        check::check(props, problems);
    }

    async fn candidates(call: &Call) -> Result<Vec<Place>> {
        observe::names(&call.io, None).await.map(places)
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

    fn is_left_behind(seen: &Seen) -> bool {
        seen.tags.is_some() || seen.reservation.is_some()
    }

    fn facts(input: &Input<Self>, stored: &Stored<Self>) -> Facts {
        let is_implied = stored.seen.as_ref().is_some_and(|it| it.unmarked || it.tags.is_none());
        // A reserved name is no bucket, so a bucket that somebody makes there is another resource.
        let id =
            stored.attributes.arn.clone().unwrap_or_else(|| format!("reserved {}", stored.name));
        Facts {
            identity: Identity::Id(id),
            marks: if is_implied { Marks::Implied } else { stored.marks() },
            footprint: input.footprint(),
            health: Health::Healthy,
            undeletable: None,
            loss: "anyone can then take its name".into(),
        }
    }

    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let arn = format!("arn:*:s3:::{}", name_pattern(input));
        let scopes = [Scope { prefix: "s3:List", arn: "*" }, Scope { prefix: "s3:", arn: &arn }];
        allow(permissions, &ACTIONS, &scopes);
        // S3 asks for this when a bucket is created with tags.
        permissions.add(&["s3:TagResource"], &arn);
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
        "s3:GetBucketPolicy",
        "s3:GetBucketTagging",
        "s3:ListAllMyBuckets",
    ],
    write: &["s3:CreateBucket", "s3:DeleteBucket", "s3:PutBucketPolicy", "s3:PutBucketTagging"],
    list: &[],
};
