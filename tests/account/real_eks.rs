//! What EKS does that its API's model does not say.

use super::*;

fn said(world: &World) -> String {
    world.notes.take().join("\n")
}

fn auto_mode(compute: Value) -> Value {
    only(cluster(json!({
        "accessConfig": { "authenticationMode": "API" },
        "bootstrapSelfManagedAddons": false,
        "computeConfig": with(json!({ "enabled": true }), compute),
        "storageConfig": { "blockStorage": { "enabled": true } },
        "kubernetesNetworkConfig": { "elasticLoadBalancing": { "enabled": true } },
    })))
}

#[test]
fn a_version_past_standard_support_is_warned_of_before_and_after_it_is_created() {
    for (version, is_old) in [("1.33", true), ("1.35", false)] {
        let (world, it) = (World::brisk(), only(cluster(json!({ "version": version }))));
        world.plan(&it);
        assert_eq!(said(&world).contains("costs more"), is_old);
        world.apply(&it);
        said(&world);
        world.plan(&it);
        assert_eq!(said(&world).contains("costs more"), is_old);
    }
}

#[test]
fn opening_a_private_cluster_to_the_internet_is_warned_of() {
    let open = |is_public: bool| {
        let vpc = json!({ "subnetIds": ["subnet-0a", "subnet-0b"], "endpointPrivateAccess": true, "endpointPublicAccess": is_public });
        only(cluster(json!({ "resourcesVpcConfig": vpc })))
    };
    let world = World::with(&open(false));
    let ranges =
        attributes(&world, &open(false))["It"]["resourcesVpcConfig"]["publicAccessCidrs"].take();
    assert!(ranges.as_array().is_none_or(Vec::is_empty), "{ranges}");
    assert_contains(format!("{:?}", world.decision(&open(true))), &["internet"]);
    world.apply(&open(true));
}

#[test]
fn auto_mode_takes_pools_and_their_role_together() {
    let pools = |role: &str| auto_mode(json!({ "nodePools": ["system"], "nodeRoleArn": role }));
    assert_contains(problems(&auto_mode(json!({ "nodePools": ["system"] }))), &["nodeRoleArn"]);
    let world = World::brisk();
    assert_contains(
        world.refusal(&auto_mode(json!({ "nodeRoleArn": ROLE })), Goal::Apply),
        &["only with `nodePools`"],
    );
    world.apply(&pools(ROLE));
    let other = format!("{ROLE}-other");
    assert_contains(world.refusal(&pools(&other), Goal::Apply), &["cannot change"]);
    world.apply(&auto_mode(json!({})));
    world.apply(&pools(&other));
}

#[test]
fn a_new_group_may_be_three_minors_behind_its_cluster() {
    let world = World::new();
    world.cloud().add_cluster("demo", "1.35");
    assert_contains(world.refusal(&workers(json!({ "version": "1.31" })), Goal::Apply), &["1.32"]);
    world.apply(&workers(json!({ "version": "1.32" })));
    assert_eq!(world.group()["version"], "1.32");
}

#[test]
fn latest_never_takes_a_group_back_to_an_older_release() {
    let latest = workers(json!({ "releaseVersion": "latest" }));
    let world = World::with(&latest);
    world.cloud().withdraw_release("1.31");
    assert!(!world.plan(&latest).has_changes());
}

#[test]
fn a_create_waits_for_a_cluster_that_is_not_active() {
    for resource in [
        group(json!({})),
        profile(json!({})),
        addon("vpc-cni", json!({})),
        capability(json!({})),
        identity_provider(json!({})),
    ] {
        let (world, mut resource) = (World::new(), resource);
        let body = json!({ "name": "new", "roleArn": ROLE, "resourcesVpcConfig": { "subnetIds": ["subnet-0a", "subnet-0b"] }, "accessConfig": { "authenticationMode": "API" } });
        world.outside("POST", "/clusters", body);
        resource["props"]["clusterName"] = json!("new");
        world.apply(&only(resource));
    }
}

#[test]
fn the_entries_that_eks_makes_for_our_cluster_and_groups_can_be_declared() {
    let home = cluster(json!({ "accessConfig": { "authenticationMode": "API" } }));
    let creator = format!("arn:aws:iam::{ACCOUNT}:user/simulated");
    let without_entries = json!({ "C": home, "G": inside(group(json!({}))) });
    let entries = json!({
        "Nodes": inside(entry(json!({ "principalArn": "${G.nodeRole}", "type": "EC2_LINUX" }))),
        "Creator": inside(entry(json!({ "principalArn": creator, "accessPolicies": [policy("ClusterAdmin", &[])] }))),
    });
    let world = World::with(&stack(with(without_entries.clone(), entries)));
    assert_eq!(world.sent("CreateAccessEntry").len(), 0);
    let plan = world.plan(&stack(without_entries));
    let removal = plan.decisions.iter().find(|it| it.id == "Nodes").unwrap();
    assert_contains(removal.removals[0].loss.clone().unwrap(), &["the node group shop-G-dev"]);
}

#[test]
fn the_entry_of_somebody_elses_group_is_not_ours_to_take() {
    let world = World::new();
    world.outside(
        "POST",
        "/clusters/demo/node-groups",
        json!({ "nodegroupName": "theirs", "nodeRole": ROLE, "subnets": ["subnet-0a"] }),
    );
    let it = only(entry(json!({ "principalArn": ROLE, "type": "EC2_LINUX" })));
    assert_eq!(world.refusal(&it, Goal::Apply).code, "unowned");
}

#[test]
fn what_eks_would_refuse_of_an_entry_is_refused_offline() {
    for group in ["eks:a", "aws:a", "amazon:a", "iam:a"] {
        assert_contains(
            problems(&only(entry(json!({ "kubernetesGroups": [group] })))),
            &["kubernetesGroups[0]"],
        );
    }
    let of = |principal: &str, sort| {
        only(entry(
            json!({ "principalArn": format!("arn:aws:iam::{ACCOUNT}:{principal}"), "type": sort }),
        ))
    };
    assert_contains(problems(&of("user/a", "EC2_LINUX")), &["needs the ARN of a role"]);
    assert_contains(
        problems(&of("role/aws-service-role/a.amazonaws.com/A", "STANDARD")),
        &["service-linked"],
    );
}

#[test]
fn what_is_of_another_account_or_region_is_refused_by_the_plan() {
    let foreign = "arn:aws:iam::999999999999:role/x";
    let key = format!("arn:aws:kms:eu-west-1:{ACCOUNT}:key/1");
    let cases = [
        (entry(json!({ "principalArn": foreign, "type": "EC2_LINUX" })), "account 999999999999"),
        (cluster(json!({ "roleArn": foreign })), "account 999999999999"),
        (
            cluster(json!({ "encryptionConfig": [{ "provider": { "keyArn": key } }] })),
            "in eu-west-1",
        ),
    ];
    for (resource, reason) in cases {
        assert_contains(World::new().refusal(&only(resource), Goal::Apply), &[reason]);
    }
}
