//! Buckets.

use super::{Lab, resource, xml};
use crate::support::*;

fn bucket(props: Value) -> Value {
    only(resource("S3.Bucket", with(json!({ "name": "store" }), props)))
}

#[test]
fn the_policy_requires_tls_and_compares_by_meaning() {
    let lab = Lab::new();
    let statement = |principal: &str, actions: Value| json!({ "Effect": "Allow", "Principal": { "AWS": principal }, "Action": actions, "Resource": "arn:aws:s3:::store" });
    let version = |policy: Value| {
        bucket(
            json!({ "readers": { "node": [ROLE] }, "policy": policy, "tags": { "a": "<b> & c" } }),
        )
    };
    let first =
        version(json!({ "Statement": [statement("123456789012", json!(["s3:ListBucket"]))] }));
    lab.apply(&first);
    let policy = || {
        lab.boto(
            "json.loads(client('s3').get_bucket_policy(Bucket='store')['Policy'])['Statement']",
        )
    };
    let theirs = policy();
    assert_eq!(
        (&theirs[0]["Effect"], &theirs[0]["Condition"]),
        (&json!("Deny"), &json!({ "Bool": { "aws:SecureTransport": "false" } }))
    );
    assert_eq!(
        (&theirs[1]["Resource"], &theirs[2]["Action"]),
        (&json!("arn:aws:s3:::store/node/*"), &json!(["s3:ListBucket"]))
    );
    let tags = lab.boto("client('s3').get_bucket_tagging(Bucket='store')['TagSet']");
    assert!(tags.as_array().unwrap().contains(&json!({ "Key": "a", "Value": "<b> & c" })));

    let respelt =
        json!({ "Statement": statement("arn:aws:iam::123456789012:root", json!("s3:ListBucket")) })
            .to_string();
    assert!(!lab.world.plan(&version(json!(respelt))).has_changes());
    lab.boto("client('s3').delete_bucket_policy(Bucket='store')");
    lab.apply(&first);
    assert_eq!(policy(), theirs);
    lab.finish(&first);
}

#[test]
fn anothers_bucket_is_left_alone_and_a_full_one_is_not_called_deleted() {
    let lab = Lab::new();
    lab.boto("[client('s3').create_bucket(Bucket='store'), client('s3').put_object(Bucket='store', Key='a', Body=b'a')]");
    assert_eq!(lab.world.refusal(&bucket(json!({})), Goal::Apply).code, "unowned");
    lab.world.adopt.set(true);
    lab.apply(&bucket(json!({})));
    assert_contains(lab.world.failure(&bucket(json!({})), Goal::Destroy), &["BucketNotEmpty"]);
    // The state still holds it.
    assert_eq!(lab.world.failure(&bucket(json!({})), Goal::Destroy).code, "rejected");

    lab.world.twist("CreateBucket", 1, || {
        xml(409, "<Error><Code>BucketAlreadyExists</Code><Message>taken</Message></Error>")
    });
    assert_contains(
        lab.world.failure(&bucket(json!({ "name": "foreign" })), Goal::Apply),
        &["BucketAlreadyExists"],
    );
    assert_eq!(lab.world.writes(), [""; 0]);
}

fn assert_untouched(lab: &Lab) {
    assert_eq!(
        lab.boto("[it['Name'] for it in client('s3').list_buckets()['Buckets']]"),
        json!(["store"])
    );
    assert_eq!(lab.world.writes(), [""; 0]);
}

#[test]
fn a_create_does_not_claim_a_bare_bucket_that_it_did_not_make() {
    let lab = Lab::new();
    lab.boto("client('s3').create_bucket(Bucket='store')");
    let it = &bucket(json!({}))["resources"]["It"];
    let options = json!({ "options": { "creating": true, "interrupted": true } });
    assert_eq!(lab.world.reconcile(it, options.clone()).unwrap_err().code, "unowned");
    assert_untouched(&lab);
    let read =
        lab.world.run(Verb::Read, "AWS.S3.Bucket", with(options, json!({ "props": it["props"] })));
    assert_eq!(read.unwrap()["state"], "unowned");
}

#[test]
fn a_bucket_that_somebody_makes_after_our_create_failed_is_not_ours() {
    let (lab, stack) = (Lab::new(), bucket(json!({})));
    lab.world.twist("CreateBucket", 1, || xml(403, "<Error><Code>AccessDenied</Code></Error>"));
    assert_eq!(lab.world.failure(&stack, Goal::Apply).code, "access-denied");
    lab.boto("client('s3').create_bucket(Bucket='store')");
    assert_eq!(lab.world.refusal(&stack, Goal::Apply).code, "unowned");
    lab.world.destroy(&stack);
    assert_untouched(&lab);
}

#[test]
fn a_region_that_takes_no_tags_at_creation_gets_them_afterwards() {
    let lab = Lab::new();
    lab.world.intercept(|call, _| {
        match call.action == "CreateBucket" && super::form(call).contains("<Tags>") {
            true => {
                xml(400, "<Error><Code>UnsupportedArgument</Code><Message>no</Message></Error>")
            }
            false => Twist::Pass,
        }
    });
    lab.apply(&bucket(json!({})));
    assert_contains(
        lab.boto("client('s3').get_bucket_tagging(Bucket='store')['TagSet']"),
        &["ekstep::stack"],
    );
}
