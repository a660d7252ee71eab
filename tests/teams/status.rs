//! `ekstep status`.

use ekstep_sim::Cloud;

use crate::support::binary::User;
use crate::support::served::{Served, call_eks};
use crate::support::*;

#[test]
fn it_shows_health_version_size_and_drift() {
    let web = group(json!({ "nodegroupName": "web", "scalingConfig": sizes(1, 2, 9) }));
    let mut resources =
        json!({ "Web": web, "Cni": addon("vpc-cni", json!({})), "Gone": entry(json!({})) });
    let mut user = User::with(&stack(resources.clone()));
    let cloud = Served::start(&mut user, 2000.0);
    user.ok("apply -f s.yaml --yes --time-scale 2000");

    // An edit that has not been applied is no drift.
    resources["Cni"]["props"]["tags"] = json!({ "a": "b" });
    resources["New"] = profile(json!({}));
    user.write("s.yaml", stack(resources).to_string());
    let group = cloud.with(Cloud::nodegroups).remove(0);
    cloud.with(|cloud, now| {
        assert!(cloud.autoscale(now, "demo", "web", 7));
        assert!(cloud.force_tag(group["nodegroupArn"].as_str().unwrap(), "cost", Some("42")));
        let entry = "/clusters/demo/access-entries/arn:aws:iam::123456789012:role%2Fteam%2Fdev";
        call_eks(cloud, now, "DELETE", entry, Value::Null);
    });

    let text = user.ok("status -f s.yaml");
    let row = |id: &str| text.lines().find(|line| line.starts_with(id)).expect(&text).to_owned();
    let release = group["releaseVersion"].as_str().unwrap();
    assert_contains(row("Web"), &["healthy", release, "7 (1 to 9)", "tags.cost"]);
    assert_contains(row("Cni"), &["healthy", "eksbuild", "none"]);
    assert_contains(row("Gone"), &["gone"]);
    assert_contains(row("New"), &["not-in-state"]);

    let all = user.json("status -f s.yaml")["resources"].take();
    let web = all.as_array().unwrap().iter().find(|it| it["id"] == "Web").unwrap();
    assert_eq!(
        json!([web["size"], web["drift"][0]["path"]]),
        json!([sizes(1, 7, 9), "/tags/cost"])
    );
}

#[test]
fn a_resource_that_cannot_be_read_fails_it_and_is_not_called_gone() {
    let mut user = User::with(&only(entry(json!({}))));
    let _cloud = Served::start(&mut user, 1.0);
    user.ok("apply -f s.yaml --yes");
    let denied = "403 Forbidden\r\nx-amzn-errortype: AccessDeniedException";
    let server = server::Server::start(move |_| (denied.into(), r#"{"message":"not you"}"#.into()));
    user.set("AWS_ENDPOINT_URL", &server.url());
    let ran = user.run("status -f s.yaml");
    assert_eq!(ran.code, 1);
    assert_contains(ran.out + &ran.err, &["unreadable", "not you"]);
}
