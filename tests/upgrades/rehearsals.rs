//! `ekstep rehearse`, with a simulator on a socket in the place of AWS.

use ekstep_sim::Cloud;

use super::*;
use crate::support::binary::User;
use crate::support::served::Served;
use crate::support::server::Server;

const FAST: &str = "--time-scale 3000";

/// A user who has applied `stack` over HTTP.
fn applied(stack: &Value) -> (User, Served) {
    let mut user = User::with(stack);
    let cloud = Served::start(&mut user, 3000.0);
    user.ok(&format!("apply -f s.yaml --yes {FAST}"));
    (user, cloud)
}

/// All that the cloud holds, without the time.
fn contents(cloud: &mut Cloud, _: u64) -> Value {
    let mut all = json!(cloud);
    all["world"]["now"].take();
    all
}

fn rehearse(user: &User, stack: &Value, flags: &str) -> Value {
    user.write("s.yaml", stack.to_string());
    user.json(format!("rehearse -f s.yaml {flags}").trim_end())["rehearsal"].take()
}

/// For each span: what it is, its minutes, the nodes replaced, and the least capacity.
fn timeline(rehearsal: &Value) -> Value {
    let span = |it: &Value| {
        let minutes = (it["endMs"].as_u64().unwrap() - it["startMs"].as_u64().unwrap()) / MINUTE;
        json!([it["type"], minutes, it["nodesReplaced"], it["leastCapacity"]])
    };
    rehearsal["timeline"].as_array().unwrap().iter().map(span).collect()
}

