//! `AWS.EC2.BootstrapData`: what a machine must be told at boot, and nobody else may read.
//!
//! The content is never read back. A fingerprint in a tag says which it is, and other content makes
//! a new resource, so no machine can boot from a mix of old and new chunks.

mod content;
mod model;
mod store;
mod stub;

use serde_json::{Value, json};

use self::store::Store;

pub(super) use self::stub::{EXPIRING, SINGLE_USE, is_stub, require_unused};
use super::ec2::region;
use super::plan::{FINGERPRINT, Plan};
use super::site::Site;
use super::{Rules, bucket, kind, no_aliases};
use ekstep_resource::aws::api::PRESIGN;
use ekstep_resource::error::Result;
use ekstep_resource::json::{items, members, or, text};
use ekstep_resource::kind::{Actions, Declared};
use ekstep_resource::props::Problems;

pub(crate) const KIND: Declared = kind::<model::Props, model::Attributes>(
    "AWS.EC2.BootstrapData",
    &RULES,
    [
        &[
            "/bucket",
            "/content",
            "/deleteAfterBoot",
            "/folder",
            "/name",
            "/presignSeconds",
            "/store",
        ],
        &["name", "location"],
    ],
    5,
);

/// An object takes ten tags, and four are ours.
const MOST_OBJECT_TAGS: usize = 6;

const RULES: Rules = Rules {
    noun: "bootstrap data",
    longest_name: 128,
    lower_case: false,
    anchor: "location",
    actions: Actions {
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
    },
    arns: &[
        ("s3", "arn:*:s3:::BUCKET/*/NAME"),
        ("secretsmanager:", "arn:*:secretsmanager:${Region}:*:secret:ekstep/NAME/*"),
        ("ssm:", "arn:*:ssm:${Region}:*:parameter/ekstep/NAME/*"),
    ],
    indirect: &[
        // Without this, S3 answers "denied" instead of "no such key".
        ("s3:ListBucket", "arn:*:s3:::BUCKET"),
    ],
    check,
    resolve: no_aliases,
    observe: |site| Box::pin(observe(site)),
    describe,
    converge,
    remove,
    loss: "machines that have not fetched it yet cannot boot",
    names: None,
};

/// It goes into a script and a policy, so it must mean nothing to either.
pub(super) fn is_folder(text: &str) -> bool {
    text.split('/').all(|part| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    })
}

fn check(props: &Value, problems: &mut Problems) {
    content::check(text(&props["content"]), problems);
    if props["store"] == "s3" {
        problems.require(
            bucket::is_name(text(&props["bucket"])),
            "/bucket",
            "give the name of a bucket",
        );
        problems.require(
            props["folder"].as_str().is_none_or(is_folder),
            "/folder",
            "a folder takes letters, digits, `-`, `_` and inner `/`",
        );
        problems.require(
            props["deleteAfterBoot"] != true,
            "/deleteAfterBoot",
            "a machine does not delete from s3",
        );
        problems.require(
            members(&props["tags"]).count() <= MOST_OBJECT_TAGS,
            "/tags",
            "an object in s3 takes at most 6 tags",
        );
    } else if problems.can_judge("/store") {
        for key in ["bucket", "folder", "presignSeconds"].iter().filter(|key| !props[key].is_null())
        {
            problems.add(&format!("/{key}"), "this needs `store: s3`");
        }
    }
}

fn is_used_up(props: &Value) -> bool {
    props["deleteAfterBoot"].as_bool().unwrap_or(props["store"] != "s3")
}

