//! `assumeRole`, against moto, which gives each account a cloud of its own.

use crate::support::binary::User;
use crate::support::moto::{self, boto};
use crate::support::*;

const DEPLOY: &str = "arn:aws:iam::222222222222:role/deploy";

/// Evaluates a Python expression in which `eks` is a client of the role's account.
fn as_the_role(user: &User, expression: &str) -> Value {
    let keys = format!("client('sts').assume_role(RoleArn='{DEPLOY}', RoleSessionName='test')");
    let eks = "boto3.client('eks', 'us-east-1', endpoint_url=url, aws_access_key_id=c['AccessKeyId'], \
               aws_secret_access_key=c['SecretAccessKey'], aws_session_token=c['SessionToken'])";
    boto(user, &format!("(lambda c: (lambda eks: {expression})({eks}))({keys}['Credentials'])"))
}

#[test]
fn the_resources_are_the_roles_and_the_bucket_is_the_callers() {
    let prod = json!({ "account": "222222222222", "assumeRole": DEPLOY });
    let header = json!({ "state": "s3://team/states", "stages": { "prod": prod } });
    let resource = cluster(json!({ "roleArn": "arn:aws:iam::${aws:account}:role/cluster" }));
    let mut user = User::with(&with(only(resource), header));
    let _moto = moto::start_empty(&mut user);
    boto(&user, "client('s3').create_bucket(Bucket='team')");

    let result = user.json("apply -f s.yaml --stage prod --yes --time-scale 100");
    assert_eq!(result["account"], "222222222222");
    assert_eq!(as_the_role(&user, "eks.list_clusters()['clusters']"), json!(["main"]));
    assert_eq!(boto(&user, "client('eks').list_clusters()['clusters']"), json!([]));
    let keys = boto(&user, "client('s3').list_objects_v2(Bucket='team')['Contents']");
    assert_contains(keys, &["states/shop/prod/state.json"]);

    // A saved plan needs the role too.
    user.write("s.yaml", user.read("s.yaml").replacen('{', r#"{"tags": {"a": "b"},"#, 1));
    user.ok("plan -f s.yaml --stage prod --out p.plan");
    assert_contains(user.ok("apply --plan p.plan --time-scale 100"), &["1 updated"]);
}

#[test]
fn a_role_that_cannot_be_assumed_is_named_and_nothing_is_done_without_it() {
    let mut user = User::with(&with(workers(json!({})), json!({ "assumeRole": DEPLOY })));
    // This STS answers every call as if it were `GetCallerIdentity`.
    let server = server::Server::quiet();
    user.set("AWS_ENDPOINT_URL", &server.url());
    assert_contains(user.fails("apply -f s.yaml --yes"), &[DEPLOY, "cannot be assumed"]);
    assert_eq!(server.heads(), [""; 0]);
}

#[test]
fn a_refusal_to_assume_the_role_is_given_in_the_words_of_sts() {
    let mut user = User::with(&with(workers(json!({})), json!({ "assumeRole": DEPLOY })));
    let error = "<Error><Code>AccessDenied</Code><Message>not you</Message></Error>";
    let body = format!("<ErrorResponse>{error}</ErrorResponse>");
    let server = server::Server::with_sts(("403 Forbidden".into(), body), |_| unreachable!());
    user.set("AWS_ENDPOINT_URL", &server.url());
    assert_contains(user.fails("plan -f s.yaml"), &["loaded: AccessDenied: not you\n"]);
}

#[test]
fn the_least_policy_lets_the_caller_assume_the_role() {
    let user = User::with(&with(workers(json!({})), json!({ "assumeRole": DEPLOY })));
    assert_contains(user.ok("iam-policy -f s.yaml"), &["sts:AssumeRole", DEPLOY]);
}
