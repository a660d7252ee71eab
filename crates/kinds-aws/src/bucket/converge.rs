//! The steps to a bucket, and to none.

use ekstep_resource::aws::api::S3;
use ekstep_resource::aws::policy::normal_statements;
use ekstep_resource::aws::rest::compact;
use ekstep_resource::aws::tag_list::pairs;
use serde_json::json;

use super::observe::{Reservation, Seen};
use super::{Bucket, policy};
use crate::plan::{Outcome, Plan};
use crate::planned::Input;

pub(super) fn converge(plan: &mut Plan, input: &Input<Bucket>, seen: &Seen) {
    let (name, tags) = (plan.name, plan.tags(&[]));
    let Some(observed_tags) = &seen.tags else {
        if seen.reservation == Some(Reservation::Needed) && !plan.progress.has_written() {
            plan.checkpoint("the bucket's name is free");
        }
        // The oldest region refuses to be named.
        let location = Some(seen.region.as_str()).filter(|region| *region != "us-east-1");
        // Some regions take no tags here. The bucket then gets them in the next round.
        let tags =
            (!plan.progress.has_met("CreateBucket", Outcome::Unsupported)).then(|| pairs(&tags));
        let settings = compact(json!({ "LocationConstraint": location, "Tags": tags }));
        let create = json!({ "Bucket": name, "Xml": compact(json!({ "CreateBucketConfiguration": settings })) });
        return plan.add("", "bucket", S3.request("CreateBucket", create));
    };
    let put_tags = |xml| S3.request("PutBucketTagging", json!({ "Bucket": name, "Xml": xml }));
    plan.replace_tags(observed_tags, &tags, &put_tags);
    plan.then();
    let wanted = policy::wanted(&input.props, &seen.arn(name));
    let put = S3.request("PutBucketPolicy", json!({ "Bucket": name, "Body": wanted.to_string() }));
    let observed = seen.policy.as_ref().map(normal_statements).unwrap_or_default();
    plan.change("/statements", observed, normal_statements(&wanted), put);
}

pub(super) fn remove(plan: &mut Plan, seen: &Seen) {
    if seen.tags.is_some() {
        plan.remove("", "bucket", S3.request("DeleteBucket", json!({ "Bucket": plan.name })));
    }
}