#[test]
fn two_minors_of_the_example_are_rehearsed_with_no_write_to_aws_or_to_the_state() {
    let mut user = User::with_example("from-scratch.yaml");
    let cloud = Served::start(&mut user, 3000.0);
    let last = user.read("s.yaml").replace(
        "minSize: 2, maxSize: 4, desiredSize: 2",
        "minSize: 2, maxSize: 40, desiredSize: 30",
    );
    user.write("s.yaml", last.replace("version: 1.36", "version: 1.34"));
    user.ok(&format!("apply -f s.yaml --yes {FAST}"));
    user.write("s.yaml", last);
    let (before, state) =
        (cloud.with(contents), std::fs::read(user.path(".ekstep/state.db")).unwrap());

    let ran = user.run("rehearse -f s.yaml --json -v");
    assert_eq!(ran.code, 0, "{}", ran.err);
    let rehearsal = serde_json::from_str::<Value>(&ran.out).unwrap()["rehearsal"].take();
    assert_eq!(timeline(&rehearsal), json!([["wave", 163, 32, 32], ["wave", 163, 32, 32]]));
    let touched: std::collections::BTreeSet<_> =
        rehearsal["work"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect();
    assert_eq!(touched.len(), 9, "the copy differs from the original: {touched:?}");
    assert_contains(&rehearsal["leftOut"], &["AWS.EC2.Network", "AWS.IAM.Role"]);

    assert!(cloud.with(contents) == before, "the cloud has changed");
    assert!(
        std::fs::read(user.path(".ekstep/state.db")).unwrap() == state,
        "the state has changed"
    );
    let requests = ran.err.lines().filter(|line| line.contains(" status="));
    let sent: Vec<_> = requests.map(|line| line.split(' ').nth(1).unwrap()).collect();
    let is_read =
        |action: &&str| [":Describe", ":List", ":Get"].iter().any(|verb| action.contains(verb));
    assert!(sent.len() > 50 && sent.iter().all(is_read), "{sent:?}");
}

#[test]
fn the_same_plan_gives_the_same_timeline_to_the_millisecond() {
    let (user, _cloud) = applied(&paced("1.31", json!({ "canary": "First" })));
    let mut next = paced("1.33", json!({ "canary": "First" }));
    next["resources"]["Role"] = json!({ "type": "AWS.IAM.Role", "props": { "preset": "node" } });
    next["resources"]["New"] = inside(group(json!({ "nodeRole": "${Role.arn}" })));
    for flags in ["", "--replace G", "--fail G"] {
        let times = || {
            let mut rehearsal = rehearse(&user, &next, flags);
            (rehearsal["timeline"].take(), rehearsal["work"].take())
        };
        let first = times();
        assert!(first.0.as_array().unwrap().len() > 2, "{flags}: {}", first.0);
        assert_eq!(times(), first, "{flags}");
    }
}

#[test]
fn the_transport_of_a_rehearsal_refuses_a_write_that_the_host_would_grant() {
    let mut world = World::new();
    let transport = ekstep_host::typed::reads_only(world.wire.clone(), "only reads");
    world.host = ekstep_host::Host::new(world::COMPONENT.clone(), transport, world.wire.clone())
        .with_grants(ekstep_host::Grants::as_requested());
    assert_contains(world.reconcile(&group(json!({})), json!({})).unwrap_err(), &["only reads"]);
    assert!(!world.calls().is_empty() && !world.calls().iter().any(wire::Call::is_write));
}

#[test]
fn the_timeline_shows_pauses_and_the_capacity_that_a_change_gives_up() {
    let at = |version, strategy| {
        let update = json!({ "maxUnavailable": 2, "updateStrategy": strategy });
        let stack = edited(
            version,
            "G",
            json!({ "scalingConfig": sizes(1, 6, 9), "updateConfig": update }),
        );
        with(
            stack,
            json!({ "upgrades": { "pause": "${var:pause}" }, "vars": { "pause": "manual" } }),
        )
    };
    let (user, cloud) = applied(&at("1.31", "DEFAULT"));
    let theirs = json!({ "nodegroupName": "theirs", "nodeRole": ROLE, "subnets": ["subnet-0a"] });
    cloud.with(|cloud, now| {
        served::call_eks(cloud, now, "POST", "/clusters/main/node-groups", theirs)
    });
    assert_eq!(
        timeline(&rehearse(&user, &at("1.32", "DEFAULT"), "")),
        json!([["wave", 11, 0, 6], ["stop", 0, 0, 6], ["wave", 16, 6, 6]])
    );
    assert_eq!(
        timeline(&rehearse(&user, &at("1.32", "MINIMAL"), "--var pause=1h")),
        json!([["wave", 11, 0, 6], ["pause", 60, 0, 6], ["wave", 16, 6, 4]])
    );
    assert_eq!(
        timeline(&rehearse(&user, &at("1.31", "DEFAULT"), "--replace G")),
        json!([["apply", 6, 6, 6]])
    );
    let mut gap = at("1.31", "DEFAULT");
    gap["resources"]["G"]["deleteBeforeReplace"] = json!(true);
    assert_eq!(timeline(&rehearse(&user, &gap, "--replace G")), json!([["apply", 6, 6, 0]]));
    assert_contains(user.ok("rehearse -f s.yaml"), &["there is nothing to try out"]);
}

#[test]
fn fail_shows_what_a_failure_would_leave() {
    let at = |version| paced(version, json!({ "canary": "First" }));
    let (user, _cloud) = applied(&at("1.31"));
    let rehearsal = rehearse(&user, &at("1.33"), "--fail G");
    let version = |it: &Value| {
        (it["id"].as_str().unwrap().to_owned(), json!(it["version"].as_str().unwrap()[..4]))
    };
    let left: Value = rehearsal["resources"].as_array().unwrap().iter().map(version).collect();
    assert_eq!([&left["C"], &left["First"], &left["G"]], ["1.32", "1.32", "1.31"]);
    assert_eq!(
        json!([rehearsal["upgrade"]["done"], rehearsal["errors"][0]["id"]]),
        json!([2, "G"])
    );
    assert_contains(
        user.ok("rehearse -f s.yaml --fail G"),
        &["because G failed", "2 of 6 waves done", "times are estimates"],
    );
    assert_contains(user.fails("rehearse -f s.yaml --fail Frist"), &["did you mean `First`"]);
    user.write("s.yaml", at("1.31").to_string());
    assert_contains(user.fails("rehearse -f s.yaml --fail G"), &["does nothing to `G`"]);
}

#[test]
fn an_insight_that_would_block_the_upgrade_fails_the_rehearsal() {
    let (user, cloud) = applied(&following("1.31"));
    cloud.with(|cloud, now| cloud.call_deprecated_api(now, "main", "/apis/old", "helm/v2", "1.33"));
    user.write("s.yaml", following("1.33").to_string());
    let ran = user.run("rehearse -f s.yaml");
    assert_eq!(ran.code, 1);
    assert_contains(
        ran.out + &ran.err,
        &["helm/v2", "because C failed", "1 of 2 waves done", "forceUpdate"],
    );
}

#[test]
fn a_rollback_is_rehearsed_from_the_real_upgrade() {
    let (user, _cloud) = applied(&following("1.31"));
    user.write("s.yaml", following("1.32").to_string());
    user.ok(&format!("apply -f s.yaml --yes {FAST}"));
    let rehearsal = rehearse(&user, &following("1.31"), "--rollback");
    assert_eq!(
        timeline(&rehearsal),
        json!([["wave", 11, 2, 2], ["wave", 1, 0, 2], ["wave", 10, 0, 2]])
    );
}

#[test]
fn work_that_eks_has_under_way_is_named() {
    let (user, cloud) = applied(&following("1.31"));
    cloud.with(|cloud, now| cloud.occupy_cluster(now, "main", 365 * DAY));
    assert_contains(user.ok("rehearse -f s.yaml"), &["EKS is still updating C."]);
}

#[test]
fn what_cannot_be_copied_is_named_and_a_new_group_gets_the_role_that_it_needs() {
    let mut next = following("1.31");
    next["resources"]["Entry"] = inside(entry(json!({})));
    let (user, _cloud) = applied(&next);
    next["resources"]["Role"] = json!({ "type": "AWS.IAM.Role", "props": { "preset": "node" } });
    next["resources"]["New"] = inside(group(json!({ "nodeRole": "${Role.arn}" })));
    next["resources"]["Pods"] = with(inside(profile(json!({}))), json!({ "dependsOn": ["Entry"] }));
    next["resources"]["Late"] =
        inside(group(json!({ "tags": { "after": "${Pods.fargateProfileArn}" } })));
    let ids: Vec<_> = rehearse(&user, &next, "")["work"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["id"].clone())
        .collect();
    assert_eq!(ids, ["Role", "New"]);
    assert_contains(
        user.ok("rehearse -f s.yaml"),
        &["Not copied: AWS.EKS.AccessEntry, ", "not rehearsed: Pods (create), Late (create)."],
    );
}

/// These versions, this add-on and this AMI release are unknown to the simulator.
#[test]
fn the_copy_has_the_catalogue_of_the_real_eks() {
    let aws = Server::start(|request| {
        let path = request.split(' ').nth(1).unwrap();
        let tags =
            |id| json!({ "ekstep::stack": "shop", "ekstep::stage": "dev", "ekstep::id": id });
        let arn = |rest| format!("arn:aws:eks:us-east-1:123456789012:{rest}");
        let offer = |minor: &str| {
            let fit = json!({ "clusterVersion": format!("1.{minor}"), "defaultVersion": true });
            json!({ "addonName": "adot", "addonVersions": [{ "addonVersion": format!("v0.{minor}.0-eksbuild.1"), "compatibilities": [fit] }] })
        };
        let body = match path.split('?').next().unwrap() {
            "/" if request.contains("GetCallerIdentity") => {
                let identity = "<GetCallerIdentityResponse><GetCallerIdentityResult><Account>123456789012</Account></GetCallerIdentityResult></GetCallerIdentityResponse>";
                return ("200 OK".into(), identity.into());
            }
            "/" => {
                return (
                    "200 OK".into(),
                    "<DescribeTagsResponse><tagSet/></DescribeTagsResponse>".into(),
                );
            }
            "/cluster-versions" => {
                let version =
                    |it| json!({ "clusterVersion": it, "versionStatus": "STANDARD_SUPPORT" });
                json!({ "clusterVersions": [version("1.40"), version("1.41")] })
            }
            "/addons/supported-versions" => {
                json!({ "addons": [offer(&path.split("kubernetesVersion=1.").nth(1).unwrap()[..2])] })
            }
            "/clusters" => json!({ "clusters": ["main"] }),
            "/clusters/main" => json!({ "cluster": {
                "name": "main", "arn": arn("cluster/main"), "version": "1.40", "status": "ACTIVE", "roleArn": ROLE, "platformVersion": "eks.7",
                "resourcesVpcConfig": { "subnetIds": ["subnet-0a", "subnet-0b"] }, "tags": tags("C"), "addedLater": true,
            }}),
            "/clusters/main/node-groups" => json!({ "nodegroups": ["web"] }),
            "/clusters/main/node-groups/web" => json!({ "nodegroup": {
                "nodegroupName": "web", "nodegroupArn": arn("nodegroup/main/web/1"), "clusterName": "main", "status": "ACTIVE",
                "version": "1.40", "releaseVersion": "1.40.2-20280101", "amiType": "AL2023_x86_64_STANDARD", "capacityType": "ON_DEMAND",
                "nodeRole": ROLE, "subnets": ["subnet-0a", "subnet-0b"], "scalingConfig": sizes(1, 600, 900), "tags": tags("G"),
                "updateConfig": { "maxUnavailablePercentage": 10, "addedLater": true },
            }}),
            "/clusters/main/addons" => json!({ "addons": ["adot"] }),
            "/clusters/main/addons/adot" => json!({ "addon": {
                "addonName": "adot", "addonArn": arn("addon/main/adot/1"), "clusterName": "main", "status": "ACTIVE",
                "addonVersion": "v0.40.0-eksbuild.1", "tags": tags("A"),
            }}),
            _ => {
                json!({ "insights": [], "fargateProfileNames": [], "accessEntries": [], "associations": [], "capabilities": [], "identityProviderConfigs": [] })
            }
        };
        ("200 OK\r\ncontent-type: application/json".into(), body.to_string())
    });
    let mut user = User::new();
    user.set("AWS_ENDPOINT_URL", &aws.url());
    let nodes = json!({ "nodegroupName": "web", "version": "${C.version}", "releaseVersion": "1.41.0-20280505" });
    let resources = json!({
        "C": cluster(json!({ "version": "1.41" })),
        "G": inside(group(nodes)),
        "A": inside(addon("adot", json!({ "addonVersion": "default" }))),
    });
    assert_eq!(timeline(&rehearse(&user, &stack(resources), "")), json!([["wave", 61, 600, 600]]));
    assert!(!user.path(".ekstep").exists());
}

#[test]
fn the_page_stands_alone_keeps_text_as_text_and_replaces_no_other_file() {
    let hostile = "</text><script>alert(1)</script>&";
    let at = |version| {
        let mut stack = following(version);
        stack["resources"][hostile] = stack["resources"]["G"].clone();
        with(stack, json!({ "stack": "<img src=x>" }))
    };
    let user = User::with(&at("1.31"));
    user.ok("apply -f s.yaml --simulate --yes");
    user.write("s.yaml", at("1.33").to_string());
    for flags in ["", " --fail G"] {
        user.ok(&format!("rehearse -f s.yaml --simulate --out page.html{flags}"));
        let page = user.read("page.html");
        assert_contains(
            &page,
            &[
                "<svg",
                "wave 1",
                "Ready nodes",
                "&lt;script&gt;alert(1)",
                "&lt;img src=x&gt;",
                "times are estimates",
            ],
        );
        assert!(
            ["<script", "<img", "http:", "https:", "href"].iter().all(|it| !page.contains(it)),
            "{page}"
        );
        assert_eq!(page.contains("What the failure would leave"), !flags.is_empty());
    }
    assert_contains(
        user.fails("rehearse -f s.yaml --simulate --out s.yaml"),
        &["exists, and is not the page of a rehearsal"],
    );
    assert_contains(user.ok("plan -f s.yaml --simulate"), &["version: 1.31 -> 1.33"]);
}
