//! `AWS.S3.Bucket`: a place for bootstrap data.

mod model;
mod policy;

use ekstep_machine::Io;
use ekstep_resource::aws::api::S3;
use ekstep_resource::error::Result;
use ekstep_resource::json::{items, members, set_of, text};
use ekstep_resource::kind::{Actions, Declared};
use ekstep_resource::props::Problems;
use serde_json::{Value, json};

use super::ec2::region;
use super::plan::Plan;
use super::site::Site;
use super::tagging::{mapping, pairs};
use super::{Rules, kind, no_aliases};

pub(crate) const KIND: Declared = kind::<model::Props, model::Attributes>(
    "AWS.S3.Bucket",
    &RULES,
    [&["/name"], &["name", "arn"]],
    5,
);

const RULES: Rules = Rules {
    noun: "bucket",
    longest_name: 63,
    lower_case: true,
    anchor: "arn",
    actions: Actions {
        read: &[
            "ec2:DescribeAvailabilityZones",
            "s3:GetBucketPolicy",
            "s3:GetBucketTagging",
            "s3:ListAllMyBuckets",
        ],
        write: &["s3:CreateBucket", "s3:DeleteBucket", "s3:PutBucketPolicy", "s3:PutBucketTagging"],
        list: &[],
    },
    arns: &[("s3:List", "*"), ("s3:", "arn:*:s3:::NAME")],
    indirect: &[("s3:TagResource", "arn:*:s3:::NAME")],
    check,
    resolve: no_aliases,
    observe: |site| Box::pin(observe(site)),
    describe: |site, seen| json!({ "arn": arn(&site.name, seen), "region": seen["region"] }),
    converge,
    remove,
    loss: "anyone can then take its name",
    names: Some(|io| Box::pin(names(io, None))),
};

pub(super) fn is_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    (3..=63).contains(&name.len())
        && name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.chars().all(|c| is_plain(c) || "-.".contains(c))
}

fn check(props: &Value, problems: &mut Problems) {
    let rule = "a bucket's name takes 3 to 63 lower-case letters, digits and inner `-`";
    problems.require(props["name"].as_str().is_none_or(is_name), "/name", rule);
    policy::check(props, problems);
}

/// Only the caller's own account is listed, so another's bucket of the same name is never found.
async fn names(io: &Io, prefix: Option<&str>) -> Result<Value> {
    Ok(set_of(&S3.request("ListBuckets", json!({ "Query": { "prefix": prefix } })).fetch(io).await?["Buckets"], "Name").into())
}

async fn observe(site: &Site<'_>) -> Result<Value> {
    let (io, bucket) = (site.io, json!({ "Bucket": site.name }));
    let mut seen = json!({ "region": region(io, &site.stored()["region"]).await? });
    if items(&names(io, Some(&site.name)).await?).any(|name| *name == site.name) {
        seen["tags"] = match S3.request("GetBucketTagging", bucket.clone()).fetch(io).await {
            Err(error) if error.cloud_code() == "NoSuchTagSet" => json!({}),
            // The list lags, and holds the buckets of every region.
            Err(error) if matches!(error.cloud_code(), "NoSuchBucket" | "PermanentRedirect") => {
                return Ok(seen);
            }
            reply => mapping(&reply?["TagSet"]),
        };
        seen["policy"] = S3.request("GetBucketPolicy", bucket).find(io).await?;
        // Not every S3 takes tags with the create, so ours may be bare for a moment.
        let options = &site.call.options;
        let is_new = site.props()["name"].is_null()
            || options.creating
            || site.has_written.get()
            || (options.interrupted && site.stored().is_null());
        let was_bare = site.stored().is_null() || site.earlier()["unmarked"] == true;
        seen["unmarked"] = json!(
            is_new
                && was_bare
                && members(&seen["tags"]).next().is_none()
                && seen["policy"].is_null()
        );
    }
    Ok(seen)
}

fn arn(name: &str, seen: &Value) -> String {
    format!("arn:{}:s3:::{name}", ekstep_resource::aws::arn::partition(text(&seen["region"])))
}

fn converge(plan: &mut Plan) {
    let (name, seen, tags) = (plan.name, plan.seen, plan.tags(&[]));
    if seen["tags"].is_null() {
        // The oldest region refuses to be named.
        let location = seen["region"].as_str().filter(|region| *region != "us-east-1");
        let settings = json!({ "CreateBucketConfiguration": { "LocationConstraint": location, "Tags": pairs(&tags) } });
        return plan.add(
            "",
            "bucket",
            S3.request("CreateBucket", json!({ "Bucket": name, "Xml": settings })),
        );
    }
    plan.replace_tags(&seen["tags"], &tags, &|xml| {
        S3.request("PutBucketTagging", json!({ "Bucket": name, "Xml": xml }))
    });
    plan.then();
    let wanted = policy::wanted(plan.props, &arn(name, seen));
    let put = S3.request("PutBucketPolicy", json!({ "Bucket": name, "Body": wanted.to_string() }));
    plan.change("/statements", &policy::meaning(&seen["policy"]), &policy::meaning(&wanted), put);
}

fn remove(plan: &mut Plan) {
    if !plan.seen["tags"].is_null() {
        plan.drop("", "bucket", S3.request("DeleteBucket", json!({ "Bucket": plan.name })));
    }
}
