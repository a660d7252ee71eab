//! Clusters: their settings, and replacing one.

use crate::support::*;

const KEY: &str = "arn:aws:kms:us-east-1:123456789012:key/1";

fn main_cluster(world: &World) -> Value {
    world.cloud().clusters(world.now()).into_iter().find(|it| it["name"] != "demo").unwrap()
}

#[test]
fn every_kind_of_change_gets_a_call_of_its_own_and_can_be_undone() {
    let world = World::with(&only(cluster(
        json!({ "accessConfig": { "authenticationMode": "CONFIG_MAP" } }),
    )));
    let changed = json!({
        "resourcesVpcConfig": { "subnetIds": ["subnet-0a", "subnet-0c"], "securityGroupIds": ["sg-1"], "endpointPublicAccess": false, "endpointPrivateAccess": true },
        "accessConfig": { "authenticationMode": "API" },
        "logging": { "clusterLogging": [{ "types": ["audit", "api"] }] },
        "computeConfig": { "enabled": true, "nodePools": ["system"], "nodeRoleArn": ROLE },
        "encryptionConfig": [{ "provider": { "keyArn": KEY } }],
        "upgradePolicy": { "supportType": "STANDARD" },
        "deletionProtection": true,
    });
    assert_contains(
        world.decision(&only(cluster(changed.clone()))).disruption.join("\n"),
        &["aws-auth", "only from its VPC"],
    );
    world.apply(&only(cluster(changed)));
    assert_eq!(
        world.writes(),
        [&["UpdateClusterConfig"; 9][..], &["AssociateEncryptionConfig"]].concat()
    );
    let found = main_cluster(&world);
    let settings = [
        "/accessConfig/authenticationMode",
        "/storageConfig/blockStorage/enabled",
        "/logging/clusterLogging/0/types",
        "/encryptionConfig/0/provider/keyArn",
    ];
    assert_eq!(
        json!(settings.map(|it| found.pointer(it))),
        json!(["API", true, ["api", "audit"], KEY])
    );
    assert_contains(
        world.refusal(&only(cluster(json!({}))), Goal::Destroy),
        &["deletion protection"],
    );

    assert_contains(
        world.decision(&only(cluster(json!({})))).disruption.join("\n"),
        &["Auto Mode node"],
    );
    world.apply(&only(cluster(json!({}))));
    let found = main_cluster(&world);
    let settings = [
        "/resourcesVpcConfig/endpointPublicAccess",
        "/computeConfig/enabled",
        "/logging/clusterLogging/0/enabled",
        "/deletionProtection",
    ];
    assert_eq!(json!(settings.map(|it| found.pointer(it))), json!([true, false, false, false]));
    let back = cluster(json!({ "accessConfig": { "authenticationMode": "CONFIG_MAP" } }));
    assert_contains(world.refusal(&only(back), Goal::Apply), &["cannot go back"]);
}

#[test]
fn it_exposes_its_endpoint_ca_and_issuer() {
    let outputs = json!({ "outputs": { "all": ["${It.endpoint}", "${It.certificateAuthorityData}", "${It.oidcIssuer}"] } });
    let world = World::new();
    let report = world.apply(&with(
        only(cluster(json!({ "name": null, "computeConfig": { "enabled": true } }))),
        outputs,
    ));
    let found = main_cluster(&world);
    assert_eq!(
        report.outputs["all"],
        json!([
            found["endpoint"],
            found["certificateAuthority"]["data"],
            found["identity"]["oidc"]["issuer"]
        ])
    );
    assert!(found["name"].as_str().unwrap().starts_with("shop-It-dev-"));
}

#[test]
fn a_literal_cluster_name_still_orders_the_work() {
    let both =
        stack(json!({ "G": group(json!({ "clusterName": "main" })), "C": cluster(json!({})) }));
    let world = World::with(&both);
    world.destroy(&both);
    assert_eq!(world.writes(), ["DeleteNodegroup", "DeleteCluster"]);
}

fn populated(cluster: Value) -> Value {
    stack(
        json!({ "C": cluster, "G": inside(group(json!({}))), "Cni": inside(addon("vpc-cni", json!({}))), "E": inside(entry(json!({}))) }),
    )
}

