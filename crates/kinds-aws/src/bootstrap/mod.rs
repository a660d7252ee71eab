//! `AWS.EC2.BootstrapData`: what a machine must be told at boot, and nobody else may read.
//!
//! The content is never read back. A fingerprint in a tag says which it is, and other content makes
//! a new resource, so no machine can boot from a mix of old and new chunks.

mod check;
mod content;
mod converge;
mod model;
mod observe;
mod store;
mod stub;

use ekstep_protocol::{Members, ObjectId};
use ekstep_resource::call::Call;
use ekstep_resource::error::{Code, Error, Result, to_json};
use ekstep_resource::facts::{Facts, Footprint, Health};
use ekstep_resource::operation::Verb;
use ekstep_resource::permissions::Permissions;
use ekstep_resource::place::Place;
use ekstep_resource::props::Problems;
use ekstep_resource::resource::{Actions, Meta};
use ekstep_resource::tags::Tags;

use self::model::{Attributes, Props, Service};
use self::observe::Seen;
pub(crate) use self::stub::{EXPIRING, SINGLE_USE, URL_WITHHELD, is_stub, require_unused};
use crate::bucket;
use crate::model::{Outline, USUAL_NAMES};
use crate::permissions::name_pattern;
use crate::plan::{Plan, Progress};
use crate::planned::{Context, Input, Planned, Stored, name_rule};

pub(crate) struct BootstrapData;

impl Planned for BootstrapData {
    const META: Meta = Outline {
        name: "AWS.EC2.BootstrapData",
        noun: "bootstrap data",
        names: USUAL_NAMES,
        immutable: &[
            "/bucket",
            "/content",
            "/deleteAfterBoot",
            "/folder",
            "/name",
            "/presignSeconds",
            "/store",
        ],
        stable: &["name", "location"],
        timeout_minutes: 5,
        actions: ACTIONS,
    }
    .meta();
    const MAIN_ID: &str = "location";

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

    /// Listing would take the right to see every secret and parameter, so a search finds nothing.
    async fn candidates(call: &Call) -> Result<Vec<Place>> {
        match call.verb {
            Verb::List => Err(Error::new(Code::InvalidInput, "bootstrap data cannot be listed")),
            _ => Ok(Vec::new()),
        }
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
        let Attributes { location, bucket, .. } = &stored.attributes;
        let is_incomplete = stored.seen.as_ref().is_some_and(Seen::lacks_a_chunk);
        Facts {
            identity: stored.identity(location.as_ref(), |_| true),
            marks: stored.marks(),
            footprint: Footprint {
                containers: bucket.iter().map(|name| bucket::object(name)).collect(),
                ..input.footprint()
            },
            health: if is_incomplete { Health::Degraded } else { Health::Healthy },
            undeletable: None,
            loss: "machines that have not fetched it yet cannot boot".into(),
        }
    }

    fn containers(props: &Props) -> Vec<ObjectId> {
        props.bucket.iter().map(|name| bucket::object(name)).collect()
    }

    /// It needs only the service that it is kept in.
    fn permissions(input: &Input<Self>, permissions: &mut Permissions) {
        let (props, unknown) = (&input.props, &input.json.unknown);
        let uses = |service| props.store == service || unknown.touches("/store");
        let name = name_pattern(input);
        let mut allow = |prefix: &str, arn: &str| {
            let actions = ACTIONS.read.iter().chain(ACTIONS.write).copied();
            permissions.add(&actions.filter(|it| it.starts_with(prefix)).collect::<Vec<_>>(), arn);
        };
        allow("ec2:", "*");
        if uses(Service::SecretsManager) {
            allow(
                "secretsmanager:",
                &format!("arn:*:secretsmanager:${{Region}}:*:secret:ekstep/{name}/*"),
            );
        }
        if uses(Service::Ssm) {
            allow("ssm:", &format!("arn:*:ssm:${{Region}}:*:parameter/ekstep/{name}/*"));
        }
        if uses(Service::S3) {
            let bucket = format!("arn:*:s3:::{}", props.bucket.as_deref().unwrap_or("*"));
            let object = format!("{bucket}/*/{name}");
            allow("s3:", &object);
            // A presigned URL has the rights of its signer.
            if props.presign_seconds.is_some() || unknown.touches("/presignSeconds") {
                permissions.add(&["s3:GetObject"], &object);
            }
            // Without this, S3 answers "denied" instead of "no such key".
            permissions.add_reading("s3:ListBucket", &bucket);
        }
    }

    fn converge(plan: &mut Plan, input: &Input<Self>, seen: &Seen) {
        converge::converge(plan, input, seen);
    }

    fn remove(plan: &mut Plan, _: &Input<Self>, seen: &Seen) {
        converge::remove(plan, seen);
    }

    fn location(seen: &Seen) -> Members {
        Members::from_iter([
            ("store".into(), to_json(&seen.store)),
            ("bucket".into(), to_json(&seen.bucket)),
            ("folder".into(), to_json(&seen.folder)),
        ])
    }
}

const ACTIONS: Actions = Actions {
    read: &[
        "ec2:DescribeAvailabilityZones",
        "s3:GetObjectTagging",
        "secretsmanager:DescribeSecret",
        "ssm:ListTagsForResource",
    ],
    write: &[
        "s3-presign:GetObject",
        "s3:DeleteObject",
        "s3:PutObject",
        "s3:PutObjectTagging",
        "secretsmanager:CreateSecret",
        "secretsmanager:DeleteSecret",
        "secretsmanager:TagResource",
        "secretsmanager:UntagResource",
        "ssm:AddTagsToResource",
        "ssm:DeleteParameter",
        "ssm:PutParameter",
        "ssm:RemoveTagsFromResource",
    ],
    list: &[],
};