fn unread(props: &Value) -> [(&'static str, Value); 3] {
    [
        ("content", props["content"].clone()),
        ("presignSeconds", props["presignSeconds"].clone()),
        ("deleteAfterBoot", is_used_up(props).into()),
    ]
}

/// Where props or attributes say that it is.
fn place(json: &Value) -> Value {
    let folder = (json["store"] == "s3").then(|| or(&json["folder"], "node"));
    json!({ "store": or(&json["store"], "secretsManager"), "bucket": json["bucket"], "folder": folder })
}

async fn observe(site: &Site<'_>) -> Result<Value> {
    let (props, earlier) = (site.props(), site.earlier());
    let mut seen = place(if site.stored().is_null() { props } else { site.stored() });
    // A bucket that is not yet known holds nothing.
    if seen["store"] == "s3" && !seen["bucket"].is_string() {
        return Ok(seen);
    }
    let store = Store::new(&site.name, &seen);
    let declared = content::chunks(text(&props["content"]), text(&seen["store"])).len().max(1);
    let count = site.stored()["chunks"]
        .as_u64()
        .map_or(declared, |count| count.min(content::MOST_CHUNKS) as usize);
    let chunks =
        ekstep_machine::try_join_all((0..count).map(|index| store.tags(site.io, index))).await?;
    let is_written = earlier["written"] == true || chunks.iter().all(Value::is_object);
    let found = chunks.iter().find(|tags| tags.is_object());
    // Chunks that are gone after a boot have done their job.
    let tags =
        json!(found.or(earlier.get("tags").filter(|_| is_written && earlier["usedUp"] == true)));
    let mut url = earlier["url"].clone();
    if site.writing && is_written && url.is_null() && props["presignSeconds"].is_number() {
        let mut request = store.object();
        request["Query"] = json!({ "X-Amz-Expires": props["presignSeconds"] });
        url = PRESIGN.request("GetObject", request).fetch(site.io).await?;
    }
    seen["fingerprint"] = or(&earlier["fingerprint"], tags[FINGERPRINT].clone());
    seen["usedUp"] = or(&earlier["usedUp"], is_used_up(props));
    seen["region"] = region(site.io, &earlier["region"]).await?.into();
    (seen["tags"], seen["url"], seen["written"], seen["chunks"]) =
        (tags, url, json!(is_written), json!(chunks));
    Ok(seen)
}

fn describe(site: &Site, seen: &Value) -> Value {
    let (store, mut attributes) = (Store::new(&site.name, seen), place(seen));
    attributes["userData"] = stub::user_data(&store, seen).into();
    (attributes["location"], attributes["chunks"]) =
        (json!(store.location), json!(items(&seen["chunks"]).len()));
    attributes
}

fn converge(plan: &mut Plan) {
    let (props, seen, store) = (plan.props, plan.seen, Store::new(plan.name, plan.seen));
    if !seen["tags"].is_null() {
        for (key, wanted) in members(&place(props)) {
            plan.fixed(&format!("/{key}"), &seen[key], wanted);
        }
        plan.fixed_unread(&plan.changed_by_fingerprint(&unread(props), &seen["tags"]));
    }
    if props["presignSeconds"].is_number() && seen["url"].is_null() {
        plan.diff.warn("the presigned URL goes into the user data and the state, and opens the content until it expires");
        plan.differs("/url", &json!("missing"), &json!("present"));
        plan.unsettle(&["userData"]);
    }
    if plan.diff.replaces() {
        return;
    }
    let tags = plan.tags(&[(FINGERPRINT, &plan.fingerprint(&unread(props)))]);
    let pieces = content::chunks(text(&props["content"]), text(&seen["store"]));
    for (index, observed) in items(&seen["chunks"]).enumerate() {
        match (observed, pieces.get(index)) {
            (Value::Object(_), _) => store.retag(plan, index, observed, &tags),
            _ if seen["written"] == true && seen["usedUp"] == true => {}
            (_, Some(piece)) => {
                plan.add("/chunk", &index.to_string(), store.put(index, piece, &tags))
            }
            (_, None) => {}
        }
    }
}

fn remove(plan: &mut Plan) {
    let store = Store::new(plan.name, plan.seen);
    for (index, _) in items(&plan.seen["chunks"]).enumerate().filter(|(_, tags)| tags.is_object()) {
        plan.drop("/chunk", &index.to_string(), store.delete(index));
    }
}