#[test]
fn replacing_a_cluster_needs_consent_and_takes_its_contents_along() {
    let world = World::with(&populated(cluster(json!({}))));
    assert_contains(
        world.refusal(&populated(cluster(json!({ "name": "next" }))), Goal::Apply),
        &["allowReplacement"],
    );
    world.apply(&populated(cluster(json!({ "name": "next", "allowReplacement": true }))));
    let writes = world.writes();
    assert!(
        writes[0] == "CreateCluster" && writes.len() == 8 && writes[7] == "DeleteCluster",
        "{writes:?}"
    );
    assert_eq!(world.group()["clusterName"], "next");
}

#[test]
fn a_cluster_that_is_deleted_first_is_emptied_and_filled_again() {
    let mut before = populated(cluster(json!({})));
    before["resources"]["Dropped"] = inside(profile(json!({})));
    let world = World::with(&before);
    let name = world.group_name();
    world.cloud().autoscale(world.now(), "main", &name, 1);
    let replaced = cluster(
        json!({ "kubernetesNetworkConfig": { "ipFamily": "ipv6" }, "allowReplacement": true }),
    );
    assert_eq!(world.refusal(&populated(replaced.clone()), Goal::Apply).code, "needs-replacement");
    let after = populated(delete_first(replaced));
    assert!(world.plan(&after).decisions.iter().all(|it| it.action >= Action::Replace));
    world.apply(&after);
    assert_eq!(world.writes()[4..6], ["DeleteCluster", "CreateCluster"]);
    assert_eq!(
        (world.writes().len(), &world.group()["scalingConfig"]["desiredSize"]),
        (9, &json!(1))
    );
}

#[test]
fn a_cluster_that_holds_a_strangers_group_is_refused_before_anything_goes() {
    let world = World::with(&only(cluster(json!({}))));
    world.outside(
        "POST",
        "/clusters/main/node-groups",
        json!({ "nodegroupName": "theirs", "nodeRole": ROLE, "subnets": ["subnet-0a"] }),
    );
    assert_contains(
        world.refusal(&only(cluster(json!({}))), Goal::Destroy),
        &["it holds main/theirs"],
    );
    let error =
        world.run(Verb::Delete, "AWS.EKS.Cluster", json!({ "props": cluster(json!({}))["props"] }));
    assert_contains(error.unwrap_err(), &["still holds main/theirs"]);
}

#[test]
fn a_failed_cluster_is_reported_and_replaced_without_consent() {
    let (world, unnamed) = (World::new(), only(cluster(json!({ "name": null }))));
    world.cloud().doom(Doom::ClusterCreate);
    assert_contains(world.failure(&unnamed, Goal::Apply), &["is FAILED"]);
    world.apply(&unnamed);
    assert_eq!(world.cloud().clusters(world.now()).len(), 2);
}

#[test]
fn a_cluster_is_not_deleted_past_a_guard_or_under_another_id() {
    let plain = populated(cluster(json!({})));
    let world = World::with(&plain);
    let mut retained = plain.clone();
    retained["resources"]["Cni"]["retain"] = json!(true);
    assert_contains(
        world.refusal(&retained, Goal::Destroy),
        &["`Cni` is retained, but would be lost"],
    );
    let unapplied = populated(cluster(json!({ "deletionProtection": true })));
    assert_contains(world.refusal(&unapplied, Goal::Destroy), &["deletion protection"]);
    let renamed = populated(cluster(json!({ "name": "next" })))
        .to_string()
        .replace("\"C\"", "\"D\"")
        .replace("${C.", "${D.");
    assert_contains(
        world.refusal(&renamed.parse().unwrap(), Goal::Apply),
        &["made again elsewhere"],
    );
}

#[test]
fn opening_the_endpoint_earns_a_warning_however_it_is_written() {
    let vpc = |extra| {
        only(cluster(
            json!({ "resourcesVpcConfig": with(json!({ "subnetIds": ["subnet-0a", "subnet-0b"] }), extra) }),
        ))
    };
    let cases = [
        (
            json!({ "publicAccessCidrs": ["203.0.113.0/24"] }),
            json!({ "publicAccessCidrs": ["203.0.113.0/24", "0.0.0.0/0"] }),
        ),
        (json!({ "endpointPublicAccess": false, "endpointPrivateAccess": true }), json!({})),
    ];
    for (before, after) in cases {
        assert_contains(
            &World::with(&vpc(before)).decision(&vpc(after)).warnings[0],
            &["open to the internet"],
        );
    }
}
