//! Managed policies and OIDC providers.

use super::*;

fn managed(action: &str) -> Value {
    only(resource("IAM.Policy", json!({ "name": "own", "document": allowing(json!(action)) })))
}

#[test]
fn the_oldest_version_goes_before_the_limit_of_five() {
    let world = World::with(&managed("s3:Get1"));
    for n in 2..=8 {
        world.apply(&managed(&format!("s3:Get{n}")));
        let deleted: Vec<_> =
            forms(&world, "DeletePolicyVersion").iter().map(|it| it["VersionId"].clone()).collect();
        assert_eq!(deleted, Vec::from_iter((n > 5).then(|| format!("v{}", n - 5))));
        assert!(world.calls().iter().all(|call| call.accepted()));
    }
    world.destroy(&managed("s3:Get8"));
    assert_eq!(inventory(&world), inventory(&World::new()));
}

#[test]
fn a_policy_that_another_role_has_is_not_taken_from_it() {
    let world = World::with(&managed("s3:*"));
    let trust = json!({ "Statement": { "Effect": "Allow", "Principal": { "Service": "ec2.amazonaws.com" }, "Action": "sts:AssumeRole" } });
    query(
        &world,
        "iam:CreateRole",
        &[("RoleName", "theirs"), ("AssumeRolePolicyDocument", &trust.to_string())],
    );
    let arn = format!("arn:aws:iam::{ACCOUNT}:policy/own");
    query(&world, "iam:AttachRolePolicy", &[("RoleName", "theirs"), ("PolicyArn", &arn)]);
    assert_contains(world.failure(&managed("s3:*"), Goal::Destroy), &["in use by", "theirs"]);
    assert_eq!(world.writes(), [""; 0]);
}

#[test]
fn a_provider_follows_its_clusters_issuer() {
    let with_audience = |audience| {
        let provider = json!({ "url": "${C.oidcIssuer}", "clientIds": audience });
        stack(
            json!({ "C": cluster(json!({})), "It": resource("IAM.OpenIDConnectProvider", provider) }),
        )
    };
    let world = World::with(&with_audience(Value::Null));
    let created = forms(&world, "CreateOpenIDConnectProvider").remove(0);
    assert_eq!(created["Url"], attributes(&world, &with_audience(Value::Null))["C"]["oidcIssuer"]);
    assert_eq!(created["ClientIDList.member.1"], "sts.amazonaws.com");
    world.apply(&with_audience(json!(["vault"])));
    assert_eq!(
        world.writes(),
        ["AddClientIDToOpenIDConnectProvider", "RemoveClientIDFromOpenIDConnectProvider"]
    );
}
